import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.api import ok
from tests.support.servers import require_program

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("[a-z]*/README.md")]


def example(language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]


@pytest.mark.processes
def test_the_readmes_examples_work(web, database_url, api):
    require_program("curl")
    programs = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"URL": web.url, "DATABASE_URL": database_url, "PATH": programs}
    subprocess.run(["bash", "-ec", example("sh").replace("bin/uv run ", "")], env=env, check=True)
    [failed] = ok(api.get("/queues/payments/items", {"review": "open"}))["results"]
    assert (failed["reference"], api.counts("payments")) == ("P-2", {"processed": 1, "exception": 1})

    ok(api.patch(f"/items/{failed['id']}", {"input": {"amount": 80}}))
    ok(api.post(f"/items/{failed['id']}/requeue"))
    env |= {"WORKQUEUES_URL": web.url, "WORKQUEUES_TOKEN": api.token}
    subprocess.run([sys.executable, "-c", example("python")], env=env, check=True)
    assert api.item(failed)["output"] == {"booked": True}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
