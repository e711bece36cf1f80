"""Pages that continue from a row and never count, so that the last one costs as little as the first."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext as _

from workqueues.errors import Invalid


@dataclass
class Page:
    rows: list[Any]
    before: str | None
    after: str | None

    def __iter__(self) -> Iterator[Any]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)


def page_of(request: HttpRequest, rows: QuerySet[Any], order: str = "-id", size: int = 50) -> Page:
    """`order` names one field or annotation that is never null. The id breaks ties."""
    key = order.removeprefix("-")
    backwards = bool(request.GET.get("before"))
    cursor = request.GET.get("before" if backwards else "after")
    descending = order.startswith("-") != backwards
    sign, beyond = ("-", "lt") if descending else ("", "gt")

    ordered = rows.order_by(*dict.fromkeys([sign + key, sign + "id"]))
    if cursor:
        ordered = _continue_from(ordered, cursor, key, beyond)
    found = list(ordered[: size + 1])
    more, found = len(found) > size, found[:size]
    if not found:
        # The rows past the cursor have gone, as when a reviewer clears the last page.
        return page_of(HttpRequest(), rows, order, size) if cursor else Page([], None, None)
    if backwards:
        found.reverse()

    def mark(row: Any) -> str:
        return str(row.id) if key == "id" else f"{row.id}~{getattr(row, key)}"

    has_before, has_after = (more, True) if backwards else (bool(cursor), more)
    return Page(found, mark(found[0]) if has_before else None, mark(found[-1]) if has_after else None)


def _continue_from(rows: QuerySet[Any], cursor: str, key: str, beyond: str) -> QuerySet[Any]:
    row_id, _separator, value = cursor.replace("\0", "").partition("~")
    try:
        past_id = Q(**{f"id__{beyond}": int(row_id)})
        if key == "id":
            return rows.filter(past_id)
        return rows.filter(Q(**{f"{key}__{beyond}": value}) | past_id, **{f"{key}__{beyond}e": value})
    except (ValueError, ValidationError):
        raise Invalid(_("This link to a page of the list is damaged. Open the list again.")) from None
