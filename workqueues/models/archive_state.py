from django.db import models

from .queue import Queue


class ArchiveState(models.Model):
    """How a queue's last archiving went, and when the next may start."""

    queue = models.OneToOneField(Queue, models.CASCADE, related_name="+")
    tried_at = models.DateTimeField()
    next_at = models.DateTimeField()
    failing_since = models.DateTimeField(null=True)
    error = models.TextField(default="")

    def __str__(self) -> str:
        return f"Archive of {self.queue}"
