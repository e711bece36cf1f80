"""One signed-in request: who asks, in which folder, with what body and query."""

from base64 import b64decode
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils.functional import cached_property

from workqueues.errors import Invalid, NotFound
from workqueues.formats.text import salvaged
from workqueues.models import Account, Environment, Queue
from workqueues.odata.bodies import Body
from workqueues.odata.query import Query
from workqueues.services import access

SHARED = "Shared"


def _by_path(path: str) -> Q:
    return Q(name__iexact=Environment.DEFAULT if path.lower() == SHARED.lower() else salvaged(path, 200))


_FOLDER_HEADERS = {
    "HTTP_X_UIPATH_ORGANIZATIONUNITID": lambda value: Q(pk=int(value)),
    "HTTP_X_UIPATH_FOLDERKEY": lambda value: Q(key=UUID(value)),
    "HTTP_X_UIPATH_FOLDERPATH_ENCODED": lambda value: _by_path(b64decode(value).decode("utf-16-le")),
    "HTTP_X_UIPATH_FOLDERPATH": _by_path,
}


def folder_name(environment: Environment) -> str:
    return SHARED if environment.name == Environment.DEFAULT else environment.name


@dataclass
class Call:
    request: HttpRequest
    actor: Account
    query: Query

    def body(self, known: Collection[str]) -> Body:
        return Body(self.request.body, known)

    @cached_property
    def environment(self) -> Environment:
        given = ((header, self.request.META.get(header)) for header in _FOLDER_HEADERS)
        header, value = next((pair for pair in given if pair[1]), ("HTTP_X_UIPATH_FOLDERPATH", SHARED))
        return access.remembered(
            self.actor, (header, str(value).lower()), lambda: _folder(header, str(value))
        )

    def queue(self, name: str) -> Queue:
        return access.open_queue(self.actor, name, self.environment.name)

    def queues(self, right: access.Right | None = None) -> QuerySet[Queue]:
        """Those of this folder."""
        return access.visible_queues(self.actor, right).filter(environment=self.environment)

    def readable_queue_ids(self) -> Sequence[int]:
        return list(self.queues(access.Right.READ).values_list("pk", flat=True))


def _folder(header: str, value: str) -> Environment:
    try:
        found = Environment.objects.filter(_FOLDER_HEADERS[header](value)).first()
    except ValueError:
        raise Invalid.at(
            header.removeprefix("HTTP_").replace("_", "-"), "It does not name a folder."
        ) from None
    if found is None:
        raise NotFound(f'There is no folder "{salvaged(value, 100)}". /odata/Folders lists them.')
    return found
