from datetime import datetime

from django.http import HttpRequest, HttpResponse
from drf_spectacular.utils import extend_schema
from msgspec import Struct

from workqueues import limits
from workqueues.services.access import Right, require
from workqueues.services.predictions import Prediction, predict
from workqueues.services.stats import exception_groups, queue_stats

from .endpoint import Endpoint, Listing, answer, route
from .openapi import PAGE, listing_of


class Stats(Struct):
    counts: dict[str, int]
    ready: int
    open_exceptions: int
    at_risk: int
    breached: int
    oldest_ready_at: datetime | None
    prediction: Prediction


class ExceptionGroup(Struct):
    """`reason` is the oldest item's. Filter items by `cause` to get them all."""

    cause: str
    type: str
    reason: str
    pattern: str
    count: int
    first_at: datetime
    last_at: datetime


class StatsView(Endpoint):
    @extend_schema(responses={200: Stats})
    def get(self, request: HttpRequest, queue: str) -> HttpResponse:
        found = self.open_queue(queue)
        c, oldest_ready_at = queue_stats(self.actor, found)
        return answer(
            Stats(
                c.by_status,
                c.ready,
                c.open_exceptions,
                c.at_risk,
                c.breached,
                oldest_ready_at,
                predict(found),
            )
        )


class ExceptionsView(Endpoint):
    @extend_schema(responses={200: listing_of(ExceptionGroup)}, parameters=PAGE[:1])
    def get(self, request: HttpRequest, queue: str) -> HttpResponse:
        """The largest groups of open exceptions that share a cause."""
        found = self.open_queue(queue)
        require(self.actor, found, Right.READ)
        self.refuse_filters()
        groups = exception_groups(self.actor, [found], limit=self.limit(default=limits.PAGE_SIZE))
        fields = ExceptionGroup.__struct_fields__
        return answer(Listing([ExceptionGroup(*(getattr(g, name) for name in fields)) for g in groups], None))


urlpatterns = [route("queues/<queue>/stats", StatsView), route("queues/<queue>/exceptions", ExceptionsView)]
