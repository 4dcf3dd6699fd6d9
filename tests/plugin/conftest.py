import pytest

from tests.plugin.harness import Agent

MODES = {"sync": False, "async": True}


@pytest.fixture(params=["node", "middleware"])
def kind(request):
    return request.param


@pytest.fixture(params=MODES)
def is_async(request):
    return MODES[request.param]


@pytest.fixture
def agent(kind, is_async):
    return Agent(kind, is_async)


@pytest.fixture
def node(is_async):
    return Agent("node", is_async)


@pytest.fixture
def middleware(is_async):
    return Agent("middleware", is_async)
