"""Log lines: JSON for a collector, plain text for a terminal. They never quote an item or a secret."""

import json
import logging
import re
import sys
import traceback
from collections.abc import Mapping
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

# These errors speak of the machine. Any other's text may quote the value that caused it.
IMPERSONAL_ERRORS = {"OSError", "OperationalError", "ImportError", "ImproperlyConfigured", "NameError"}


def configuration(environment: Mapping[str, str]) -> dict[str, Any]:
    style = environment.get("WORKQUEUES_LOG_FORMAT") or ("text" if sys.stderr.isatty() else "json")
    level = environment.get("WORKQUEUES_LOG_LEVEL", "info").upper()
    formatter = {"()": Formatter, "as_json": style != "text", "error_text": level == "DEBUG"}
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"line": formatter},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "line"}},
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {
            "workqueues": {"level": level},
            "portal": {"level": level},
            "django": {"handlers": [], "level": "WARNING"},
            # These print a request's path, which may hold a one-time link. application.py logs its route.
            "django.request": {"level": "CRITICAL"},
            "django.security.csrf": {"level": "CRITICAL"},
            # One line for each sweep that expired while no worker ran.
            "celery.worker.request": {"level": "ERROR"},
            "psycopg.pool": {"level": "ERROR"},
            "_granian": {"handlers": [], "propagate": True},
        },
    }


class Formatter(logging.Formatter):
    """Fields given as `extra={"fields": {…}}` become keys of the line."""

    def __init__(self, *, as_json: bool, error_text: bool) -> None:
        super().__init__()
        self._as_json = as_json
        self._error_text = error_text

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        level, message = record.levelname.lower(), record.getMessage()
        if record.name == "celery.app.trace" and isinstance(record.args, dict):
            # Celery's own line ends with the error's text.
            message = f"Task {record.args.get('name')} {record.args.get('description', 'ended')}"
        elif record.name.startswith("_granian") and not self._error_text:
            # An error in the middle of a download arrives as a finished traceback.
            message = re.sub(r"(?ms)^([\w.]+): .*", r"\1", message)
        fields = dict(getattr(record, "fields", {}))
        if current := request_id.get():
            fields["request_id"] = current
        error = self._describe(record.exc_info[1]) if record.exc_info and record.exc_info[1] else None
        if self._as_json:
            line = {"time": time, "level": level, "logger": record.name, "message": message, **fields}
            return json.dumps(line | ({"error": error} if error else {}), default=str)
        text = " ".join([time, level, message, *(f"{name}={value}" for name, value in fields.items())])
        return f"{text}\n{error}" if error else text

    def _describe(self, error: BaseException) -> str:
        if self._error_text:
            return "".join(traceback.format_exception(error))
        kind = type(error)
        impersonal = IMPERSONAL_ERRORS.intersection(base.__name__ for base in kind.__mro__)
        text = ": " + str(error).partition("\n")[0] if impersonal else ""
        cause = self._describe(error.__cause__) + "\nwhich caused\n" if error.__cause__ else ""
        frames = "".join(traceback.format_tb(error.__traceback__))
        return f"{cause}{frames}{kind.__module__}.{kind.__qualname__}{text}"
