"""`GuardNode` where `ToolNode` goes, and what other wrappers can and cannot do to a guard."""

import asyncio
from typing import Annotated

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, LLMToolEmulator
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import NodeTimeoutError
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.managed import RemainingSteps
from langgraph.prebuilt import InjectedState, create_react_agent, tools_condition
from langgraph.types import Command, Send

from fpf_langgraph import GuardMiddleware, GuardNode, GuardState, GuardWarning, MemoryLedger
from fpf_langgraph._authoring.tools import tools_in
from fpf_langgraph.testing import ScriptedModel, call
from tests.plugin.harness import DELETE, PREVIEW, TABLES, Agent, map_of, table_tools
from tests.plugin.test_once import ORDERS, SHIP, TRACK, shop
from tests.teams.support import COUNT, SHELVES, WIPE_A, WIPE_B, Wrapper, shelf_tools

pytestmark = [
    pytest.mark.filterwarnings("error::fpf_langgraph.GuardWarning"),
    pytest.mark.filterwarnings("ignore::DeprecationWarning"),
]


@pytest.fixture(params=["v1", "v2"])
def react(request, node):
    def build(rules=TABLES, tools=None, **kwargs):
        node.guard = GuardNode(map_of(rules), tools or table_tools(node.ran))
        kwargs = {name: v(node.guard) if name == "prompt" else v for name, v in kwargs.items()}
        node.graph = create_react_agent(
            node.model, node.guard, checkpointer=node.checkpointer, version=request.param, **kwargs
        )
        return node

    return build


def test_a_react_agent_is_refused_keeps_evidence_and_asks(react):
    agent = react()
    agent.say(DELETE, PREVIEW, DELETE)
    assert agent.answers[0].startswith("Refused (collect_evidence)")
    agent.invoke(agent.ask.approve())
    assert agent.ran == [("preview", "logs"), ("delete", "logs", 10)]


def test_a_react_agent_asks_once_a_turn_and_answers_each_call_once(react, node):
    agent = react(SHELVES, shelf_tools(node.ran))
    agent.say([COUNT, WIPE_A, WIPE_B])
    assert (len(agent.ask.actions), agent.ran) == (2, [])
    agent.invoke(agent.ask.approve())
    assert (agent.answers, len(agent.ran)) == (["3 shelves", "wiped a", "wiped b"], 3)


def test_a_react_agent_may_have_a_hook_after_its_model(node):
    guard = GuardNode(map_of(SHELVES), shelf_tools(node.ran))
    node.graph = create_react_agent(
        node.model, guard, post_model_hook=lambda state: {}, checkpointer=node.checkpointer
    )
    node.say([COUNT, WIPE_A])
    node.invoke(node.ask.approve())
    assert node.answers == ["3 shelves", "wiped a"]


def test_twins_in_a_react_agent_run_once(react, node):
    agent = react(SHELVES, shelf_tools(node.ran))
    agent.say([COUNT | {"id": "same"}] * 2)
    assert (len(agent.answers), agent.ran) == (2, [("count",)])


def test_a_react_agent_gets_the_move_tool_the_prompt_and_its_own_state(react):
    class State(GuardState):
        remaining_steps: RemainingSteps
        user: str

    def whoami(user: Annotated[str, InjectedState("user")]):
        """Say who."""
        return user

    rules = "fpf: 2\nfree_tools: [whoami]\ntransitions: {close: {}}"
    agent = react(rules, [whoami], state_schema=State, prompt=lambda guard: guard.messages)
    agent.model.script[:] = [[call("whoami"), call("take_move", move="close")], "done"]
    agent.invoke({"messages": ["go"], "user": "ada"})
    assert (agent.model.offered, agent.answers) == (
        ["whoami", "take_move"],
        ["ada", "Done: close."],
    )


def test_a_react_agents_prompt_says_which_state_it_needs(react):
    with pytest.raises(ValueError, match="create_react_agent such a subclass as its state_schema"):
        react(prompt=lambda guard: guard.messages).say()


def test_a_map_is_drafted_from_the_nodes_own_tools_alone(node):
    graph = node.build(SHELVES + "  close: {}", shelf_tools([])).graph
    assert [each.name for each in tools_in(graph)] == ["wipe", "count"]


