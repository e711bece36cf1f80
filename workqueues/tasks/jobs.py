from celery import shared_task

from workqueues.services import jobs, schedules, triggers

from .schedule import sweep

_lookout = triggers.Lookout()


@sweep(every=1)
def evaluate_triggers() -> None:
    _lookout.evaluate_changed()


@sweep(every=5)
def fail_lapsed_jobs() -> None:
    jobs.fail_lapsed_jobs()


@shared_task(name=schedules.TASK)
def run_schedules() -> None:
    """Beat sends it at each schedule's times."""
    schedules.run_due_schedules()


@sweep(every=60)
def run_missed_schedules() -> None:
    """A message may be lost, and beat overlooks a time that passed hours before it started."""
    schedules.run_due_schedules()


@sweep(every=3600)
def remove_old_jobs() -> None:
    jobs.remove_old_jobs()
    schedules.remove_unused_tasks()
