"""Removes what has a time of its own: references, batches, figures, sessions."""

from datetime import UTC, timedelta

from django.contrib.sessions.models import Session
from django.db.models import Exists, OuterRef, Sum
from django.utils import timezone

from workqueues.engine.removal import BITE, delete_in_bites
from workqueues.engine.statements import hot_transaction, run
from workqueues.models import Batch, BatchState, Cause, Figure, TakenReference, Tally

from .import_removal import remove_batch
from .retention import queues_keeping_too_long

HOURLY_FIGURES_FOR = timedelta(days=92)
DAILY_FIGURES_FOR = timedelta(days=3_660)


def forget_references() -> None:
    over = TakenReference.objects.filter(forget_at__lte=timezone.now())
    # The time is checked again on deleting: another sweep may have freed one, and a new item taken it.
    while digests := list(over.order_by("forget_at").values_list("pk", flat=True)[:BITE]):
        over.filter(pk__in=digests).delete()


def forget_sessions() -> None:
    delete_in_bites(Session.objects.filter(expire_date__lt=timezone.now()))


def remove_empty_batches() -> None:
    now = timezone.now()
    items = Tally.objects.filter(queue=OuterRef("queue"), batch_id=OuterRef("pk")).values("batch_id")
    has_items = Exists(items.annotate(n=Sum("count")).filter(n__gt=0))
    for queue in queues_keeping_too_long(Batch.objects.all(), "created_at", now):
        old = queue.batches.filter(created_at__lte=now - timedelta(days=queue.retention_days))
        # An open batch has yet to announce that it is finished.
        for batch in old.filter(~has_items).exclude(state__in=[BatchState.IMPORTING, BatchState.OPEN]):
            remove_batch(batch)


def age_figures() -> None:
    today = timezone.now().astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    merged = True
    while merged:
        with hot_transaction():
            merged = bool(run("merge_figures_by_day", before=today - HOURLY_FIGURES_FOR, prepare=False))

    ancient = Figure.objects.filter(folded=True, daily=True, hour__lt=today - DAILY_FIGURES_FOR)
    with hot_transaction():
        if queue_ids := list(ancient.values_list("queue", flat=True).distinct()):
            ancient.delete()
            naming = {"queue": OuterRef("queue"), "cause": OuterRef("key")}
            unused = [~Exists(model.objects.filter(**naming)) for model in (Figure, Tally)]
            Cause.objects.filter(*unused, queue__in=queue_ids).delete()
