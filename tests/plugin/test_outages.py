"""Nothing around the guard turns its trouble into a verdict. Models are scripted."""

from threading import Event, Thread

import pytest
from langchain.agents.middleware import ModelRetryMiddleware, ToolRetryMiddleware
from langchain_core.messages import HumanMessage

from fpf_langgraph import LedgerError, MemoryLedger, ThreadBusyError
from fpf_langgraph._adapter.agent import middleware as middleware_module
from fpf_langgraph.testing import call
from tests.plugin.harness import Agent
from tests.teams.support import WIPE_A, does, member, shelf_tools

TWO_VOTES = "fpf: 2\nfree_tools: [count]\ntransitions: {wipe: {tool: wipe, approval: {count: 2}}}"
PEOPLE = {"actor": "clerk", "approver": lambda runtime: runtime.context}
RETRYING = [ToolRetryMiddleware(max_retries=1, initial_delay=0)]


class Flaky(MemoryLedger):
    """It takes no commit for which `is_down` holds."""

    def __init__(self):
        super().__init__(lease_seconds=0.3)
        self.is_down = lambda commit: False

    def _commit(self, commit):
        if self.is_down(commit):
            raise LedgerError("it is out of reach")
        return super()._commit(commit)


def votes_through_an_outage(agent, ledger):
    agent.invoke(agent.ask.approve(), context="ann")
    last = agent.ask.approve()
    ledger.is_down = lambda commit: any(record.tool == "wipe" for record in commit.records)
    with pytest.raises(LedgerError):
        agent.invoke(last, context="bob")
    ledger.is_down = lambda commit: False
    agent.invoke(last, context="bob")
    assert (agent.ran, ledger.unknown(), ledger.pending()) == ([("wipe", "a")], [], [])


def test_retry_middleware_before_the_guard_loses_no_vote(middleware):
    ledger, tools = Flaky(), shelf_tools(middleware.ran)
    middleware.build(TWO_VOTES, tools, outer=RETRYING, ledger=ledger, **PEOPLE).say(WIPE_A)
    votes_through_an_outage(middleware, ledger)


def test_nor_does_a_move_whose_subagent_waits(agent, kind):
    ledger = Flaky()
    worker = member(
        kind, TWO_VOTES, shelf_tools(agent.ran), does(WIPE_A), "worker", ledger=ledger, **PEOPLE
    )

    def delegate():
        """Hand the job to the worker."""
        return worker.invoke({"messages": ["Wipe it."]})["messages"][-1].text

    rules = "{fpf: 2, transitions: {delegate: {tool: delegate}}}"
    agent.build(rules, [delegate], ledger=ledger).say(call("delegate"))
    votes_through_an_outage(agent, ledger)


def test_a_run_that_is_overtaken_stops_though_its_error_is_caught():
    agent, is_thinking, may_go_on, errors = Agent("middleware", False), Event(), Event(), []

    def reply(messages):
        if messages[-1].text == "a":
            is_thinking.set()
            may_go_on.wait(30)
        return call("wipe", shelf=messages[-1].text) if messages[-1].type == "human" else "done"

    def first():
        with pytest.raises(ThreadBusyError):
            agent.invoke({"messages": ["a"]}, durability="sync")
        errors.append("raised")

    rules = TWO_VOTES.replace(", approval: {count: 2}", "")
    agent.model.script = reply
    agent.build(rules, shelf_tools(agent.ran), outer=RETRYING)
    (thread := Thread(target=first)).start()
    assert is_thinking.wait(30)
    agent.invoke({"messages": ["b"]})
    may_go_on.set()
    thread.join()
    assert (errors, agent.ran, agent.answers) == (["raised"], [("wipe", "b")], ["wiped b"])


def test_also_when_it_is_caught_around_the_model(middleware, monkeypatch):
    async def overtaken(*_):
        raise ThreadBusyError("overtaken")

    monkeypatch.setattr(middleware_module, "catch_up", overtaken)
    middleware.build(outer=[ModelRetryMiddleware(max_retries=0)])
    with pytest.raises(ThreadBusyError):
        middleware.invoke({"messages": [HumanMessage("a"), HumanMessage("b")]})


def test_an_outage_before_the_model_is_not_answered_as_the_models_failure(middleware):
    ledger, retrying = Flaky(), [ModelRetryMiddleware(max_retries=0)]
    middleware.build(TWO_VOTES, shelf_tools([]), outer=retrying, ledger=ledger, **PEOPLE)
    middleware.say(WIPE_A)
    ledger.is_down = lambda commit: True
    with pytest.raises(LedgerError, match="out of reach"):
        middleware.say()  # which must first withdraw the request
    ledger.is_down = lambda commit: False
    assert (middleware.invoke(None)["messages"][-1].text, ledger.pending()) == ("done", [])
