from datetime import UTC, datetime, timedelta

NOW = datetime(2030, 1, 7, 9, tzinfo=UTC)


def at(**offset):
    """A time as the API writes it, counted from where the `clock` fixture starts."""
    return (NOW + timedelta(**offset)).isoformat().replace("+00:00", "Z")
