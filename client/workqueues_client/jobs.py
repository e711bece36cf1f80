"""The jobs that triggers and schedules ask for: `client.jobs`."""

import time
from collections.abc import Iterator
from typing import Literal

from .leases import Lease, Leases
from .records import Job
from .transport import Transport, new_key

_LEASE_SECONDS = 60


class ClaimedJob(Job):
    """Its lease is renewed in the background until `finish`."""

    hold: Lease

    @property
    def should_stop(self) -> bool:
        return self.hold.should_stop or self.hold.lost


class Jobs:
    def __init__(self, transport: Transport, leases: Leases) -> None:
        self._transport, self._leases = transport, leases

    def find(self, *, queue: str | None = None, status: str | None = None) -> Iterator[Job]:
        """Newest first."""
        return map(Job, self._transport.pages("/jobs", {"queue": queue, "status": status}))

    def get(self, job: int) -> Job:
        return Job(self._transport.call("GET", f"/jobs/{job:d}"))

    def stop(self, job: int) -> Job:
        return Job(self._transport.call("POST", f"/jobs/{job:d}/stop", {}, repeatable=True))

    def wait(self, process: str, seconds: int) -> bool:
        """Whether a job of that process is pending within `seconds`. Takes none."""
        body = {"process": process, "max": 0, "wait_seconds": seconds}
        return self._transport.call("POST", "/jobs/claim", body, retry_seconds=0)["empty"] is None

    def claim(self, process: str, *, lease_seconds: int = _LEASE_SECONDS) -> ClaimedJob | None:
        asked_at = time.time()
        body = {"process": process, "lease_seconds": lease_seconds}
        jobs = self._transport.call("POST", "/jobs/claim", body, key=new_key())["jobs"]
        if not jobs:
            return None
        job = ClaimedJob(jobs[0])
        job.hold = Lease(f"/jobs/{job.id}", job["lease"], lease_seconds, asked_at, float("inf"))
        self._leases.keep([job.hold])
        return job

    def finish(
        self, job: ClaimedJob, outcome: Literal["succeeded", "failed", "stopped"], detail: str = ""
    ) -> Job:
        body = {"lease": job["lease"], "outcome": outcome, "detail": detail}
        try:
            return Job(self._transport.call("POST", f"/jobs/{job.id}/finish", body, repeatable=True))
        finally:
            self._leases.drop(job.hold)
