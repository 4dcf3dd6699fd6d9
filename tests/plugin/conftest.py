from contextlib import closing

import pytest

from fpf_langgraph import MemoryLedger, SqliteLedger
from fpf_langgraph._ledger import open_ledger
from tests.plugin.desk import Desk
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


@pytest.fixture
def desk(kind):
    return Desk(kind, False)


@pytest.fixture
def any_desk(kind, is_async):
    return Desk(kind, is_async)


@pytest.fixture
def chat():
    return Desk("middleware", False)


@pytest.fixture(params=["memory", "sqlite", "postgres"])
def ledger(request, tmp_path):
    if request.param == "postgres":
        made = open_ledger(request.getfixturevalue("emptied_postgres_url"))
    else:
        made = MemoryLedger() if request.param == "memory" else SqliteLedger(tmp_path / "l.db")
    with closing(made):
        yield made
