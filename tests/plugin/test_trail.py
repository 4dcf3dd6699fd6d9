"""The audit trail, and the host's stop."""

import json
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest
from langchain_core.tools import tool

from fpf_langgraph import SqliteLedger
from fpf_langgraph._ledger.trail import faults_in
from fpf_langgraph.testing import call
from tests.ledger.support import abandon
from tests.plugin.harness import DELETE, PREVIEW, TABLES, Agent, map_of, table_tools
from tests.plugin.test_promise import CHECKER, MAKER, REVIEWED, people
from tests.plugin.test_tiers import PAYMENTS, SMALL, as_, desk
from tests.replay.support import fpf

LOAD = call("load", table="logs")


@pytest.fixture
def url(tmp_path):
    url = f"sqlite:///{tmp_path}/ledger.db"
    agent = Agent("node", is_async=False).build(ledger=url)
    for thread in "ab":
        agent.config = {"configurable": {"thread_id": thread}}
        agent.say(PREVIEW, LOAD)
    return url


def names(ledger, thread_id=None):
    return [event["event"] for event in ledger.trail(thread_id)]


def test_it_tells_the_whole_story(kind, ledger):
    agent = Agent(kind, is_async=False).build(REVIEWED, ledger=ledger, **people())
    agent.say(DELETE, PREVIEW, DELETE, DELETE, DELETE, context=MAKER)
    agent.invoke(agent.ask.approve(), context=MAKER)
    agent.invoke(agent.ask.edit({"table": "logs", "limit": 3}), context=CHECKER)
    agent.invoke(agent.ask.reject("enough"), context=CHECKER)
    agent.say(PREVIEW, context=MAKER)
    assert names(ledger, "t") == [
        *["refused", "ran", "asked", "void", "edited", "started", "ran"],
        *["asked", "voted", "rejected", "asked", "withdrawn", "ran"],
    ]
    events = list(ledger.trail())
    void, started = events[3], events[5]
    assert (void["by"]["id"], started["actor"], started["args"]["limit"]) == ("maker", "maker", 3)
    assert [vote["by"]["id"] for vote in started["votes"]] == ["checker"]
    assert [(e["id"], e["value"]) for e in started["evidence"]] == [("seen", {"rows": 100})]
    assert list(faults_in(events)) == []
    assert names(ledger, "another") == []


def test_an_answer_names_the_request_that_it_was_given_to(agent):
    desk(agent).say(SMALL)
    first = agent.ask.id
    agent.invoke(agent.ask.edit({"id": "c", "amount": 200_000}), context=as_("ann"))
    second = agent.ask
    agent.guard.reload(map_of(PAYMENTS.replace("4h", "3h")))
    agent.invoke(second.approve(), context=as_("cy"))
    third = agent.ask
    agent.clock.advance(timedelta(hours=5))
    agent.invoke(third.approve(), context=as_("cy"))
    told = [event for event in agent.guard.ledger.trail() if "request_id" in event]
    assert [(event["event"], event["request_id"]) for event in told] == [
        *[("asked", first), ("edited", first)],
        *[("asked", second.id), ("void", second.id)],
        *[("asked", third.id), ("void", third.id), ("expired", third.id)],
    ]


def test_a_question_is_on_it_with_who_answered_what(agent):
    text = """
    fpf: 2
    free_tools: "*"
    sensitive: {pin: mask}
    evidence: {ticket: {ask: "Which ticket?"}, pin: {ask: "Which PIN?"}}
    transitions: {load: {tool: load, required_evidence: [ticket, pin]}}
    """
    agent.build(text, approver="ann").say(LOAD)
    agent.invoke(agent.ask.answer("T-1"))
    agent.invoke(agent.ask.answer("731904"))
    events = list(agent.guard.ledger.trail())
    assert [(e["event"], e["wanted"]["id"], e.get("value")) for e in events[:4]] == [
        *[("asked", "ticket", None), ("answered", "ticket", "T-1")],
        *[("asked", "pin", None), ("answered", "pin", "**********")],
    ]
    assert events[1]["by"]["id"] == "ann"
    assert "731904" not in json.dumps(events)


def test_a_call_that_may_have_had_its_effect_says_so(agent):
    @tool
    def load(table: str):
        """Load more rows."""
        raise TimeoutError

    agent.build(tools=[load if each.name == "load" else each for each in table_tools([])])
    with pytest.raises(TimeoutError):
        agent.say(LOAD)
    *_, last = agent.guard.ledger.trail()
    assert (last["event"], last["error"]) == ("unknown", "TimeoutError: ")


def test_a_start_is_on_the_trail_before_its_effect(agent):
    @tool
    def load(table: str):
        """Load more rows."""
        return names(agent.guard.ledger)

    agent.build(tools=[load if each.name == "load" else each for each in table_tools([])]).say(LOAD)
    assert agent.answers == ['["started"]']


def test_a_settlement_is_on_it_and_stays_until_its_thread_has_taken_it_in(ledger):
    abandon(ledger, "k")
    ledger.settle("k", "checked")
    ledger.prune(timedelta(0), trail=True)
    assert names(ledger) == ["settled"]


