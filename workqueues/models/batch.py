from django.db import models
from django.db.models import Q
from django.utils.timezone import now
from django.utils.translation import gettext_lazy as _

from .account import Account
from .queue import Queue


class BatchState(models.TextChoices):
    IMPORTING = "importing", _("Importing")
    REJECTED = "rejected", _("Rejected")
    CHECKED = "checked", _("Checked")
    OPEN = "open", _("Open")
    FINISHED = "finished", _("Finished")


class Batch(models.Model):
    """The items of one bulk add or import."""

    queue = models.ForeignKey(Queue, models.CASCADE, related_name="batches", db_index=False)
    account = models.ForeignKey(Account, models.PROTECT, related_name="batches")
    state = models.CharField(max_length=9, choices=BatchState, default=BatchState.OPEN)
    rows = models.IntegerField(default=0)
    added = models.IntegerField(default=0)
    skipped = models.IntegerField(default=0)
    errors = models.JSONField(default=list, blank=True)
    # Its items lie between these ids, which spares the item table an index.
    first_item_id = models.BigIntegerField(default=0)
    last_item_id = models.BigIntegerField(default=0)
    created_at = models.DateTimeField(default=now)
    finished_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name_plural = "batches"
        indexes = [
            models.Index("id", condition=Q(state=BatchState.OPEN), name="batch_open"),
            models.Index("queue", "created_at", name="batch_by_age"),
        ]

    def __str__(self) -> str:
        return f"Batch {self.pk}"

    @property
    def has_item(self) -> Q:
        """Selects its items: `Item.objects.filter(batch.has_item)`."""
        return Q(batch=self.pk, id__range=(self.first_item_id, self.last_item_id))
