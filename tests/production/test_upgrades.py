"""Threads that a release left paused, with or without a ledger of their own, carry on."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from langgraph.types import Command

from fpf_langgraph import SqliteLedger, pending
from tests.production.stored_halfway import THREADS, config_of, halfway_agent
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


@pytest.mark.parametrize("thread", THREADS, ids=" ".join)
@pytest.mark.parametrize(
    ("fixture", "is_answered"),
    [("halfway-v1.sql", True), ("halfway-v2.sql", True), ("halfway-v2.sql", False)],
)
def test_a_turn_that_is_half_done_counts_once(tmp_path, fixture, thread, is_answered):
    path, config, ran = tmp_path / "threads.db", config_of(thread), []
    with closing(sqlite3.connect(path, check_same_thread=False)) as connection:
        connection.executescript((FIXTURES / fixture).read_text())
        with closing(SqliteLedger(path)) as ledger:
            agent = halfway_agent(thread, connection, ledger, ran)
            paid = 0 if thread[:2] == ("budget", "node") else 100
            if is_answered:
                asks = pending(agent.get_state(config))
                result = agent.invoke(asks[0].approve() if asks else Command(resume="visa"), config)
                assert result["messages"][-1].text == "done"
                assert set(ran) == ({"visa"} if not asks else {600} if paid else {100, 600})
                paid = 700 if asks else 100
            ran.clear()
            for amount in (250, *[50] * 16):
                agent.invoke({"messages": [str(amount)]}, config)
    assert paid + sum(ran) == 1000