def test_only_pruning_the_trail_forgets_it(ledger):
    Agent("node", is_async=False).build(ledger=ledger).say(LOAD)
    ledger.prune(timedelta(0))
    ledger.prune(timedelta(days=1), trail=True)
    assert names(ledger) == ["started", "ran"]
    ledger.prune(timedelta(0), trail=True)
    assert names(ledger) == []


def test_an_export_verifies_and_says_what_it_cannot_prove(url, tmp_path):
    export = tmp_path / "trail.jsonl"
    export.write_text(fpf("audit", "export", url).stdout, encoding="utf-8-sig", newline="\r\n")
    for source in (url, export):
        told = fpf("audit", "verify", source, "--against", export)
        assert (told.exit_code, told.stdout.splitlines()[0]) == (0, "6 events, and no break.")
        assert "cut off its end" in told.stdout
    one = fpf("audit", "export", url, "--thread", "a").stdout.splitlines()
    assert [json.loads(line)["thread_id"] for line in one] == ["a"] * 3


@pytest.mark.parametrize(
    ("tampering", "fault"),
    [
        ("UPDATE fpf_ledger_events SET event = replace(event, 'logs', 'x')", "has been changed"),
        ("DELETE FROM fpf_ledger_events WHERE number = 2", "does not follow"),
        ("DELETE FROM fpf_ledger_events WHERE number = 1", "does not follow"),
        ("DELETE FROM fpf_ledger_events WHERE number = 3", "exported earlier are gone"),
        ("DELETE FROM fpf_ledger_events", "exported earlier are gone"),
    ],
)
def test_tampering_shows(url, tmp_path, tampering, fault):
    export = tmp_path / "trail.jsonl"
    export.write_text(fpf("audit", "export", url).stdout)
    with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as connection, connection:
        connection.execute(tampering)
    told = fpf("audit", "verify", url, "--against", export)
    assert told.exit_code == 1
    assert fault in told.stdout


@pytest.mark.parametrize("text", ["{", "[]", '{"type": "fpf.decision"}'])
def test_a_file_that_is_no_export_is_named(tmp_path, text):
    (tmp_path / "x").write_text(text)
    told = fpf("audit", "verify", tmp_path / "x")
    assert told.exit_code == 2
    assert "x:1: this is not an event" in told.stderr


def test_an_empty_export_proves_nothing(url, tmp_path):
    export = fpf("audit", "export", url, "--thread", "misspelt")
    assert export.stderr == 'The trail has no events of thread "misspelt".\n'
    (tmp_path / "x").write_text(export.stdout)
    told = fpf("audit", "verify", url, "--against", tmp_path / "x")
    assert (told.exit_code, "x: it has no events" in told.stderr) == (2, True)


def test_an_export_can_be_piped_and_a_ledgers_file_is_not_one(url):
    told = fpf("audit", "verify", "-", stdin=fpf("audit", "export", url).stdout)
    assert told.stdout.startswith("6 events, and no break.")
    assert "sqlite:///path" in fpf("audit", "verify", url.removeprefix("sqlite:///")).stderr


@pytest.mark.parametrize(("stopped", "ran"), [(None, ["preview"]), ("preview", ["load"])])
def test_a_stop_holds_until_it_is_lifted(kind, ledger, stopped, ran):
    agent = Agent(kind, is_async=False).build(ledger=ledger)
    ledger.stop(stopped, reason="incident 7", by="ops")
    agent.say(PREVIEW, LOAD)
    assert [name for name, _ in agent.ran] == ran
    assert any(answer.endswith(': "incident 7"') for answer in agent.answers)
    assert any("It cannot be done now" in message.text for message in agent.model.requests[-1])
    ledger.lift_stop(stopped)
    agent.say(PREVIEW, LOAD)
    assert len(agent.ran) == 3
    assert {"stopped", "stop_lifted"} < set(names(ledger))


def test_a_stop_reaches_a_turn_that_is_under_way(kind, ledger):
    @tool
    def load(table: str):
        """Load more rows."""
        agent.ran.append(("load", table))
        ledger.stop()

    agent = Agent(kind, is_async=False)
    agent.config["max_concurrency"] = 1
    tools = [load if each.name == "load" else each for each in table_tools([])]
    agent.build(TABLES, tools, ledger=ledger).say([LOAD, LOAD])
    assert len(agent.ran) == 1


def test_stopping_from_the_command_line(url):
    assert fpf("ledger", "stop", url, "load", "--reason", "bug").stdout == "Stopped: load (bug)\n"
    assert fpf("ledger", "stop", url, "--lift").exit_code == 2
    assert "name is empty" in fpf("ledger", "stop", url, "").stderr
    fpf("ledger", "stop", url, "load", "--lift")
    assert fpf("ledger", "stops", url).stdout == "Nothing is stopped.\n"


def test_a_forgotten_thread_leaves_no_text_in_any_of_sqlites_files(tmp_path):
    with closing(SqliteLedger(tmp_path / "ledger.db")) as ledger:
        Agent("node", False).build(ledger=ledger).say(call("load", table="ada-lovelace"))
        assert ledger.forget_thread("t")
        assert not any(b"ada-lovelace" in file.read_bytes() for file in tmp_path.iterdir())
