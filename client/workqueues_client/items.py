"""What a reviewer does to one item, by its id: `client.items`."""

from pathlib import Path
from typing import Any

from .records import History, Item, Record
from .transfers import FilePath, download, upload
from .transport import Transport, segment
from .values import given


class Items:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def get(self, item: int) -> Item:
        return Item(self._transport.call("GET", f"/items/{item:d}"))

    def update(self, item: int, **fields: Any) -> Item:
        """With `version`, raises StaleVersion if someone else changed the item meanwhile."""
        return Item(self._transport.call("PATCH", f"/items/{item:d}", fields))

    def delete(self, item: int) -> None:
        self._transport.call("DELETE", f"/items/{item:d}")

    def history(self, item: int) -> History:
        return History(self._transport.call("GET", f"/items/{item:d}/history"))

    def requeue(self, item: int, comment: str | None = None) -> Item:
        return Item(self._post(item, "requeue", given(comment=comment)))

    def hold(self, item: int, comment: str | None = None) -> Item:
        return Item(self._post(item, "hold", given(comment=comment)))

    def resolve(self, item: int, comment: str | None = None) -> Item:
        return Item(self._post(item, "resolve", given(comment=comment)))

    def abandon(self, item: int, comment: str | None = None) -> Item:
        return Item(self._post(item, "abandon", given(comment=comment)))

    def decide(self, item: int, value: str, comment: str | None = None) -> Item:
        return Item(self._post(item, "decide", given(value=value, comment=comment)))

    def assign(self, item: int, account: str | None) -> Item:
        return Item(self._post(item, "assign", {"account": account}))

    def comment(self, item: int, text: str) -> Record:
        return Record(self._post(item, "comments", {"text": text}))

    def erase(self, item: int) -> Item:
        """Removes every value that the item ever carried, for good."""
        return Item(self._post(item, "erase", {}))

    def files(self, item: int) -> list[Record]:
        return list(map(Record, self._transport.pages(f"/items/{item:d}/files")))

    def attach(self, item: int, source: FilePath, *, name: str | None = None) -> Record:
        return Record(upload(self._transport, f"/items/{item:d}/files", source, name=name, repeatable=True))

    def download(self, item: int, name: str, target: FilePath) -> Path:
        return download(self._transport, f"/items/{item:d}/files/{segment(name, 'file')}", target)

    def delete_file(self, item: int, name: str) -> None:
        self._transport.call("DELETE", f"/items/{item:d}/files/{segment(name, 'file')}")

    def _post(self, item: int, action: str, body: dict[str, Any]) -> dict[str, Any]:
        return self._transport.call("POST", f"/items/{item:d}/{action}", body)
