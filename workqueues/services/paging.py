"""Keyset paging: a page starts after the last row's sort key and id, so no row is skipped or repeated."""

import base64
from datetime import UTC, datetime
from typing import Any, NamedTuple

import msgspec
from django.db.models import F, Q, QuerySet, Value
from django.db.models.functions import Coalesce

from workqueues.engine.shapes import Id, Moment
from workqueues.errors import Invalid
from workqueues.formats.text import checked, moment, one_of

_NEVER = datetime(9000, 1, 1, tzinfo=UTC)
_SORT_KEYS: dict[str, tuple[Any, Any]] = {
    "id": (F("id"), Id),
    # Ids are given in order of arrival, and are indexed.
    "created_at": (F("id"), Id),
    "updated_at": (F("updated_at"), Moment),
    "priority": (F("priority"), Id),
    "deadline": (Coalesce("deadline", Value(_NEVER)), Moment),
    "expires_at": (Coalesce("expires_at", Value(_NEVER)), Moment),
    "reference": (F("content__reference_key"), str),
}
ORDERINGS = [sign + name for name in _SORT_KEYS for sign in ("", "-")]


class Page(NamedTuple):
    rows: QuerySet[Any]
    next_cursor: str | None


def page(rows: QuerySet[Any], *, ordering: str = "id", cursor: str | None = None, limit: int = 100) -> Page:
    """Orderings other than by id are for items."""
    ordering = one_of("ordering", ordering, ORDERINGS)
    sign, beyond = ("-", "lt") if ordering.startswith("-") else ("", "gt")
    key, kind = _SORT_KEYS[ordering.lstrip("-")]
    by_id = key == F("id")
    ordered = rows.annotate(sort_key=key).order_by(*([] if by_id else [f"{sign}sort_key"]), f"{sign}id")
    rest = ordered
    if cursor:
        value, last_id = _read(cursor, kind)
        after = Q(**{f"id__{beyond}": last_id})
        rest = rest.filter(after if by_id else Q(**{f"sort_key__{beyond}": value}) | Q(after, sort_key=value))
    # Keys first, so that a sort never carries the items' values.
    keys = list(rest.values_list("sort_key", "id")[: limit + 1])
    following = base64.urlsafe_b64encode(msgspec.json.encode(keys[limit - 1])) if len(keys) > limit else b""
    return Page(ordered.filter(pk__in=[pk for _, pk in keys[:limit]]), following.decode() or None)


def _read(cursor: str, kind: Any) -> tuple[Any, int]:
    try:
        value, last_id = msgspec.json.decode(base64.urlsafe_b64decode(cursor), type=tuple[kind, Id])
    except (ValueError, msgspec.DecodeError):
        raise Invalid.at("cursor", "Use the `next` link of the page before, as it was given.") from None
    if isinstance(value, str):
        checked("cursor", value, 2_000)
    elif isinstance(value, datetime):
        moment("cursor", value)
    return value, last_id
