"""An item with its content, as one flat row. Much cheaper to make than two model instances."""

from datetime import datetime
from functools import cache

from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast
from msgspec import Struct

from workqueues.models import Item

from .statements import fetch


class ItemRecord(Struct, gc=False):
    id: int
    priority: int
    deadline: datetime | None
    risk_at: datetime | None
    not_before: datetime | None
    expires_at: datetime | None
    sla_status: str
    output: str
    analytics: str
    decision: str
    checkpoint: str
    attempt: int
    try_number: int
    retries: int
    batch_id: int | None
    version: int
    created_at: datetime
    assignee: str | None
    name: str
    reference: str
    input: str
    notes: str
    tags: list[str]
    # sql/claim.sql returns the fields above, in their order. The rest are known for a claimed item.
    queue_id: int
    queue: str
    status: str
    updated_at: datetime
    progress: str = ""
    exception_type: str = ""
    reason: str = ""
    details: str = ""
    choices: list[str] | None = None
    review: str = ""
    # Only for the robot that has just claimed it.
    lease: str | None = None
    lease_expires_at: datetime | None = None


_SPELLED: dict[str, str | Cast] = {
    # psycopg gives an enum as bytes when it reads in binary.
    "status": Cast("status", TextField()),
    "assignee": "assignee__username",
    "queue": "queue__name",
    **{name: f"content__{name}" for name in ("name", "reference", "input", "notes", "tags")},
}
_COLUMNS = [_SPELLED.get(name, name) for name in ItemRecord.__struct_fields__ if not name.startswith("lease")]


def read_records(items: QuerySet[Item]) -> list[ItemRecord]:
    return [ItemRecord(*row) for row in items.values_list(*_COLUMNS)]


def read_record(item_id: int) -> ItemRecord:
    return ItemRecord(*fetch(_one_record_sql(), [item_id])[0])


@cache
def _one_record_sql() -> bytes:
    """Compiling this query takes the ORM several times as long as running it takes PostgreSQL."""
    sql, _ = Item.objects.filter(pk=1).values_list(*_COLUMNS).query.sql_with_params()
    return sql.replace("%s", "$1").encode()
