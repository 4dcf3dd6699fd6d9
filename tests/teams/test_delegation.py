"""The warning for a tool that leads to an agent with no guard."""

import warnings

import pytest
from langchain.agents import create_agent

from fpf_langgraph import GuardNode, GuardWarning
from fpf_langgraph.testing import ScriptedModel
from tests.plugin.harness import map_of
from tests.teams.support import COUNT, SHELVES, member, shelf_tools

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


def as_a_tool(worker):
    return worker.as_tool(name="delegate", description="Hand over.", arg_types={"messages": list})


def unguarded(tools):
    return create_agent(ScriptedModel(), tools, name="worker")


@pytest.mark.parametrize("holding", [in_a_function, in_a_dict, as_a_tool])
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
