"""Version 3 of the guard's state and of the ledger opens, with all that came with them."""

import sqlite3
from contextlib import closing

import pytest

from fpf_langgraph import ApprovalQueue, SqliteLedger
from fpf_langgraph.testing import call
from tests.plugin.stored_support import CARD, MAP, refund_of, support_agent
from tests.replay.support import fpf


@pytest.fixture
def path(tmp_path):
    with closing(sqlite3.connect(tmp_path / "thread.db")) as connection:
        connection.executescript(MAP.with_name("thread-v3.sql").read_text())
    return tmp_path / "thread.db"


@pytest.fixture
def stored(path, monkeypatch):
    monkeypatch.delenv("FPF_FINGERPRINT_KEY", raising=False)
    with closing(sqlite3.connect(path, check_same_thread=False)) as connection:
        yield lambda thread_id: support_agent(thread_id, connection)


def test_a_request_keeps_its_vote_its_actor_its_evidence_and_its_secret(stored):
    agent = stored("votes")
    assert agent.values["fpf"]["format"] == 3
    agent.model.script[:] = [refund_of("c", 1), "done"]
    agent.invoke(agent.ask.approve(), context="ben")
    assert agent.ran == []
    agent.invoke(agent.ask.approve(), context="cy")
    assert agent.ran == [("refund", "b", CARD, 100)]
    assert agent.log.decisions[-1]["actor"] == "ada"
    assert 'per_card for "**********5556" has 0 of 2 left' in agent.answers[-1]


def test_a_call_that_ran_is_answered_from_its_record(stored):
    agent = stored("votes")
    *_, at_the_first_refund = agent.graph.get_state_history(agent.config)
    agent.model.script[:] = ["done"]
    agent.invoke(None, at_the_first_refund.config)
    assert (agent.ran, agent.answers[-1]) == ([], "refund done")


def test_a_shared_budget_keeps_its_charges(stored):
    agent = stored("new")
    agent.say(call("get_charge", id="c"), refund_of("c", 151), context="ada")
    assert "150 of 250 left" in agent.answers[-1]


def test_an_unknown_call_is_not_made_again(stored):
    agent = stored("unknown")
    agent.say(call("mail"), context="ada")
    assert (agent.ran, [entry.tool for entry in agent.guard.ledger.unknown()]) == ([], ["mail"])


def test_the_users_yes_answers_the_stored_question(stored):
    agent = stored("question")
    agent.model.script[:] = ["done"]
    agent.invoke({"messages": ["yes"]}, context="ada")
    assert agent.ran == [("close",)]


def test_a_review_and_a_debt_are_still_open(stored):
    agent, heard = stored("review"), []
    assert "noted" in agent.memory["debts"]
    agent.model.script[:] = [call("note"), "Good news."]
    queue = ApprovalQueue(
        agent.guard.ledger,
        agent.graph,
        clock=agent.clock,
        on_reply=lambda thread_id, messages: heard.extend(each.text for each in messages),
    )
    (ask,) = (each for each in agent.guard.ledger.pending() if each.thread_id == "review")
    queue.answer(ask.approve(), by={"id": "ben", "roles": []})
    queue.sweep()
    assert agent.ran == [("credit", 5), ("note",)]
    assert heard[-1] == "Good news.\n\nYou have been credited."


def test_the_ledger_keeps_its_queue_and_its_trail(path):
    with closing(SqliteLedger(path)) as ledger:
        assert {request.thread_id for request in ledger.pending()} == {"votes", "review"}
        events = [event["event"] for event in ledger.trail("votes") if event["tool"] == "refund"]
    assert events == ["asked", "voted", "voted", "started", "ran", "asked", "voted"]
    assert fpf("audit", "verify", f"sqlite:///{path}").exit_code == 0
