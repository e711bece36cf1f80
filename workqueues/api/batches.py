from datetime import datetime
from typing import Any

from django.http import HttpRequest, HttpResponse
from drf_spectacular.utils import extend_schema
from msgspec import Struct

from workqueues import models
from workqueues.services.batches import batch_counts, batch_state, open_batch

from .endpoint import Endpoint, answer, route


class Batch(Struct):
    id: int
    queue: str
    state: str
    rows: int
    added: int
    skipped: int
    counts: dict[str, int]
    errors: list[dict[str, Any]]
    created_at: datetime


def batch_json(batch: models.Batch) -> Batch:
    counts = batch_counts(batch)
    return Batch(
        id=batch.pk,
        queue=batch.queue.name,
        state=batch_state(batch, counts),
        rows=batch.rows,
        added=batch.added,
        skipped=batch.skipped,
        counts=counts,
        errors=batch.errors,
        created_at=batch.created_at,
    )


class BatchView(Endpoint):
    @extend_schema(responses={200: Batch})
    def get(self, request: HttpRequest, batch: int) -> HttpResponse:
        """A bulk add or import, with live counts."""
        return answer(batch_json(open_batch(self.actor, batch)))


urlpatterns = [route("batches/<int:batch>", BatchView)]
