"""Handing out items, and saying why there are none."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import msgspec
from django.db.models import BooleanField, ExpressionWrapper, F, Q, QuerySet

from workqueues.models import Item, Queue, QueueState, Status

from . import breaker, references
from .records import ItemRecord
from .shapes import Claim
from .statements import run

Match = tuple[tuple[str, object], ...]

CLAIM_ORDER = (ExpressionWrapper(Q(deadline=None), BooleanField()), "priority", "deadline", "id")
DUE_AT_ONCE = 5_000


class Want(NamedTuple):
    robot_id: int
    most: int
    lease_seconds: int | None
    job_id: int | None = None


class Empty(msgspec.Struct):
    reason: str
    next_due_at: datetime | None = None


def match_of(queue: Queue, claim: Claim) -> Match:
    """The lookups that narrow a claim to a reference or a prefix."""
    found = [
        (f"content__{name}", value)
        for text, prefix in ((claim.reference, False), (claim.reference_prefix, True))
        if text is not None
        for name, value in references.lookups(queue, text, prefix=prefix).items()
    ]
    return (("content__queue", queue.pk), *found) if found else ()


def lease_length(queue: Queue, asked: int | None) -> int:
    return min(asked or queue.lease_seconds, queue.lease_seconds)


def hand_out(queue: Queue, wants: Sequence[Want], match: Match, now: datetime) -> list[list[ItemRecord]]:
    """The items for each robot. Earlier ones are served first."""
    count = sum(want.most for want in wants) if queue.state == QueueState.ACTIVE else 0
    count = count and breaker.allowance(queue, count)
    records: list[ItemRecord] = []
    if count and match:
        let_due_items_in(now, queue)
        ready = _queued(queue, match, now).filter(ready=True).order_by(*CLAIM_ORDER)
        locked = ready.select_for_update(skip_locked=True, of=["self"]).values_list("id", flat=True)
        if chosen := list(locked[:count]):
            records = _claim(queue, wants, count, now, chosen=chosen)
    elif count:
        records = _claim(queue, wants, count, now)
        if not records and _has_due_items(queue, now):
            let_due_items_in(now, queue)
            records = _claim(queue, wants, count, now, ignore_due=True)
    shares, start = [], 0
    for want in wants:
        shares.append(records[start : start + want.most])
        start += want.most
    return shares


def _claim(
    queue: Queue,
    wants: Sequence[Want],
    count: int,
    now: datetime,
    *,
    chosen: list[int] | None = None,
    ignore_due: bool = False,
) -> list[ItemRecord]:
    places, last = [], 0
    for want in wants:
        seconds = lease_length(queue, want.lease_seconds)
        holder = {"robot": want.robot_id, "job": want.job_id, "seconds": seconds}
        places.append({**holder, "first": last + 1, "last": last + want.most})
        last += want.most
    rows = run(
        "claim",
        queue=queue.pk,
        queue_name=queue.name,
        wants=msgspec.json.encode(places).decode(),
        count=count,
        now=now,
        chosen=chosen,
        ignore_due=ignore_due,
    )
    return [ItemRecord(*row) for row in rows]


def due_items(now: datetime) -> QuerySet[Item]:
    return Item.objects.filter(status=Status.QUEUED, ready=False, not_before__lte=now)


def _has_due_items(queue: Queue, now: datetime) -> bool:
    return due_items(now).filter(queue=queue).exists()


def let_due_items_in(now: datetime, queue: Queue) -> int:
    """Moves postponed items whose time has come into the claim order. Needs a transaction."""
    due = due_items(now).filter(queue=queue).order_by("not_before").select_for_update(skip_locked=True)
    ids = list(due.values_list("id", flat=True)[:DUE_AT_ONCE])
    return Item.objects.filter(pk__in=ids).update(ready=True)


def why_empty(queue: Queue, match: Match, now: datetime) -> Empty | None:
    """None if a claim would now get an item."""
    if queue.state != QueueState.ACTIVE:
        return Empty("paused")
    if probe_at := breaker.closed_until(queue):
        return Empty("breaker", probe_at)
    if match:
        queued = _queued(queue, match, now)
        ready = queued.filter(ready=True).exists()
        postponed = queued.filter(ready=False).exclude(expires_at__lte=F("not_before")).order_by("not_before")
        due_at = None if ready else postponed.values_list("not_before", flat=True).first()
    else:
        [(ready, due_at)] = run("outlook", queue=queue.pk, now=now, prepare=False)
    if ready or (due_at and due_at <= now):
        return None
    return Empty("postponed", due_at) if due_at else Empty("no_match" if match else "empty")


def _queued(queue: Queue, match: Match, now: datetime) -> QuerySet[Item]:
    return Item.objects.filter(Q(*match), queue=queue, status=Status.QUEUED).exclude(expires_at__lte=now)
