"""Spreads JSON values over columns, one for each field that any row has."""

from collections.abc import Iterable
from typing import Any

import msgspec

from workqueues.formats import values

from .rows import MAX_COLUMNS

_fields_of = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


class Spread:
    """Every value is first shown to `observe`. One that is not an object has a column to itself."""

    def __init__(self, name: str, first_fields: Iterable[str] = ()) -> None:
        self.name = name
        self._fields = dict.fromkeys(first_fields)
        self._has_rest = False

    def observe(self, text: str | None) -> None:
        if text is None or text == "null":
            return
        if text[0] != "{":
            self._has_rest = True
        elif not (found := _fields_of(text)).keys() <= self._fields.keys():
            for name in found:
                if len(self._fields) < MAX_COLUMNS:
                    self._fields[name] = None
                elif name not in self._fields:
                    self._has_rest = True

    def header(self, prefix: str) -> list[str]:
        return [prefix + name for name in self._fields] + [self.name] * self._has_rest

    def cells(self, text: str | None) -> list[Any]:
        value = None if text is None else values.loads(text)
        if not isinstance(value, dict):
            return [None] * len(self._fields) + [value] * self._has_rest
        cells = [value.pop(name, None) for name in self._fields]
        return [*cells, value or None] if self._has_rest else cells
