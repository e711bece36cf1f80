"""An item as REST and exports show it."""

from datetime import datetime

from msgspec import UNSET, Raw, Struct, UnsetType

from .fields import PRIORITIES
from .records import ItemRecord

_PRIORITY_NAMES = {value: name for name, value in PRIORITIES.items()}


class ItemException(Struct):
    type: str
    reason: str
    details: str
    choices: list[str]
    review: str | None


class Item(Struct, gc=False):
    """`lease` and `lease_expires_at` are shown only to the robot that claims it."""

    id: int
    queue: str
    name: str | None
    reference: str
    status: str
    priority: str
    input: Raw
    output: Raw
    analytics: Raw
    notes: str
    tags: list[str]
    deadline: datetime | None
    risk_at: datetime | None
    not_before: datetime | None
    expires_at: datetime | None
    sla_status: str | None
    exception: ItemException | None
    decision: Raw
    checkpoint: Raw
    progress: str
    attempt: int
    retries: int
    assignee: str | None
    batch: int | None
    version: int
    created_at: datetime
    updated_at: datetime
    lease: str | UnsetType
    lease_expires_at: datetime | UnsetType


def item_json(r: ItemRecord) -> Item:
    failure = None
    if r.exception_type:
        failure = ItemException(r.exception_type, r.reason, r.details, r.choices or [], r.review or None)
    return Item(
        id=r.id,
        queue=r.queue,
        name=r.name or None,
        reference=r.reference,
        status=r.status,
        priority=_PRIORITY_NAMES[r.priority],
        input=Raw(r.input),
        output=Raw(r.output),
        analytics=Raw(r.analytics),
        notes=r.notes,
        tags=r.tags,
        deadline=r.deadline,
        risk_at=r.risk_at,
        not_before=r.not_before,
        expires_at=r.expires_at,
        sla_status=r.sla_status or None,
        exception=failure,
        decision=Raw(r.decision),
        checkpoint=Raw(r.checkpoint),
        progress=r.progress,
        attempt=r.attempt,
        retries=r.retries,
        assignee=r.assignee,
        batch=r.batch_id,
        version=r.version,
        created_at=r.created_at,
        updated_at=r.updated_at,
        lease=r.lease or UNSET,
        lease_expires_at=r.lease_expires_at or UNSET,
    )
