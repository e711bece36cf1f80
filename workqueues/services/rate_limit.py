"""Stops a runaway robot from crowding out the others. Each web process counts by itself."""

import time

from django.conf import settings

from workqueues.errors import RateLimited
from workqueues.models import Account

# Seconds' worth of calls that an account may make at once.
_BURST = 2.0

_paid_until: dict[int, float] = {}


def count_call(actor: Account) -> None:
    if not (per_second := settings.RATE_LIMIT):
        return
    now = time.monotonic()
    paid_until = max(_paid_until.get(actor.pk, now), now) + 1 / per_second
    if paid_until - now > _BURST:
        raise RateLimited(
            f"This account makes over {per_second:,} calls a second. Wait, or claim in batches."
        )
    _paid_until[actor.pk] = paid_until
