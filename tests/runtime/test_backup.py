import json
import stat
import threading
import uuid
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import psycopg
import pytest

from tests.support.database import empty_database
from tests.support.servers import Installation, Web

pytestmark = pytest.mark.processes

RECEIPT = bytes(range(256)) * 5_000


@contextmanager
def empty_installation(folder):
    with empty_database() as url:
        yield Installation(folder, {"DATABASE_URL": url})


def work_until(stop, api):
    while not stop.is_set():
        items = [{"input": {"text": "tab\tline\n\\. Zoë"}, "reference": uuid.uuid4().hex} for _ in range(5)]
        api.post("/queues/invoices/items/bulk", json={"items": items}).raise_for_status()
        claimed = api.post("/queues/invoices/claim", json={"max": 3}).json()["items"]
        results = [{"id": item["id"], "lease": item["lease"], "outcome": "processed"} for item in claimed]
        api.post("/queues/invoices/claim", json={"max": 0, "finish": results}).raise_for_status()


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A backup taken while robots work, and what the installation said of one finished item."""
    folder = tmp_path_factory.mktemp("original")
    with empty_installation(folder) as installation:
        token = installation.admin_token()
        with Web(folder, installation.env) as web, web.client(token) as api, ThreadPoolExecutor() as robots:
            api.post("/queues", json={"name": "invoices"}).raise_for_status()
            item = api.post("/queues/invoices/items", json={"reference": "INV-1", "start": True}).json()
            path = f"/items/{item['id']}"
            api.post(f"{path}/files", files={"file": ("receipt.pdf", RECEIPT)}).raise_for_status()
            failure = {"type": "business", "reason": "No PO number"}
            api.post(
                f"{path}/finish", json={"lease": item["lease"], "outcome": "exception", "exception": failure}
            )
            api.post(f"{path}/resolve", json={"comment": "Paid by hand"}).raise_for_status()
            answers = {each: api.get(each).json() for each in (path, f"{path}/history")}

            stop = threading.Event()
            working = [robots.submit(work_until, stop, api) for _ in range(2)]
            try:
                installation.run("backup", folder / "backup.zip")
            finally:
                stop.set()
            for robot in working:
                robot.result()
        yield SimpleNamespace(
            installation=installation, file=folder / "backup.zip", token=token, item=path, answers=answers
        )


def test_a_backup_taken_under_load_restores_whole_and_paused(original, tmp_path):
    assert stat.S_IMODE(original.file.stat().st_mode) == 0o600
    with empty_installation(tmp_path) as restored:
        restored.run("restore", original.file)
        with psycopg.connect(restored.database_url) as database:
            rows = dict(
                database.execute("SELECT status, count(*) FROM workqueues_item GROUP BY 1").fetchall()
            )
            contents = database.execute("SELECT count(*) FROM workqueues_itemcontent").fetchone()[0]
            attempts = database.execute("SELECT count(*) FROM workqueues_attempt").fetchone()[0]
        assert rows["processed"] > 0
        assert (contents, attempts) == (sum(rows.values()), rows["processed"] + rows["exception"])

        with Web(tmp_path, restored.env) as web, web.client(original.token) as api:
            counts = api.get("/queues/invoices/stats").json()["counts"]
            assert {status: count for status, count in counts.items() if count} == rows
            assert {path: api.get(path).json() for path in original.answers} == original.answers
            assert api.get(f"{original.item}/files/receipt.pdf").content == RECEIPT
            assert api.post("/queues/invoices/claim", json={}).json()["empty"]["reason"] == "paused"

            # Its references, ids and triggers all carry on.
            assert api.post("/queues/invoices/items", json={"reference": "INV-1"}).status_code == 409
            assert api.post("/queues/invoices/items", json={"reference": "INV-2"}).status_code == 201
            assert api.get("/queues/invoices/stats").json()["counts"]["queued"] == rows["queued"] + 1
    keys = {(each.data_dir / "secret-key").read_text() for each in (restored, original.installation)}
    assert len(keys) == 1


def cut_short(source, target):
    target.write_bytes(source.read_bytes()[:-100])


def flip_a_byte(source, target):
    content = bytearray(source.read_bytes())
    member = zipfile.ZipFile(source).getinfo("tables/workqueues_item")
    content[member.header_offset + 100] ^= 1
    target.write_bytes(content)


def rewrite(source, target, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            if (content := change(name, old.read(name))) is not None:
                new.writestr(name, content)


def leave_out_a_file(source, target):
    rewrite(source, target, lambda name, content: None if name.startswith("files/") else content)


def date_it_forward(source, target):
    def change(name, content):
        if name != "manifest.json":
            return content
        return json.dumps(json.loads(content) | {"migrations": [["workqueues", "9999_future"]]})

    rewrite(source, target, change)


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (cut_short, "damaged"),
        (flip_a_byte, "damaged"),
        (leave_out_a_file, "damaged"),
        (date_it_forward, "newer"),
    ],
)
def test_a_bad_backup_is_refused_before_anything_changes(original, tmp_path, damage, complaint):
    damage(original.file, tmp_path / "bad.zip")
    with empty_installation(tmp_path) as target, psycopg.connect(target.database_url) as database:
        result = target.run("restore", tmp_path / "bad.zip", check=False)
        assert result.returncode == 1
        assert complaint in result.stderr
        assert not database.execute("SELECT FROM pg_tables WHERE schemaname = 'public'").rowcount
    assert not (target.data_dir / "files").exists()


def test_an_installation_in_use_is_not_overwritten(original):
    result = original.installation.run("restore", original.file, check=False)
    assert result.returncode == 1
    assert "Restore into an empty one" in result.stderr
