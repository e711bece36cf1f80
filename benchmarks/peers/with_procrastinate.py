"""procrastinate on its psycopg pool and uvloop, with an async task that does nothing."""

import asyncio
import time
from typing import Any

import msgspec
from procrastinate import App, JobContext, PsycopgConnector
from procrastinate.jobs import Status

from benchmarks.inputs import in_calls, invoice

_finished: list[int] = []


async def _pay(context: JobContext, **invoice: Any) -> None:
    _finished.append(context.job.id)


def _app(url: str, connections: int = 1) -> App:
    connector = PsycopgConnector(
        conninfo=url,
        min_size=connections,
        max_size=connections,
        json_dumps=msgspec.json.encode,
        json_loads=msgspec.json.decode,
    )
    app = App(connector=connector)
    app.task(name="pay", pass_context=True)(_pay)
    return app


async def install(url: str) -> None:
    async with _app(url).open_async() as app:
        await app.schema_manager.apply_schema_async()


async def add(url: str, first: int, count: int) -> float:
    async with _app(url).open_async() as app:
        start = time.monotonic()
        for numbers in in_calls(first, count):
            await app.tasks["pay"].batch_defer_async(*map(invoice, numbers))
        return time.monotonic() - start


async def claim(
    url: str, robots: int, starts_at: float, ends_at: float, per_call: int
) -> tuple[list[int], float, float]:
    """Its job manager, without the worker around it."""
    if per_call != 1:
        raise ValueError("procrastinate fetches one job a call.")

    async def robot(worker: int) -> None:
        while time.monotonic() < ends_at and (job := await app.job_manager.fetch_job(None, worker)):
            await app.job_manager.finish_job_by_id_async(job.id, Status.SUCCEEDED, delete_job=False)
            _finished.append(job.id)

    async with _app(url, robots).open_async() as app:
        workers = [await app.job_manager.register_worker() for _ in range(robots)]
        await asyncio.sleep(starts_at - time.monotonic())
        start = time.monotonic()
        await asyncio.gather(*map(robot, workers))
        return _finished, start, time.monotonic()


async def loop(url: str, robots: int, starts_at: float, ends_at: float) -> tuple[list[int], float, float]:
    """Its worker. Cancelling it is the documented way to stop it gracefully."""
    async with _app(url, robots + 1).open_async() as app:
        await asyncio.sleep(starts_at - time.monotonic())
        worker = asyncio.create_task(
            app.run_worker_async(concurrency=robots, wait=False, install_signal_handlers=False)
        )
        # The clock starts at its first job, since its start-up can take seconds on a long queue.
        while not (_finished or worker.done()):
            await asyncio.sleep(0.005)
        start = time.monotonic()
        await asyncio.wait([worker], timeout=ends_at - starts_at)
        worker.cancel()
        await asyncio.wait([worker])
        return _finished, start, time.monotonic()
