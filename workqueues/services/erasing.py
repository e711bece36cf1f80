"""Erasing, for a person who asks to be forgotten."""

from collections import defaultdict
from collections.abc import Sequence

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from workqueues.engine.erase import erase
from workqueues.engine.statements import hot_transaction
from workqueues.errors import Forbidden, ItemProcessing
from workqueues.models import Account, Item, Queue, Status

from . import audit
from .access import Right, open_item, require, rights
from .bites import in_bite, item_bites
from .flows import related_ids
from .import_erasing import erase_from_imports


def erase_matching(
    actor: Account, queue: Queue, matching: QuerySet[Item], named: Q, *, dry_run: bool
) -> tuple[int, int]:
    """Returns how many were erased, and how many were skipped since a robot is working on them."""
    require(actor, queue, Right.MANAGE)
    remaining = matching.filter(queue=queue, content__erased_at=None)
    busy = remaining.filter(named, status=Status.PROCESSING)
    free = remaining.exclude(status=Status.PROCESSING)
    if dry_run:
        return free.filter(named).count(), busy.count()
    erased = 0
    for bite in item_bites(remaining.filter(named).order_by("id")):
        with hot_transaction():
            still_matching = list(free.filter(in_bite(bite)).values_list("id", flat=True))
        if still_matching:
            erase_items(actor, still_matching)
        erased += len(still_matching)
    return erased, busy.count()


def erase_item(actor: Account, item_id: int) -> None:
    open_item(actor, item_id, Right.MANAGE)
    erase_items(actor, [item_id])


@transaction.atomic
def erase_items(actor: Account, item_ids: Sequence[int]) -> None:
    """A flow copies an item's values from step to step, so the items of every step are erased."""
    by_queue = defaultdict(list)
    locked = Item.objects.filter(pk__in=related_ids(item_ids)).select_for_update().order_by("id")
    for item_id, queue_id, status in locked.values_list("id", "queue", "status"):
        if status == Status.PROCESSING:
            raise ItemProcessing("A robot is working on it. Wait for it to finish, or abandon the item.")
        by_queue[queue_id].append(item_id)
    # A step that finished before its lock was taken has made one more item.
    if Item.objects.filter(pk__in=related_ids(item_ids).difference(*by_queue.values())).exists():
        raise ItemProcessing("It has just moved on to the next step. Try again.")
    queues = Queue.objects.filter(pk__in=by_queue)
    # Before anything goes, since a rollback brings back no file.
    if any(Right.MANAGE not in rights(actor, queue) for queue in queues):
        raise Forbidden("Erasing an item of a flow takes an owner of every step that it has reached.")
    for queue in queues:
        erase_from_imports(queue, by_queue[queue.pk])
    for queue in queues:
        erase(queue, by_queue[queue.pk], actor, timezone.now())
        audit.record(actor, "items.erased", queue=queue, items=by_queue[queue.pk])
