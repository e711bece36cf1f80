"""File locks. The kernel drops them when their holder dies, so `kill -9` leaves nothing stale."""

import fcntl
from pathlib import Path
from typing import IO


def exclusively(path: Path) -> IO[str]:
    """Waits for the lock. Closing the file releases it."""
    file = path.open("a")
    fcntl.flock(file, fcntl.LOCK_EX)
    return file


def shared(path: Path) -> IO[str]:
    file = path.open("a")
    fcntl.flock(file, fcntl.LOCK_SH)
    return file


def if_free(path: Path) -> IO[str] | None:
    file = path.open("a")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    return file


def is_held(path: Path) -> bool:
    if file := if_free(path):
        file.close()
    return file is None
