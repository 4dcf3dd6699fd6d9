"""Runs the guard's own lookups as it runs a model's calls, but keeps their answers to itself."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from uuid import uuid4

from langchain_core.messages import ToolCall
from langgraph.prebuilt.tool_node import ToolCallRequest

from fpf_core._seam import Fetch
from fpf_langgraph._adapter.bookmarks import Bookmarks
from fpf_langgraph._adapter.execution import Execution, Handler, is_pause
from fpf_langgraph._adapter.guard import Guard
from fpf_langgraph._adapter.history import error_message
from fpf_langgraph._adapter.preparing import Preparer
from fpf_langgraph._adapter.results import Output, answer_in
from fpf_langgraph._adapter.task import GraphTask
from fpf_langgraph._runtime.calls import Call
from fpf_langgraph._runtime.io import Job
from fpf_langgraph._runtime.reporting import logger
from fpf_langgraph._runtime.turn import RecordedTurn

_PAUSED = "it paused to ask something, which it can do only if you call it yourself"


@dataclass(frozen=True, slots=True)
class ToolFetcher:
    preparer: Preparer
    run: Callable[[Sequence[Call]], Awaitable[Any]]

    def call(self, fetch: Fetch) -> Call:
        # Its id is new each time, so that no earlier answer is ever given in its place.
        asked = {"name": fetch.tool, "args": fetch.args, "id": f"lookup_{uuid4().hex}"}
        call = self.preparer.call(0, asked)
        call.fetch = fetch
        return call


def tool_call_of(call: Call) -> ToolCall:
    return ToolCall(name=call.name, args=call.args, id=call.id, type="tool_call")


async def look_up(
    guard: Guard,
    turn: RecordedTurn,
    task: GraphTask,
    call: Call,
    request: ToolCallRequest,
    handler: Handler,
) -> Output:
    """Never raises what the tool does: that is told in the refusal of the call that needed it."""
    execution = Execution(guard, turn, Bookmarks(task, turn, [call]), call)
    try:
        output = await execution.answer(request, handler)
    except Exception as error:
        cause = call.verdict.at.shown(f"{type(error).__name__}: {error}")
        traceback = None if turn.secrets else error  # it would repeat what the error says
        logger.warning("The guard's call of %s failed: %s", call.name, cause, exc_info=traceback)
        call.told = _PAUSED if is_pause(error) else cause
    else:
        message = answer_in(output, call.id, guard.messages_key)
        call.told = call.verdict.at.shown(str(message.text)) if message else ""
    return error_message(request.tool_call, "")  # for `ToolNode`, which wants some answer


async def look_up_beside(
    guard: Guard,
    turn: RecordedTurn,
    task: GraphTask,
    request: ToolCallRequest,
    handler: Handler,
    calls: Sequence[Call],
) -> None:
    """Run lookups through the handler that middleware was given for another call."""

    def job(call: Call) -> Job:
        config = request.runtime.config
        metadata = config.get("metadata", {}) | {"lc_tool_call_id": call.id}
        runtime = replace(
            request.runtime, tool_call_id=call.id, config=config | {"metadata": metadata}
        )
        own = ToolCallRequest(tool_call_of(call), call.prepared.tool, request.state, runtime)
        return partial(look_up, guard, turn, task, call, own, handler)

    await task.io.together([job(call) for call in calls], task.config.get("max_concurrency"))
