"""A file's bytes as text."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import chardet

from workqueues import limits
from workqueues.errors import Invalid

# What spreadsheets and Windows save. Every further candidate would only be one more wrong guess.
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_CODE_PAGES = ("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp932", "cp949", "gb18030", "big5")
_SAMPLE_BYTES = 16 * limits.MIB


def detect_encoding(file: BinaryIO) -> str:
    file.seek(0)
    sample = file.read(_SAMPLE_BYTES + 1)
    found = chardet.detect(sample, max_bytes=_SAMPLE_BYTES, include_encodings=_UNICODE + _CODE_PAGES)
    if found["encoding"] is None:
        raise Invalid.at(
            "file",
            f"This is the wrong kind of file ({found['mime_type']}). Use CSV, TSV, XLSX, JSON or JSON Lines; "
            "if it is one of these, set encoding.",
        )
    return found["encoding"].lower().replace("ascii", "utf-8")


@contextmanager
def open_text(file: BinaryIO, encoding: str) -> Iterator[io.TextIOBase]:
    """The text after its byte-order mark, with its line ends as they are."""
    file.seek(0)
    text = io.TextIOWrapper(file, encoding=encoding, newline="")
    try:
        if text.read(1) != "\ufeff":
            text.seek(0)
        yield text
    except UnicodeError:
        raise Invalid.at(
            "encoding",
            f"The file is not all {encoding} text, or it is cut off. Set encoding to the one that it was "
            "saved in, such as windows-1252, or save it again as UTF-8.",
        ) from None
    finally:
        # Otherwise the wrapper would close the file, which is read several times.
        if not file.closed:
            text.detach()
