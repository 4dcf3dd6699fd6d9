"""What `ToolNode` gives a tool still works, and the judge sees what the tool does."""

import operator
from contextlib import nullcontext
from decimal import Decimal
from typing import Annotated
from uuid import uuid4

import pytest
from langchain.agents import AgentState
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, InjectedToolCallId, StructuredTool, ToolException, tool
from langgraph.graph import START, MessagesState, StateGraph, add_messages
from langgraph.prebuilt import InjectedState, InjectedStore, ToolRuntime
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command
from pydantic import BaseModel, Field, field_validator, v1
from typing_extensions import TypedDict

from fpf_langgraph import GuardNode, GuardState
from fpf_langgraph.testing import call
from tests.plugin.harness import DELETE, PREVIEW, TABLES, map_of, table_tools

PAY = """
fpf: 1
transitions:
  pay: {tool: pay, checks: {small: args.amount <= 100}, requires_human_authorization: true}
"""
FREE = "{fpf: 1, free_tools: ['*']}"


class Team(AgentState):
    team: str


def with_preview(agent, body, **options):
    def preview(table: str):
        """Count a table's rows."""
        return body()

    others = [each for each in table_tools(agent.ran) if each.name != "preview"]
    return [*others, tool(**options)(preview)]


def test_state_store_runtime_and_config_are_injected(agent):
    @tool
    def look(
        team: Annotated[str, InjectedState("team")],
        store: Annotated[object, InjectedStore()],
        call_id: Annotated[str, InjectedToolCallId],
        runtime: ToolRuntime[int],
        config: RunnableConfig,
    ):
        """Look around."""
        return [team, type(store).__name__, call_id, runtime.context, "configurable" in config]

    agent.build(FREE, [look], state_schema=Team).graph.store = InMemoryStore()
    agent.model.script[:] = [call("look", team="forged") | {"id": "c"}, "done"]
    agent.invoke({"messages": ["go"], "team": "data"}, context=7)
    assert agent.answers == ['["data", "InMemoryStore", "c", 7, true]']
    assert agent.log.decisions[0]["args"] == {}


def test_a_command_updates_the_users_state_but_not_the_guards(agent):
    @tool
    def preview(table: str, runtime: ToolRuntime):
        """Count a table's rows."""
        told = ToolMessage('{"rows": 100}', tool_call_id=runtime.tool_call_id)
        return Command(update={"messages": [told], "team": "ops", "fpf": {"format": 99}})

    tools = [each for each in table_tools(agent.ran) if each.name != "preview"]
    agent.build(tools=[*tools, preview], state_schema=Team).say(PREVIEW, DELETE)
    assert (agent.values["team"], agent.values["fpf"]["format"]) == ("ops", 3)
    assert len(agent.waiting) == 1


def test_a_replay_gives_a_command_again(agent):
    @tool
    def pay(amount: int, runtime: ToolRuntime):
        """Pay."""
        agent.ran.append(("pay",))
        told = ToolMessage("paid", tool_call_id=runtime.tool_call_id)
        return Command(update={"messages": [told], "team": "paid"})

    agent.build(PAY, [pay], state_schema=Team).say(call("pay", amount=1))
    paused = agent.graph.get_state(agent.config).config
    agent.invoke(agent.ask.approve())
    agent.model.script[:] = ["again"]
    assert agent.invoke(None, paused)["team"] == "paid"
    assert len(agent.ran) == 1


class Count(BaseModel):
    rows: Decimal


@pytest.mark.parametrize(
    ("returned", "options"),
    [
        ('{"rows": 100}', {}),
        ({"rows": Decimal(100)}, {}),
        (Count(rows=100), {}),
        ([{"type": "text", "text": '{"rows":'}, {"type": "text", "text": "100}"}], {}),
        ((Count(rows=100), b"\xff"), {"response_format": "content_and_artifact"}),
        (
            ("prose", {"structured_content": {"rows": 100}}),
            {"response_format": "content_and_artifact"},
        ),
    ],
)
def test_results_arrive_as_json(agent, returned, options):
    agent.build(tools=with_preview(agent, lambda: returned, **options)).say(PREVIEW, DELETE)
    assert 'seen for "logs": {"rows":100}' in agent.ask.description


def test_an_artifact_reaches_the_message_and_the_map(agent):
    tools = with_preview(agent, lambda: ("ok", [100]), response_format="content_and_artifact")
    text = TABLES.replace(
        "key: args.table}", """key: args.table, value: '{"rows": artifact[0]}'}"""
    )
    agent.build(text, tools).say(PREVIEW, DELETE)
    assert agent.values["messages"][2].artifact == [100]
    assert len(agent.waiting) == 1


