"""What a robot does: claim, report progress, finish."""

import time
from datetime import datetime
from typing import NamedTuple

from django.utils import timezone

from workqueues import limits
from workqueues.engine import idempotency
from workqueues.engine.claim import Empty, Want, lease_length, match_of, why_empty
from workqueues.engine.endings import Ending, ending_of
from workqueues.engine.exchange import Call, exchange, repeat
from workqueues.engine.finish import Settled
from workqueues.engine.progress import renew
from workqueues.engine.records import ItemRecord, read_record
from workqueues.engine.shapes import Claim, Progress, Result
from workqueues.engine.statements import run
from workqueues.engine.waiting import wait_until
from workqueues.errors import Invalid, TooLarge, WorkQueuesError
from workqueues.models import Account, Queue, RobotVisit

from . import job_robots
from .access import Right, open_queue_by_id, queue_of_item, require
from .adding import require_in_service
from .tokens import signed_in_again

_VISIT_SECONDS = 10
# How long a claim keeps trying for ready items that someone else has locked for a moment.
_PATIENCE_SECONDS = 1.0

_visits: dict[tuple[int, int], float] = {}


class Exchange(NamedTuple):
    finished: list[Settled]
    items: list[ItemRecord]
    empty: Empty | None


def claim(
    actor: Account,
    queue: Queue,
    asked: Claim,
    *,
    key: idempotency.Key | None = None,
    through_flow: bool = False,
) -> Exchange:
    """Settles the results in `finish`, which count whatever the queue's state, and then claims."""
    require(actor, queue, Right.WORK)
    checked = _checked_results(asked)
    endings = [ending for ending in checked if isinstance(ending, Ending)]
    job = job_robots.standing(actor, asked.job)
    want = Want(actor.pk, asked.max, asked.lease_seconds, job.job_id)
    call = Call(queue, endings, want, actor.settings_version, match_of(queue, asked))
    refusal = None
    try:
        require_in_service(queue, through_flow=through_flow)
    except WorkQueuesError as error:
        refusal = error

    _note_visit(actor, queue)
    call = _taking_nothing(call) if refusal or job.must_stop or not asked.max else call._replace(key=key)
    settled, items, repeated = exchange(call) if endings or call.want.most else ([], [], False)
    in_turn = iter(settled)
    finished = [next(in_turn) if isinstance(ending, Ending) else ending for ending in checked]
    empty: Empty | None = Empty("stop_requested" if job.must_stop else "empty")
    if refusal or job.must_stop:
        # A claim whose answer was lost still gets its items, or they would be held by nobody.
        items = repeat(queue, key) or []
        if refusal and not items and (asked.max or asked.wait_seconds or not finished):
            raise refusal
    elif not (items or repeated):
        items, empty = _keep_trying(actor, call._replace(endings=[]), asked.wait_seconds, through_flow)
    if items:
        job_robots.note_item_taken(job)
    return Exchange(finished, items, None if items else empty)


def _checked_results(asked: Claim) -> list[Ending | WorkQueuesError]:
    for name, count in (("max", asked.max), ("finish", len(asked.finish))):
        if count > limits.CLAIM_ITEMS:
            raise TooLarge.at(name, f"One call takes at most {limits.CLAIM_ITEMS:,} items.")
    checked: list[Ending | WorkQueuesError] = []
    for position, result in enumerate(asked.finish):
        if result.id is None:
            raise Invalid.at(f"finish[{position}].id", "Say which item this result is for.")
        try:
            checked.append(ending_of(result))
        except WorkQueuesError as error:
            checked.append(error)
    return checked


def _taking_nothing(call: Call) -> Call:
    return call._replace(want=call.want._replace(most=0))


def _keep_trying(
    actor: Account, call: Call, wait_seconds: float, through_flow: bool
) -> tuple[list[ItemRecord], Empty | None]:
    """After a claim that got nothing: waits for an item, or says why there is none."""
    began = time.monotonic()
    while True:
        if (first := repeat(call.queue, call.key)) is not None:
            return first, None if first else Empty("empty")
        empty, spent = why_empty(call.queue, call.match, timezone.now()), time.monotonic() - began
        if empty is None and not call.want.most:
            return [], None
        if empty is None and spent < max(_PATIENCE_SECONDS, wait_seconds):
            time.sleep(min(spent, 0.05))
        elif empty is None or not _wait_for_item(actor, call, wait_seconds - spent):
            return _give_up(call, empty or Empty("empty"))
        if empty:
            if job_robots.standing(actor, call.want.job_id).must_stop:
                return _give_up(call, Empty("stop_requested"))
            actor = signed_in_again(actor)
            queue = open_queue_by_id(actor, call.queue.pk)
            call = call._replace(queue=queue, settings_version=actor.settings_version)
            require(actor, call.queue, Right.WORK)
            require_in_service(call.queue, through_flow=through_flow)
        if call.want.most and (items := exchange(call).items):
            return items, None


def _wait_for_item(actor: Account, call: Call, seconds: float) -> bool:
    def worth_another_look() -> bool:
        if job_robots.standing(actor, call.want.job_id).must_stop:
            return True
        unchanged = Queue.objects.filter(pk=call.queue.pk, updated_at=call.queue.updated_at).exists()
        return not unchanged or why_empty(call.queue, call.match, timezone.now()) is None

    # The first sending of this call may still be waiting too. If that one gets an item, this one must
    # find out while the lease has time left.
    stint = min(seconds, lease_length(call.queue, call.want.lease_seconds) / 4, 5) if call.key else seconds
    end = time.monotonic() + stint
    line = ("item", call.queue.pk, call.match, call.want.job_id)
    return wait_until(line, worth_another_look, stint) or (stint < seconds and time.monotonic() >= end)


def _give_up(call: Call, empty: Empty) -> tuple[list[ItemRecord], Empty | None]:
    if call.key:
        try:
            idempotency.store(call.queue.pk, [(call.key, [])], timezone.now())
        except idempotency.AlreadyAnswered:
            if first := repeat(call.queue, call.key):
                return first, None
    return [], empty


def _note_visit(actor: Account, queue: Queue) -> None:
    now = time.monotonic()
    if now - _visits.get((queue.pk, actor.pk), -_VISIT_SECONDS) >= _VISIT_SECONDS:
        _visits[queue.pk, actor.pk] = now
        RobotVisit.objects.bulk_create(
            [RobotVisit(queue=queue, account=actor, seen_at=timezone.now())],
            update_conflicts=True,
            unique_fields=["queue", "account"],
            update_fields=["seen_at"],
        )


def _queue_worked_on(actor: Account, item_id: int) -> Queue:
    rows = run("queue_of_item", item=item_id) if item_id < 2**63 else []
    return queue_of_item(actor, item_id, rows[0][0] if rows else None, Right.WORK)


def finish(actor: Account, result: Result) -> ItemRecord:
    queue = _queue_worked_on(actor, result.id or 0)
    ending = ending_of(result)
    [settled] = exchange(Call(queue, [ending], Want(actor.pk, 0, None), actor.settings_version)).settled
    if isinstance(settled, WorkQueuesError):
        raise settled
    record = read_record(ending.id)
    # What this result led to, even if another robot has taken the item since.
    record.status = settled
    return record


def report_progress(actor: Account, item_id: int, progress: Progress) -> datetime:
    return renew(_queue_worked_on(actor, item_id), item_id, progress)
