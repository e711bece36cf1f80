"""Rows put aside on disk, so that a million of them need no memory."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import IO, Any


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def add(self, rows: list[Any]) -> None:
        pickle.dump(rows, self._file)

    def __iter__(self) -> Iterator[Any]:
        end = self._file.tell()
        self._file.seek(0)
        while self._file.tell() < end:
            # The file has no name, and only `add` has written to it.
            yield from pickle.load(self._file)


@contextmanager
def spool() -> Iterator[Spool]:
    with TemporaryFile() as file:
        yield Spool(file)
