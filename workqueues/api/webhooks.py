from datetime import datetime

from django.http import HttpRequest, HttpResponse
from drf_spectacular.utils import OpenApiParameter, extend_schema
from msgspec import Struct, structs

from workqueues.engine.shapes import Shape
from workqueues.models import webhook as models
from workqueues.services.access import Right, require
from workqueues.services.webhooks import managing

from .endpoint import Endpoint, answer, route
from .openapi import PAGE, listing_of


class NewWebhook(Shape):
    url: str
    events: list[str]
    active: bool = True


class WebhookChanges(Shape):
    url: str | None = None
    events: list[str] | None = None
    active: bool | None = None


class Webhook(Struct):
    id: int
    url: str
    events: list[str]
    active: bool
    failing_since: datetime | None
    created_at: datetime


class WebhookWithSecret(Webhook):
    """The secret is not shown again."""

    secret: str


class Delivery(Struct):
    """`message_id` is the `webhook-id` header. `http_status` and `error` are those of the last try."""

    id: int
    message_id: str
    type: str
    item: int | None
    state: str
    tries: int
    http_status: int | None
    error: str | None
    created_at: datetime
    tried_at: datetime | None
    next_try_at: datetime | None


class Redelivered(Struct):
    count: int


def webhook_json(webhook: models.Webhook) -> Webhook:
    return Webhook(*(getattr(webhook, name) for name in Webhook.__struct_fields__))


def with_secret(webhook: models.Webhook) -> WebhookWithSecret:
    return WebhookWithSecret(*(getattr(webhook, name) for name in WebhookWithSecret.__struct_fields__))


def delivery_json(delivery: models.Delivery) -> Delivery:
    return Delivery(
        id=delivery.pk,
        message_id=delivery.message_id,
        type=delivery.type,
        item=delivery.item_id,
        state=delivery.state,
        tries=delivery.tries,
        http_status=delivery.http_status,
        error=delivery.error or None,
        created_at=delivery.created_at,
        tried_at=delivery.tried_at,
        next_try_at=delivery.next_try_at,
    )


class WebhooksView(Endpoint):
    @extend_schema(responses={200: listing_of(Webhook)}, parameters=PAGE)
    def get(self, request: HttpRequest, queue: str) -> HttpResponse:
        return self.listing(managing.list_webhooks(self.actor, self.open_queue(queue)), webhook_json)

    @extend_schema(request=NewWebhook, responses={201: WebhookWithSecret})
    def post(self, request: HttpRequest, queue: str) -> HttpResponse:
        require(self.actor, found := self.open_queue(queue), Right.MANAGE)
        asked = structs.asdict(self.body(NewWebhook))
        return answer(with_secret(managing.create_webhook(self.actor, found, **asked)), 201)


class WebhookEndpoint(Endpoint):
    def open_webhook(self, queue: str, webhook: int) -> models.Webhook:
        return managing.open_webhook(self.actor, self.open_queue(queue), webhook)


class WebhookView(WebhookEndpoint):
    @extend_schema(responses={200: Webhook})
    def get(self, request: HttpRequest, queue: str, webhook: int) -> HttpResponse:
        return answer(webhook_json(self.open_webhook(queue, webhook)))

    @extend_schema(request=WebhookChanges, responses={200: Webhook})
    def patch(self, request: HttpRequest, queue: str, webhook: int) -> HttpResponse:
        found = self.open_webhook(queue, webhook)
        changes = structs.asdict(self.body(WebhookChanges))
        return answer(webhook_json(managing.update_webhook(self.actor, found, **changes)))

    def delete(self, request: HttpRequest, queue: str, webhook: int) -> HttpResponse:
        managing.delete_webhook(self.actor, self.open_webhook(queue, webhook))
        return answer(None, 204)


class SecretView(WebhookEndpoint):
    @extend_schema(request=None, responses={200: WebhookWithSecret})
    def post(self, request: HttpRequest, queue: str, webhook: int) -> HttpResponse:
        """Replaces the secret. Deliveries that still wait are signed with the new one."""
        return answer(with_secret(managing.replace_secret(self.actor, self.open_webhook(queue, webhook))))


class TestView(WebhookEndpoint):
    @extend_schema(request=None, responses={202: Delivery})
    def post(self, request: HttpRequest, queue: str, webhook: int) -> HttpResponse:
        """Sends an event of the type `webhook.test`."""
        return answer(delivery_json(managing.send_test(self.actor, self.open_webhook(queue, webhook))), 202)


class DeliveriesView(WebhookEndpoint):
    @extend_schema(
        responses={200: listing_of(Delivery)},
        parameters=[*PAGE, OpenApiParameter("state", enum=models.DeliveryState.values)],
    )
    def get(self, request: HttpRequest, queue: str, webhook: int) -> HttpResponse:
        found = self.open_webhook(queue, webhook)
        deliveries = managing.list_deliveries(self.actor, found, request.GET.get("state"))
        return self.listing(deliveries, delivery_json, filters=["state"])


class RedeliverView(WebhookEndpoint):
    @extend_schema(request=None, responses={202: Delivery})
    def post(self, request: HttpRequest, queue: str, webhook: int, delivery: int) -> HttpResponse:
        """Sends it again, with the same `webhook-id`."""
        found = self.open_webhook(queue, webhook)
        return answer(delivery_json(managing.redeliver(self.actor, found, delivery)), 202)


class RedeliverFailedView(WebhookEndpoint):
    @extend_schema(request=None, responses={202: Redelivered})
    def post(self, request: HttpRequest, queue: str, webhook: int) -> HttpResponse:
        """Sends now every delivery that was given up, or that waits after a failure."""
        found = self.open_webhook(queue, webhook)
        return answer(Redelivered(managing.redeliver_failed(self.actor, found)), 202)


_ONE = "queues/<queue>/webhooks/<int:webhook>"

urlpatterns = [
    route("queues/<queue>/webhooks", WebhooksView),
    route(_ONE, WebhookView),
    route(f"{_ONE}/secret", SecretView),
    route(f"{_ONE}/test", TestView),
    route(f"{_ONE}/redeliver", RedeliverFailedView),
    route(f"{_ONE}/deliveries", DeliveriesView),
    route(f"{_ONE}/deliveries/<int:delivery>/redeliver", RedeliverView),
]
