from django.db import models

from .queue import Queue


class ArchiveFailure(models.Model):
    """A queue's archive could not be written or read back. The next success deletes the row."""

    queue = models.OneToOneField(Queue, models.CASCADE, related_name="+")
    error = models.TextField()
    since = models.DateTimeField()
    retry_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Archive of {self.queue}"
