"""One webhook of a queue: `queue.webhook(id)`."""

from collections.abc import Iterator
from typing import Any

from .records import Record
from .transport import Transport


class Webhook:
    def __init__(self, transport: Transport, path: str) -> None:
        self._transport, self._path = transport, path

    def settings(self) -> Record:
        return Record(self._transport.call("GET", self._path))

    def update(self, **settings: Any) -> Record:
        return Record(self._transport.call("PATCH", self._path, settings))

    def delete(self) -> None:
        self._transport.call("DELETE", self._path)

    def new_secret(self) -> Record:
        return self._post("secret")

    def test(self) -> Record:
        return self._post("test")

    def deliveries(self, *, state: str | None = None) -> Iterator[Record]:
        return map(Record, self._transport.pages(f"{self._path}/deliveries", {"state": state}))

    def redeliver(self, delivery: int | None = None) -> Record:
        """That delivery, or every one that failed."""
        return self._post("redeliver" if delivery is None else f"deliveries/{delivery:d}/redeliver")

    def _post(self, action: str) -> Record:
        return Record(self._transport.call("POST", f"{self._path}/{action}", {}))
