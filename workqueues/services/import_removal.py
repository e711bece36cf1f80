"""Removing what imports keep: for retention, for a cancelled import, and for erasing."""

from django.db import transaction

from workqueues.models import Batch, BatchState, Item
from workqueues.models.imports import Import, ImportRow

from .imports import UNCONFIRMED
from .uploads import drop_upload

ERASED = "The row was erased."
_STEP = 10_000


def remove_batch(batch: Batch) -> None:
    """With its file and rows, which go in small steps."""
    rows = ImportRow.objects.filter(batch=batch)
    while bound := rows.order_by("number").values_list("number", flat=True)[_STEP : _STEP + 1].first():
        rows.filter(number__lt=bound).delete()
    batch.delete()


def discard_import(batch_id: int, why: str) -> bool:
    """Drops the file and the refused rows of an import that was never confirmed."""
    error = {"code": "INVALID", "detail": why, "row": None, "column": None}
    with transaction.atomic():
        unconfirmed = Batch.objects.filter(pk=batch_id, state__in=UNCONFIRMED)
        if not unconfirmed.update(state=BatchState.REJECTED, errors=[error]):
            return False
        ImportRow.objects.filter(batch=batch_id).delete()
        Import.objects.filter(batch=batch_id).update(columns="[]", read_as={})
        drop_upload(batch_id)
    return True


def erase_from_imports(item: Item) -> None:
    """Call it while the item still has its reference."""
    content = item.content
    if item.batch_id and content.batch_row is not None:
        ImportRow.objects.filter(batch=item.batch_id, number=content.batch_row).update(cells="null")
    # Nothing ties these files to an item, and any of them may be the one that it came from.
    waiting = Import.objects.filter(batch__queue=item.queue_id, batch__state__in=UNCONFIRMED, has_file=True)
    for batch_id in waiting.values_list("batch", flat=True):
        discard_import(
            batch_id, "The file was discarded when an item of this queue was erased. Send it again."
        )
    repeats = ImportRow.objects.filter(batch__queue=item.queue_id, reference_key=content.reference_key)
    numbers = set(repeats.values_list("batch", "number"))
    repeats.update(cells="null", refusal=ERASED, reference_key=None)
    for batch in Batch.objects.select_for_update().filter(pk__in={batch_id for batch_id, _ in numbers}):
        batch.errors = [
            e | {"detail": ERASED} if (batch.pk, e["row"]) in numbers else e for e in batch.errors
        ]
        batch.save(update_fields=["errors"])
