"""XLSX workbooks.

openpyxl keeps every shared string and a trace of every row in memory, and calamine the whole sheet. So the
two large parts are streamed here, and openpyxl supplies what it knows about formats, dates and escapes.
"""

import os
import posixpath
import re
import zlib
from array import array
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import islice
from math import isfinite
from typing import IO, Any
from xml.etree.ElementTree import Element, ParseError
from zipfile import BadZipFile, ZipFile

from defusedxml.ElementTree import fromstring
from lxml import etree
from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils import column_index_from_string
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel
from openpyxl.utils.escape import unescape

from workqueues import limits
from workqueues.errors import Invalid, TooLarge
from workqueues.formats.values import Number

from .rows import MAX_ROW_CHARACTERS, CellError, Line, folded, is_blank, quoted

_WHOLE_PART_BYTES = 16 * limits.MIB
_ELEMENT_BYTES = 2 * MAX_ROW_CHARACTERS
# East Asian date formats are built in too, and are left out of openpyxl's list.
_FORMATS = dict.fromkeys([*range(27, 37), *range(50, 59)], "yyyy-mm-dd") | BUILTIN_FORMATS
_INTEGER = re.compile(r"-?(?:0|[1-9][0-9]*)")


@contextmanager
def naming_damage() -> Iterator[None]:
    try:
        yield
    except (
        *(BadZipFile, zlib.error, EOFError, NotImplementedError),
        *(ParseError, etree.XMLSyntaxError, LookupError, ValueError, StopIteration),
    ):
        raise Invalid.at("file", "The workbook is damaged or truncated. Save it again from Excel.") from None


