"""Against the real langgraph-swarm and langgraph-supervisor packages. The models are scripted."""

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import PIIMiddleware
from langchain.tools import ToolRuntime
from langchain_core.messages import ToolMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command
from langgraph_supervisor import create_handoff_tool as supervisors_handoff
from langgraph_supervisor import create_supervisor
from langgraph_swarm import create_handoff_tool, create_swarm

from fpf_langgraph import GuardMiddleware, GuardNode
from fpf_langgraph.testing import ScriptedModel, call
from tests.plugin.harness import Agent, map_of
from tests.teams.support import COUNT, SHELVES, WIPE_A, is_well_formed, member, shelf_tools

pytestmark = [
    pytest.mark.filterwarnings("error::fpf_langgraph.GuardWarning"),
    pytest.mark.filterwarnings("ignore::DeprecationWarning"),
]

TO_CLERK, TO_PORTER = call("transfer_to_clerk"), call("transfer_to_porter")
HANDED = "Successfully transferred to clerk"


@pytest.fixture(params=["node", "middleware", "batch"])
def team(request, is_async):
    return Agent(request.param, is_async)


def others():
    return [create_agent(ScriptedModel([f"{n} here."]), [], name=n) for n in ("clerk", "porter")]


def swarm(team, *script, keeper=None):
    handoffs = [create_handoff_tool(agent_name=name) for name in ("clerk", "porter")]
    tools = [*shelf_tools(team.ran), *handoffs]
    keeper = keeper or member(team.kind, SHELVES, tools, script, "keeper", on_decision=team.log)
    builder = create_swarm([keeper, *others()], default_active_agent="keeper")
    team.graph = builder.compile(team.checkpointer)
    return team


def ended_well(team, last="clerk here."):
    messages = team.values["messages"]
    return is_well_formed(messages) and messages[-1].text == last and not team.waiting


@pytest.mark.parametrize("concurrency", [1, None])
@pytest.mark.parametrize("turn", [[COUNT, TO_CLERK], [TO_CLERK, COUNT]])
def test_a_siblings_result_goes_along(team, turn, concurrency):
    team.config["max_concurrency"] = concurrency
    swarm(team, turn).say()
    assert sorted(team.answers) == ["3 shelves", HANDED]
    assert ended_well(team) and team.values["active_agent"] == "clerk"
    assert {decision["agent"] for decision in team.log} == {"keeper"}


@pytest.mark.parametrize("is_redeployed", [False, True])
@pytest.mark.parametrize("turn", [[WIPE_A, TO_CLERK], [TO_CLERK, COUNT, WIPE_A]])
def test_a_handoff_waits_for_the_ask(team, turn, is_redeployed):
    swarm(team, turn).say()
    assert team.runs_of("wipe") == []
    if is_redeployed:
        swarm(team)
    team.invoke(team.ask.approve())
    assert team.runs_of("wipe") == [("a",)] and len(team.runs_of("count")) <= 1
    assert {"wiped a", HANDED} <= set(team.answers) and ended_well(team)


def test_a_no_goes_along_too(team):
    swarm(team, [WIPE_A, TO_CLERK]).say()
    team.invoke(team.ask.reject("keep it"))
    assert "keep it" in team.answers[0] and ended_well(team)


def test_a_new_message_withdraws_the_handoff_with_the_ask(team):
    swarm(team, [WIPE_A, TO_CLERK], "Staying.").say()
    team.say()
    assert (team.ran, team.values["messages"][-1].text) == ([], "Staying.")


def test_of_two_handoffs_the_first_counts_and_the_other_says_so(team):
    swarm(team, [TO_CLERK, TO_PORTER]).say()
    assert sorted(team.answers)[0].startswith("Not handed over") and ended_well(team)


def test_what_goes_along_has_passed_other_middleware(middleware):
    def count():
        """Count."""
        return "ask ada@example.com"

    hides = PIIMiddleware("email", apply_to_tool_results=True)
    guard = GuardMiddleware(map_of("fpf: 2\nfree_tools: ['*']"))
    tools = [count, create_handoff_tool(agent_name="clerk")]
    model = ScriptedModel([[COUNT, TO_CLERK]])
    keeper = create_agent(model, tools, middleware=[hides, guard], name="keeper")
    swarm(middleware, keeper=keeper).say()
    assert middleware.answers == ["ask [REDACTED_EMAIL]", HANDED]


