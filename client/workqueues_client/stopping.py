"""SIGTERM as a request to stop after the work in hand."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from .errors import Unavailable

_REST_SECONDS = 1.0


class _Woken(BaseException):
    pass


class StopRequest:
    def __init__(self) -> None:
        self.made = False
        self._idle = False

    @contextmanager
    def on_sigterm(self) -> Iterator[None]:
        """A handler that the program had set still runs. Python allows handlers on the main thread alone."""
        if not _on_main_thread():
            yield
            return
        previous, owner = signal.getsignal(signal.SIGTERM), os.getpid()

        def handle(number: int, frame: Any) -> None:
            if os.getpid() != owner:
                # A forked child, such as a worker of a multiprocessing pool, must still be able to die of it.
                signal.signal(number, previous or signal.SIG_DFL)
                signal.raise_signal(number)
                return
            self.made = True
            if callable(previous):
                previous(number, frame)
            if self._idle:
                self._idle = False
                raise _Woken

        signal.signal(signal.SIGTERM, handle)
        try:
            yield
        finally:
            if _on_main_thread() and signal.getsignal(signal.SIGTERM) is handle:
                signal.signal(signal.SIGTERM, previous or signal.SIG_DFL)

    def idle(self, long_poll: Callable[[], bool]) -> None:
        """Waits on a poll that takes nothing and says whether work is ready. SIGTERM cuts it short."""
        # The flag is cleared inside the suppressing block, so the handler never raises outside it.
        with suppress(_Woken):
            try:
                self._idle = self._idle or _on_main_thread()
                started, ready = time.monotonic(), False
                with suppress(Unavailable):
                    ready = self.made or long_poll()
                # A crowded or absent server answers at once.
                if not ready:
                    time.sleep(max(0, started + _REST_SECONDS - time.monotonic()))
            finally:
                if _on_main_thread():
                    self._idle = False


def _on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
