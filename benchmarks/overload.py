"""How the server answers while hundreds of robots wait in long polls.

uv run python -m benchmarks.overload [--size 500]
"""

import argparse
import queue
import threading
import time
from contextlib import suppress
from http.client import HTTPConnection, HTTPException

import httpx

from benchmarks.installation import Installation
from benchmarks.measuring import Figure, milliseconds, print_table


def wait_for_items(port: int, token: str, arrivals: "queue.Queue[float]") -> None:
    connection = HTTPConnection("127.0.0.1", port)
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    with suppress(OSError, HTTPException):  # The server stops under it.
        while True:
            connection.request("POST", "/api/v1/queues/idle/claim", '{"wait_seconds": 30}', headers)
            if b'"lease"' in connection.getresponse().read():
                arrivals.put(time.perf_counter())


def delivery(server: Installation, arrivals: "queue.Queue[float]") -> float:
    time.sleep(0.37)  # Out of step with any polling inside the server.
    began = time.perf_counter()
    server.call("POST", "/api/v1/queues/idle/items", {"input": 1})
    return 1000 * (arrivals.get(timeout=60) - began)


def signed_in(server: Installation) -> httpx.Client:
    session = server.python(
        "from django.test import Client; from workqueues.models import Account\n"
        "browser = Client()\n"
        "browser.force_login(Account.objects.create(username='benchmark@example.com', is_superuser=True))\n"
        "print(browser.cookies['sessionid'].value)"
    )
    return httpx.Client(base_url=server.url, cookies={"sessionid": session.strip()}, trust_env=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=500, help="robots that wait")
    size = parser.parse_args().size
    with Installation() as server, signed_in(server) as browser:
        server.create_queue("idle")
        tokens = server.performers("idle", size)
        quiet = milliseconds(lambda: browser.get("/").raise_for_status())
        arrivals: queue.Queue[float] = queue.Queue()
        for token in tokens:
            threading.Thread(target=wait_for_items, args=(server.port, token, arrivals), daemon=True).start()
        time.sleep(5)
        rows = [
            ("The portal's first page, nobody waiting", quiet),
            (f"The same, {size} robots waiting", milliseconds(lambda: browser.get("/").raise_for_status())),
            (
                "From an add until a robot has the item",
                Figure([delivery(server, arrivals) for _ in range(20)]),
            ),
        ]
        print_table(["", "ms"], rows)


if __name__ == "__main__":
    main()
