"""A tool that leads to an agent with no guard is warned of, and is no way round the map."""

import warnings

import pytest
from langchain.agents import create_agent

from fpf_langgraph import GuardNode, GuardWarning
from fpf_langgraph.testing import ScriptedModel, call
from tests.plugin.harness import map_of
from tests.teams.support import COUNT, SHELVES, WIPE_A, member, shelf_tools

pytestmark = [
    pytest.mark.filterwarnings("error::fpf_langgraph.GuardWarning"),
    pytest.mark.filterwarnings("ignore:.*in beta"),
]


def in_a_function(worker):
    def delegate(job: str):
        """Hand a job over."""
        return worker.invoke({"messages": [job]})

    return delegate


def in_a_dict(worker):
    workers = {"worker": worker}

    def delegate(name: str, job: str):
        """Hand a job to one of several."""
        return workers[name].invoke({"messages": [job]})

    return delegate


class Office:
    def __init__(self, worker):
        self.worker = worker

    def delegate(self, job: str):
        """Hand a job over."""
        return self._run(job)

    def _run(self, job):
        return self.worker.invoke({"messages": [job]})

    def transfer_nothing(self):
        """Leave the worker alone."""
        return "left alone"


def in_a_method(worker):
    return Office(worker).delegate


def as_a_tool(worker):
    return worker.as_tool(name="delegate", description="Hand over.", arg_types={"messages": list})


def unguarded(tools):
    return create_agent(ScriptedModel(), tools, name="worker")


@pytest.mark.parametrize("holding", [in_a_function, in_a_dict, in_a_method, as_a_tool])
def test_it_warns_once_and_names_the_agent_and_what_is_at_stake(agent, holding):
    tools = [*shelf_tools([]), holding(unguarded(shelf_tools([])))]
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        agent.build(SHELVES, tools).say(COUNT, COUNT)
    (warning,) = [str(each.message) for each in seen if each.category is GuardWarning]
    assert "'delegate' leads to the agent 'worker', which has no guard and can run wipe:" in warning


@pytest.mark.parametrize(
    "worker",
    [
        lambda: unguarded(shelf_tools([])[1:]),
        lambda: member("node", SHELVES, shelf_tools([]), [], "worker"),
        lambda: member("middleware", SHELVES, shelf_tools([]), [], "worker"),
    ],
    ids=["free tools only", "node", "middleware"],
)
def test_an_agent_that_breaks_no_rule_gives_no_warning(worker):
    guard = GuardNode(map_of(SHELVES), [*shelf_tools([]), in_a_function(worker())])
    assert "delegate" in guard.tools_by_name


@pytest.mark.parametrize("is_a_move", [False, True])
def test_the_tool_is_refused_unless_the_map_has_made_it_a_move(agent, is_a_move):
    worker = create_agent(ScriptedModel([WIPE_A, "done"]), shelf_tools(agent.ran), name="worker")
    rules = SHELVES.replace("delegate, ", "") + "  delegate: {tool: delegate}"
    with warnings.catch_warnings(action="ignore"):
        agent.build(rules if is_a_move else SHELVES, [*shelf_tools([]), in_a_function(worker)])
        agent.say(call("delegate", job="Wipe it."))
    assert ("leads to an agent that has no guard" in agent.answers[0]) is not is_a_move
    assert len(agent.ran) == is_a_move


def test_an_agent_that_a_tools_object_only_holds_is_no_way_round(agent):
    office = Office(unguarded(shelf_tools([])))
    agent.build(SHELVES, [*shelf_tools([]), office.transfer_nothing]).say(call("transfer_nothing"))
    assert agent.answers == ["left alone"]
