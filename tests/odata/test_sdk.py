import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.servers import require_program

SDK = "uipath==2.14.44"
QUIET = {"UIPATH_TELEMETRY_ENABLED": "false", "UIPATH_TRACING_ENABLED": "false", "OTEL_SDK_DISABLED": "true"}


@pytest.fixture
def queue(make_queue):
    return make_queue("invoices", max_retries=2)


@pytest.fixture
def sdk_python(cache):
    """Kept between runs, since it takes longer to install than to use."""
    uv, folder = os.environ.get("UV") or require_program("uv"), cache.mkdir("uipath-sdk")
    for command in (
        ["venv", "--allow-existing", "--python", sys.executable, "."],
        ["pip", "install", "--python", ".", SDK],
    ):
        subprocess.run([uv, "--quiet", *command], cwd=folder, check=True)
    return folder / "bin/python"


@pytest.mark.processes
def test_uipaths_own_sdk_adds_works_and_lists_items(web, api_as, sdk_python, tmp_path):
    # Only a ready token: given a client id and secret, the SDK would sign in at UiPath's cloud.
    robot = {"ROBOT_URL": f"{web.url}/org/tenant", "ROBOT_TOKEN": api_as("performer").token}
    environment = QUIET | robot | {"UIPATH_ROBOT_KEY": "any", "HOME": str(tmp_path)}
    command = [sdk_python, "-P", Path(__file__).with_name("sdk_robot.py")]
    seen = json.loads(subprocess.check_output(command, env=environment, cwd=tmp_path, timeout=120))

    assert [(each["Ordinal"], each["ErrorCode"]) for each in seen["bulk"]["FailedItems"]] == [
        (2, "DuplicateReference")
    ]
    rows = seen["listed"]["value"]
    assert [row["Status"] for row in rows] == ["Retried", "Retried", "Successful", "New", "InProgress"]
    assert [row["Key"] == seen["added"]["Key"] for row in rows] == [True, True, True, False, False]
    done = {"SpecificContent": {"vendor": "Zoë"}, "Output": {"booked": True}, "Progress": "Booking"}
    assert rows[2] | done == rows[2]
