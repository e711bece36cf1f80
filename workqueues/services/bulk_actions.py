"""One action on every item that matches a filter, or on a list of ids."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Count, Q
from django.utils import timezone

from workqueues import limits
from workqueues.engine import moves
from workqueues.engine.flows import REPEAT_CAUSE
from workqueues.errors import Invalid, TooLarge
from workqueues.filters import ItemFilter
from workqueues.models import Account, ExceptionType, Item, Outcome, Queue, Status

from .access import Right, require
from .erasing import erase_matching
from .review import move_of

BITE = 1_000


class Report(NamedTuple):
    changed: int
    skipped: int
    left_out: int
    """Those of the skipped that were processed or abandoned."""
    last_id: int | None
    """Where to go on from, if `limit` ended the call."""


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
        matching, risky, missing = chosen.qs, _risky(chosen), 0
    elif len(ids) > limits.BULK_ITEMS:
        raise TooLarge.at("ids", f"There may be at most {limits.BULK_ITEMS:,}. Use a filter for more.")
    else:
        matching, risky = Item.objects.filter(queue=queue, pk__in=ids), Q(pk=0)
        missing = 0 if after_id else len(set(ids)) - matching.count()

    if action.strip().lower() == "erase":
        erased, busy = erase_matching(actor, queue, matching, dry_run=dry_run)
        return Report(erased, busy + missing, 0, None)

    move = move_of(actor, queue, action, comment, account, priority)
    eligible = moves.eligible(queue, move.action)
    if dry_run:
        found = matching.aggregate(
            all=Count("id"),
            changed=Count("id", filter=eligible & ~risky),
            left_out=Count("id", filter=eligible & risky),
        )
        return Report(found["changed"], found["all"] - found["changed"] + missing, found["left_out"], None)

    seen = changed = left_out = 0
    in_order = matching.order_by("id").values_list("id", flat=True)
    while bite := list(in_order.filter(id__gt=after_id)[: min(BITE, limit - seen) if limit else BITE]):
        # The filter is applied again under the lock, since robots work meanwhile.
        still_matching = matching.filter(pk__in=bite)
        with transaction.atomic():
            left_out += still_matching.filter(eligible & risky).count()
            changed += len(moves.apply(queue, still_matching.exclude(risky), move, timezone.now()))
        seen, after_id = seen + len(bite), bite[-1]
    more = limit is not None and seen >= limit
    return Report(changed, seen - changed + missing, left_out, after_id if more else None)


def _risky(chosen: ItemFilter) -> Q:
    """Requeueing these could pay twice, and deleting them frees a reference, so a filter must name them."""
    named, risky = chosen.form.cleaned_data, Q(pk=0)
    if Status.PROCESSED not in named["status"]:
        risky |= Q(outcome=Outcome.PROCESSED)
    if ExceptionType.ABANDONED not in named["exception_type"]:
        risky |= Q(exception_type=ExceptionType.ABANDONED)
    if named["cause"] != REPEAT_CAUSE:
        risky |= Q(cause=REPEAT_CAUSE)
    return risky
