"""Hands processed items on to the next step of their flow."""

from datetime import datetime

from django.db.models import QuerySet
from msgspec import Raw

from workqueues import limits
from workqueues.errors import WorkQueuesError
from workqueues.formats.text import caseless, salvaged
from workqueues.models import ExceptionType, Item, Priority, Queue, QueueState, Status

from . import add, fields, references
from .announcements import announce
from .causes import cause_of, name_causes
from .records import ItemRecord, read_records
from .shapes import NewItem

_REFUSED = "This step refused the item. "
_REPEAT = "Its reference is already taken here by item {}, so retrying it may do the same work twice."

REPEAT_CAUSE = cause_of(ExceptionType.BUSINESS, _REFUSED + _REPEAT.format(1))


def advance(queue: Queue, item_ids: list[int], now: datetime) -> None:
    if not queue.step or not (following := queue.step.next_queue):
        return
    records = read_records(Item.objects.filter(pk__in=item_ids).order_by("id"))
    drafts = [_draft(following, record, now) for record in records]
    for position, holder in add.reserve(following, drafts).items():
        row = drafts[position].row
        _refuse(row, _REPEAT.format(holder))
        row.reference = references.given_or_system(None)
        row.reference_key = caseless(row.reference)
        references.take(following, [row.reference], [row.id])
    add.insert(following, drafts, now)
    if refused := [draft.row for draft in drafts if draft.row.refusal]:
        name_causes(following, ((row.cause, ExceptionType.BUSINESS, row.refusal or "") for row in refused))
        announce(following, "item.exception", [row.id for row in refused])


def still_invalid(queue: Queue, items: QuerySet[Item]) -> dict[int, WorkQueuesError]:
    """Those of the items that came from an earlier step with input which this one's schema still refuses."""
    problems: dict[int, WorkQueuesError] = {}
    if queue.schema:
        unworked = items.filter(attempt=0, content__previous__isnull=False)
        for item_id, carried in unworked.values_list("id", "content__input"):
            try:
                fields.valid_input(queue, carried)
            except WorkQueuesError as error:
                problems[item_id] = error
    return problems


def _draft(queue: Queue, done: ItemRecord, now: datetime) -> add.Draft:
    carried = done.input if done.output == "null" else done.output
    item = NewItem(
        name=done.name, reference=done.reference, priority=Priority(done.priority).name, tags=done.tags
    )
    row = add.row_of(queue, item, now)
    row.previous_id = done.id
    try:
        fields.valid_input(queue, Raw(carried))
    except WorkQueuesError as error:
        _refuse(row, error.detail)
    if queue.state == QueueState.INACTIVE:
        _refuse(row, "The queue is inactive.")
    return add.Draft(row, carried)


def _refuse(row: add.Row, why: str) -> None:
    row.status = Status.EXCEPTION.value
    row.refusal = salvaged(_REFUSED + why, limits.REASON_CHARACTERS)
    row.cause = cause_of(ExceptionType.BUSINESS, row.refusal)
