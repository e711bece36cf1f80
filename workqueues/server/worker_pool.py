"""Celery's thread pool, with a lane of their own for the sweeps."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from celery.concurrency import thread
from celery.concurrency.base import apply_target

from workqueues.tasks.schedule import SWEEPS


class TaskPool(thread.TaskPool):
    """However many imports are running or waiting, a lapsed lease is noticed on time."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # A sweep never overlaps itself, so the one spare thread is enough to turn repeats away.
        self._sweeps = ThreadPoolExecutor(max_workers=len(SWEEPS) + 1, thread_name_prefix="sweep")

    def on_apply(
        self,
        target: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any] | None = None,
        callback: Callable[..., Any] | None = None,
        accept_callback: Callable[..., Any] | None = None,
        **options: Any,
    ) -> thread.ApplyResult:
        lane = self._sweeps if args[0] in SWEEPS else self.executor
        return thread.ApplyResult(lane.submit(apply_target, target, args, kwargs, callback, accept_callback))

    def on_stop(self) -> None:
        self._sweeps.shutdown(cancel_futures=True)
        super().on_stop()
