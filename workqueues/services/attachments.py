"""Files on an item. They follow the queue's access."""

from functools import partial
from pathlib import PurePosixPath

from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import QuerySet
from django.http import FileResponse

from workqueues import limits
from workqueues.errors import Invalid, NotFound, TooLarge, TransitionNotAllowed
from workqueues.formats.text import label
from workqueues.formats.values import dumps
from workqueues.models import Account, Event, EventKind, Item, ItemContent
from workqueues.models.attachment import Attachment

from .access import Right, open_item, require, rights

# The only kinds that a browser is asked to show. SVG is not one, since it can hold scripts.
PICTURES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
}


def picture_type(attachment: Attachment) -> str | None:
    return PICTURES.get(PurePosixPath(attachment.name).suffix.lower())


def list_attachments(actor: Account, item_id: int) -> QuerySet[Attachment]:
    return Attachment.objects.filter(item=open_item(actor, item_id)).select_related("account")


def attach(actor: Account, item_id: int, upload: UploadedFile | None) -> Attachment:
    """A file of the same name is replaced, so a robot may safely send it again."""
    item = open_item(actor, item_id)
    if Right.WORK not in rights(actor, item.queue):
        require(actor, item.queue, Right.REVIEW)
    if upload is None or not (name := label("file", upload.name)):
        raise Invalid.at("file", 'Send the file as multipart form data, in a part named "file".')
    if (size := upload.size or 0) > limits.ATTACHMENT_BYTES:
        raise TooLarge.at("file", f"It is over {limits.ATTACHMENT_BYTES // limits.MIB} MiB.")

    attachment = Attachment(item=item, name=name, size=size, account=actor)
    attachment.file.save(name, upload, save=False)
    try:
        with transaction.atomic():
            _make_room(item, name)
            attachment.save()
            _note(actor, attachment, EventKind.ATTACHED)
    except Exception:
        attachment.file.delete(save=False)
        raise
    return attachment


def _make_room(item: Item, name: str) -> None:
    # Locking the content makes uploads take turns without holding up the robot's finish.
    content = ItemContent.objects.select_for_update().filter(item=item)
    if not content.filter(erased_at=None).values_list("pk"):
        raise TransitionNotAllowed(f"Item {item.pk} has been erased, and takes no files.")
    if item.attachments.exclude(name=name).count() >= limits.ATTACHMENTS:
        raise TooLarge.at("file", f"An item has at most {limits.ATTACHMENTS} files. Remove one first.")
    for replaced in item.attachments.filter(name=name):
        _remove(replaced)


@transaction.atomic
def detach(actor: Account, item_id: int, name: str) -> None:
    open_item(actor, item_id, Right.REVIEW)
    attachment = _find(actor, item_id, name)
    _note(actor, attachment, EventKind.DETACHED)
    _remove(attachment)


def download(actor: Account, item_id: int, name: str) -> FileResponse:
    """Whatever the file holds, a browser will not run it as a page of this site."""
    attachment = _find(actor, item_id, name)
    picture = picture_type(attachment)
    return FileResponse(
        attachment.file.open("rb"),
        as_attachment=not picture,
        filename=attachment.name,
        content_type=picture or "application/octet-stream",
        headers={
            "Content-Security-Policy": "default-src 'none'; sandbox",
            "X-Content-Type-Options": "nosniff",
            "Cache-Control": "private, no-store",
        },
    )


def _find(actor: Account, item_id: int, name: str) -> Attachment:
    if found := list_attachments(actor, item_id).filter(name=label("name", name)).first():
        return found
    raise NotFound(f'Item {item_id} has no file "{name}".')


def _remove(attachment: Attachment) -> None:
    transaction.on_commit(partial(default_storage.delete, attachment.file.name))
    attachment.delete()


def _note(actor: Account, attachment: Attachment, kind: str) -> None:
    data = dumps({"name": attachment.name})
    Event.objects.create(item_id=attachment.item_id, account=actor, kind=kind, data=data)
