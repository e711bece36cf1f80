from datetime import datetime

from django.http import HttpRequest, HttpResponse
from drf_spectacular.utils import extend_schema
from msgspec import Struct

from workqueues import models
from workqueues.engine.shapes import Moment, Shape
from workqueues.errors import NotFound
from workqueues.services import sharing
from workqueues.services.access import Right, require

from .endpoint import Endpoint, answer, route
from .openapi import PAGE, listing_of


class NewGrant(Shape):
    """Names an `account` (a robot's name or a person's email) or a `group`."""

    level: str
    account: str | None = None
    group: str | None = None
    expires_at: Moment | None = None


class Grant(Struct):
    id: int
    account: str | None
    group: str | None
    level: str
    expires_at: datetime | None


def grant_json(grant: models.Grant) -> Grant:
    account = grant.account.username if grant.account else None
    return Grant(grant.pk, account, grant.group.name if grant.group else None, grant.level, grant.expires_at)


class GrantsView(Endpoint):
    @extend_schema(responses={200: listing_of(Grant)}, parameters=PAGE)
    def get(self, request: HttpRequest, queue: str) -> HttpResponse:
        return self.listing(sharing.list_grants(self.actor, self.open_queue(queue)), grant_json)

    @extend_schema(request=NewGrant, responses={201: Grant})
    def post(self, request: HttpRequest, queue: str) -> HttpResponse:
        """Shares the queue, or changes the access that an account or group has."""
        found = self.open_queue(queue)
        # First, so that only an owner can learn which accounts exist.
        require(self.actor, found, Right.MANAGE)
        asked = self.body(NewGrant)
        grant = sharing.share(
            self.actor,
            found,
            account=sharing.find_account(asked.account) if asked.account else None,
            group=sharing.find_group(asked.group) if asked.group else None,
            level=asked.level,
            expires_at=asked.expires_at,
        )
        return answer(grant_json(grant), 201)


class GrantView(Endpoint):
    def delete(self, request: HttpRequest, queue: str, grant: int) -> HttpResponse:
        found = sharing.list_grants(self.actor, self.open_queue(queue)).filter(pk=grant).first()
        if found is None:
            raise NotFound(f"This queue has no grant {grant}.")
        sharing.unshare(self.actor, found)
        return answer(None, 204)


urlpatterns = [
    route("queues/<queue>/grants", GrantsView),
    route("queues/<queue>/grants/<int:grant>", GrantView),
]
