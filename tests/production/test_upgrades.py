"""Threads that a release left paused, with no ledger of their own, carry on."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from fpf_langgraph import pending
from tests.production.stored_threads import CONFIG, closing_agent

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.parametrize(
    ("fixture", "options", "left"),
    [
        ("asking-v1.sql", {}, ["refund"]),
        ("asking-v2.sql", {"batch_asks": True}, ["close", "refund"]),
    ],
)
def test_one_yes_runs_what_was_left(tmp_path, fixture, options, left):
    with closing(sqlite3.connect(tmp_path / "threads.db", check_same_thread=False)) as connection:
        connection.executescript((FIXTURES / fixture).read_text())
        agent = closing_agent(connection, ran := [], **options)
        (ask,) = pending(agent.get_state(CONFIG))

        result = agent.invoke(ask.approve(), CONFIG)

    assert sorted(ran) == left
    assert [m.text for m in result["messages"][2:]] == ["close done", "refund done", "done"]
