import json
from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import call_command
from django.utils import timezone

from workqueues.tasks.items import keep_counts
from workqueues.tasks.retention import apply_retention, keep_house


@pytest.fixture
def sweep_after(time_machine):
    time_machine.move_to(timezone.now())

    def sweep(**time):
        time_machine.shift(timedelta(**time))
        keep_counts()
        apply_retention()
        keep_house()

    return sweep


@pytest.fixture(autouse=True)
def archive(settings, tmp_path):
    folder = tmp_path / "archive"
    backend = "django.core.files.storage.FileSystemStorage"
    settings.MEDIA_ROOT = tmp_path / "files"
    settings.STORAGES = settings.STORAGES | {"archive": {"BACKEND": backend, "OPTIONS": {"location": folder}}}
    return folder


@pytest.fixture
def find():
    def run(*arguments):
        call_command("findarchived", *arguments, stdout=(printed := StringIO()))
        return [json.loads(line, parse_float=str) for line in printed.getvalue().split("\n")[:-1]]

    return run
