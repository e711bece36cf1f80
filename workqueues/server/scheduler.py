"""django-celery-beat's scheduler, filled from the sweeps of this release."""

import logging
import time
from datetime import timedelta
from typing import Any

from django.utils import timezone
from django_celery_beat.models import PeriodicTask
from django_celery_beat.schedulers import DatabaseScheduler

from workqueues.models import SweepRun
from workqueues.tasks.schedule import QUEUE, SWEEPS

log = logging.getLogger(__name__)

LONGEST_BACKLOG = 1_000


class Scheduler(DatabaseScheduler):
    _next_look = _next_comparison = 0.0

    def setup_schedule(self) -> None:
        PeriodicTask.objects.filter(queue=QUEUE).exclude(name__in=SWEEPS).delete()
        SweepRun.objects.exclude(name__in=SWEEPS).delete()
        last_runs = dict(SweepRun.objects.values_list("name", "ran_at"))
        self.update_from_dict(
            {
                name: {
                    "task": name,
                    "schedule": timedelta(seconds=every),
                    "options": {"queue": QUEUE, "expire_seconds": max(round(every), 10)},
                    # Counted from its last real run, so a sweep that is new or overdue runs at once.
                    "last_run_at": last_runs.get(name, timezone.now() - timedelta(seconds=every)),
                }
                for name, every in SWEEPS.items()
            }
        )

    def adjust(self, n: float, drift: float = 0) -> float:
        """Celery would wake 10 ms before each sweep is due, and spin until it is."""
        return n

    def schedule_changed(self) -> bool:
        """Once a second. It is asked twice for each task that is sent, which would double beat's work."""
        if time.monotonic() < self._next_comparison:
            return False
        self._next_comparison = time.monotonic() + 1
        return bool(super().schedule_changed())

    def tick(self, *args: Any, **kwargs: Any) -> float:
        if time.monotonic() >= self._next_look:
            self._next_look = time.monotonic() + 60
            try:
                self._drop_backlog()
            except Exception:  # Each broker has errors of its own, and none of them should end beat.
                log.warning("The broker did not say how many sweeps are waiting.", exc_info=True)
        return super().tick(*args, **kwargs)

    def _drop_backlog(self) -> None:
        """While no worker runs, nothing else removes the sweeps that beat keeps sending."""
        with self.app.connection_for_write() as broker:
            queue = self.app.amqp.queues[QUEUE].bind(broker.ensure_connection(max_retries=0).default_channel)
            if queue.queue_declare().message_count > LONGEST_BACKLOG:
                queue.purge()
