"""Counts and pages for filters on queue and status alone, at the same cost for a queue of any size.

Left to itself, PostgreSQL walks the primary key until it has a page, and so passes every finished item on
its way to the first new one. Here the tallies say which queues hold which statuses, and each is read from
its own stretch of an index.
"""

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import BigIntegerField, F, Func, OuterRef, Q, QuerySet, Sum

from workqueues.models import ExceptionType, Item, Queue, Status, Tally
from workqueues.odata.ids import TRIES, TryId

_ABANDONED = ExceptionType.ABANDONED


class ByStatus:
    """`latest` and `earlier` are the filter's conditions on an item's latest try and its earlier ones."""

    def __init__(self, latest: Q, earlier: Q) -> None:
        tallies = Tally.objects.filter(batch_id=Tally.WHOLE_QUEUE)
        counts = (
            tallies.filter(latest).values_list("status", "exception_type", "queue").annotate(n=Sum("count"))
        )
        retried = tallies.filter(earlier).values_list("queue").annotate(n=Sum("earlier_tries"))
        self.count = sum(row[-1] for row in [*counts, *retried])
        self._with_retries = {queue for queue, held in retried if held}
        self._holding: dict[str, set[int]] = {}
        for status, kind, queue, held in counts:
            if held:
                self._holding.setdefault(kind if kind == _ABANDONED else status, set()).add(queue)

    def first(self, count: int, descending: bool) -> list[TryId]:
        """In order of Id."""
        found = []
        for state, queues in self._holding.items():
            found += _first_of_each(queues, _in_state(state), count, descending)
        retried = _by_queue(Q(try_number__gt=0))
        for item, number in _first_of_each(self._with_retries, retried, count, descending):
            found += [TryId(item, earlier) for earlier in range(number)]
        return sorted(found, reverse=descending)[:count]


# Both avoid `=` on the index's first column: it would drop out of the order, and the primary key would do.
def _in_state(state: str) -> QuerySet[Item]:
    abandoned = Q(exception_type=_ABANDONED)
    if state == _ABANDONED:
        return _by_queue(abandoned & Q(status=Status.EXCEPTION))
    items = Item.objects.filter(queue=OuterRef("pk"), status__in=[state, ""]).order_by("status", "id")
    return items.exclude(abandoned) if state == Status.EXCEPTION else items


def _by_queue(partial_index: Q) -> QuerySet[Item]:
    items = Item.objects.filter(partial_index, queue__gte=OuterRef("pk"), queue__lte=OuterRef("pk"))
    return items.order_by("queue_id", "id")


def _first_of_each(queues: set[int], items: QuerySet[Item], count: int, descending: bool) -> list[TryId]:
    ids = (items.reverse() if descending else items).values(row_id=F("id") * TRIES + F("try_number"))
    each = Func(ArraySubquery(ids[:count]), function="unnest", output_field=BigIntegerField())
    rows = Queue.objects.filter(pk__in=queues).annotate(row_id=each).values_list("row_id", flat=True)
    return [TryId.of(row_id) for row_id in rows.order_by("-row_id" if descending else "row_id")[:count]]
