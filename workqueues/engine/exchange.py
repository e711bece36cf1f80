"""A robot's one call: settle its results, then take its next items, in one transaction."""

from contextlib import ExitStack
from functools import partial
from itertools import islice
from typing import NamedTuple

from django.db import DataError
from django.utils import timezone

from workqueues.models import Item, Queue, Status

from . import idempotency
from .claim import Match, Want, hand_out
from .combiner import Combiner
from .endings import Ending
from .finish import Settled, settle
from .records import ItemRecord, read_records
from .statements import hot_transaction
from .turns import GROUPS_AT_ONCE, turn_to_claim

Leases = list[tuple[int, str]]

# Larger calls line up apart, so as not to hold up the small ones.
_SMALL_CALL = 32


class Call(NamedTuple):
    queue: Queue
    endings: list[Ending]
    want: Want
    settings_version: str | None
    """Only calls that were checked against the same settings may share a transaction."""
    presumed: bool = False
    """The transaction must first see that this version is still the current one."""
    match: Match = ()
    key: idempotency.Key | None = None


class Traded(NamedTuple):
    settled: list[Settled]
    items: list[ItemRecord]
    repeated: bool = False


def exchange(call: Call) -> Traded:
    if call.match or call.settings_version is None:
        return _alone(call)
    line = (call.queue.pk, call.settings_version, call.presumed)
    if len(call.endings) + call.want.most <= _SMALL_CALL:
        return _small_calls.submit(line, call) or _alone(call)
    return _large_calls.submit(line, call) or _alone(call)


def repeat(queue: Queue, key: idempotency.Key | None) -> list[ItemRecord] | None:
    """The items that this key got the first time, without those whose lease has ended."""
    if key is None or (first := idempotency.recall(key, queue.pk, Leases)) is None:
        return None
    return still_held(first)


def still_held(leases: Leases) -> list[ItemRecord]:
    live = Item.objects.filter(
        pk__in=dict(leases), status=Status.PROCESSING, lease_expires_at__gt=timezone.now()
    )
    ends = dict(live.values_list("lease", "lease_expires_at"))
    records = {record.id: record for record in read_records(live)}
    held = []
    for item_id, lease in leases:
        if lease in ends and (record := records.get(item_id)):
            record.lease, record.lease_expires_at = lease, ends[lease]
            held.append(record)
    return held


def _trade(calls: list[Call], *, in_turn: bool = False) -> list[Traded]:
    queue, now = calls[-1].queue, timezone.now()
    with ExitStack() as turn, hot_transaction(calls[0].settings_version if calls[0].presumed else None):
        settled = iter(settle(queue, [ending for call in calls for ending in call.endings], now))
        if in_turn and any(call.want.most for call in calls):
            turn.enter_context(turn_to_claim(queue.pk))
        shares = hand_out(queue, [call.want for call in calls], calls[0].match, now)
        answers = [
            (call.key, [(item.id, item.lease) for item in items])
            for call, items in zip(calls, shares, strict=True)
            if call.key and items
        ]
        if answers:
            idempotency.store(queue.pk, answers, now)
    return [
        Traded(list(islice(settled, len(call.endings))), items)
        for call, items in zip(calls, shares, strict=True)
    ]


def _together(calls: list[Call], *, in_turn: bool = False) -> list[Traded] | list[None]:
    """None tells a call that the group was rolled back for the sake of one of them."""
    try:
        return _trade(calls, in_turn=in_turn)
    except (idempotency.AlreadyAnswered, DataError):
        return [None] * len(calls)


def _alone(call: Call) -> Traded:
    try:
        return _trade([call])[0]
    except idempotency.AlreadyAnswered:
        items = repeat(call.queue, call.key) or []
        return Traded(
            _trade([call._replace(want=call.want._replace(most=0))])[0].settled, items, repeated=True
        )


_small_calls: Combiner[Call, Traded | None] = Combiner(_together)
_large_calls: Combiner[Call, Traded | None] = Combiner(
    partial(_together, in_turn=True), most=8, at_once=GROUPS_AT_ONCE
)
