"""Request bodies: their size limit, and the chunked ones that Django would read as empty."""

from tempfile import SpooledTemporaryFile
from typing import Any

from workqueues import limits
from workqueues.errors import TooLarge

# Room for the boundaries and the other fields around a file of the largest size.
FORM_BYTES = limits.MIB


def admit(environ: dict[str, Any]) -> None:
    if length := environ.get("CONTENT_LENGTH"):
        if int(length) > limits.BODY_BYTES:
            _check_size(environ, int(length))
    elif "HTTP_TRANSFER_ENCODING" in environ or environ["SERVER_PROTOCOL"].startswith("HTTP/2"):
        _measure(environ)


def _measure(environ: dict[str, Any]) -> None:
    source = environ["wsgi.input"]
    environ["wsgi.input"] = copy = SpooledTemporaryFile(limits.MIB)  # noqa: SIM115 - goes with the request
    while chunk := source.read(64 * limits.KIB):
        copy.write(chunk)
        _check_size(environ, copy.tell())
    environ["CONTENT_LENGTH"] = str(copy.tell())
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
