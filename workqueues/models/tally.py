from django.db import models
from django.db.models import Q

from .account import Account
from .links import LOOSE
from .queue import Queue
from .transition import Status


class Tally(models.Model):
    """A change in how many items are in some state. The sum of `count` is how many are in it now.

    The item table's triggers append these and a sweep folds them together, so counting neither scans a
    queue nor makes robots wait for one counter row.
    """

    WHOLE_QUEUE = 0
    STRETCH_IDS = 10_000

    queue = models.ForeignKey(Queue, related_name="tallies", **LOOSE)
    batch_id = models.BigIntegerField(help_text="0 for the whole queue; below 0 for a stretch of its ids.")
    stretch = models.BigIntegerField(null=True, help_text="The items' ids, divided by STRETCH_IDS.")
    status = models.TextField()
    ready = models.BooleanField()
    sla_status = models.TextField()
    exception_type = models.TextField()
    cause = models.TextField(help_text="Set for open exceptions only, as is the assignee.")
    assignee = models.ForeignKey(Account, null=True, related_name="+", **LOOSE)
    count = models.BigIntegerField()
    earlier_tries = models.BigIntegerField(help_text="The sum of these items' try numbers.")
    folded = models.BooleanField(db_default=False)

    class Meta:
        verbose_name_plural = "tallies"
        indexes = [
            models.Index("queue", "batch_id", name="tally_by_scope"),
            models.Index("queue", "batch_id", condition=Q(folded=False), name="tally_to_fold"),
            models.Index("queue", "stretch", condition=Q(status=Status.PROCESSING), name="tally_in_work"),
        ]

    def __str__(self) -> str:
        return f"{self.count:+} {self.status}"
