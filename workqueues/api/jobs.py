"""Jobs, for people and for agents."""

from datetime import datetime
from typing import Annotated, Any

from django.http import HttpRequest, HttpResponse
from drf_spectacular.utils import OpenApiParameter, extend_schema
from msgspec import Meta, Struct

from workqueues import limits
from workqueues.engine.claim import Empty
from workqueues.engine.shapes import LeaseSeconds, Shape
from workqueues.models import job as stored
from workqueues.services import agents, jobs

from .endpoint import Endpoint, answer, route
from .openapi import IDEMPOTENCY_KEY, PAGE, listing_of
from .work import Renewed


class Job(Struct):
    id: int
    queue: str
    environment: str
    process: str
    source: str
    schedule: int | None
    status: str
    stop_requested: bool
    detail: str
    agent: str | None
    created_at: datetime
    started_at: datetime | None
    ended_at: datetime | None


class ClaimedJob(Job):
    lease: str
    lease_expires_at: datetime | None


class JobClaim(Shape):
    process: str
    max: Annotated[int, Meta(ge=0, le=1)] = 1
    wait_seconds: Annotated[float, Meta(ge=0, le=limits.WAIT_SECONDS)] = 0
    lease_seconds: LeaseSeconds = agents.LEASE_SECONDS


class ClaimedJobs(Struct):
    jobs: list[ClaimedJob]
    empty: Empty | None


class JobProgress(Shape):
    lease: str
    note: str | None = None
    lease_seconds: LeaseSeconds | None = None


class JobResult(Shape):
    lease: str
    outcome: str
    detail: str = ""


def _fields(job: stored.Job) -> dict[str, Any]:
    return {
        name: getattr(job, name) for name in Job.__struct_fields__ if name not in ("environment", "schedule")
    } | {
        "queue": job.queue.name,
        "environment": job.queue.environment.name,
        "schedule": job.schedule_id,
        "agent": job.agent.username if job.agent else None,
    }


def _job_json(job: stored.Job) -> Job:
    return Job(**_fields(job))


class JobsView(Endpoint):
    @extend_schema(
        responses={200: listing_of(Job)},
        parameters=[
            *PAGE,
            OpenApiParameter("queue"),
            OpenApiParameter("status", enum=stored.JobStatus.values),
        ],
    )
    def get(self, request: HttpRequest) -> HttpResponse:
        """The jobs of the environment, newest first."""
        self.refuse_filters("queue", "status")
        queue = self.open_queue(name) if (name := request.GET.get("queue")) else None
        found = jobs.list_jobs(self.actor, queue=queue, status=request.GET.get("status"))
        return self.page(
            jobs.of_environment(found, self.environment), lambda rows: map(_job_json, rows), "-id"
        )


class JobView(Endpoint):
    @extend_schema(responses={200: Job})
    def get(self, request: HttpRequest, job: int) -> HttpResponse:
        """One job."""
        return answer(_job_json(jobs.open_job(self.actor, job)))


class StopJobView(Endpoint):
    @extend_schema(request=None, responses={200: Job})
    def post(self, request: HttpRequest, job: int) -> HttpResponse:
        """Asks the job to finish its item and take no other."""
        self.body(Shape)
        return answer(_job_json(jobs.stop_job(self.actor, job)))


class ClaimJobView(Endpoint):
    @extend_schema(request=JobClaim, responses={200: ClaimedJobs}, parameters=[IDEMPOTENCY_KEY])
    def post(self, request: HttpRequest) -> HttpResponse:
        """Takes the oldest pending job of a process. With `max` 0, waits for one and takes none."""
        asked = self.body(JobClaim)
        if not asked.max:
            ready = agents.wait_for_job(self.actor, asked.process, self.environment, asked.wait_seconds)
            return answer(ClaimedJobs([], None if ready else Empty("empty")))
        job = agents.claim_job(
            self.actor,
            asked.process,
            self.environment,
            lease_seconds=asked.lease_seconds,
            wait_seconds=asked.wait_seconds,
            key=request.headers["Idempotency-Key"] if self.key else "",
        )
        if job is None:
            return answer(ClaimedJobs([], Empty("empty")))
        claimed = ClaimedJob(**_fields(job), lease=str(job.lease), lease_expires_at=job.lease_expires_at)
        return answer(ClaimedJobs([claimed], None))


class JobProgressView(Endpoint):
    @extend_schema(request=JobProgress, responses={200: Renewed})
    def post(self, request: HttpRequest, job: int) -> HttpResponse:
        """Renews the job's lease."""
        sent = self.body(JobProgress)
        held = agents.renew_job(self.actor, job, sent.lease, lease_seconds=sent.lease_seconds, note=sent.note)
        assert held.lease_expires_at
        return answer(Renewed(held.lease_expires_at, held.stop_requested))


class FinishJobView(Endpoint):
    @extend_schema(request=JobResult, responses={200: Job})
    def post(self, request: HttpRequest, job: int) -> HttpResponse:
        """Reports that the job `succeeded`, `failed` or `stopped`."""
        sent = self.body(JobResult)
        return answer(_job_json(agents.finish_job(self.actor, job, sent.lease, sent.outcome, sent.detail)))


urlpatterns = [
    route("jobs", JobsView),
    route("jobs/claim", ClaimJobView),
    route("jobs/<int:job>", JobView),
    route("jobs/<int:job>/stop", StopJobView),
    route("jobs/<int:job>/progress", JobProgressView),
    route("jobs/<int:job>/finish", FinishJobView),
]
