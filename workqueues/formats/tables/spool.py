"""Rows put aside on disk, so that a million of them need no memory."""

import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import IO, Any

_BLOCK_CHARACTERS = 500_000


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._block: list[Any] = []
        self._size = self._end = 0
        self._complete = False

    def append(self, row: Any, characters: int) -> None:
        self._block.append(row)
        self._size += characters + 100
        if self._size > _BLOCK_CHARACTERS:
            pickle.dump(self._block, self._file)
            self._block, self._size, self._end = [], 0, self._file.tell()

    def replay(self, rows: Callable[[], Iterator[Any]], characters: Callable[[Any], int]) -> Iterator[Any]:
        """The rows, which come from disk once they have been read to their end."""
        if self._complete:
            yield from self
            return
        self._file.seek(0)
        self._block, self._size, self._end = [], 0, 0
        for row in rows():
            self.append(row, characters(row))
            yield row
        self._complete = True

    def __iter__(self) -> Iterator[Any]:
        self._file.seek(0)
        while self._file.tell() < self._end:
            # The file has no name, and only `append` has written to it.
            yield from pickle.load(self._file)
        yield from self._block


@contextmanager
def spool() -> Iterator[Spool]:
    with TemporaryFile() as file:
        yield Spool(file)
