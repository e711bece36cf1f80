"""Handing out items, and saying why there are none."""

import secrets
from collections.abc import Sequence
from datetime import datetime, timedelta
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
_LEASE_BYTES = 16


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
    if not count:
        return [[] for _ in wants]
    if match:
        let_due_items_in(now, queue)
        ready = _queued(queue, match, now).filter(ready=True).order_by(*CLAIM_ORDER)
        locked = ready.select_for_update(skip_locked=True, of=["self"]).values_list("id", flat=True)
        return _claim(queue, wants, count, now, chosen=list(locked[:count]))
    shares = _claim(queue, wants, count, now)
    if not any(shares) and _has_due_items(queue, now):
        let_due_items_in(now, queue)
        return _claim(queue, wants, count, now, ignore_due=True)
    return shares


def _claim(
    queue: Queue,
    wants: Sequence[Want],
    count: int,
    now: datetime,
    *,
    chosen: list[int] | None = None,
    ignore_due: bool = False,
) -> list[list[ItemRecord]]:
    places, lease_ends, last = [], [], 0
    for turn, want in enumerate(wants):
        seconds = lease_length(queue, want.lease_seconds)
        holder = {"turn": turn, "robot": want.robot_id, "job": want.job_id, "seconds": seconds}
        places.append({**holder, "first": last + 1, "last": last + want.most})
        lease_ends.append(now + timedelta(seconds=seconds))
        last += want.most
    rows = run(
        "claim",
        queue=queue.pk,
        wants=msgspec.json.encode(places).decode(),
        # Drawn in one go. PostgreSQL draws each by itself, which takes an eighth of the claim.
        leases=secrets.token_bytes(count * _LEASE_BYTES).hex(",", _LEASE_BYTES),
        count=count,
        now=now,
        chosen=chosen,
        ignore_due=ignore_due,
    )
    alike = (queue.pk, queue.name, Status.PROCESSING.value, now)
    shares: list[list[ItemRecord]] = [[] for _ in wants]
    for row in sorted(rows):
        record, turn = ItemRecord(*(row[3:] + alike)), row[1]
        record.lease, record.lease_expires_at = row[2], lease_ends[turn]
        shares[turn].append(record)
    return shares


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
