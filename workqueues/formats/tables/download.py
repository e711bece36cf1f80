"""A file on its way to a user, written as it is sent."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

from .writing import CONTENT_TYPES


@dataclass
class Download:
    name: str
    format: str
    blocks: Iterable[bytes]

    def response(self) -> StreamingHttpResponse:
        name = "".join(c if c.isalnum() or c in " -_()" else "_" for c in self.name)
        headers = {
            "Content-Type": CONTENT_TYPES[self.format],
            "Content-Disposition": content_disposition_header(True, f"{name}.{self.format}") or "",
            "Cache-Control": "no-store",
        }
        return StreamingHttpResponse(self.blocks, headers=headers)
