import io
import json

import pytest
import xlsxwriter

from workqueues.formats import values
from workqueues.formats.tables.options import ReadOptions
from workqueues.formats.tables.reading import read_items
from workqueues.formats.tables.rows import Refusal


class Reading:
    """What a file was read as: `items`, their `inputs` as JSON text, and the refusals by row."""

    def __init__(self, reader):
        self.items, self.refused = [], {}
        for row in reader.table.rows():
            try:
                self.items.append(reader.item(row))
            except Refusal as refusal:
                self.refused[row.number] = refusal
        self.texts = [values.dumps(item["input"]) for item in self.items]
        self.inputs = [json.loads(text) for text in self.texts]


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("files") / "upload"

    def read(content, name="rows.csv", schema=None, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        with read_items(path, name, ReadOptions(**options), schema) as reader:
            return Reading(reader)

    return read


@pytest.fixture(scope="session")
def workbook():
    def workbook(*sheets, **settings):
        """Each sheet is a list of rows, or a function that fills it."""
        file = io.BytesIO()
        with xlsxwriter.Workbook(file, {"default_date_format": "dd/mm/yyyy", **settings}) as book:
            for rows in sheets:
                sheet = book.add_worksheet()
                if callable(rows):
                    rows(book, sheet)
                else:
                    for number, row in enumerate(rows):
                        sheet.write_row(number, 0, row)
        return file.getvalue()

    return workbook
