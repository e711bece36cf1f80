from collections.abc import Mapping
from typing import Any

from django.db.models import QuerySet

from workqueues import limits
from workqueues.filters import ItemFilter
from workqueues.models import Account, Attempt, Event, Item, Queue, Status

from .access import Right, require


def list_items(actor: Account, queue: Queue, params: Mapping[str, Any]) -> QuerySet[Item]:
    require(actor, queue, Right.READ)
    return ItemFilter.of(queue, params).qs


def is_a_reference(actor: Account, queue: Queue, words: str) -> bool:
    """Search boxes go straight to such items. References share most of their trigrams, so looking for one
    in all text slows down as a queue grows."""
    fits = words.strip(", ") and len(words) <= limits.NAME_CHARACTERS
    return bool(fits) and list_items(actor, queue, {"reference": words}).exists()


def history(item: Item) -> tuple[list[Attempt], list[Event]]:
    """Oldest first. An attempt that is still going has no end and no outcome."""
    attempts = list(item.attempts.select_related("robot").order_by("number"))
    if item.status == Status.PROCESSING and all(attempt.number != item.attempt for attempt in attempts):
        going = {name: getattr(item, name) for name in ("try_number", "robot_id", "started_at", "progress")}
        blank = dict.fromkeys(("exception_type", "reason", "details"), "")
        attempts.append(Attempt(item=item, number=item.attempt, late=False, **going, **blank))
    return attempts, list(item.events.select_related("account").order_by("id"))