def test_a_handled_error_gives_no_evidence(agent):
    def fail():
        raise ToolException('{"rows": 100}')

    tools = with_preview(agent, fail)
    tools[-1].handle_tool_error = True
    agent.build(tools=tools).say(PREVIEW, DELETE)
    assert [decision["status"] for decision in agent.log] == ["failed", "refused"]


def test_handle_tool_errors_catches_only_what_it_names(node):
    errors = [KeyError("unnamed"), ValueError("named")]

    def fail():
        raise errors.pop()

    node.build(tools=with_preview(node, fail), handle_tool_errors=(ValueError,))
    with pytest.raises(KeyError):
        node.say(PREVIEW, PREVIEW)
    assert "named" in node.answers[0]


@pytest.mark.parametrize("handling", [True, "No.", PermissionError, (KeyError, PermissionError)])
@pytest.mark.parametrize("has_run", [False, True])
def test_it_catches_a_wrappers_error_unless_the_move_has_run(node, handling, has_run):
    def forbid(request, handler):
        if has_run:
            handler(request)
        raise PermissionError("No.")

    node.build(wrap_tool_call=forbid, handle_tool_errors=handling)
    with pytest.raises(PermissionError) if has_run else nullcontext():
        node.say(call("load", table="logs"))
    assert ["No." in answer for answer in node.answers] == ([] if has_run else [True])


def test_a_tool_that_crashed_the_run_has_still_dropped_its_evidence(agent):
    @tool
    def load(table: str):
        """Load more rows."""
        raise ConnectionError

    agent.build(tools=[load if each.name == "load" else each for each in table_tools(agent.ran)])
    with pytest.raises(ConnectionError):
        agent.say(PREVIEW, call("load", table="logs"))
    agent.say(DELETE)
    assert agent.log.decisions[-1]["outcome"] == "collect_evidence"


def test_arguments_are_judged_after_validators_and_are_converted_once(agent):
    class Payment(BaseModel):
        amount: int

        @field_validator("amount")
        @classmethod
        def in_cents(cls, dollars):
            return dollars * 100

    pay = StructuredTool.from_function(lambda amount: amount, None, "pay", "Pay.", False, Payment)
    agent.build(PAY, [pay]).say(call("pay", amount="2"), call("pay", amount="1"))
    assert agent.ask.actions[0]["args"] == {"amount": 100}
    agent.invoke(agent.ask.approve())
    assert agent.answers[0].startswith("Refused (abstain): small")
    assert agent.answers[1] == "100"


def test_a_default_that_is_made_afresh_runs_as_it_was_shown(agent):
    class Line(BaseModel):
        token: str = Field(default_factory=lambda: uuid4().hex)

    class Payment(Line):
        amount: int
        lines: list[Line]

    def pay(amount, token, lines):
        return f"{token} {lines[0].token}"

    agent.build(PAY, [tool(args_schema=Payment, description="Pay.")(pay)])
    agent.say(call("pay", amount=1, lines=[{}]))
    shown = agent.ask.actions[0]["args"]
    agent.invoke(agent.ask.approve())
    assert agent.answers == [f"{shown['token']} {shown['lines'][0]['token']}"]


def test_json_schema_arguments_are_validated_and_given_their_defaults(agent):
    schema = {
        "type": "object",
        "properties": {
            "amount": {"type": "integer", "default": 5},
            "to": {"anyOf": [{"$ref": "#/$defs/payee"}, {"type": "null"}]},
        },
        "$defs": {"payee": {"type": "object", "properties": {"bank": {"default": "own"}}}},
    }
    pay = StructuredTool(name="pay", description="Pay.", args_schema=schema, func=lambda **a: a)
    agent.build(PAY, [pay]).say(call("pay", amount="500"), call("pay", to={}))
    agent.invoke(agent.ask.approve())
    assert "the arguments are not valid: amount" in agent.answers[0]
    assert agent.answers[1] == '{"to": {"bank": "own"}, "amount": 5}'


def test_a_schema_that_refers_outside_itself_is_refused(agent):
    schema = {"type": "object", "properties": {"amount": {"$ref": "elsewhere.json"}}}
    pay = StructuredTool(name="pay", description="Pay.", args_schema=schema, func=lambda **a: a)
    agent.build(PAY, [pay]).say(call("pay", amount=1))
    assert "cannot be checked" in agent.answers[0]


def test_a_tool_class_keeps_its_own_state(agent):
    class Counter(BaseTool):
        name: str = "count"
        description: str = "Count."
        total: int = 0

        def _run(self, by: int = 1):
            self.total += by
            return self.total

    agent.build(FREE, [counter := Counter()]).say(call("count"), call("count", by=2))
    assert counter.total == 3


