from importlib import import_module

import pytest
from django.apps import apps

from workqueues.models import Transition

pytest_plugins = ["tests.support.browser"]


@pytest.fixture(autouse=True)
def fixed_rows(request):
    """Puts back the rows of the migrations, which Django flushes after each transactional test."""
    database = {"db", "transactional_db"}.intersection(request.fixturenames)
    if not (database or request.node.get_closest_marker("django_db")):
        return
    request.getfixturevalue("_django_db_helper")
    if not Transition.objects.exists():
        import_module("workqueues.migrations.0002_fixed_rows").add_fixed_rows(apps, None)
