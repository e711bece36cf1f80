from django.db import models


class Item(models.Model):
    """One row an item. It keeps no history, counts or access list, which is to its advantage."""

    queue = models.CharField(max_length=100)
    reference = models.CharField(max_length=256)
    status = models.CharField(max_length=20, db_default="queued")
    priority = models.SmallIntegerField(db_default=1)
    input = models.JSONField()
    output = models.JSONField(null=True)
    lease = models.UUIDField(null=True)
    robot = models.ForeignKey("auth.User", models.PROTECT, null=True, db_index=False, db_constraint=False)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(
                name="ready", fields=["queue", "priority", "id"], condition=models.Q(status="queued")
            )
        ]

    def __str__(self) -> str:
        return self.reference
