"""One action on every item that matches a filter, or on a list of ids."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from django.db.models import Count, Q
from django.utils import timezone

from workqueues import limits
from workqueues.engine import moves
from workqueues.engine.statements import hot_transaction
from workqueues.errors import Invalid, TooLarge
from workqueues.filters import ItemFilter
from workqueues.models import Account, Item, Queue

from .access import Right, require
from .already_done import MAY_BE_DONE, NO_ITEM, not_asked_for
from .bites import in_bite, item_bites
from .erasing import erase_matching
from .review import move_of


class Report(NamedTuple):
    changed: int
    skipped: int
    left_out: int
    """Those of the skipped whose work may already be done."""
    last_id: int | None
    """Where to go on from, if `limit` ended the call."""
    may_be_done: int = 0
    """In a dry run, those that would change though their work may already be done."""


def act_on_many(
    actor: Account,
    queue: Queue,
    action: str,
    *,
    filters: Mapping[str, Any] | None = None,
    ids: Sequence[int] | None = None,
    dry_run: bool = False,
    comment: str = "",
    account: Account | None = None,
    priority: str | None = None,
    after_id: int = 0,
    limit: int | None = None,
) -> Report:
    require(actor, queue, Right.REVIEW)
    if (filters is None) == (ids is None):
        raise Invalid.at("filter", 'Give either "filter" or "ids". An empty filter matches every item.')
    if ids is None:
        chosen = ItemFilter.of(queue, filters or {})
        matching, named, spared, missing = chosen.qs, Q(), not_asked_for(chosen), 0
    elif len(ids) > limits.BULK_ITEMS:
        raise TooLarge.at("ids", f"There may be at most {limits.BULK_ITEMS:,}. Use a filter for more.")
    else:
        # Kept apart from `matching`, or every bite would send all the ids again.
        matching, named, spared = Item.objects.filter(queue=queue), Q(pk__in=ids), NO_ITEM
        missing = 0 if after_id else len(set(ids)) - matching.filter(named).count()

    if action.strip().lower() == "erase":
        erased, busy = erase_matching(actor, queue, matching, named, dry_run=dry_run)
        return Report(erased, busy + missing, 0, None)

    move = move_of(actor, queue, action, comment, account, priority)
    eligible = moves.eligible(queue, move.action)
    if dry_run:
        found = matching.filter(named).aggregate(
            all=Count("id"),
            changed=Count("id", filter=eligible & ~spared),
            left_out=Count("id", filter=eligible & spared),
            may_be_done=Count("id", filter=eligible & ~spared & MAY_BE_DONE),
        )
        return Report(skipped=found.pop("all") - found["changed"] + missing, last_id=None, **found)

    seen = changed = left_out = 0
    for bite in item_bites(matching.filter(named, id__gt=after_id).order_by("id")[:limit]):
        # The filter is applied again under the lock, since robots work meanwhile.
        still_matching = matching.filter(in_bite(bite))
        # Left to choose, the planner would search the whole queue's text again for each bite.
        with hot_transaction():
            left_out += still_matching.filter(eligible & spared).count()
            changed += len(moves.apply(queue, still_matching.exclude(spared), move, timezone.now()))
        seen, after_id = seen + len(bite), bite[-1]
    more = limit is not None and seen >= limit
    return Report(changed, seen - changed + missing, left_out, after_id if more else None)