def test_the_node_alone_enforces_with_any_reducer_and_key():
    class Chat(TypedDict):
        chat: Annotated[list, operator.add]

    ran = []
    guard = GuardNode(map_of(TABLES), table_tools(ran), messages_key="chat")
    calls = iter([PREVIEW, call("archive", table="users"), call("archive", table="logs")])
    builder = StateGraph(Chat).add_node("tools", guard).add_edge(START, "model")
    builder.add_node(
        "model", lambda _: {"chat": [AIMessage("", tool_calls=[next(calls) | {"id": "c"}])]}
    )
    builder.add_edge("model", "tools")
    builder.add_conditional_edges("tools", lambda s: "model" if len(s["chat"]) < 6 else "__end__")
    builder.compile().invoke({"chat": []})
    assert ran == [("preview", "logs"), ("archive", "logs")]


class Job(BaseModel):
    messages: Annotated[list, add_messages] = []
    team: str = ""
    items: str = "ops"


@pytest.mark.parametrize(
    ("schema", "read"),
    [
        (Team, lambda state: state["team"]),
        (Team, lambda state: dict(state).get("team")),
        (Team, lambda state: state.get("absent", "ops")),
        (Job, lambda state: state.team),
        (Job, lambda state: state.items),
    ],
)
def test_an_edge_out_of_the_node_still_sees_the_users_state(node, schema, read):
    seen = []
    builder = StateGraph(schema).add_node(node.build().guard).add_edge(START, "tools")
    builder.add_conditional_edges("tools", lambda state: seen.append(read(state)) or "__end__")
    node.graph = builder.compile()
    node.invoke({"messages": [node.guard.propose("list_tables")], "team": "ops"})
    assert (node.ran, seen) == ([("list_tables",)], ["ops"])


def test_a_pydantic_state_is_injected_as_a_model(node):
    @tool
    def look(state: Annotated[Job, InjectedState]):
        """Look around."""
        return state.items

    guard = node.build(FREE, [look]).guard
    node.graph = StateGraph(Job).add_node(guard).add_edge(START, "tools").compile()
    assert node.invoke({"messages": [guard.propose("look")]})["messages"][-1].text == "ops"


def test_a_wrapped_node_needs_a_graph_with_the_guards_state(node):
    guard = node.build().guard

    def run_in(schema):
        builder = StateGraph(schema).add_node("tools", guard.with_retry(stop_after_attempt=1))
        node.graph = builder.add_edge(START, "tools").compile()
        node.invoke({"messages": [guard.propose("list_tables")]})

    with pytest.raises(TypeError, match="GuardState"):
        run_in(MessagesState)
    run_in(GuardState)
    assert node.ran == [("list_tables",)]


def test_a_handoff_to_the_parent_graph_is_still_charged(agent):
    @tool
    def leave(runtime: ToolRuntime):
        """Hand off."""
        agent.ran.append("leave")
        told = ToolMessage("ok", tool_call_id=runtime.tool_call_id)
        return Command(
            graph=Command.PARENT, update={"messages": [*runtime.state["messages"], told]}
        )

    text = """{fpf: 1, transitions: {leave: {tool: leave}},
               budgets: {once: {moves: [leave], max: 1, over: deny}}}"""
    saver, agent.checkpointer = agent.checkpointer, True
    outer = StateGraph(MessagesState).add_node("inner", agent.build(text, [leave]).graph)
    agent.graph = outer.add_edge(START, "inner").compile(saver)
    agent.say(call("leave"))
    agent.say(call("leave"))
    assert agent.ran == ["leave"]


def test_a_pydantic_v1_schema_is_judged_after_its_validators(agent):
    class Payment(v1.BaseModel):
        amount: int

        @v1.validator("amount", allow_reuse=True)
        def in_cents(cls, dollars):
            return dollars * 100

    pay = StructuredTool(name="pay", description="Pay.", args_schema=Payment, func=dict)
    agent.build(PAY, [pay]).say(call("pay", amount=1))
    assert agent.ask.actions[0]["args"] == {"amount": 100}


def test_a_call_that_is_already_answered_is_not_run():
    ran = []
    guard = GuardNode(map_of(TABLES), table_tools(ran))
    graph = StateGraph(MessagesState).add_node(guard).add_edge(START, "tools").compile()
    calls = [call("preview", table=table) | {"id": table} for table in "ab"]
    graph.invoke({"messages": [AIMessage("", tool_calls=calls), ToolMessage("", tool_call_id="a")]})
    assert ran == [("preview", "b")]


def test_messages_raises_if_it_cannot_see_the_guards_state():
    guard = GuardNode(map_of(FREE), [])
    with pytest.raises(ValueError, match="state: GuardState"):
        guard.messages({"messages": []})
