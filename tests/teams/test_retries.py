"""A subagent that is started again does not repeat its moves. Models are scripted."""

from contextlib import suppress

import pytest
from langchain.agents.middleware import ToolRetryMiddleware
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import RetryPolicy

from fpf_langgraph import MemoryLedger, SqliteLedger
from fpf_langgraph.testing import call
from tests.plugin.harness import Agent
from tests.teams.support import WIPE_A, member, shelf_tools

RULES = "fpf: 2\nfree_tools: [count, delegate]\ntransitions: {wipe: {tool: wipe}}"
AGAIN = RetryPolicy(initial_interval=0, jitter=False)
JOB = {"messages": ["Wipe it."]}
ONCE = [("wipe", "a")]


class Team:
    """A worker that wipes a shelf, inside one node. Each of the `blips` fails once."""

    def __init__(self, kind, is_async):
        self.kind, self.outer, self.blips = kind, Agent(kind, is_async), []

    def worker(self, **options):
        def reply(messages):
            if messages[-1].type == "human":
                return WIPE_A
            self.blip("model")
            return "Done."

        return member(self.kind, RULES, shelf_tools(self.outer.ran), reply, "worker", **options)

    def blip(self, where):
        if where in self.blips:
            self.blips.remove(where)
            raise ConnectionError

    def around(self, node, checkpointer=True, **options):
        builder = StateGraph(MessagesState).add_node("work", node, **options)
        saver = InMemorySaver() if checkpointer else None
        self.outer.graph = builder.add_edge(START, "work").compile(saver)
        return self.outer


@pytest.fixture
def team(kind, is_async):
    return Team(kind, is_async)


@pytest.mark.parametrize("checkpointer", [True, False])
@pytest.mark.parametrize("where", ["model", "node"])
def test_by_a_nodes_retry_policy(team, where, checkpointer):
    worker, team.blips = team.worker(), [where]

    def node(state):
        result = worker.invoke(state)
        team.blip("node")
        return result

    result = team.around(node, checkpointer, retry_policy=AGAIN).invoke(JOB)
    assert (team.outer.ran, result["messages"][-2].text, team.blips) == (ONCE, "wiped a", [])


def test_by_with_retry(team):
    worker, team.blips = team.worker().with_retry(wait_exponential_jitter=False), ["model"]
    team.around(worker).invoke(JOB)
    assert (team.outer.ran, team.blips) == (ONCE, [])


@pytest.mark.parametrize("where", ["model", "tool"])
def test_by_middleware_that_retries_the_tool_around_it(is_async, where):
    team = Team("middleware", is_async)
    worker, team.blips = team.worker(ledger=(ledger := MemoryLedger())), [where]

    def delegate():
        """Hand the job to the worker."""
        worker.invoke(JOB)
        team.blip("tool")

    tools, retry = [delegate, *shelf_tools([])], ToolRetryMiddleware(initial_delay=0, jitter=False)
    team.outer.build(RULES, tools, inner=[retry], ledger=ledger).say(call("delegate"))
    assert (team.outer.ran, team.blips) == (ONCE, [])


def test_by_the_user_after_its_failure_was_caught(team, tmp_path):
    worker, team.blips = team.worker(ledger=SqliteLedger(tmp_path / "ledger.db")), ["model"]

    def node(state):
        with suppress(ConnectionError):
            worker.invoke(JOB)

    graph = team.around(node)
    graph.invoke(JOB)
    graph.invoke(JOB)
    assert graph.ran == ONCE
    graph.invoke(JOB)  # by now a worker has seen it succeed
    assert graph.ran == ONCE * 2


def test_but_one_that_is_resumed_has_seen_its_move(team):
    graph, team.blips = team.around(team.worker()), ["model"]
    with pytest.raises(ConnectionError):
        graph.invoke(JOB)
    graph.invoke(None)
    graph.invoke(JOB)
    assert graph.ran == ONCE * 2


def test_and_so_has_one_that_a_node_runs_twice(team):
    worker = team.worker()
    team.around(lambda state: worker.invoke(JOB) and worker.invoke(JOB)).invoke(JOB)
    assert team.outer.ran == ONCE * 2
