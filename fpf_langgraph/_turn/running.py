"""Runs one cleared call through LangGraph's own machinery, and sees what came of it."""

from collections.abc import Awaitable, Callable
from copy import deepcopy
from dataclasses import replace
from typing import Any

from langchain_core.messages import ToolCall
from langchain_core.tools import BaseTool
from langgraph.errors import GraphBubbleUp, ParentCommand, is_invalid_resume
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command

from fpf_core._base.outcome import FIRES
from fpf_core._judge.judge import outcome_of
from fpf_core._turn.effects import Result
from fpf_langgraph._adapter.channel import Json
from fpf_langgraph._adapter.history import error_message, mark_as_a_tools
from fpf_langgraph._adapter.results import (
    Finished,
    Output,
    answer,
    answer_in,
    messages_in,
    result_of,
)
from fpf_langgraph._adapter.tools import GatedRequest, Run
from fpf_langgraph._runtime import wording as _wording
from fpf_langgraph._turn.calls import Call
from fpf_langgraph._turn.planning import Planner
from fpf_langgraph._turn.scene import Scene

Handler = Callable[[ToolCallRequest], Awaitable[Any]]


def is_pause(error: BaseException) -> bool:
    """Whether a tool has only stopped for now, and goes on at the next resume."""
    paused = isinstance(error, GraphBubbleUp) and not isinstance(error, ParentCommand)
    return paused or is_invalid_resume(error)


class Execution:
    """Whatever middleware does around the tool, `call.finished` is what the tool itself did."""

    def __init__(self, scene: Scene, planner: Planner, call: Call) -> None:
        self._guard, self._planner, self._call = scene.guard, planner, call
        self._under_way = False

    async def run(self, request: ToolCallRequest, handler: Handler) -> None:
        call, case = self._call, self._call.judged.case
        if case.move and not case.move.tools:
            told = " ".join([f"Done: {case.move.id}.", *outcome_of(case).warnings])
            self._finish(answer(call.proposed, told), Result())
        else:
            await self._run_tool(request, handler)
        assert call.finished
        output, messages_key = call.finished.output, self._guard.messages_key
        tell_of_edit(call, output, messages_key)
        if self._guard.enforcing and isinstance(output, Command) and not output.graph:
            for message in messages_in(output, messages_key):
                mark_as_a_tools(message)

    async def _run_tool(self, request: ToolCallRequest, handler: Handler) -> None:
        call, judged = self._call, self._call.judged
        tool_call = request.tool_call
        if self._guard.enforcing:
            # A copy, so that middleware which edits it in place cannot edit the verdict too.
            tool_call = tool_call | {"name": judged.name, "args": deepcopy(judged.arguments.sent)}
        gated = GatedRequest(
            tool_call, judged.tool, request.state, request.runtime, put_behind_gate=self._gated
        )
        try:
            output = await handler(gated)
        except Exception as error:
            if call.finished is None and not is_pause(error):
                self._fail(error)
            raise
        if call.finished is None:  # middleware answered for the tool, as a cache does
            self._finish(output, result_of(output, call.id, self._guard.messages_key))
        elif output is not call.finished.output:
            call.finished = replace(call.finished, output=output)

    def _gated(self, tool: BaseTool) -> BaseTool:
        return self._guard.toolbox[tool].behind(self._gate)

    async def _gate(self, tool: BaseTool, tool_call: ToolCall, run: Run) -> Any:
        call = self._call
        if call.approved and call.status != "refused" and (call.finished or self._under_way):
            return call.finished.output if call.finished else self._say(_wording.UNKNOWN)
        if (args := self._admit(tool, tool_call["args"])) is None:
            assert call.finished
            return call.finished.output
        call.finished, self._under_way = None, True
        try:
            output, returned = await run(tool_call | {"args": args})
        except Exception as error:
            if is_pause(error):
                self._under_way = False
            else:
                self._fail(error)
            raise
        self._finish(output, result_of(output, call.id, self._guard.messages_key, returned))
        return output

    def _admit(self, tool: BaseTool, args: Json) -> Json | None:
        """The arguments to run with, or None if the call was changed into one that may not run."""
        call, judged = self._call, self._call.judged
        if not self._guard.enforcing:
            return args
        own = self._guard.toolbox[tool].signature.own(args)
        if tool is judged.tool and repr(own) == repr(judged.arguments.sent) and not call.status:
            return args
        amended = self._planner.amend(call, tool, own)
        if amended.case.kind in FIRES:
            call.judged, call.status = amended, None
            return args | amended.arguments.sent
        refusal = self._say(_wording.refusal_text(outcome_of(amended.case)))
        if self._under_way:  # an earlier attempt did run, and that is what must be recorded
            self._finish(refusal, Result(failed=True))
        else:
            call.judged, call.status = amended, "refused"
            call.finished = Finished(refusal, Result(failed=True))
        return None

    def _finish(self, output: Output, result: Result) -> None:
        self._call.finished = Finished(output, result, self._guard.now().timestamp())

    def _fail(self, error: Exception) -> None:
        self._finish(self._say(_wording.failure_text(error)), Result(failed=True))

    def _say(self, text: str) -> Output:
        return error_message(self._call.proposed, text)


def tell_of_edit(call: Call, output: Output, messages_key: str) -> None:
    """The model's own message still shows what it proposed, so its answer says what ran."""
    if not (call.review and call.review.verdict and call.review.verdict["type"] == "edit"):
        return
    notice = _wording.edit_text(call.judged.name, call.judged.arguments.received)
    if message := answer_in(output, call.id, messages_key):
        if isinstance(message.content, str):
            message.content = f"{notice}\n{message.content}"
        else:
            message.content = [{"type": "text", "text": notice}, *message.content]
