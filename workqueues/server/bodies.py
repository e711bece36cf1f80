"""Request bodies: their size limit, those cut short, and the chunked ones that Django would read as empty."""

from tempfile import SpooledTemporaryFile
from typing import Any

from workqueues import limits
from workqueues.errors import Invalid, TooLarge

# Room for the boundaries and the other fields around a file of the largest size.
FORM_BYTES = limits.MIB


def admit(environ: dict[str, Any]) -> None:
    if length := environ.get("CONTENT_LENGTH"):
        if int(length) > limits.BODY_BYTES:
            _check_size(environ, int(length))
        environ["wsgi.input"] = _Announced(environ["wsgi.input"])
    elif "HTTP_TRANSFER_ENCODING" in environ or environ["SERVER_PROTOCOL"].startswith("HTTP/2"):
        _measure(environ)


class _Announced:
    """If a sender dies after the headers, its call must not run as one that has no fields."""

    def __init__(self, source: Any) -> None:
        self._read, self.readline = source.read, source.readline

    def read(self, size: int) -> bytes:
        # Django never asks for more than is left of Content-Length.
        if len(chunk := self._read(size)) < size:
            raise Invalid("The body is shorter than its Content-Length.")
        return chunk


def _measure(environ: dict[str, Any]) -> None:
    source = environ["wsgi.input"]
    environ["wsgi.input"] = copy = SpooledTemporaryFile(limits.MIB)  # noqa: SIM115 - goes with the request
    while chunk := source.read(64 * limits.KIB):
        copy.write(chunk)
        _check_size(environ, copy.tell())
    environ["CONTENT_LENGTH"] = str(copy.tell())
    # granian reports a lost connection as the body's end. Half a document fails to parse, but none passes.
    if not copy.tell() and environ["REQUEST_METHOD"] == "POST" and "HTTP_TRANSFER_ENCODING" in environ:
        raise Invalid("The chunked body is empty. Send {} or `Content-Length: 0` instead.")
    copy.seek(0)


def _check_size(environ: dict[str, Any], size: int) -> None:
    if environ.get("CONTENT_TYPE", "").startswith("multipart/form-data"):
        if size > limits.FILE_BYTES + FORM_BYTES:
            raise TooLarge(
                f"An upload may have at most {limits.FILE_BYTES // limits.MIB} MiB. Split the file."
            )
    elif size > limits.BODY_BYTES:
        raise TooLarge(
            f"A request body may have at most {limits.BODY_BYTES // limits.MIB} MiB. Send less at once."
        )
