"""Going through any number of rows of any size, in bounded memory, with one search for them all."""

from collections.abc import Iterator
from functools import reduce
from operator import add
from typing import Any

from django.db.models import BigIntegerField, Func, Q, QuerySet
from django.db.models.functions import Cast

from workqueues import limits
from workqueues.formats.tables.spool import spool
from workqueues.models import Item

ROWS = 500
BYTES = 4 * limits.MIB

_ITEM_TEXTS = ("content__input", "content__notes", "output", "analytics", "checkpoint", "decision", "details")


def bites(rows: QuerySet[Any], key: str, *texts: str) -> Iterator[list[int]]:
    """The keys of the rows that match now, in their order. A bite ends early if their `texts` are long."""
    # PostgreSQL knows these lengths without reading the values.
    size = reduce(add, (Cast(Func(text, function="octet_length"), BigIntegerField()) for text in texts))
    # The keys wait on disk, so that no query stays open while the caller works.
    with spool() as kept:
        bite: list[int] = []
        taken = 0
        for value, length in rows.values_list(key, size).iterator(chunk_size=10_000):
            if len(bite) == ROWS or taken >= BYTES:
                kept.append(bite, 40 * len(bite))
                bite, taken = [], 0
            bite.append(value)
            taken += length
        yield from kept
        if bite:
            yield bite


def item_bites(items: QuerySet[Item]) -> Iterator[list[int]]:
    return bites(items, "id", *_ITEM_TEXTS)


def in_bite(ids: list[int]) -> Q:
    """The bounds are implied. Without them, a plan that starts from the contents would read them all."""
    return Q(pk__in=ids, content__item_id__gte=min(ids), content__item_id__lte=max(ids))
