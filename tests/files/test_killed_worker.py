from datetime import timedelta

import psycopg
import pytest
import time_machine
from django.utils import timezone

from tests.support.servers import WORKQUEUES, Process, wait_until
from workqueues.engine.references import digests
from workqueues.tasks.imports import resend_waiting_imports

ROWS = 6_000


@pytest.mark.processes
def test_a_worker_killed_during_an_import_leaves_nothing_and_adds_no_row_twice(
    web, database_url, tmp_path, api, queue
):
    http = web.client(api.token)
    api.add("earlier")
    # Only the last row has a reference, so nothing but the transaction keeps the others from coming twice.
    content = "Reference,N\n" + "".join(f",{n}\n" for n in range(ROWS - 1)) + "last,0\n"
    worker = Process([*WORKQUEUES, "worker"], tmp_path, {"DATABASE_URL": database_url})
    with psycopg.connect(database_url) as blocker, worker:
        # The import stops at that reference for as long as this transaction holds it.
        blocker.execute(
            "INSERT INTO workqueues_takenreference (digest, queue_id, item_id) VALUES (%s, %s, 0)",
            [digests(queue, ["last"])[0].hex(), queue.pk],
        )
        batch = http.post("/queues/invoices/imports", files={"file": ("rows.csv", content)}).json()
        path = f"/batches/{batch['id']}"
        wait_until(lambda: http.get(path).json()["rows"] == 5_000)
        assert http.get(path).json()["total_rows"] == ROWS
        api.add("meanwhile")
        assert [item["reference"] for item in api.claim(max=10)["items"]] == ["earlier", "meanwhile"]
        worker.kill()
        blocker.rollback()
    assert (http.get(path).json()["state"], api.counts()) == ("importing", {"processing": 2})

    with time_machine.travel(timezone.now() + timedelta(minutes=1)):
        wait_until(lambda: resend_waiting_imports() or http.get(path).json()["state"] == "open")
    assert api.counts() == {"processing": 2, "queued": ROWS}
