"""Ending attempts, and all that follows from it in the same transaction."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from operator import attrgetter

import msgspec
from django.db.models import F

from workqueues.errors import LeaseLost, NotFound, WorkQueuesError
from workqueues.formats.values import dumps
from workqueues.models import Attempt, Event, EventKind, Item, ItemContent, Mover, Queue

from . import breaker, flows
from .announcements import announce
from .causes import name_causes
from .endings import Ending
from .retries import with_retries
from .statements import run

Settled = str | WorkQueuesError


def end_attempts(queue: Queue, endings: Sequence[Ending], by: str, now: datetime) -> dict[int, str]:
    """Returns the new status of each item whose lease matched. An item may be named once."""
    ended = _move_items(queue, with_retries(queue, endings, by, now), by, now)
    if failures := [ending for ending in ended if ending.cause]:
        name_causes(queue, ((e.cause, e.exception_type, e.reason) for e in failures))
        announce(queue, "item.exception", [e.id for e in failures if e.status == "exception"])
    if processed := [ending.id for ending in ended if ending.outcome == "processed"]:
        announce(queue, "item.processed", processed)
        flows.advance(queue, processed, now)
    telling = [e for e in ended if e.outcome == "processed" or e.exception_type == "application"]
    if telling:
        breaker.note_outcomes(queue, [ending.outcome != "processed" for ending in telling])
    return {ending.id: ending.status for ending in ended}


def _move_items(queue: Queue, endings: Sequence[Ending], by: str, now: datetime) -> list[Ending]:
    """Returns the endings that counted."""
    # In order of id, so that two calls for the same items cannot deadlock.
    in_order = msgspec.json.encode(sorted(endings, key=attrgetter("id"))).decode()
    came_late = dict(run("finish", endings=in_order, queue=queue.pk, by=str(by), now=now))
    if any(came_late.values()):
        # A late result takes the place of the abandonment that was recorded for the same attempt.
        late = [item_id for item_id, is_late in came_late.items() if is_late]
        Attempt.objects.filter(item__in=late, number=F("item__attempt"), late=False).delete()
    return [ending for ending in endings if ending.id in came_late]


def settle(queue: Queue, endings: Sequence[Ending], now: datetime) -> list[Settled]:
    """Robots' results: for each, the status it led to, or why it does not count."""
    if len({ending.id for ending in endings}) < len(endings):
        return _settle_in_rounds(queue, endings, now)
    statuses = end_attempts(queue, endings, Mover.ROBOT, now) if endings else {}
    return [statuses.get(ending.id) or _without_lease(queue, ending, now) for ending in endings]


def _settle_in_rounds(queue: Queue, endings: Sequence[Ending], now: datetime) -> list[Settled]:
    """An item's second result goes in a second round, and so on."""
    rounds: defaultdict[int, list[int]] = defaultdict(list)
    named: Counter[int] = Counter()
    for position, ending in enumerate(endings):
        rounds[named[ending.id]].append(position)
        named[ending.id] += 1
    settled: dict[int, Settled] = {}
    for positions in rounds.values():
        settled.update(zip(positions, settle(queue, [endings[n] for n in positions], now), strict=True))
    return [settled[position] for position in range(len(endings))]


def lease_lost(item_id: int) -> LeaseLost:
    return LeaseLost(f"This lease no longer holds item {item_id}. Stop working on it.")


def _without_lease(queue: Queue, ending: Ending, now: datetime) -> Settled:
    item = Item.objects.filter(pk=ending.id, queue=queue)
    if not item.exists():
        return NotFound(f"There is no item {ending.id} on this queue.")
    attempts = Attempt.objects.filter(item=ending.id, lease=ending.lease).defer("details")
    attempt = attempts.order_by("number").first()
    if attempt is None:
        return lease_lost(ending.id)
    if attempt.ended_by == Mover.ROBOT and attempt.result_checksum == ending.checksum:
        return attempt.status_after
    # Locked, so that archiving or erasing the item cannot miss what is kept here.
    locked = list(item.select_for_update().values_list("id"))
    if not locked or not ItemContent.objects.filter(item=ending.id, erased_at=None).exists():
        return lease_lost(ending.id)
    _keep_for_the_reviewer(attempt, ending, now)
    return LeaseLost(f"{lease_lost(ending.id).detail} Your result is kept in its history for a reviewer.")


def _keep_for_the_reviewer(attempt: Attempt, ending: Ending, now: datetime) -> None:
    failure = {"type": ending.exception_type, "reason": ending.reason, "details": ending.details}
    data = {
        "attempt": attempt.number,
        "outcome": ending.outcome,
        "output": msgspec.Raw(ending.output),
        "analytics": msgspec.Raw(ending.analytics),
        "exception": failure if ending.exception_type else None,
    }
    event = {"item_id": ending.id, "account_id": attempt.robot_id, "kind": EventKind.LATE_RESULT}
    if not Event.objects.filter(**event, data=dumps(data)).exists():
        Event.objects.create(**event, data=dumps(data), at=now)
