"""Idempotency keys: a call that is sent again gets its first answer."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from hashlib import blake2b
from typing import NamedTuple, TypeVar

import msgspec
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from workqueues.errors import IdempotencyKeyReused, WorkQueuesError
from workqueues.models import StoredAnswer

from .statements import run

KEPT_FOR = timedelta(hours=24)

T = TypeVar("T")


class Key(NamedTuple):
    """Hashes of who sent which key, and of what they asked."""

    key: str
    request: str

    @classmethod
    def of(cls, account_id: int, key: str, address: str, body: bytes) -> "Key":
        request = blake2b(f"{address}\n".encode(), digest_size=16)
        request.update(body)
        return cls(blake2b(f"{account_id}/{key}".encode(), digest_size=16).hexdigest(), request.hexdigest())


class AlreadyAnswered(Exception):
    """Rolls back the work of a call whose key turns out to have an answer."""


def recall(key: Key, queue_id: int, kind: type[T]) -> T | None:
    rows = run("recall_answer", key=key.key)
    if not rows:
        return None
    [(request, first_queue_id, answer)] = rows
    # The same address may by now name another queue.
    if (request.hex, first_queue_id) != (key.request, queue_id):
        raise IdempotencyKeyReused("This Idempotency-Key was used for another call. Send a new key.")
    return msgspec.json.decode(answer, type=kind)


def store(
    queue_id: int, answers: Sequence[tuple[Key, object]], now: datetime, item_id: int | None = None
) -> None:
    rows = [{"key": key.key, "request": key.request, "answer": answer} for key, answer in answers]
    encoded = msgspec.json.encode(rows).decode()
    if len(run("store_answers", answers=encoded, queue=queue_id, item=item_id, now=now)) < len(rows):
        raise AlreadyAnswered


def once(
    key: Key | None,
    queue_id: int,
    kind: type[T],
    act: Callable[[], T],
    item_in: Callable[[T], int | None] = lambda answer: None,
) -> T:
    if key is None:
        return act()
    if (first := recall(key, queue_id, kind)) is not None:
        return first
    try:
        with transaction.atomic():
            answer = act()
            store(queue_id, [(key, answer)], timezone.now(), item_in(answer))
    except (AlreadyAnswered, WorkQueuesError):
        # The same call may have been running beside this one, and have taken its references.
        if (first := recall(key, queue_id, kind)) is None:
            raise
        return first
    return answer


def expired_answers(now: datetime) -> QuerySet[StoredAnswer]:
    return StoredAnswer.objects.filter(created_at__lt=now - KEPT_FOR)
