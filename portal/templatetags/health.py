from django import template

from workqueues.services.health import sweeps_are_running

register = template.Library()


@register.inclusion_tag("health/notice.html")
def sweeps_warning() -> dict[str, bool]:
    return {"stopped": not sweeps_are_running()}
