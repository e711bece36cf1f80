from datetime import datetime

from django.http import FileResponse, HttpRequest, HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from msgspec import Struct

from workqueues.models.attachment import Attachment
from workqueues.services import attachments
from workqueues.services.access import open_item

from .endpoint import Endpoint, answer, route
from .openapi import PAGE, listing_of

_UPLOAD = {
    "type": "object",
    "properties": {"file": {"type": "string", "format": "binary"}},
    "required": ["file"],
}


class File(Struct):
    name: str
    size: int
    account: str
    created_at: datetime


def file_json(attachment: Attachment) -> File:
    return File(attachment.name, attachment.size, attachment.account.username, attachment.created_at)


class FilesView(Endpoint):
    @extend_schema(responses={200: listing_of(File)}, parameters=PAGE)
    def get(self, request: HttpRequest, item: int) -> HttpResponse:
        return self.listing(attachments.list_attachments(self.actor, item), file_json)

    @extend_schema(request={"multipart/form-data": _UPLOAD}, responses={201: File})
    def post(self, request: HttpRequest, item: int) -> HttpResponse:
        """Attaches a file, in place of one with the same name."""
        open_item(self.actor, item)
        return answer(file_json(attachments.attach(self.actor, item, request.FILES.get("file"))), 201)


class FileView(Endpoint):
    @extend_schema(responses={(200, "*/*"): OpenApiTypes.BINARY})
    def get(self, request: HttpRequest, item: int, name: str) -> FileResponse:
        return attachments.download(self.actor, item, name)

    def delete(self, request: HttpRequest, item: int, name: str) -> HttpResponse:
        attachments.detach(self.actor, item, name)
        return answer(None, 204)


urlpatterns = [route("items/<int:item>/files", FilesView), route("items/<int:item>/files/<name>", FileView)]
