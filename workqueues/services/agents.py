"""What an agent does: take a job, keep its lease, and say how it ended."""

from datetime import timedelta
from uuid import uuid4

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from workqueues import limits
from workqueues.engine.waiting import wait_until
from workqueues.errors import LeaseLost
from workqueues.formats.text import checked, one_of, salvaged
from workqueues.models import Account, QueueState
from workqueues.models.job import Job, JobSource, JobStatus
from workqueues.models.trigger import PROCESS_CHARACTERS

from .access import Right, require
from .jobs import end, locked, of_environment, open_job, open_to
from .tokens import signed_in_again

LEASE_SECONDS = 60
OUTCOMES = (JobStatus.SUCCEEDED, JobStatus.FAILED, JobStatus.STOPPED)


def _runnable(actor: Account, process: str, environment: str) -> QuerySet[Job]:
    process = checked("process", process.strip(), PROCESS_CHARACTERS)
    return of_environment(open_to(actor, Right.WORK), environment).filter(process=process)


def _pending(actor: Account, process: str, environment: str) -> QuerySet[Job]:
    """A job waits while its robot could do nothing: a paused queue still takes a dispatcher's items."""
    return _runnable(actor, process, environment).filter(
        Q(queue__state=QueueState.ACTIVE) | Q(queue__state=QueueState.PAUSED, source=JobSource.SCHEDULE),
        status=JobStatus.PENDING,
    )


def wait_for_job(actor: Account, process: str, environment: str, seconds: float) -> bool:
    def exists() -> bool:
        return _pending(actor, process, environment).exists()

    return exists() or wait_until(("job", actor.pk, process, environment), exists, seconds)


def claim_job(
    actor: Account,
    process: str,
    environment: str,
    *,
    lease_seconds: int = LEASE_SECONDS,
    wait_seconds: float = 0,
    key: str = "",
) -> Job | None:
    """The oldest pending job of the process. With the key of an earlier claim, the job that it got."""
    job = _take(actor, process, environment, lease_seconds, key)
    if not job and wait_seconds and wait_for_job(actor, process, environment, wait_seconds):
        job = _take(signed_in_again(actor), process, environment, lease_seconds, key)
    return job


@transaction.atomic
def _take(actor: Account, process: str, environment: str, lease_seconds: int, key: str) -> Job | None:
    if key:
        earlier = _runnable(actor, process, environment).filter(status=JobStatus.RUNNING, agent=actor)
        if job := earlier.filter(claim_key=key).first():
            return job
    pending = _pending(actor, process, environment).select_for_update(skip_locked=True, of=["self"])
    if job := pending.order_by("id").first():
        job.status, job.agent, job.started_at = JobStatus.RUNNING, actor, timezone.now()
        job.claim_key, job.lease = key, uuid4()
        _extend(job, lease_seconds)
    return job


def renew_job(
    actor: Account, job_id: int, lease: str, *, lease_seconds: int | None = None, note: str | None = None
) -> Job:
    with locked(_worked_on(actor, job_id)) as job:
        if job.status != JobStatus.RUNNING or str(job.lease) != lease:
            raise _lease_lost(job)
        if note is not None:
            job.detail = salvaged(note, limits.REASON_CHARACTERS)
        _extend(job, lease_seconds or job.lease_seconds or LEASE_SECONDS)
    return job


def finish_job(actor: Account, job_id: int, lease: str, outcome: str, detail: str = "") -> Job:
    """The same finish sent twice gives the same answer."""
    with locked(_worked_on(actor, job_id)) as job:
        outcome = one_of("outcome", outcome, OUTCOMES)
        if job.lease is None or str(job.lease) != lease:
            raise _lease_lost(job)
        if job.status == JobStatus.RUNNING:
            obeyed = job.stop_requested and outcome == JobStatus.SUCCEEDED
            end(job, JobStatus.STOPPED if obeyed else outcome, salvaged(detail, limits.REASON_CHARACTERS))
    return job


def _worked_on(actor: Account, job_id: int) -> Job:
    job = open_job(actor, job_id)
    if not open_to(actor, Right.WORK).filter(pk=job_id).exists():
        require(actor, job.queue, Right.WORK)
    return job


def _extend(job: Job, seconds: int) -> None:
    job.lease_seconds, job.lease_expires_at = seconds, timezone.now() + timedelta(seconds=seconds)
    job.save()


def _lease_lost(job: Job) -> LeaseLost:
    return LeaseLost(f"This lease does not hold job {job.pk}, which is {job.status}. Let its robot stop.")
