"""wq queues, stats, items, jobs and stop."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import TypeVar

from ..client import Client
from .arguments import filters_of
from .printing import print_json, print_json_list, print_table

_Row = TypeVar("_Row")
_SCREENFUL = 50


def queues(client: Client, arguments: Namespace) -> int:
    headings = ["name", "state", "description"]
    arguments.limit = 0
    return _show(arguments, client.queues(), headings, lambda queue: [queue[name] for name in headings])


def stats(client: Client, arguments: Namespace) -> int:
    found = client.queue(arguments.queue).stats()
    if arguments.json:
        print_json(found)
    else:
        figures = {name: found[name] for name in ("ready", "open_exceptions", "at_risk", "breached")}
        print_table(["items", "count"], [*found.counts.items(), *figures.items()])
        if found.prediction and found.prediction.get("empty_at"):
            print(f"Expected to be empty at {found.prediction.empty_at.astimezone():%Y-%m-%d %H:%M %Z}.")
    return 0


def items(client: Client, arguments: Namespace) -> int:
    return _show(
        arguments,
        client.queue(arguments.queue).items(filters_of(arguments)),
        ["id", "reference", "status", "priority", "reason"],
        lambda i: [i.id, i.reference, i.status, i.priority, i.exception and i.exception.reason[:80]],
    )


def jobs(client: Client, arguments: Namespace) -> int:
    headings = ["id", "queue", "process", "status", "detail"]
    found = client.jobs.find(queue=arguments.queue, status=arguments.status)
    return _show(arguments, found, headings, lambda job: [job[name] for name in headings])


def stop(client: Client, arguments: Namespace) -> int:
    job = client.jobs.stop(arguments.job)
    if arguments.json:
        print_json(job)
    else:
        print(
            f"Job {job.id} is asked to stop." if job.status == "running" else f"Job {job.id}: {job.status}."
        )
    return 0


def _show(
    arguments: Namespace, rows: Iterable[_Row], headings: list[str], cells: Callable[[_Row], Sequence[object]]
) -> int:
    limit = _SCREENFUL if arguments.limit is None and not arguments.json else arguments.limit
    rest = iter(rows)
    shown = islice(rest, limit or None)
    if arguments.json:
        print_json_list(shown)
    else:
        print_table(headings, map(cells, shown))
        if next(rest, None) is not None:
            print(f"Only the first {limit} are shown. Use --limit 0 for all.", file=sys.stderr)
    return 0
