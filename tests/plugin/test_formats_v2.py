"""Version 2 of the guard's state and of the ledger still opens, with all that came with them."""

import json
import sqlite3
from contextlib import closing

import pytest

from fpf_langgraph import SqliteLedger
from fpf_langgraph.testing import call
from tests.plugin.stored_refunds import CARD, MAP, person, refund_of, refunds_agent
from tests.replay.support import fpf


@pytest.fixture
def path(tmp_path):
    with closing(sqlite3.connect(tmp_path / "thread.db")) as connection:
        connection.executescript(MAP.with_name("thread-v2.sql").read_text())
    return tmp_path / "thread.db"


@pytest.fixture
def ledger(path):
    with closing(SqliteLedger(path)) as ledger:
        yield ledger


@pytest.fixture
def stored(kind, path, ledger):
    with closing(sqlite3.connect(path, check_same_thread=False)) as connection:
        yield refunds_agent(kind, connection, ledger=ledger if kind == "node" else None)


@pytest.mark.filterwarnings("ignore::fpf_langgraph.GuardWarning")  # of the ledger in memory
def test_a_request_keeps_its_vote_its_evidence_and_its_secret(stored):
    stored.model.script[:] = ["done"]
    stored.invoke(stored.ask.approve(), context=person("ben"))
    assert stored.ran == []
    stored.invoke(stored.ask.approve(), context=person("cy"))
    assert stored.ran == [("b", CARD, 100)]


@pytest.mark.parametrize("kind", ["node"])
def test_the_ledger_keeps_its_charges_shared_evidence_and_stops(stored):
    stored.say(refund_of("a", 1), refund_of("c", 151), call("close"))
    again, too_much, stopped = stored.answers[-3:]
    assert "It has been refunded" in again
    assert "150" in too_much
    assert "an audit" in stopped


def test_the_ledger_keeps_its_queue_and_its_trail(ledger, path):
    assert [request.thread_id for request in ledger.pending()] == ["node"]
    events = [event["event"] for event in ledger.trail("node") if event["tool"] == "refund"]
    assert events == ["asked", "voted", "voted", "started", "ran", "asked", "voted"]
    assert fpf("audit", "verify", f"sqlite:///{path}").exit_code == 0


def test_an_audit_log_with_votes_is_read():
    lines = fpf("replay", MAP, MAP.with_name("audit-v1-tiers.jsonl"), "--json").stdout.splitlines()
    assert [json.loads(line)["status"] for line in lines] == ["ran"] * 4 + ["voted"]
