from django.db import models


class SweepRun(models.Model):
    """When each scheduled job last ran to its end."""

    name = models.CharField(primary_key=True, max_length=200)
    ran_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name