def test_a_handoff_of_ones_own_among_tools_that_return_direct(team):
    @tool(return_direct=True)
    def transfer_to_clerk(runtime: ToolRuntime):
        """Hand over."""
        done = ToolMessage(HANDED, tool_call_id=runtime.tool_call_id)
        update = {"messages": [runtime.state["messages"][-1], done]}
        return Command(goto="clerk", graph=Command.PARENT, update=update)

    wipe, count = shelf_tools(team.ran)
    tools = [wipe, tool(count, return_direct=True), transfer_to_clerk]
    builder = StateGraph(MessagesState).add_node("clerk", others()[0]).add_edge(START, "keeper")
    builder.add_node("keeper", member(team.kind, SHELVES, tools, [[COUNT, TO_CLERK]], "keeper"))
    team.graph = builder.compile(team.checkpointer)
    team.say()
    assert team.answers == ["3 shelves", HANDED] and ended_well(team)


def test_a_budget_and_shared_evidence_outlive_a_handoff(team):
    rules = """
    fpf: 2
    free_tools: ["transfer_*"]
    evidence: {stock: {sources: [count]}}
    budgets: {once: {moves: [wipe], max: 1, over: deny}}
    transitions: {wipe: {tool: wipe, required_evidence: [stock]}}
    """
    wipe, count = shelf_tools(team.ran)

    def one(name, tools, script):
        return member(team.kind, rules, tools, script, name, shared_state=True)

    to_clerk, to_porter = (create_handoff_tool(agent_name=n) for n in ("clerk", "porter"))
    agents = [
        one("keeper", [count, to_clerk], [COUNT, TO_CLERK]),
        one("clerk", [wipe, to_porter], [[WIPE_A, TO_PORTER]]),
        one("porter", [wipe], [WIPE_A, "porter here."]),
    ]
    team.graph = create_swarm(agents, default_active_agent="keeper").compile(team.checkpointer)
    team.say()
    assert team.runs_of("wipe") == [("a",)] and "budget once" in team.answers[-1]
    assert ended_well(team, "porter here.")


def test_a_supervised_agent_asks_and_is_named(team):
    script = [WIPE_A, "Emptied."]
    keeper = member(
        team.kind, SHELVES, shelf_tools(team.ran), script, "keeper", on_decision=team.log
    )
    team.graph = create_supervisor([keeper], model=team.model).compile(team.checkpointer)
    team.say(call("transfer_to_keeper"))
    team.invoke(team.ask.approve())
    assert team.runs_of("wipe") == [("a",)] and ended_well(team, "done")
    assert {decision["agent"] for decision in team.log} == {"keeper"}


@pytest.mark.parametrize("handoffs", [[TO_CLERK], [TO_CLERK, TO_PORTER]])
def test_a_supervisor_can_be_guarded_itself(node, handoffs):
    own = [supervisors_handoff(agent_name=name) for name in ("clerk", "porter")]
    guard = GuardNode(map_of(SHELVES), [*shelf_tools(node.ran), *own])
    builder = create_supervisor(others(), model=node.model, tools=guard, parallel_tool_calls=True)
    node.graph = builder.compile(node.checkpointer)
    node.say([WIPE_A, *handoffs])
    node.invoke(node.ask.approve())
    said = [message.text for message in node.values["messages"]]
    assert said.count("wiped a") == 1 and "clerk here." in said and ended_well(node, "done")
    assert ("porter here." in said) == (TO_PORTER in handoffs)


def test_a_supervisor_that_copies_the_node_cannot_run_its_tools(node):
    guard = GuardNode(map_of(SHELVES), shelf_tools(node.ran))
    node.graph = create_supervisor(others(), model=node.model, tools=guard).compile()
    with pytest.raises(TypeError, match="create_handoff_tool for every agent"):
        node.say(WIPE_A)
    assert node.ran == []
