import pytest

from tests.support.orchestrator import Orchestrator


@pytest.fixture
def uipath(api, queue):
    """An admin robot, with the queue `invoices` there."""
    return Orchestrator(api.token)


@pytest.fixture
def uipath_as(api_as):
    return lambda level: Orchestrator(api_as(level).token)
