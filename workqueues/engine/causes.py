"""Reasons that differ only in numbers, ids or quoted values have one cause."""

import re
from collections.abc import Iterable
from hashlib import blake2b

from workqueues.models import Cause, Queue

_VALUE = re.compile(
    r"""
    "[^"]*" | (?<!\w)'[^']*'(?!\w) | “[^”]*” | ‘[^’]*’ | „[^“”]*[“”] | «[^»]*» | `[^`]*`  # quoted
    | (?<![\w.+-]) [\w.+-]++ @ [\w-]++ (?:\.[\w-]++)+                                  # an email address
    | (?<![\w-]) [-+]? (?=[\w-]*\d) \w++ (?:[-.,:/+]\w++)*                             # a word with a digit
    """,
    re.VERBOSE,
)


def pattern_of(reason: str) -> str:
    return _VALUE.sub("…", " ".join(reason.split()))


def cause_of(exception_type: str, reason: str) -> str:
    return blake2b(f"{exception_type}:{pattern_of(reason).casefold()}".encode(), digest_size=8).hexdigest()


def name_causes(queue: Queue, failures: Iterable[tuple[str, str, str]]) -> None:
    """Keeps the words for each (cause, exception type, reason)."""
    latest = {cause: (exception_type, reason) for cause, exception_type, reason in failures}
    Cause.objects.bulk_create(
        [
            Cause(queue=queue, key=cause, exception_type=exception_type, pattern=pattern_of(reason))
            for cause, (exception_type, reason) in sorted(latest.items())
        ],
        ignore_conflicts=True,
    )
