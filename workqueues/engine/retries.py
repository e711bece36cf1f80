"""Which failed attempts are tried again without a person, and when."""

import random
from collections.abc import Sequence
from datetime import datetime, timedelta

from msgspec.structs import replace

from workqueues.models import ExceptionType, Item, Mover, Queue, Status

from .endings import Ending

_LONGEST_DOUBLED_SECONDS = 3600


def with_retries(queue: Queue, endings: Sequence[Ending], by: str, now: datetime) -> Sequence[Ending]:
    """The endings, with those that are to be retried sending their items back to the queue."""
    kinds = {ExceptionType.APPLICATION, *([ExceptionType.ABANDONED] if queue.retry_abandoned else [])}
    failed = {ending.id for ending in endings if ending.exception_type in kinds}
    if not failed or not queue.max_retries or by == Mover.PERSON:
        return endings
    # No lock is needed: whatever changes this count also ends the lease, and the ending then has no effect.
    with_tries_left = Item.objects.filter(pk__in=failed, retries__lt=queue.max_retries)
    used = dict(with_tries_left.values_list("id", "retries"))
    return [
        replace(ending, status=Status.QUEUED.value, retry=True, until=_due_at(queue, used[ending.id], now))
        if ending.id in used
        else ending
        for ending in endings
    ]


def _due_at(queue: Queue, retries: int, now: datetime) -> datetime | None:
    if not (first := queue.retry_delay_seconds):
        return None
    # Spread out, so that items which failed together do not all come back at once.
    doubled = first * 2**retries * random.uniform(1, 1.25)
    return now + timedelta(seconds=min(doubled, max(first, _LONGEST_DOUBLED_SECONDS)))
