from workqueues.services import sign_ins
from workqueues.tasks.schedule import sweep


@sweep(every=3600)
def forget_ended_sessions() -> None:
    sign_ins.forget_ended_sessions()
