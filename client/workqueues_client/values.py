"""JSON in both directions, with every digit of a number kept."""

import math
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import msgspec

from .errors import Invalid


class Number(float):
    """A float that remembers how it was written, so that 10.10 prints, and is sent on, as 10.10."""

    __slots__ = ("_text",)
    _text: str

    def __new__(cls, text: str) -> "Number":
        number = super().__new__(cls, text)
        number._text = str(text)
        return number

    def __repr__(self) -> str:
        return self._text

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return Number, (self._text,)

    @property
    def decimal(self) -> Decimal:
        return Decimal(self._text)


def _plain(value: object) -> object:
    if isinstance(value, Number):
        return msgspec.Raw(repr(value))
    for kind in (float, int, str):
        if isinstance(value, kind):
            return kind(value)
    raise TypeError(f"a {type(value).__name__} has no JSON form")


_encoder = msgspec.json.Encoder(enc_hook=_plain, decimal_format="number")


def encode(value: object) -> bytes:
    try:
        text = _encoder.encode(value)
        # msgspec writes NaN and infinity as null, which would pass for "no value".
        if b"null" in text or b"NaN" in text or b"Infinity" in text:
            _refuse_non_finite(value)
    except (TypeError, ValueError, RecursionError, msgspec.EncodeError) as error:
        raise Invalid(f"The value cannot be sent as JSON: {error}.") from error
    return text


def _refuse_non_finite(value: object) -> None:
    if isinstance(value, Mapping):
        _refuse_non_finite(list(value.values()))
    elif isinstance(value, list | tuple | set | frozenset):
        for member in value:
            _refuse_non_finite(member)
    elif fields := getattr(value, "__dataclass_fields__", None):
        _refuse_non_finite([getattr(value, name, None) for name in fields])
    elif isinstance(value, Decimal):
        if not value.is_finite():
            raise ValueError(f"JSON has no {value}")
    elif isinstance(value, float) and not isinstance(value, Number) and not math.isfinite(value):
        raise ValueError(f"JSON has no {value}")


def given(**fields: Any) -> dict[str, Any]:
    """The fields that have a value; the server has the defaults for the rest."""
    return {name: value for name, value in fields.items() if value is not None}
