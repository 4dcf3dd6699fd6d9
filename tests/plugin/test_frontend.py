"""A browser's tools, through the real CopilotKit middleware and the real AG-UI adapter."""

import asyncio

import pytest
from ag_ui.core import RunAgentInput, UserMessage
from copilotkit import CopilotKitMiddleware, LangGraphAGUIAgent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.messages import HumanMessage, ToolMessage
from langchain_core.tools import tool

from fpf_core import MapError
from fpf_langgraph.testing import call
from tests.plugin.harness import Agent

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

BOARD = """
fpf: 2
free_tools: [weather, highlight]
transitions:
  clear: {tool: clear_board, requires_human_authorization: true}
  add: {tool: add_cards, checks: {few: {condition: args.n < 5, description: At most four cards.}}}
"""
ACTIONS = [
    {"name": name, "description": "Do it.", "parameters": {"type": "object", "properties": fields}}
    for name, fields in {
        "clear_board": {"board": {"type": "string"}},
        "add_cards": {"n": {"type": "integer"}},
        "highlight": {},
        "unheard_of": {},
    }.items()
]
COPILOTKIT = {"copilotkit": {"actions": ACTIONS, "context": []}}
CLEAR = call("clear_board", board="a")


@tool
def weather() -> str:
    """Give the weather."""
    return "dry"


@pytest.fixture(params=["outer", "inner"])
def where(request):
    return {request.param: [CopilotKitMiddleware()]}


@pytest.fixture
def board(middleware, where):
    return middleware.build(BOARD, [weather], **where)


def start(agent, *replies):
    agent.model.script[:] = [*replies, "done"]
    return agent.invoke({"messages": [HumanMessage("go")]} | COPILOTKIT)


def left_open(agent):
    """The calls that a browser would run: those of its own tools that have no answer."""
    messages, names = agent.values["messages"], [action["name"] for action in ACTIONS]
    answered = {m.tool_call_id for m in messages if m.type == "tool"}
    calls = [c for m in messages if m.type == "ai" for c in m.tool_calls]
    return [(c["name"], c["args"]) for c in calls if c["id"] not in answered and c["name"] in names]


def test_a_locked_call_reaches_the_browser_only_after_a_yes(board):
    start(board, CLEAR)
    assert (left_open(board), board.ask.actions[0]["name"]) == ([], "clear_board")
    known = {message.id for message in board.values["messages"]}
    board.invoke(board.ask.approve())
    assert left_open(board) == [("clear_board", {"board": "a"})]
    assert board.values["messages"][-1].id not in known
    assert len(board.model.requests) == 1


def test_the_browsers_result_goes_to_the_model(board):
    start(board, call("add_cards", n=2))
    (made,) = board.values["messages"][-1].tool_calls
    board.invoke({"messages": [ToolMessage("added", tool_call_id=made["id"])]} | COPILOTKIT)
    assert [m.text for m in board.model.requests[-1][-2:]] == ["", "added"]
    assert board.values["messages"][-1].text == "done"


def test_after_a_no_the_model_reads_its_own_call_and_the_reason(board):
    start(board, CLEAR)
    board.invoke(board.ask.reject("Keep it."))
    asked, answer = board.model.requests[-1][-2:]
    assert (left_open(board), asked.tool_calls[0]["name"]) == ([], "clear_board")
    assert "Keep it." in answer.text


def test_the_browser_gets_the_edited_call(board):
    start(board, CLEAR)
    board.invoke(board.ask.edit({"board": "b"}))
    assert left_open(board) == [("clear_board", {"board": "b"})]


@pytest.mark.parametrize(
    "made", [call("add_cards", n=9), call("add_cards", n="x"), call("unheard_of")]
)
def test_an_illegal_call_is_refused(board, made):
    start(board, made)
    assert left_open(board) == []
    assert board.answers[0].startswith("Refused")


def test_a_free_call_is_left_to_copilotkit(board):
    start(board, call("highlight"))
    assert left_open(board) == [("highlight", {})]


def test_a_turn_of_every_kind(board):
    start(board, [call("weather"), CLEAR, call("add_cards", n=9), call("highlight")])
    assert left_open(board) == []
    board.invoke(board.ask.approve())
    assert [name for name, _ in left_open(board)] == ["clear_board", "highlight"]
    assert board.answers[0] == "dry"


def test_a_call_that_the_user_confirms_is_judged_before_it_goes(middleware, where):
    text = BOARD.replace("{tool: add_cards,", "{tool: add_cards, confirm: '\"Add them?\"',")
    start(middleware.build(text, [weather], **where), call("add_cards", n=2))
    assert left_open(middleware) == []
    middleware.invoke({"messages": [HumanMessage("yes")]} | COPILOTKIT)
    assert left_open(middleware) == [("add_cards", {"n": 2})]
    assert [each["status"] for each in middleware.log][-1] == "ran"


def test_it_can_give_no_evidence(middleware, where):
    middleware.build(BOARD + "evidence: {lit: {sources: [add_cards]}}", [weather], **where)
    with pytest.raises(MapError, match="never sees its result"):
        start(middleware, call("add_cards", n=2))


def test_holding_does_not_hide_a_call_from_other_approval(middleware):
    others = [CopilotKitMiddleware(), HumanInTheLoopMiddleware({"add_cards": True})]
    with pytest.raises(ValueError, match="interrupt_on"):
        start(middleware.build(BOARD, [weather], inner=others), call("add_cards", n=2))


def events_of(agent, *replies):
    agent.model.script[:] = [*replies, "done"]
    run = RunAgentInput(
        thread_id="t",
        run_id="r",
        state={},
        messages=[UserMessage(id="u", role="user", content="Go.")],
        tools=ACTIONS,
        context=[],
        forwarded_props={},
    )

    async def collect():
        return [event async for event in LangGraphAGUIAgent(name="a", graph=agent.graph).run(run)]

    return asyncio.run(collect())


def calls_in(events):
    started = [e.tool_call_name for e in events if e.type.value == "TOOL_CALL_START"]
    snapshots = [e.messages for e in events if e.type.value == "MESSAGES_SNAPSHOT"]
    said = [m for messages in snapshots for m in messages if m.role == "assistant"]
    return {*started, *(c.function.name for m in said for c in m.tool_calls or ())}


def test_no_event_names_a_call_that_waits(where):
    agent = Agent("middleware", True).build(BOARD, [weather], **where)
    assert "clear_board" not in calls_in(events_of(agent, CLEAR))
    assert agent.ask.actions[0]["name"] == "clear_board"


def test_a_legal_call_arrives_with_no_result(where):
    events = events_of(
        Agent("middleware", True).build(BOARD, [weather], **where), call("add_cards", n=2)
    )
    assert "add_cards" in calls_in(events)
    assert "TOOL_CALL_RESULT" not in [event.type.value for event in events]


def test_a_refusal_streams_as_a_result_does(agent):
    agent.build().model.script[:] = [call("archive", table="logs"), "done"]
    events = agent.stream({"messages": [HumanMessage("go")]}, stream_mode="tools")
    assert [event["event"] for event in events] == ["tool-started", "tool-finished"]
    assert events[1]["output"].text.startswith("Refused")
