"""What a person does to items: the same code for one item and for a thousand."""

from collections.abc import Callable
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Case, Exists, F, OuterRef, Q, QuerySet, TextField, Value, When
from django.db.models.functions import Greatest
from msgspec import Raw

from workqueues.formats.values import dumps
from workqueues.models import (
    Account,
    Event,
    EventKind,
    Item,
    ItemContent,
    Mover,
    Outcome,
    Priority,
    Queue,
    Review,
    Status,
    Transition,
)

from . import flows, references
from .add import after
from .announcements import announce
from .fields import PRIORITY_NAMES

NOT_ERASED = ~Q(Exists(ItemContent.objects.filter(item=OuterRef("pk"), erased_at__isnull=False)))
EDITABLE = ~Q(status__in=[Status.PROCESSING, Status.DELETED]) & NOT_ERASED


class Move(NamedTuple):
    """One action with its arguments."""

    action: str
    actor: Account
    comment: str = ""
    assignee: Account | None = None
    priority: int = Priority.NORMAL


def eligible(queue: Queue, action: str) -> Q:
    """The items that an action applies to. For a change of status, the transition table decides."""
    if target := _ACTIONS[action].target:
        sources = Transition.objects.filter(target=target, by=Mover.PERSON)
        if target == Status.ON_HOLD and not queue.allow_hold_queued:
            sources = sources.exclude(source=Status.QUEUED)
        statuses = list(sources.exclude(source="").values_list("source", flat=True))
        return Q(status__in=statuses) & (Q() if target == Status.DELETED else NOT_ERASED)
    return _ACTIONS[action].applies_to


def apply(queue: Queue, items: QuerySet[Item], move: Move, now: datetime) -> list[int]:
    """Acts on those of the items that are eligible, and returns their ids. Needs a transaction."""
    action = _ACTIONS[move.action]
    if action.target == Status.QUEUED:
        items = items.exclude(pk__in=flows.still_invalid(queue, items))
    locked = items.filter(eligible(queue, move.action), queue=queue).select_for_update(of=["self"])
    before = list(locked.order_by("id").values("id", *action.recorded))
    if not (ids := [row.pop("id") for row in before]):
        return []
    changes = action.changes(queue, move, now)
    if action.target:
        changes = {"status": action.target, "ready": False, "review": "", "lease": None} | changes
    Item.objects.filter(pk__in=ids).update(**changes, version=F("version") + 1, updated_at=now)
    Event.objects.bulk_create(
        Event(item_id=pk, account=move.actor, kind=action.event, at=now, comment=move.comment, data=data)
        for pk, data in zip(ids, (_event_data(move, row) for row in before), strict=True)
    )
    if move.action == "delete":
        named = ItemContent.objects.filter(item__in=ids, erased_at=None).values_list("reference", flat=True)
        references.free(queue, list(named), ids)
    if move.action == "assign" and move.assignee not in (None, move.actor):
        announce(queue, "item.assigned", ids)
    return ids


def _event_data(move: Move, before: dict[str, Any]) -> str:
    if move.action == "assign":
        return dumps({"account": move.assignee and move.assignee.username})
    if move.action == "set_priority":
        old, new = PRIORITY_NAMES[before["priority"]], PRIORITY_NAMES[move.priority]
        return dumps({"before": {"priority": old}, "after": {"priority": new}})
    # A requeue clears the last result, which must stay in the history.
    status = before.pop("status")
    return dumps({"from": status} | {name: Raw(value) for name, value in before.items() if value != "null"})


def _requeue(queue: Queue, move: Move, now: datetime) -> dict[str, Any]:
    def cleared_if_processed(column: str) -> Case:
        return Case(
            When(outcome=Outcome.PROCESSED, then=Value("null")), default=column, output_field=TextField()
        )

    lifespan = Value(after(now, queue.expire_after_seconds), Item._meta.get_field("expires_at"))
    return {
        "ready": Case(When(not_before__gt=now, then=False), default=True),
        "queued_at": Greatest("not_before", Value(now)),
        "expires_at": Case(When(expires_at__lte=now, then=lifespan), default="expires_at"),
        "try_number": F("try_number")
        + Case(When(outcome__in=[Outcome.PROCESSED, Outcome.EXCEPTION], then=1), default=0),
        "decision": cleared_if_processed("decision"),
        "checkpoint": cleared_if_processed("checkpoint"),
        "retries": 0,
        **dict.fromkeys(["output", "analytics"], "null"),
        **dict.fromkeys(["outcome", "exception_type", "reason", "details", "cause"], ""),
        **dict.fromkeys(["choices", "failed_at", "closed_at"]),
    }


class _Action(NamedTuple):
    event: EventKind
    changes: Callable[[Queue, Move, datetime], dict[str, Any]]
    target: Status | None = None
    applies_to: Q = EDITABLE
    recorded: tuple[str, ...] = ("status",)


_ACTIONS = {
    "requeue": _Action(
        EventKind.REQUEUED, _requeue, Status.QUEUED, recorded=("status", "output", "analytics")
    ),
    "hold": _Action(EventKind.HELD, lambda queue, move, now: {"closed_at": None}, Status.ON_HOLD),
    "delete": _Action(EventKind.DELETED, lambda queue, move, now: {"closed_at": now}, Status.DELETED),
    "resolve": _Action(
        EventKind.RESOLVED,
        lambda queue, move, now: {"review": Review.RESOLVED, "closed_at": now, "lease": None},
        applies_to=Q(review=Review.OPEN),
    ),
    "assign": _Action(EventKind.ASSIGNED, lambda queue, move, now: {"assignee": move.assignee}),
    "set_priority": _Action(
        EventKind.EDITED, lambda queue, move, now: {"priority": move.priority}, recorded=("priority",)
    ),
}
ACTIONS = tuple(_ACTIONS)
