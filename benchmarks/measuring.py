"""Rounds, medians and tables."""

import inspect
import statistics
import sys
import time
from argparse import ArgumentParser
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

Name = TypeVar("Name")


@dataclass
class Work:
    """The items that robots claimed and finished, and how long that took."""

    ids: list[int]
    seconds: float

    @property
    def rate(self) -> float:
        return len(self.ids) / self.seconds


@dataclass
class Figure:
    """One measurement, taken several times. It prints as the median, then the lowest and highest."""

    samples: list[float]

    @property
    def median(self) -> float:
        return statistics.median(self.samples)

    def __truediv__(self, other: "Figure") -> "Figure":
        """Round by round, so that a slow spell of the machine falls on both sides."""
        return Figure([mine / theirs for mine, theirs in zip(self.samples, other.samples, strict=True)])

    def __str__(self) -> str:
        digits = 0 if self.median >= 100 else 1 if self.median >= 10 else 2
        low, high = min(self.samples), max(self.samples)
        return f"{self.median:,.{digits}f} ({low:,.{digits}f}–{high:,.{digits}f})"


def seconds_of(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def milliseconds(action: Callable[[], object], times: int = 20) -> Figure:
    """The time of one call, after one that warms up."""
    action()
    return Figure([1000 * seconds_of(action) for _ in range(times)])


def alternate(measurements: Mapping[Name, Callable[[], float]], rounds: int) -> dict[Name, Figure]:
    """Takes each measurement once a round, in an order that turns round every time."""
    figures = {name: Figure([]) for name in measurements}
    for number in range(rounds):
        for name in list(measurements)[:: -1 if number % 2 else 1]:
            figures[name].samples.append(measurements[name]())
            note(f"round {number + 1}: {name}: {figures[name].samples[-1]:,.1f}")
    return figures


def run_one_of(*benchmarks: Callable[..., None]) -> None:
    """The command line names one of the functions, and may change any of its default arguments."""
    parser = ArgumentParser()
    commands = parser.add_subparsers(required=True)
    for benchmark in benchmarks:
        command = commands.add_parser(benchmark.__name__, description=benchmark.__doc__)
        command.set_defaults(run=benchmark)
        for name, each in inspect.signature(benchmark).parameters.items():
            option = "--" + name.replace("_", "-")
            command.add_argument(option, type=each.annotation, default=each.default, help="(%(default)s)")
    options = vars(parser.parse_args())
    options.pop("run")(**options)


def note(text: str) -> None:
    """Progress goes to standard error, so that standard output holds only the tables."""
    print(time.strftime("%H:%M:%S"), text, file=sys.stderr, flush=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, with the columns lined up."""
    lines = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print("|", " | ".join(map(str.ljust, line, widths)), "|")
    print()
