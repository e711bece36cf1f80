"""Lets calls that arrive together share their round trips and their commit."""

import threading
from collections.abc import Callable, Hashable, Sequence
from typing import Generic, TypeVar

from django.db import connection

from .statements import release_connection

Call = TypeVar("Call")
Answer = TypeVar("Answer")


class _Turn(Generic[Call, Answer]):
    __slots__ = ("answer", "answered", "bell", "call", "error")

    answer: Answer

    def __init__(self, call: Call) -> None:
        self.call = call
        self.answered = False
        self.error: BaseException | None = None
        self.bell = threading.Lock()
        self.bell.acquire()


class Combiner(Generic[Call, Answer]):
    """While one thread runs a group of calls, later calls line up, and the first of them runs the next group.

    Nobody waits for company, so a lone call is as fast as without it. A call runs only in a group that
    starts after it arrived, and is answered only when that group has committed.
    """

    def __init__(self, run_group: Callable[[list[Call]], Sequence[Answer]], most: int = 64) -> None:
        self._run_group = run_group
        self._most = most
        self._lock = threading.Lock()
        self._lines: dict[Hashable, list[_Turn[Call, Answer]]] = {}

    def submit(self, line_name: Hashable, call: Call) -> Answer:
        if connection.in_atomic_block:
            return self._run_group([call])[0]
        turn: _Turn[Call, Answer] = _Turn(call)
        with self._lock:
            line = self._lines.setdefault(line_name, [])
            line.append(turn)
            must_wait = len(line) > 1
        if must_wait:
            release_connection()
            turn.bell.acquire()
        if not turn.answered:
            self._lead(line_name, line)
        if turn.error:
            raise turn.error
        return turn.answer

    def _lead(self, line_name: Hashable, line: list[_Turn[Call, Answer]]) -> None:
        group = line[: self._most]
        try:
            for turn, answer in zip(group, self._run_group([turn.call for turn in group]), strict=True):
                turn.answer = answer
        except BaseException as error:
            for turn in group:
                turn.error = error
        with self._lock:
            del line[: len(group)]
            if line:
                line[0].bell.release()
            else:
                del self._lines[line_name]
        for turn in group:
            turn.answered = True
            turn.bell.release()
