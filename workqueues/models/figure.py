from django.db import models
from django.db.models import Q

from .account import Account
from .attempt import ExceptionType
from .links import LOOSE
from .queue import Queue


class Figure(models.Model):
    """What happened on a queue in one hour. Appended and folded like Tally; it outlives the items."""

    ADDED = "added"
    EXPIRED = "expired"

    queue = models.ForeignKey(Queue, related_name="figures", **LOOSE)
    hour = models.DateTimeField()
    kind = models.TextField(help_text="`added`, `expired`, or an attempt's outcome.")
    robot = models.ForeignKey(Account, null=True, related_name="+", **LOOSE)
    exception_type = models.TextField(choices=ExceptionType, db_default="")
    cause = models.TextField(db_default="")
    count = models.BigIntegerField()
    handling_seconds = models.FloatField(db_default=0)
    waiting_seconds = models.FloatField(db_default=0)
    sla_met = models.BigIntegerField(db_default=0)
    sla_missed = models.BigIntegerField(db_default=0)
    daily = models.BooleanField(db_default=False, help_text="It stands for a whole day of UTC, at its noon.")
    folded = models.BooleanField(db_default=False)

    class Meta:
        indexes = [
            models.Index("queue", "hour", name="figure_by_hour"),
            models.Index("queue", "hour", condition=Q(folded=False), name="figure_to_fold"),
            models.Index("daily", "hour", condition=Q(folded=True), name="figure_by_age"),
        ]

    def __str__(self) -> str:
        return f"{self.count} {self.kind}"


class Cause(models.Model):
    """Names the `cause` of items, tallies and figures: a reason without its numbers and quoted values."""

    queue = models.ForeignKey(Queue, related_name="causes", **LOOSE)
    key = models.TextField()
    exception_type = models.TextField(choices=ExceptionType)
    pattern = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint("queue", "key", name="cause_once")]

    def __str__(self) -> str:
        return self.pattern