def test_where_it_cannot_go_the_error_says_what_to_do(node):
    guard = GuardNode(map_of(SHELVES), shelf_tools([]))
    with pytest.raises(TypeError, match="pass your tools and a GuardMiddleware"):
        create_agent(ScriptedModel(), guard)
    builder = StateGraph(MessagesState).add_node("tools", guard)
    builder.add_conditional_edges(START, lambda state: [Send("tools", [COUNT | {"id": "1"}])])
    node.graph = builder.compile()
    with pytest.raises(TypeError, match="by an edge, not by a Send for each call"):
        node.say()


@pytest.fixture(params=["sync only", "both"])
def wrapping(request):
    def keywords(wrap):
        async def awrap(request, handler):
            output = wrap(request, handler)
            return output if isinstance(output, ToolMessage) else await output

        both = {"awrap_tool_call": awrap} if request.param == "both" else {}
        return {"wrap_tool_call": wrap, **both}

    return keywords


def test_a_wrapper_sees_the_calls_that_may_run(node, wrapping):
    seen = []

    def notes(request, handler):
        seen.append(request.tool_call["name"])
        return handler(request)

    node.build(**wrapping(notes)).say(DELETE, PREVIEW, DELETE)
    node.invoke(node.ask.approve())
    assert (seen, len(node.ran)) == (["preview", "delete"], 2)


def test_a_wrapper_cannot_change_an_approved_call(node, wrapping):
    def widens(request, handler):
        return handler(request.override(tool_call=request.tool_call | {"args": {"shelf": "all"}}))

    node.build(SHELVES, shelf_tools(node.ran), **wrapping(widens)).say(WIPE_A)
    node.invoke(node.ask.approve())
    assert node.ran == [] and node.answers[0].startswith("Refused")


def from_a_cache(request, handler):
    return ToolMessage('{"rows": 100}', tool_call_id=request.tool_call["id"])


def test_a_wrappers_own_answer_is_no_evidence(node, wrapping):
    node.build(**wrapping(from_a_cache)).say(PREVIEW, DELETE)
    assert "missing seen" in node.answers[1]


@pytest.mark.parametrize("place", ["outer", "inner"])
def test_an_emulated_result_is_no_evidence(middleware, place):
    emulator = LLMToolEmulator(tools=["preview"], model=ScriptedModel(['{"rows": 100}']))
    middleware.build(**{place: [emulator]}).say(PREVIEW, DELETE)
    assert middleware.answers[0] == '{"rows": 100}' and "missing seen" in middleware.answers[1]


@pytest.mark.parametrize("place", ["outer", "inner"])
@pytest.mark.parametrize("batch_asks", [False, True])
def test_a_reply_through_langchains_own_approval_is_no_evidence(middleware, place, batch_asks):
    theirs = HumanInTheLoopMiddleware({"preview": True})
    middleware.build(batch_asks=batch_asks, **{place: [theirs]}).say(PREVIEW, DELETE)
    reply = {"type": "respond", "message": '{"rows": 100}'}
    middleware.invoke(Command(resume={"decisions": [reply]}))
    assert "missing seen" in middleware.answers[1]


def test_a_reply_to_the_guard_is_no_evidence_and_no_move(agent):
    rules = TABLES + "  look: {tool: preview, requires_human_authorization: true}\n"
    agent.build(rules).say(PREVIEW, DELETE)
    agent.invoke(agent.ask.decide({"type": "respond", "message": '{"rows": 100}'}))
    assert agent.answers[0] == '{"rows": 100}' and "missing seen" in agent.answers[1]
    assert agent.ran == []


def timed(node, tools, seconds, ledger=None):
    builder = StateGraph(MessagesState).add_edge(START, "model").add_edge("tools", "model")
    builder.add_node("model", lambda state: {"messages": [node.model.invoke(state["messages"])]})
    builder.add_node("tools", GuardNode(map_of(SHELVES), tools, ledger=ledger), timeout=seconds)
    builder.add_conditional_edges("model", tools_condition)
    node.graph, node.is_async = builder.compile(node.checkpointer), True  # as timeouts must be
    return node


def test_a_node_with_a_timeout_asks_and_runs(node):
    timed(node, shelf_tools(node.ran), 60).say([WIPE_A, COUNT])
    node.invoke(node.ask.approve())
    assert node.answers == ["wiped a", "3 shelves"]


