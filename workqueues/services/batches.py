from django.db.models import Sum

from workqueues.errors import NotFound
from workqueues.models import Account, Batch, BatchState, Status, Tally

from .access import Right, rights


def open_batch(actor: Account, batch_id: int) -> Batch:
    """Those who may read a queue see all its batches; a dispatcher sees its own."""
    batch = Batch.objects.select_related("queue").filter(pk=batch_id).first()
    held = rights(actor, batch.queue) if batch else frozenset()
    if batch and (Right.READ in held or (Right.ADD in held and batch.account_id == actor.pk)):
        return batch
    raise NotFound(f"There is no batch {batch_id} for you.")


def batch_counts(batch: Batch) -> dict[str, int]:
    tallies = Tally.objects.filter(queue=batch.queue_id, batch_id=batch.pk)
    return dict.fromkeys(Status.values, 0) | dict(tallies.values_list("status").annotate(Sum("count")))


def batch_state(batch: Batch, counts: dict[str, int]) -> str:
    if batch.state not in (BatchState.OPEN, BatchState.FINISHED):
        return batch.state
    return BatchState.OPEN if counts[Status.QUEUED] or counts[Status.PROCESSING] else BatchState.FINISHED
