from datetime import datetime

from django.http import HttpRequest, HttpResponse
from drf_spectacular.utils import extend_schema
from msgspec import Struct

from workqueues.models import Account, Queue
from workqueues.services.breaker import breaker_state, close_breaker

from .endpoint import Endpoint, answer, route


class Breaker(Struct):
    """`state` is `off`, `closed` or `open`. `failures` counts since the last success."""

    state: str
    failures: int
    opened_at: datetime | None
    next_probe_at: datetime | None


def breaker_json(actor: Account, queue: Queue) -> Breaker:
    found = breaker_state(actor, queue)
    return Breaker("open" if found.opened_at else "closed" if queue.breaker_failures else "off", *found)


class BreakerView(Endpoint):
    @extend_schema(responses={200: Breaker})
    def get(self, request: HttpRequest, queue: str) -> HttpResponse:
        return answer(breaker_json(self.actor, self.open_queue(queue)))


class CloseBreakerView(Endpoint):
    @extend_schema(request=None, responses={200: Breaker})
    def post(self, request: HttpRequest, queue: str) -> HttpResponse:
        """Resumes the queue without waiting for a probe to succeed."""
        close_breaker(self.actor, found := self.open_queue(queue))
        return answer(breaker_json(self.actor, found))


urlpatterns = [
    route("queues/<queue>/breaker", BreakerView),
    route("queues/<queue>/breaker/close", CloseBreakerView),
]