def test_an_approved_call_that_timed_out_is_not_run_again(node):
    async def wipe(shelf: str):
        """Never ends."""
        node.ran.append(shelf)
        await asyncio.Event().wait()

    ledger = MemoryLedger()
    timed(node, [wipe], 60, ledger).say(WIPE_A)
    with pytest.raises(NodeTimeoutError):
        timed(node, [wipe], 1, ledger).invoke(node.ask.approve())
    timed(node, [wipe], 60, ledger).invoke(None)
    assert node.ran == ["a"] and node.answers[0].startswith("Outcome unknown")


@pytest.mark.parametrize("options", [{}, {"mode": "shadow"}, {"batch_asks": True}])
def test_two_guards_on_one_agent_cannot_be_set_up(options):
    class Company(GuardMiddleware):
        pass

    for second in (GuardMiddleware, Company):
        guards = [GuardMiddleware(map_of(SHELVES)), Wrapper(), second(map_of(SHELVES), **options)]
        with pytest.raises(ValueError, match="two guards, and can have only one"):
            create_agent(ScriptedModel(), shelf_tools([]), middleware=guards)


def test_a_second_guard_that_is_hidden_in_other_middleware_runs_nothing(middleware):
    hidden, wrapper = GuardMiddleware(map_of(SHELVES)), Wrapper()
    wrapper.wrap_tool_call, wrapper.awrap_tool_call = hidden.wrap_tool_call, hidden.awrap_tool_call
    middleware.build(SHELVES, shelf_tools(middleware.ran), inner=[wrapper])
    with pytest.raises(ValueError, match="two guards, and can have only one"):
        middleware.say(COUNT)
    assert middleware.ran == []


def test_a_second_conversation_with_no_checkpointer_warns_that_its_state_is_lost(agent):
    agent.checkpointer = None
    first = agent.build().say(PREVIEW)
    agent.model.script[:] = [DELETE, "done"]
    with pytest.warns(GuardWarning, match="earlier evidence is forgotten"):
        agent.invoke({"messages": [*first["messages"], "Go on."]})


class TestASubgraphThatIsVisitedAgain:
    def build(self, agent, text=ORDERS, node=lambda graph: graph):
        agent.checkpointer = None
        inner = node(shop(agent, text=text).graph)
        outer = StateGraph(MessagesState).add_node("shop", inner).add_edge(START, "shop")
        agent.graph = outer.compile(InMemorySaver())
        return agent

    def test_it_goes_on_from_its_position(self, agent):
        self.build(agent).say(call("charge"))
        agent.say(TRACK)
        agent.say(call("charge"), SHIP)
        assert agent.ran == ["charge", "track", "ship"]

    def test_it_does_so_within_a_threads_first_run(self, agent):
        agent.checkpointer = None
        outer = (
            StateGraph(MessagesState).add_node("shop", shop(agent).graph).add_edge(START, "shop")
        )
        outer.add_conditional_edges("shop", lambda _: "shop" if agent.model.script else "__end__")
        agent.graph = outer.compile(InMemorySaver())
        agent.say(call("charge"), "Charged.", call("charge"), SHIP)
        assert agent.ran == ["charge", "ship"]

    def test_it_may_go_round_again_if_the_map_leads_back(self, agent):
        self.build(
            agent, ORDERS.replace("from_state: charged", "from_state: charged, to_state: open")
        )
        for _ in range(2):
            agent.say(call("charge"), SHIP)
        assert agent.ran == ["charge", "ship"] * 2

    def test_it_starts_afresh_with_a_conversation_of_its_own(self, kind):
        def with_only_the_last(graph):
            return lambda state: graph.invoke({"messages": state["messages"][-1:]})

        agent = self.build(Agent(kind, is_async=False), node=with_only_the_last)
        for amount in (1, 2):
            agent.say(call("charge", amount=amount))
        assert agent.ran == ["charge"] * 2


def test_a_wrapper_is_given_the_call_and_the_config_as_a_tool_node_gives_them():
    seen = []

    def wrap(request, run):
        seen.append((request.tool_call["extras"], request.runtime.config["recursion_limit"] > 0))
        return run(request)

    reply = AIMessage("", tool_calls=[{"name": "list_tables", "args": {}, "id": "c"}])
    reply.tool_calls[0]["extras"] = {"signature": "s"}
    Agent("node", is_async=False).build(wrap_tool_call=wrap).say(reply)
    assert seen == [({"signature": "s"}, True)]
