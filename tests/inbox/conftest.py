import pytest

from tests.plugin.conftest import agent, is_async, kind, ledger  # noqa: F401
from tests.plugin.harness import Agent


@pytest.fixture
def plain():
    return Agent("node", is_async=False)
