"""What earlier releases stored still opens. The fixtures were written by format 1, and stay so."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from langgraph.checkpoint.sqlite import SqliteSaver

from fpf_core import SemanticMap, TransitionPrimitive
from fpf_core._declare.content import ContentByCode
from fpf_langgraph import SqliteLedger, pending
from tests.plugin.harness import DELETE, Agent
from tests.plugin.stored_purges import CONFIG, purging_agent
from tests.replay.support import fpf

FIXTURES = Path(__file__).parents[1] / "fixtures"
MAP = FIXTURES / "thread-v1.map.yaml"
PEOPLE = {"actor": lambda runtime: runtime.context, "approver": lambda runtime: runtime.context}


@pytest.fixture
def dump():
    return (FIXTURES / "thread-v1.sql").read_text()


@pytest.fixture
def stored(kind, dump, tmp_path):
    """A thread in which ada's first delete ran, her second was rejected and her third waits."""
    path = tmp_path / "thread.db"
    with closing(sqlite3.connect(path, check_same_thread=False)) as connection:
        connection.executescript(dump)
        config = {"configurable": {"thread_id": kind}}
        agent = Agent(kind, is_async=False, checkpointer=SqliteSaver(connection), config=config)
        yield agent.build(MAP.read_text(), ledger=SqliteLedger(path), **PEOPLE)
        agent.guard.ledger.close()


def test_a_paused_thread_resumes_with_its_evidence_actor_and_denials(stored):
    assert 'Denied earlier: "not yet"' in stored.ask.description
    stored.model.script[:] = [DELETE, "done"]
    stored.invoke(stored.ask.approve(), context="bob")
    assert stored.runs_of("delete") == [("logs", 10)]
    assert [decision["actor"] for decision in stored.log] == ["ada", "ada"]
    assert "0 of 2 left" in stored.answers[-1]


class TestAMapWithAClosure:
    """Format 1 left what a callable closes over out of the hash that a paused call holds."""

    @pytest.fixture
    def rules(self):
        rules, limit = SemanticMap.load(MAP), 5
        wait = TransitionPrimitive("wait", requires_human_authorization=lambda scope: limit)
        rules.register_transition(wait)
        return rules

    @pytest.fixture
    def dump(self, dump, rules):
        hashes = SemanticMap.load(MAP)._sha256(), rules._sha256(ContentByCode())
        return dump.replace(*(each.encode().hex().upper() for each in hashes))

    def test_a_yes_to_its_paused_call_counts(self, stored, rules):
        stored.guard.reload(rules)
        stored.model.script[:] = ["done"]
        stored.invoke(stored.ask.approve(), context="bob")
        assert stored.runs_of("delete") == [("logs", 10)]


def test_a_stored_result_is_given_again(stored):
    history = stored.graph.get_state_history(stored.config)
    before_first_delete = [snapshot for snapshot in history if "tools" in snapshot.next][-1]
    stored.model.script[:] = ["done"]
    assert stored.invoke(None, before_first_delete.config)["messages"][-2].text == "deleted 10"
    assert stored.ran == []


def test_an_audit_log_is_read():
    lines = fpf("replay", MAP, FIXTURES / "audit-v1.jsonl", "--json").stdout.splitlines()
    assert [json.loads(line)["status"] for line in lines] == ["ran", "ran", "rejected", "asked"]


def test_a_newer_state_is_refused(stored):
    values = stored.values | {"fpf": stored.values["fpf"] | {"format": 4}}
    with pytest.raises(ValueError, match="reads guard state format 3, not 4"):
        stored.guard.slice(values)


@pytest.mark.parametrize(("fixture", "votes"), [("paused-v1.sql", 1), ("paused-v2.sql", 2)])
def test_a_call_that_omits_an_argument_keeps_its_request_and_votes(tmp_path, fixture, votes):
    path, ran = tmp_path / "thread.db", []
    with closing(sqlite3.connect(path, check_same_thread=False)) as connection:
        connection.executescript((FIXTURES / fixture).read_text())
        with closing(SqliteLedger(path)) as ledger:
            agent = purging_agent(connection, ledger, ran, votes=votes)
            (ask,) = pending(agent.get_state(CONFIG))
            assert ask.actions[0]["args"]["where"] is None
            again = pending(agent.invoke(ask.approve(), CONFIG, context="cy"))
    assert ([each.problem for each in again], ran) == ([], [("logs", None)])
