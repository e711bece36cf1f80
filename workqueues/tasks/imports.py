from celery import shared_task

from workqueues.services import import_run, imports

from .schedule import sweep


@shared_task(name=imports.TASK)
def import_file(batch_id: int) -> None:
    import_run.run_import(batch_id)


@sweep(every=5)
def resend_waiting_imports() -> None:
    import_run.resend_waiting()
