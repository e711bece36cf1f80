"""Runs one action of one peer: PEER ACTION ARGUMENTS, the last as JSON. Prints its result as JSON."""

import importlib
import json
import multiprocessing
import os
import sys
import time
from typing import Any

import uvloop

from benchmarks.inputs import invoice

_CONNECTING_SECONDS = 0.5


def _run(action: Any, arguments: dict[str, Any]) -> Any:
    return uvloop.run(action(os.environ["DATABASE_URL"], **arguments))


def _share_out(action: Any, robots: int, processes: int, seconds: float, **arguments: Any) -> dict[str, Any]:
    """Robots in several processes, so that one Python thread is not what holds a peer back."""
    starts_at = time.monotonic() + _CONNECTING_SECONDS
    arguments |= {"starts_at": starts_at, "ends_at": starts_at + seconds}
    shares = [len(range(number, robots, processes)) for number in range(min(processes, robots))]
    with multiprocessing.get_context("fork").Pool(len(shares)) as pool:
        results = pool.starmap(_run, [(action, {"robots": share, **arguments}) for share in shares])
    return {
        "ids": [each for ids, _, _ in results for each in ids],
        "seconds": max(end for _, _, end in results) - min(start for _, start, _ in results),
    }


if __name__ == "__main__":
    peer, name, text = sys.argv[1:]
    action, arguments = (
        getattr(importlib.import_module(f"benchmarks.peers.with_{peer}"), name),
        json.loads(text),
    )
    if name == "add":
        invoice(0)  # Makes the variants before the clock starts.
    print(json.dumps(_share_out(action, **arguments) if "robots" in arguments else _run(action, arguments)))
