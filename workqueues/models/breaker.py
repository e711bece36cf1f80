from django.db import models

from .queue import Queue


class Breaker(models.Model):
    """A queue's current run of application exceptions. A success deletes the row."""

    queue = models.OneToOneField(Queue, models.CASCADE, related_name="+")
    failures = models.IntegerField(default=0)
    opened_at = models.DateTimeField(null=True)
    probe_at = models.DateTimeField(null=True)
    failed_probes = models.IntegerField(default=0)

    def __str__(self) -> str:
        return f"Breaker of {self.queue}"
