"""The portal's words for statuses and times."""

from datetime import datetime, timedelta

from django.utils import timezone
from django.utils.formats import date_format
from django.utils.translation import gettext, ngettext
from django.utils.translation import gettext_lazy as _

# Label, tone and icon: a status is never told by colour alone.
STATUSES = {
    "queued": (_("Queued"), "blue", "clock"),
    "postponed": (_("Postponed"), "grey", "calendar-time"),
    "processing": (_("Processing"), "purple", "loader-2"),
    "processed": (_("Processed"), "green", "circle-check"),
    "exception": (_("Exception"), "red", "alert-triangle"),
    "on_hold": (_("On hold"), "yellow", "hand-stop"),
    "expired": (_("Expired"), "grey", "clock-x"),
    "deleted": (_("Deleted"), "grey", "trash"),
    "business": (_("Business"), "orange", "briefcase"),
    "application": (_("IT / application"), "red", "bug"),
    "generic": (_("Other exception"), "red", "alert-circle"),
    "abandoned": (_("Outcome unknown"), "purple", "help-circle"),
    "resolved": (_("Handled by hand"), "green", "user-check"),
    "active": (_("Active"), "green", "player-play"),
    "paused": (_("Paused"), "yellow", "player-pause"),
    "inactive": (_("Inactive"), "grey", "power"),
    "ok": (_("On time"), "green", "check"),
    "at_risk": (_("At risk"), "yellow", "clock-exclamation"),
    "breached": (_("Late"), "red", "alert-circle"),
    "pending": (_("Pending"), "blue", "clock"),
    "running": (_("Running"), "purple", "loader-2"),
    "succeeded": (_("Succeeded"), "green", "circle-check"),
    "failed": (_("Failed"), "red", "circle-x"),
    "stopped": (_("Stopped"), "grey", "player-stop"),
    "importing": (_("Importing"), "purple", "loader-2"),
    "rejected": (_("Rejected"), "red", "circle-x"),
    "checked": (_("Checked"), "blue", "checks"),
    "open": (_("Open"), "blue", "circle-dashed"),
    "finished": (_("Finished"), "green", "circle-check"),
}


def duration(length: float | timedelta) -> str:
    """A length of time in its largest unit: "40 s", "12 min", "3 h", "2 days"."""
    seconds = length.total_seconds() if isinstance(length, timedelta) else length
    if seconds < 60:
        return gettext("%s s") % (f"{seconds:.2g}" if seconds >= 0.01 else "0")
    if seconds < 3600:
        return gettext("%d min") % (seconds // 60)
    if seconds < 86400:
        return gettext("%d h") % (seconds // 3600)
    days = int(seconds // 86400)
    return ngettext("%d day", "%d days", days) % days


def relative_time(moment: datetime) -> str:
    seconds = (timezone.now() - moment).total_seconds()
    if 0 <= seconds < 60:
        return gettext("just now")
    if abs(seconds) > 30 * 86400:
        return date_format(timezone.localtime(moment), "j M Y")
    return gettext("%s ago") % duration(seconds) if seconds > 0 else gettext("in %s") % duration(-seconds)


def exact_time(moment: datetime) -> str:
    return date_format(timezone.localtime(moment), "j M Y, H:i:s T")
