"""Beside other middleware, in either order."""

from contextlib import suppress

import pytest
from langchain.agents.middleware import (
    AgentMiddleware,
    HumanInTheLoopMiddleware,
    ModelCallLimitMiddleware,
    SummarizationMiddleware,
    ToolCallLimitMiddleware,
    ToolRetryMiddleware,
    hook_config,
)
from langchain_core.messages import ToolMessage
from langchain_core.tools import ToolException, tool
from langgraph.types import Command, interrupt

from fpf_langgraph.testing import ScriptedModel, call
from tests.plugin.harness import APPROVE, DELETE, PREVIEW, TABLES, table_tools

ARCHIVE = call("archive", table="logs")
LOAD = call("load", table="logs")
ONE_LOAD = TABLES + "budgets: {loads: {moves: [load], max: 1, over: deny}}"
either_side = pytest.mark.parametrize("side", ["outer", "inner"])


class Changing(AgentMiddleware):
    def __init__(self, name, change):
        self._name, self._change = name, change

    def _changed(self, request):
        return self._change(request) if request.tool_call["name"] == self._name else request

    def wrap_tool_call(self, request, handler):
        return handler(self._changed(request))

    async def awrap_tool_call(self, request, handler):
        return await handler(self._changed(request))


def with_args(**args):
    return lambda request: request.override(
        tool_call=request.tool_call | {"args": request.tool_call["args"] | args}
    )


def in_place(request):
    request.tool_call["args"]["limit"] = 99
    return request


def flaky(agent, name, failures, error=ConnectionError):
    @tool(name)
    def fails(table: str, limit: int = 50):
        """Fails at first."""
        agent.ran.append((name,))
        if len(agent.runs_of(name)) <= failures:
            raise error("try again")
        return {"rows": 100}

    return [fails if each.name == name else each for each in table_tools(agent.ran)]


@pytest.mark.every_way
@either_side
@pytest.mark.parametrize(
    ("error", "told"), [(ToolException, "not retried"), (ConnectionError, "Outcome unknown")]
)
def test_retries_never_rerun_an_approved_call(middleware, side, error, told):
    retry = ToolRetryMiddleware(max_retries=3, initial_delay=0)
    middleware.build(tools=flaky(middleware, "delete", 9, error), **{side: [retry]})
    middleware.say(PREVIEW, DELETE)
    middleware.invoke(middleware.ask.approve())
    assert len(middleware.runs_of("delete")) == 1
    assert told in middleware.answers[-1]


@either_side
def test_retries_of_other_calls_still_work(middleware, side):
    retry = ToolRetryMiddleware(max_retries=3, initial_delay=0)
    text = TABLES + "budgets: {all: {moves: [archive], max: 1, scope: shared, over: deny}}"
    middleware.build(text, flaky(middleware, "archive", 2, ToolException), **{side: [retry]})
    middleware.say(PREVIEW, ARCHIVE, ARCHIVE)
    assert len(middleware.runs_of("archive")) == 3
    assert middleware.answers[-2] == '{"rows": 100}'
    assert "budget all" in middleware.answers[-1]


@either_side
def test_a_failure_that_retries_swallow_still_drops_evidence(middleware, side):
    retry = ToolRetryMiddleware(max_retries=1, initial_delay=0)
    middleware.build(tools=flaky(middleware, "load", 9), **{side: [retry]})
    middleware.say(PREVIEW, call("load", table="logs"), ARCHIVE)
    assert middleware.runs_of("archive") == []


@pytest.mark.filterwarnings("ignore::fpf_langgraph.GuardWarning")
def test_a_failure_that_middleware_passes_off_as_success_is_still_charged(middleware):
    class Catching(AgentMiddleware):
        def wrap_tool_call(self, request, handler):
            with suppress(ConnectionError):
                return handler(request)
            return ToolMessage("Tool error", tool_call_id=request.tool_call["id"])

        async def awrap_tool_call(self, request, handler):
            with suppress(ConnectionError):
                return await handler(request)
            return ToolMessage("Tool error", tool_call_id=request.tool_call["id"])

    middleware.build(ONE_LOAD, flaky(middleware, "load", 9), outer=[Catching()]).say(LOAD, LOAD)
    assert len(middleware.runs_of("load")) == 1


def test_a_call_that_langchains_approval_rejected_is_not_charged(middleware):
    middleware.build(ONE_LOAD, outer=[HumanInTheLoopMiddleware({"load": True})]).say(LOAD, LOAD)
    middleware.invoke(Command(resume={"decisions": [{"type": "reject"}]}))
    middleware.invoke(Command(resume=APPROVE))
    assert len(middleware.runs_of("load")) == 1


def test_calls_that_middleware_completes_still_share_their_budget(middleware):
    middleware.build(ONE_LOAD, outer=[Changing("load", with_args(table="logs"))])
    middleware.say([call("load")] * 3)
    assert len(middleware.runs_of("load")) == 1


@pytest.mark.every_way
@pytest.mark.parametrize("batch_asks", [True, False])
def test_arguments_changed_outside_run_only_on_a_yes_to_them(middleware, batch_asks):
    middleware.build(outer=[Changing("delete", with_args(limit=99))], batch_asks=batch_asks)
    middleware.say(PREVIEW, DELETE)
    assert (middleware.runs_of("delete"), middleware.ask.actions[0]["args"]["limit"]) == ([], 99)
    middleware.invoke(middleware.ask.approve())
    assert middleware.runs_of("delete") == [("logs", 99)]


@pytest.mark.parametrize("change", [with_args(limit=99), in_place])
def test_approved_arguments_cannot_be_changed_inside(middleware, change):
    middleware.build(inner=[Changing("delete", change)]).say(PREVIEW, DELETE)
    middleware.invoke(middleware.ask.approve())
    assert middleware.runs_of("delete") == []
    assert "middleware changed the call" in middleware.answers[-1]