class Workbook:
    def __init__(self, archive: ZipFile, scratch: IO[bytes]) -> None:
        self._archive, self._scratch = archive, scratch
        main = next(part for kind, part in self._related("").values() if kind == "officeDocument")
        book, related = self._whole(main), self._related(main)
        parts = dict(related.values())
        sheets = [
            (sheet.attrib, related[next(v for k, v in sheet.attrib.items() if k.endswith("}id"))])
            for sheet in book.iterfind("{*}sheets/{*}sheet")
        ]
        self._sheets = {sheet["name"]: part for sheet, (kind, part) in sheets if kind == "worksheet"}
        self._hidden = {sheet["name"] for sheet, _ in sheets if sheet.get("state", "visible") != "visible"}
        from_1904 = any(p.get("date1904") in ("1", "true") for p in book.iterfind("{*}workbookPr"))
        self._epoch = MAC_EPOCH if from_1904 else WINDOWS_EPOCH
        self._formats = self._telling_formats(parts["styles"]) if "styles" in parts else {}
        self._offsets = array("I", [0])
        self._string = lru_cache(maxsize=2_000)(self._read_string)
        if "sharedStrings" in parts:
            for element in self._stream(parts["sharedStrings"], "si", "sst"):
                self._offsets.append(self._offsets[-1] + scratch.write(_text(element).encode()))
            scratch.flush()

    def choose_sheet(self, wanted: str | None, known_names: Collection[str]) -> str:
        """The one that is named or numbered, or else the only one with rows, or with a known column."""
        if wanted:
            numbered = {str(number): name for number, name in enumerate(self._sheets, 1)}
            if name := (numbered | {folded(name): name for name in self._sheets}).get(folded(wanted)):
                return name
            names, problem = list(self._sheets), f"There is no sheet {quoted(wanted)}."
        else:
            heads = {name: self._head(name) for name in self._sheets if name not in self._hidden}
            if not (names := [name for name, head in heads.items() if head]):
                raise Invalid.at("file", "The workbook is empty.")
            tables = [name for name in names if len(heads[name]) > 1]
            known = [
                name for name in tables if any(folded(str(c)) in known_names for r in heads[name] for c in r)
            ]
            for candidates in (names, tables, known):
                if len(candidates) == 1:
                    return candidates[0]
            problem = "Several sheets hold values."
        choices = ", ".join(map(quoted, islice(names, 50)))
        raise Invalid.at("sheet", f"{problem} Set sheet to one of {choices}.", choices=names[:50])

    def lines(self, sheet: str) -> Iterator[Line]:
        number = 0
        with naming_damage():
            for row in self._stream(self._sheets[sheet], "row", "sheetData"):
                number = int(row.get("r") or number + 1)
                cells: list[Any] = []
                position = 0
                for cell in row:
                    address = cell.get("r")
                    position = (
                        column_index_from_string(address.rstrip("0123456789")) if address else position + 1
                    )
                    if len(cell) and (value := self._value(cell)) is not None:
                        if position != len(cells) + 1:
                            if position <= len(cells):
                                raise ValueError("cells out of order")
                            cells += [None] * (position - len(cells) - 1)
                        cells.append(value)
                yield number, cells

    def _head(self, sheet: str) -> list[list[Any]]:
        return list(islice((cells for _, cells in self.lines(sheet) if not all(map(is_blank, cells))), 10))

    def _value(self, cell: Any) -> Any:
        kind, stored, calculated = cell.get("t"), None, False
        for child in cell:
            tag = child.tag
            if tag.endswith("}v"):
                stored = child.text
            elif tag.endswith("}is"):
                return _text(child)
            elif tag.endswith("}f"):
                calculated = True
        if stored is None:
            return CellError("a formula that was never calculated") if calculated and kind != "str" else None
        if kind == "s":
            return self._string(int(stored))
        if kind is None or kind == "n":
            return self._number(stored, self._formats.get(cell.get("s", "0")), calculated)
        if kind == "b":
            return stored in ("1", "true")
        return CellError(stored) if kind == "e" else _unescaped(stored)

    def _number(self, stored: str, shown_as: str | None, calculated: bool) -> str:
        if shown_as and shown_as[0] != "0":
            return _moment(float(stored), shown_as, self._epoch)
        if _INTEGER.fullmatch(stored):
            # The format 00000 is how people keep the zeros of an id.
            return stored.zfill(len(shown_as)) if shown_as else Number(stored)
        if not isfinite(number := float(stored)):
            return CellError("#NUM!")
        # Excel shows 15 digits. Beyond them, a formula's result is only the noise of binary arithmetic.
        return Number(f"{number:.15g}" if calculated else repr(number).removesuffix(".0"))

    def _read_string(self, index: int) -> str:
        start, end = self._offsets[index], self._offsets[index + 1]
        self._scratch.seek(start, os.SEEK_SET)
        return self._scratch.read(end - start).decode()

    def _telling_formats(self, part: str) -> dict[str, str]:
        """By style: the number formats that change what a number means."""
        styles = self._whole(part)
        custom = styles.iterfind("{*}numFmts/{*}numFmt")
        codes = _FORMATS | {int(f.attrib["numFmtId"]): f.attrib["formatCode"] for f in custom}
        used = (codes.get(int(xf.get("numFmtId", 0)), "") for xf in styles.iterfind("{*}cellXfs/{*}xf"))
        return {
            str(style): code
            for style, code in enumerate(used)
            if re.fullmatch("0{2,40}", code) or is_date_format(code)
        }

    def _related(self, part: str) -> dict[str, tuple[str, str]]:
        """By id: the kind and the name of each part that this one refers to."""
        folder, name = posixpath.split(part)
        return {
            link.attrib["Id"]: (
                posixpath.basename(link.attrib["Type"]),
                posixpath.normpath(posixpath.join(folder, link.attrib["Target"])).lstrip("/"),
            )
            for link in self._whole(posixpath.join(folder, "_rels", name + ".rels"))
        }

    def _whole(self, part: str) -> Element:
        if self._archive.getinfo(part).file_size > _WHOLE_PART_BYTES:
            raise TooLarge.at(
                "file", "The workbook has too many styles or names. Copy the rows to a new one."
            )
        return fromstring(self._archive.read(part))

    def _stream(self, part: str, tag: str, within: str) -> Iterator[Any]:
        parser = etree.XMLPullParser(
            tag=("{*}" + tag, "{*}" + within), resolve_entities=False, remove_comments=True, remove_pis=True
        )
        pending = 0
        with self._archive.open(part) as source:
            while chunk := source.read(64 * limits.KIB):
                parser.feed(chunk)
                pending += len(chunk)
                element: Any = None
                for _, element in parser.read_events():
                    if pending and element.getroottree().docinfo.doctype:
                        raise ValueError("a document type")
                    pending = 0
                    if element.tag.endswith(within):
                        return
                    yield element
                if element is not None:
                    parent = element.getparent()
                    del parent[: parent.index(element)]
                elif pending > _ELEMENT_BYTES:
                    raise TooLarge.at("file", "The workbook has a row that is too large to read.")
        parser.close()


def _text(string: Any) -> str:
    """A string's runs, without the pronunciation guides that Japanese Excel stores beside them."""
    if len(string) == 1 and string[0].tag.endswith("}t"):
        return _unescaped(string[0].text or "")
    runs = [*string.iterfind("{*}t"), *string.iterfind("{*}r/{*}t")]
    return _unescaped("".join(run.text or "" for run in runs))


def _unescaped(text: str) -> str:
    if "_x" not in text:
        return text
    # The escapes stand for UTF-16 units, so two of them may make one character.
    return unescape(text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


@lru_cache(maxsize=4_096)
def _moment(serial: float, shown_as: str, epoch: datetime) -> str:
    try:
        value = from_excel(serial, epoch, timedelta=is_timedelta_format(shown_as))
    except (OverflowError, ValueError):
        return CellError("a date that is out of range")
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        return f"{'-' * (serial < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(value, datetime) and serial.is_integer() and "h" not in shown_as.lower():
        return value.date().isoformat()
    return value.isoformat()
