"""pgqueuer on asyncpg and uvloop, with durable tables and its own autovacuum settings.

Robots call its queries directly, which is faster than its queue manager.
"""

import asyncio
import time
import uuid
from datetime import timedelta

import asyncpg
import msgspec
from pgqueuer import Queries
from pgqueuer.ports.repository import EntrypointExecutionParameter

from benchmarks.inputs import in_calls, invoice

_ENTRYPOINTS = {"pay": EntrypointExecutionParameter(concurrency_limit=0)}


async def _connect(url: str) -> Queries:
    return Queries.from_asyncpg_connection(await asyncpg.connect(url))


async def install(url: str) -> None:
    queries = await _connect(url)
    await queries.install()
    await queries.optimize_autovacuum()


async def add(url: str, first: int, count: int) -> float:
    queries = await _connect(url)
    start = time.monotonic()
    for numbers in in_calls(first, count):
        payloads = [msgspec.json.encode(invoice(number)) for number in numbers]
        await queries.enqueue(["pay"] * len(numbers), payloads, [0] * len(numbers))
    return time.monotonic() - start


async def claim(
    url: str, robots: int, starts_at: float, ends_at: float, per_call: int
) -> tuple[list[int], float, float]:
    finished: list[int] = []

    async def robot(queries: Queries) -> None:
        manager, patience = uuid.uuid4(), timedelta(days=1)
        while time.monotonic() < ends_at:
            if not (jobs := await queries.dequeue(per_call, _ENTRYPOINTS, manager, None, patience)):
                return
            await queries.log_jobs([(job, "successful", None) for job in jobs])
            finished.extend(job.id for job in jobs)

    connections = [await _connect(url) for _ in range(robots)]
    await asyncio.sleep(starts_at - time.monotonic())
    start = time.monotonic()
    await asyncio.gather(*map(robot, connections))
    return finished, start, time.monotonic()
