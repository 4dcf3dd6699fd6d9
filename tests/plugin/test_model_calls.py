"""Odd replies get an answer, and the move tool stays on offer."""

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    LLMToolSelectorMiddleware,
    PIIMiddleware,
    after_agent,
    wrap_model_call,
    wrap_tool_call,
)
from langchain.agents.structured_output import ToolStrategy
from langchain_core.messages import AIMessage, convert_to_messages
from langchain_core.runnables import RunnableLambda
from langgraph.graph import START, StateGraph
from pydantic import BaseModel

from fpf_langgraph import GuardMiddleware, GuardNode, GuardState
from fpf_langgraph._runtime.wording import ANSWER_TOO_EARLY, MALFORMED, STOPPED, WITHDRAWN
from fpf_langgraph.testing import ScriptedModel, call
from tests.plugin.harness import DELETE, PREVIEW, TABLES, Agent, map_of, table_tools

ARCHIVE = call("archive", table="logs")
WITH_A_MOVE = TABLES + "  close: {checks: {rated: args.stars > 3}}\n"


def broken(call_id="b"):
    calls = [{"name": "preview", "args": '{"table": "lo', "id": call_id, "error": None}]
    return AIMessage("", invalid_tool_calls=calls)


def test_an_agent_answers_a_lone_broken_call_and_asks_again(middleware):
    middleware.build().say(broken(), PREVIEW)
    assert middleware.answers == [MALFORMED, '{"rows": 100}']
    sent = [[(m.type, m.text) for m in request] for request in middleware.model.requests]
    assert [request == sent[-1][: len(request)] for request in sent] == [True] * 3


def test_an_agent_stops_after_five_broken_replies(middleware):
    result = middleware.build().say(*map(broken, "abcdefg"))
    assert len(middleware.model.requests) == 5
    assert result["messages"][-1].text == STOPPED


@pytest.mark.parametrize(("count", "last"), [(1, "ai"), (9, "tool")])
def test_a_graph_brings_a_lone_broken_call_to_the_guard(count, last):
    llm = ScriptedModel([*(broken(str(n)) for n in range(count)), "done"])
    guard = GuardNode(map_of(TABLES), table_tools([]), name="guarded")

    def model(state: GuardState):
        return {"messages": [llm.invoke(guard.messages(state))]}

    builder = StateGraph(GuardState).add_node(model).add_node("guarded", guard)
    builder.add_edge(START, "model").add_conditional_edges("model", guard.condition)
    builder.add_conditional_edges("guarded", guard.route("model"))
    messages = builder.compile().invoke({"messages": ["go"]})["messages"]
    assert messages[2].text.startswith("Refused (abstain): the arguments are not valid")
    assert (messages[-1].type, len(llm.requests)) == (last, min(count + 1, 5))


class Report(BaseModel):
    done: bool


def reporting(*script):
    agent, endings = Agent("middleware", is_async=False), []
    agent.model.script[:] = script
    agent.graph = create_agent(
        agent.model,
        table_tools(agent.ran),
        middleware=[GuardMiddleware(map_of(TABLES)), after_agent(lambda *_: endings.append(1))],
        response_format=ToolStrategy(Report),
        checkpointer=agent.checkpointer,
    )
    agent.invoke({"messages": ["go"]})
    return agent, endings


@pytest.mark.parametrize("beside", [[ARCHIVE], [ARCHIVE, DELETE], [call("list_tables"), ARCHIVE]])
def test_a_structured_answer_beside_a_refusal_is_asked_for_again(beside):
    agent, endings = reporting([*beside, call("Report", done=True)], call("Report", done=False))
    assert agent.values["structured_response"] == Report(done=False)
    assert [m.text for m in agent.model.requests[-1]].count(ANSWER_TOO_EARLY) == 1
    assert endings == [1]


def test_a_structured_answer_beside_a_persons_no_is_asked_for_again():
    agent, _ = reporting(PREVIEW, [DELETE, call("Report", done=True)], call("Report", done=False))
    assert agent.invoke(agent.ask.reject())["structured_response"] == Report(done=False)


def test_a_structured_answer_beside_a_legal_call_stands():
    agent, _ = reporting([PREVIEW, call("Report", done=True)])
    assert agent.values["structured_response"] == Report(done=True)


@pytest.mark.parametrize(
    ("args", "answer"),
    [
        ('{"stars": 5}', "Done: close."),
        ('{"stars": 1}', "Refused (abstain): rated"),
        ("[5]", "Refused (abstain): the arguments are not valid"),
        ("{stars", "Refused (abstain): the arguments are not valid"),
    ],
)
def test_the_move_tool_reads_its_arguments_from_text(agent, args, answer):
    agent.build(WITH_A_MOVE).say({"name": "take_move", "args": {"move": "close", "args": args}})
    assert agent.answers[0].startswith(answer)


class Chooser(ScriptedModel):
    def with_structured_output(self, *args, **kwargs):
        return RunnableLambda(lambda messages: {"tools": ["preview"]})


def offered_by(outer=(), inner=(), **options):
    names = []

    @wrap_model_call
    def look(request, handler):
        names.extend(each.name for each in request.tools)
        return handler(request)

    Agent("middleware", False).build(
        WITH_A_MOVE, outer=outer, inner=[*inner, look], **options
    ).say()
    return names


@pytest.mark.parametrize("place", ["outer", "inner"])
def test_the_move_tool_survives_a_tool_selector(place):
    selector = LLMToolSelectorMiddleware(model=Chooser())
    assert offered_by(**{place: [selector]}) == ["preview", "take_move"]


@pytest.mark.parametrize("place", ["outer", "inner"])
def test_a_request_for_no_tools_gets_none(place):
    no_tools = wrap_model_call(lambda request, handler: handler(request.override(tools=[])))
    assert offered_by(**{place: [no_tools]}) == []


def with_empty_ids(*calls):
    return AIMessage("", tool_calls=[each | {"id": ""} for each in calls])


def test_calls_with_empty_ids_each_get_their_own_answer(agent):
    agent.build().say(with_empty_ids(call("list_tables"), ARCHIVE, call("preview", table="users")))
    sent = [message.text[:13] for message in agent.model.requests[-1] if message.type == "tool"]
    assert sent == ['["logs", "use', "Not done yet.", '{"rows": 100}']


def test_calls_with_empty_ids_are_each_withdrawn():
    history = ["go", with_empty_ids(PREVIEW, ARCHIVE), "never mind"]
    state = {"messages": convert_to_messages(history), "fpf": {}}
    sent = GuardNode(map_of(TABLES), table_tools([])).messages(state)
    assert [message.name for message in sent if message.text == WITHDRAWN] == ["preview", "archive"]


def test_a_result_that_only_the_ledger_has_does_not_get_round_redaction():
    def load(table: str):
        """Load more rows."""
        return "loaded for ada@example.com"

    @wrap_tool_call
    def dies_afterwards(request, handler):
        handler(request)
        raise SystemError

    agent, hides = Agent("middleware", False), PIIMiddleware("email", apply_to_tool_results=True)
    agent.build("fpf: 2\ntransitions: {load: {tool: load}}", [load], outer=[hides, dies_afterwards])
    with pytest.raises(SystemError):
        agent.say(call("load", table="logs"))
    agent.say()
    assert [m.text for m in agent.model.requests[-1] if m.type == "tool"] == ["Done."]
