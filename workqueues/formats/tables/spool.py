"""Rows put aside on disk, so that a million of them need no memory."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import IO, Any

_BLOCK_CHARACTERS = 500_000


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._block: list[Any] = []
        self._size = 0

    def append(self, row: Any, characters: int) -> None:
        self._block.append(row)
        self._size += characters + 100
        if self._size > _BLOCK_CHARACTERS:
            pickle.dump(self._block, self._file)
            self._block, self._size = [], 0

    def __iter__(self) -> Iterator[Any]:
        end = self._file.tell()
        self._file.seek(0)
        while self._file.tell() < end:
            # The file has no name, and only `append` has written to it.
            yield from pickle.load(self._file)
        yield from self._block


@contextmanager
def spool() -> Iterator[Spool]:
    with TemporaryFile() as file:
        yield Spool(file)
