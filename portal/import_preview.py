"""The first rows of a file as a table: the settings that each gives, and then its input."""

from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext_lazy as _

from workqueues.formats import values
from workqueues.formats.tables.spreading import Spread
from workqueues.models.imports import Import

_SETTINGS = {
    "reference": _("Reference"),
    "name": _("Name"),
    "priority": _("Priority"),
    "status": _("Status"),
    "deadline": _("Deadline"),
    "risk_at": _("At risk from"),
    "not_before": _("Postponed until"),
    "expires_at": _("Expires"),
    "notes": _("Notes"),
    "tags": _("Tags"),
}


@dataclass
class Preview:
    # Each setting's label, and the column that it comes from.
    settings: list[tuple[Any, str]]
    fields: list[str]
    rows: list[tuple[str, list[str]]]


def preview_of(source: Import) -> Preview:
    items = values.loads(source.preview)
    columns = {setting: column for column, setting in source.read_as.get("settings", {}).items()}
    settings = [setting for setting in _SETTINGS if setting in columns]
    inputs, spread = [values.dumps(item["input"]) for item in items], Spread(str(_("Input")))
    for text in inputs:
        spread.observe(text)
    rows = [
        (item["row"], list(map(_shown, [*map(item.get, settings), *spread.cells(text)])))
        for item, text in zip(items, inputs, strict=True)
    ]
    return Preview([(_SETTINGS[setting], columns[setting]) for setting in settings], spread.header(""), rows)


def _shown(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else values.dumps(value)