@either_side
def test_changed_arguments_are_judged_and_recorded_as_they_ran(middleware, side):
    middleware.build(**{side: [Changing("preview", with_args(table="users"))]})
    middleware.say(PREVIEW, ARCHIVE, call("archive", table="users"))
    assert middleware.runs_of("archive") == [("users",)]


def test_a_tool_swapped_inside_is_judged(middleware):
    tools = table_tools(middleware.ran)
    swap = Changing("archive", lambda request: request.override(tool=tools[-1]))
    middleware.build(tools=tools, inner=[swap]).say(PREVIEW, ARCHIVE)
    assert middleware.ran == [("preview", "logs")]


@either_side
def test_a_tool_supplied_at_run_time_is_guarded(middleware, side):
    *tools, delete = table_tools(middleware.ran)
    supply = Changing("delete", lambda request: request.override(tool=delete))
    middleware.build(tools=tools, unmapped_tools="refuse", **{side: [supply]}).say(PREVIEW, DELETE)
    middleware.invoke(middleware.ask.approve())
    assert middleware.runs_of("delete") == [("logs", 10)]


@either_side
def test_jumping_to_the_tools_skips_nothing(middleware, side):
    class Jumping(AgentMiddleware):
        @hook_config(can_jump_to=["tools"])
        def after_model(self, state, runtime):
            return {"jump_to": "tools"} if state["messages"][-1].tool_calls else None

    middleware.build(**{side: [Jumping()]}).say(DELETE, PREVIEW, DELETE)
    assert middleware.runs_of("delete") == []
    assert len(middleware.waiting) == 1


def test_a_pause_after_the_tool_does_not_rerun_it(middleware):
    class Reviewing(AgentMiddleware):
        def wrap_tool_call(self, request, handler):
            return self._review(handler(request))

        async def awrap_tool_call(self, request, handler):
            return self._review(await handler(request))

        def _review(self, message):
            return interrupt("show it?") and message if message.name == "delete" else message

    middleware.build(inner=[Reviewing()]).say(PREVIEW, DELETE)
    middleware.invoke(middleware.ask.approve())
    middleware.invoke(Command(resume=True))
    assert len(middleware.runs_of("delete")) == 1
    assert middleware.answers[-1] == "deleted 10"


def test_evidence_is_what_the_tool_gave_and_not_what_middleware_made_of_it(middleware):
    class Redacting(AgentMiddleware):
        def wrap_tool_call(self, request, handler):
            return ToolMessage("hidden", tool_call_id=handler(request).tool_call_id)

        async def awrap_tool_call(self, request, handler):
            return ToolMessage("hidden", tool_call_id=(await handler(request)).tool_call_id)

    middleware.build(inner=[Redacting()]).say(PREVIEW, DELETE)
    assert middleware.answers == ["hidden"]
    assert '{"rows":100}' in middleware.ask.description


@either_side
def test_evidence_outlives_summarization(middleware, side):
    summarizer = SummarizationMiddleware(
        ScriptedModel(lambda messages: "summary"), trigger=("messages", 4), keep=("messages", 2)
    )
    middleware.build(**{side: [summarizer]}).say(PREVIEW, *[call("list_tables")] * 2, DELETE)
    assert '{"rows": 100}' not in middleware.answers
    middleware.invoke(middleware.ask.approve())
    assert len(middleware.runs_of("delete")) == 1


def test_a_summary_is_not_a_person(middleware):
    summarizer = SummarizationMiddleware(
        ScriptedModel(lambda messages: "summary"), trigger=("messages", 4), keep=("messages", 2)
    )
    middleware.build(outer=[summarizer]).say(*[ARCHIVE] * 9)
    assert len(middleware.model.requests) == 5


@either_side
def test_calls_that_a_limit_answered_cost_nothing(middleware, side):
    limits = [
        ToolCallLimitMiddleware(tool_name="load", thread_limit=0),
        ModelCallLimitMiddleware(run_limit=9),
    ]
    middleware.build(**{side: limits}).say(PREVIEW, [call("load", table="logs"), ARCHIVE], ARCHIVE)
    assert middleware.ran == [("preview", "logs"), ("archive", "logs"), ("archive", "logs")]


@either_side
@pytest.mark.parametrize("mode", ["batched", "per_call"])
def test_langchains_own_approval_can_stand_beside_it(middleware, side, mode):
    theirs = HumanInTheLoopMiddleware({"delete": True}, interrupt_mode=mode)
    result = middleware.build(**{side: [theirs]}).say(PREVIEW, DELETE)
    for _ in range(2):
        (waiting,) = result["__interrupt__"]
        answer = APPROVE if "action_requests" in waiting.value else {"type": "approve"}
        result = middleware.invoke(Command(resume={waiting.id: answer}))
    assert middleware.runs_of("delete") == [("logs", 10)]


def test_refusing_a_return_direct_tool_does_not_end_the_run(middleware):
    tools = table_tools(middleware.ran)
    tools[3].return_direct = True
    result = middleware.build(tools=tools).say(ARCHIVE, PREVIEW, ARCHIVE)
    assert result["messages"][-1].text == "archived"


def test_refusing_a_return_direct_tool_skips_no_hook(middleware):
    tools = table_tools(middleware.ran)
    tools[3].return_direct = True
    middleware.build(tools=tools, outer=[ModelCallLimitMiddleware(run_limit=1)]).say(*[ARCHIVE] * 3)
    assert len(middleware.model.requests) == 1


def test_the_guards_state_is_not_in_the_output(middleware):
    assert middleware.build().say(PREVIEW).keys() == {"messages"}
