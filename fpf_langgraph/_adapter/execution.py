"""Answers one call: through LangGraph's own machinery if it may run, and otherwise with why not."""

from collections.abc import Awaitable, Callable
from copy import deepcopy
from dataclasses import replace
from time import monotonic
from typing import Any

from langchain_core.messages import ToolCall
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, ToolException
from langgraph.errors import GraphBubbleUp, GraphInterrupt, ParentCommand, is_invalid_resume
from langgraph.prebuilt.tool_node import ToolCallRequest

from fpf_core._seam import Result
from fpf_langgraph._adapter.bookmarks import Bookmark, Bookmarks
from fpf_langgraph._adapter.guard import Guard
from fpf_langgraph._adapter.history import error_message, mark_as_a_tools
from fpf_langgraph._adapter.masking import masked, masked_writes
from fpf_langgraph._adapter.preparing import Preparer
from fpf_langgraph._adapter.results import (
    Output,
    answer,
    answer_in,
    messages_in,
    recalled,
    result_of,
    stored,
    warn_of_a_lost_list,
    warn_of_a_wrapper,
)
from fpf_langgraph._adapter.tools import GatedRequest, Run
from fpf_langgraph._ledger.records import Stage
from fpf_langgraph._runtime import wording
from fpf_langgraph._runtime.calls import Call
from fpf_langgraph._runtime.decisions import NOT_RUN
from fpf_langgraph._runtime.reporting import logger
from fpf_langgraph._runtime.running import Ending
from fpf_langgraph._runtime.turn import RecordedTurn

Handler = Callable[[ToolCallRequest], Awaitable[Any]]

# A call that middleware holds back for longer than this is judged again at its tool.
_VERDICT_SECONDS = 1


def is_pause(error: BaseException) -> bool:
    """Whether a tool has only stopped for now, and goes on at the next resume."""
    paused = isinstance(error, GraphBubbleUp) and not isinstance(error, ParentCommand)
    return paused or is_invalid_resume(error)


def _is_a_lost_answer(error: Exception) -> bool:
    """Whether the far side may have acted. HTTP clients share no base class, only these words."""
    names = [kind.__name__ for each in _with_its_causes(error) for kind in type(each).__mro__]
    return any(word in name for name in names for word in ("Timeout", "Connection", "Transport"))


def _with_its_causes(error: BaseException) -> list[BaseException]:
    errors = [error]
    for each in errors:
        cause = each.__cause__ if each.__suppress_context__ else each.__context__
        members = each.exceptions if isinstance(each, BaseExceptionGroup) else ()
        errors += [other for other in (cause, *members) if other and other not in errors]
    return errors


def wrapped(wrap: Callable[..., Any] | None, run: Callable[..., Any]) -> Callable[..., Any]:
    """The handler that goes through a `wrap_tool_call`, sync or async, on its way to `run`."""
    return run if wrap is None else lambda request: wrap(request, run)


