"""How an attempt ends: a robot's result, checked and made ready for storing."""

import zlib
from collections.abc import Sequence
from datetime import datetime

import msgspec

from workqueues import limits
from workqueues.errors import Invalid
from workqueues.formats import text, values
from workqueues.models import ExceptionType, Outcome, Status

from . import fields
from .causes import cause_of
from .shapes import Failure, Result

NO_REASON = "No reason was given."

_STATUS_AFTER = {
    Outcome.PROCESSED.value: Status.PROCESSED.value,
    Outcome.EXCEPTION.value: Status.EXCEPTION.value,
    Outcome.POSTPONED.value: Status.QUEUED.value,
    Outcome.RELEASED.value: Status.QUEUED.value,
}


class Ending(msgspec.Struct, omit_defaults=True, gc=False):
    """As sql/finish.sql reads it."""

    id: int
    lease: str
    outcome: str = Outcome.PROCESSED.value
    status: str = Status.PROCESSED.value
    output: str = "null"
    analytics: str = "null"
    exception_type: str = ""
    reason: str = ""
    details: str = ""
    choices: Sequence[str] = ()
    cause: str = ""
    until: datetime | None = None
    new_deadline: datetime | None = None
    checksum: int = 0
    retry: bool = False


def ending_of(result: Result) -> Ending:
    if result.id is None:
        raise Invalid.at("id", "Say which item this result is for.")
    outcome = text.one_of("outcome", result.outcome, _STATUS_AFTER)
    ending = Ending(
        result.id,
        text.salvaged(result.lease, limits.NAME_CHARACTERS),
        outcome,
        _STATUS_AFTER[outcome],
        values.storable("output", result.output),
        values.storable("analytics", result.analytics),
    )
    if outcome == "exception":
        _describe(ending, result.exception or Failure())
    elif result.exception:
        raise Invalid.at("exception", f'It goes with the outcome "exception", not "{outcome}".')
    if (outcome == "postponed") != (result.until is not None):
        raise Invalid.at("until", 'It is needed with the outcome "postponed", and with no other.')
    if result.until:
        ending.until = text.moment("until", result.until)
        ending.new_deadline = text.moment("deadline", result.deadline)
    elif result.deadline:
        raise Invalid.at("deadline", 'It goes only with the outcome "postponed".')
    ending.checksum = zlib.crc32(msgspec.json.encode(ending))
    return ending


def abandonment(item_id: int, lease: str | None, reason: str) -> Ending:
    ending = Ending(item_id, lease or "", Outcome.EXCEPTION.value, Status.EXCEPTION.value)
    _describe(ending, Failure(ExceptionType.ABANDONED, reason))
    return ending


def _describe(ending: Ending, failure: Failure) -> None:
    spelling = text.one_of("exception.type", failure.type, fields.EXCEPTION_TYPES)
    ending.exception_type = fields.EXCEPTION_TYPES[spelling]
    ending.reason = text.salvaged((failure.reason or "").strip(), limits.REASON_CHARACTERS) or NO_REASON
    ending.details = text.salvaged(failure.details or "", limits.DETAILS_CHARACTERS)
    choices = [text.salvaged(choice, limits.NAME_CHARACTERS) for choice in failure.choices or ()]
    ending.choices = fields.labels("exception.choices", choices, limits.CHOICES)
    ending.cause = cause_of(ending.exception_type, ending.reason)
