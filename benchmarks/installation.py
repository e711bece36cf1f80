"""A throw-away `workqueues serve` with default settings and its own durable PostgreSQL.

with Installation() as server:
    server.create_queue("invoices")
    server.fill("invoices", 100_000)
    server.settle()
    print(milliseconds(lambda: server.call("GET", "/api/v1/queues/invoices/items")))
"""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import httpx
import msgspec
import psycopg

from benchmarks.inputs import in_calls, invoice
from workqueues.server import data_folder

ROOT = Path(__file__).parent.parent
_WORKQUEUES = [sys.executable, "-m", "workqueues.server"]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def serving(
    command: Sequence[str], environment: Mapping[str, str], probe: str
) -> Iterator[subprocess.Popen[bytes]]:
    """Runs a server, from when the URL `probe` answers 200 until the block ends."""
    process = subprocess.Popen(command, env=environment, cwd=ROOT, stdout=subprocess.DEVNULL)
    try:
        with httpx.Client(trust_env=False, timeout=30) as http:
            while process.poll() is None:
                with suppress(httpx.TransportError):
                    if http.get(probe).is_success:
                        break
                time.sleep(0.1)
            else:
                raise RuntimeError(f"{' '.join(command)} ended before it was ready.")
        yield process
    finally:
        process.terminate()
        process.wait()


class Installation:
    """`settings` are further environment variables. `http` is signed in as an admin robot."""

    def __init__(self, **settings: str) -> None:
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._settings = settings
        self._added = 0

    def __enter__(self) -> Self:
        # So that a benchmark which is told to stop removes its server and its gigabytes.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with ExitStack() as stack:
            self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="workqueues-bench-")))
            ours = ("WORKQUEUES_", "DATABASE_URL", "CELERY_", "EMAIL_URL")
            self.environment = {
                name: value for name, value in os.environ.items() if not name.startswith(ours)
            }
            self.environment |= {"WORKQUEUES_DATA_DIR": str(self.folder), "WORKQUEUES_LOG_LEVEL": "warning"}
            self.environment |= self._settings
            command = [*_WORKQUEUES, "serve", "--port", str(self.port)]
            self.process = stack.enter_context(serving(command, self.environment, f"{self.url}/readyz"))
            self.token = self.command("createrobot", "benchmark-admin", "--admin").strip()
            headers = {"Authorization": f"Bearer {self.token}"}
            self.http = stack.enter_context(
                httpx.Client(base_url=self.url, headers=headers, timeout=600, trust_env=False)
            )
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    @property
    def database_url(self) -> str:
        return self._settings.get("DATABASE_URL") or str(
            data_folder.read(self.folder, data_folder.DATABASE_URL)
        )

    def command(self, *arguments: str) -> str:
        """The output of another `workqueues` command on this installation."""
        return subprocess.check_output([*_WORKQUEUES, *arguments], env=self.environment, cwd=ROOT, text=True)

    def python(self, code: str) -> str:
        """The output of code that runs with Django set up."""
        return self.command("shell", "--no-imports", "--command", code)

    def sql(self, statement: str, parameters: Sequence[Any] | None = None) -> list[tuple[Any, ...]]:
        with psycopg.connect(self.database_url, autocommit=True) as connection:
            cursor = connection.execute(statement, parameters)
            return cursor.fetchall() if cursor.description else []

    def call(self, method: str, path: str, body: Any = None, **options: Any) -> Any:
        """The decoded answer. Any but a 2xx stops the benchmark."""
        if body is not None:
            options |= {"content": msgspec.json.encode(body), "headers": {"Content-Type": "application/json"}}
        answer = self.http.request(method, path, **options)
        if not answer.is_success:
            raise RuntimeError(f"{method} {path} answered {answer.status_code}: {answer.text[:500]}")
        is_json = answer.content and answer.headers.get("Content-Type", "").startswith("application/json")
        return msgspec.json.decode(answer.content) if is_json else answer.content

    def create_queue(self, name: str, **settings: Any) -> dict[str, Any]:
        return self.call("POST", "/api/v1/queues", {"name": name, **settings})

    def performers(self, queue: str, count: int) -> list[str]:
        """The tokens of that many robots, each with the access of a performer and no more."""
        names = [f"{queue}-robot-{number}" for number in range(count)]
        code = f"for name in {names}: django.core.management.call_command('createrobot', name)"
        tokens = self.python(f"import django\n{code}").split()
        for name in names:
            self.call("POST", f"/api/v1/queues/{queue}/grants", {"account": name, "level": "performer"})
        return tokens

    def fill(
        self, queue: str, count: int, make_input: Callable[[int], Any] = invoice, **fields: Any
    ) -> range:
        """Bulk-adds items, and returns their numbers. Item n has the reference `INV-n`."""
        first, self._added = self._added, self._added + count
        for numbers in in_calls(first, count):
            items = [{"input": make_input(n), "reference": f"INV-{n}", **fields} for n in numbers]
            self.call("POST", f"/api/v1/queues/{queue}/items/bulk", {"items": items})
        return range(first, self._added)

    def drop_search_index(self) -> None:
        """Makes settling many times shorter. No add, claim or finish touches that index."""
        self.sql("DROP INDEX content_search")

    def settle(self) -> None:
        """Lets the work that follows a load end, so that it is not timed as something else's."""
        # What the indexing sweep does, without its rests.
        self.sql("UPDATE workqueues_itemcontent SET indexed = true WHERE NOT indexed")
        vacuum(self.database_url)


def vacuum(database_url: str) -> None:
    with psycopg.connect(database_url, autocommit=True) as connection:
        connection.execute("VACUUM ANALYZE")
        connection.execute("CHECKPOINT")