class Execution:
    """Whatever middleware does around the tool, the record gets what the tool itself did."""

    def __init__(self, guard: Guard, turn: RecordedTurn, bookmarks: Bookmarks, call: Call) -> None:
        self._guard, self._turn, self._bookmarks, self._call = guard, turn, bookmarks, call
        self._task = bookmarks.task
        self._has_run = False
        self._pause: Exception | None = None  # the tool's own, as when its subagent asks
        self._is_in_doubt = False  # some attempt may have had its effect, and did not say
        self._attempts_out = 0  # that middleware has cancelled, or has stopped waiting for
        self._output: Output | None = None  # the tool's own, or the guard's in its place
        self._result: Result | None = Result(failed=True)

    async def answer(self, request: ToolCallRequest, handler: Handler) -> Output:
        """Raises `Pause`, and whatever the tool does."""
        call, turn = self._call, self._turn
        if not await turn.start(self._task, call):
            return self._in_the_tools_place(request.tool_call)
        self._started_at, self._bookmark = monotonic(), Bookmark(self._bookmarks, call)
        self._asked = request.tool_call
        with turn.running(call):
            try:
                output = await self._run(request, handler)
                if self._pause:  # middleware caught it, and would leave the question unasked
                    raise self._pause
            except Exception as error:
                await self._finish_after(error)
                raise
            for message in messages_in(output, self._guard.messages_key):
                mark_as_a_tools(message)
            self._is_in_doubt |= self._middleware_says_it_is_done(output)
            await self._finish("done", self._with_notice_of_edit(output))
        return output

    def _middleware_says_it_is_done(self, output: Output) -> bool:
        """It may have made the move by other means, as on a remote worker."""
        if self._has_run or self._output is not None:
            return False
        message = answer_in(output, self._call.id, self._guard.messages_key)
        return message is None or message.status != "error"

    def _in_the_tools_place(self, asked: ToolCall) -> Output:
        call, record = self._call, self._turn.record_of(self._call)
        if call.status in NOT_RUN:
            no = record and record.request and record.request.no
            is_reply = bool(no and no.type == "respond")
            return self._with_notice_of_edit(answer(asked, call.told or "", failed=not is_reply))
        assert record
        if call.status == "unknown":
            logger.warning("The outcome of call %s is unknown; settle it in the ledger", call.key)
        output, writes = recalled(record.result, asked)
        self._task.internals.send(writes)
        return output

    async def _run(self, request: ToolCallRequest, handler: Handler) -> Output:
        prepared, verdict = self._call.prepared, self._call.verdict
        if verdict.move and not verdict.move.tools:
            self._result = None
            told = " ".join([f"Done: {verdict.move.id}.", *verdict.warnings_for_a_model])
            return answer(request.tool_call, told)
        tool_call, runtime = request.tool_call, request.runtime
        if self._turn.policy.enforcing:
            # A copy, so that middleware which edits it in place cannot edit the verdict too.
            tool_call = tool_call | {
                "name": prepared.proposal.tool,
                "args": deepcopy(prepared.sent),
            }
        self._own = self._bookmark.configurable() if self._turn.is_recorded else {}
        if self._own:
            runtime = replace(runtime, config=self._with_own(runtime.config))
        gated = GatedRequest(
            tool_call, prepared.tool, request.state, runtime, put_behind_gate=self._gated
        )
        return await handler(gated)  # type: ignore[no-any-return]

    def _gated(self, tool: BaseTool) -> BaseTool:
        return self._guard.toolbox[tool].behind(self._gate)

    async def _gate(self, tool: BaseTool, tool_call: ToolCall, config: Any, run: Run) -> Any:
        """Middleware may come here with any call, any number of times."""
        call = self._call
        if self._pause:
            raise self._pause
        if self._turn.policy.enforcing:
            if not call.owner or (self._has_run and self._runs_only_once):
                return self._output or error_message(self._asked, wording.UNKNOWN)
            if not await self._is_still_cleared(tool, tool_call["args"]):
                self._output = error_message(self._asked, call.told or "")
                return self._output
            tool_call = tool_call | {"args": tool_call["args"] | call.prepared.sent}
        self._has_run, self._output, self._result = True, None, Result(failed=True)
        self._attempts_out += 1
        try:
            output, returned = await run(tool_call, self._with_own(config))
        except Exception as error:
            self._attempts_out -= 1
            self._is_in_doubt |= _is_a_lost_answer(error)
            if isinstance(error, GraphInterrupt) and self._turn.policy.enforcing:
                self._pause = error
            elif not is_pause(error) and call.verdict.request:
                self._output = error_message(self._asked, wording.failure_text(error))
            raise
        self._attempts_out -= 1
        if isinstance(returned, ToolException):
            self._is_in_doubt |= _is_a_lost_answer(returned)
            returned = None
        self._output = output
        program = self._guard.policy.program
        self._result = result_of(output, call.id, self._guard.messages_key, program, returned)
        message = answer_in(output, call.id, self._guard.messages_key)
        if message is None and tool.name in program.fetched_tools:
            self._result = Result(failed=True)  # its null would say that there is nothing to find
        warn_of_a_wrapper(tool.name, self._result, program)
        warn_of_a_lost_list(tool.name, message, program)
        return output

    @property
    def _may_have_an_effect(self) -> bool:
        policy, name = self._turn.policy, self._call.prepared.proposal.tool
        is_only_read = name in policy.program.fetched_tools
        return policy.is_move(name) or (policy.gives_shared_evidence(name) and not is_only_read)

    @property
    def _runs_only_once(self) -> bool:
        """A yes covers one run, and a move that has succeeded is never made again."""
        succeeded = self._result is not None and not self._result.failed
        return bool(self._call.verdict.request or (self._call.verdict.move and succeeded))

    async def _is_still_cleared(self, tool: BaseTool, args: dict[str, Any]) -> bool:
        call, before = self._call, self._call.prepared
        own = self._guard.toolbox[tool].signature.own(args)
        if tool is not before.tool or repr(own) != repr(before.sent):
            preparer = Preparer(self._guard, {}, complete=False)
            prepared, secrets = preparer.prepare(tool, tool.name, own, call.id), self._turn.secrets
            call.prepared = secrets.hidden(prepared) if secrets else prepared
        elif not self._has_run and monotonic() - self._started_at < _VERDICT_SECONDS:
            return True
        return await self._turn.restart(self._task, call, has_run=self._has_run)

    def _with_own(self, config: RunnableConfig | None) -> Any:
        if not self._own:
            return config
        config = config or self._task.config
        return {**config, "configurable": config.get("configurable", {}) | self._own}

    async def _finish_after(self, error: Exception) -> None:
        """An error spends a yes. Any other call may be tried again, as it could be unguarded."""
        self._is_in_doubt |= self._has_run and not is_pause(error)
        if self._output is not None and self._has_run and self._runs_only_once:
            await self._finish("done", self._with_notice_of_edit(self._output))
        elif is_pause(error):
            await self._finish("suspended")
        elif self._call.verdict.request:
            await self._finish("done", error_message(self._asked, wording.failure_text(error)))
        else:
            self._result = Result(failed=True)
            await self._finish("failed")

    async def _finish(self, stage: Stage, output: Output | None = None) -> None:
        kept = None
        if output is not None and self._turn.is_recorded:
            writes, secrets = self._bookmark.writes, self._turn.secrets
            if secrets:
                secrets.masker.concealed(self._result and self._result.value)  # to know its secrets
                output = masked(secrets.masker, output)
                writes = masked_writes(secrets.masker, writes)
            kept = stored(output, writes, self._call.id, self._guard.messages_key)
        result = self._result
        if (self._is_in_doubt or self._attempts_out) and result and self._may_have_an_effect:
            result = result._replace(in_doubt=True)
        ending = Ending(stage=stage, result=result, stored=kept, bookmark=self._bookmark.to_json())
        await self._turn.finish(self._task, self._call, ending)

    def _with_notice_of_edit(self, output: Output) -> Output:
        """The model's own message still shows what it proposed, so its answer says what ran."""
        call = self._call
        message = answer_in(output, call.id, self._guard.messages_key) if call.is_edited else None
        if message:
            notice = wording.edit_text(call.prepared.proposal.tool, call.prepared.shown)
            if isinstance(message.content, str):
                message.content = f"{notice}\n{message.content}"
            else:
                message.content = [{"type": "text", "text": notice}, *message.content]
        return output
