"""Connections to the installation's database that do not go through Django."""

from typing import Any

from django.db import connection


def parameters() -> dict[str, Any]:
    """For `psycopg.connect`: all of Django's, without its adapters and its cursor."""
    theirs = connection.get_connection_params()
    return {name: value for name, value in theirs.items() if name not in ("context", "cursor_factory")}
