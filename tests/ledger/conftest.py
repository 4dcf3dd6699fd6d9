from contextlib import closing

import pytest

from fpf_langgraph._ledger import open_ledger


def _url(request):
    if request.param == "postgres":
        return request.getfixturevalue("postgres_url")
    if request.param == "sqlite":
        return f"sqlite:///{request.getfixturevalue('tmp_path')}/ledger.db"
    return None


@pytest.fixture(params=["memory", "sqlite", "postgres"])
def ledger(request):
    with closing(open_ledger(_url(request))) as ledger:
        yield ledger


@pytest.fixture(params=["sqlite", "postgres"])
def url(request):
    """Where a durable ledger would be, though none is there yet."""
    return _url(request)
