"""Answers one call: through LangGraph's own machinery if it may run, and otherwise with why not.

Whatever middleware does around the tool, the record gets what the tool itself did. Every way to the
tool leads through `Execution._gate`.
"""

import warnings
from collections.abc import Awaitable, Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from threading import Lock
from time import monotonic
from typing import Any, cast
from uuid import uuid4

from langchain_core.messages import ToolCall, ToolMessage
from langchain_core.runnables import RunnableConfig, ensure_config, run_in_executor
from langchain_core.tools import BaseTool
from langgraph.checkpoint.serde.types import RESUME
from langgraph.errors import GraphInterrupt, ParentCommand
from langgraph.prebuilt.tool_node import ToolCallRequest, ToolRuntime

from fpf_core._seam import Result
from fpf_core._seam.values import GuardWarning, cut
from fpf_langgraph._adapter import results
from fpf_langgraph._adapter.bookmarks import Bookmark, Bookmarks, apart_from_the_task
from fpf_langgraph._adapter.failures import (
    Pause,
    is_a_lost_answer,
    is_an_answer,
    is_kept_at_a_pause,
    is_pause,
)
from fpf_langgraph._adapter.internals import Write, interpreter_behind
from fpf_langgraph._adapter.messages import (
    error_message,
    find_latest_turn,
    mark_as_a_tools,
    note_on,
    put_before,
)
from fpf_langgraph._adapter.results import Output, answer, answer_in, messages_in
from fpf_langgraph._adapter.scripts import CallRefusedError, Script, current_script
from fpf_langgraph._adapter.task import (
    Caller,
    GraphTask,
    current_caller,
    without_streams,
)
from fpf_langgraph._adapter.toolbox import GatedRequest, KnownTool
from fpf_langgraph._adapter.turn import GuardedTurn
from fpf_langgraph._adapter.withholding import WithheldError, is_withheld, redacted
from fpf_langgraph._ledger import LedgerError
from fpf_langgraph._runtime import wording
from fpf_langgraph._runtime.calls import Call, Lookup
from fpf_langgraph._runtime.events import (
    Action,
    Ask,
    Done,
    Finish,
    Propose,
    Recheck,
    Refuse,
    Replay,
    Run,
    ThreadBusyError,
)
from fpf_langgraph._runtime.io import IO, SYNC, run_sync
from fpf_langgraph._runtime.judging import may_have_an_effect
from fpf_langgraph._runtime.repeats import idempotency_key_of
from fpf_langgraph._runtime.reporting import logger
from fpf_langgraph._runtime.resumption import without_the_secrets_of
from fpf_langgraph._runtime.snapshot import Report

Handler = Callable[[ToolCallRequest], Awaitable[Any]]

_VERDICT_SECONDS = 1  # a call that is held up for longer on its way to its tool is judged again
_MAX_ERROR_CHARS = 300
_SINGLE = {str, int, float, bool, type(None)}
_UNKNOWN = (
    "It is not known whether a call of %s took effect, so it is not made again. Settle %s with"
    " `fpf ledger settle`. A tool that knows it has failed should raise ToolException"
)
_SWALLOWED = (
    "a call that {tool!r} made had to wait for an answer, but {tool!r} caught the pause, so nobody"
    " was asked and that call did not run: let GraphBubbleUp through"
)
_PAUSED = "it paused to ask something, which it can do only if you call it yourself"


def wrapped(wrap: Callable[..., Any] | None, run: Callable[..., Any]) -> Callable[..., Any]:
    """The handler that goes through a `wrap_tool_call`, sync or async, on its way to `run`."""
    return run if wrap is None else lambda request: wrap(request, run)


def request_for(
    task: GraphTask, call: Call, tools: Mapping[str, BaseTool], state: Any
) -> ToolCallRequest:
    """The call as a `ToolNode` with these tools would give it to a `wrap_tool_call`."""
    config, runtime = ensure_config(task.config), task.runtime
    metadata = config["metadata"] | {"lc_tool_call_id": call.id or None}
    for_the_tool = ToolRuntime(
        state=state,
        tool_call_id=call.id,
        config=config | {"metadata": metadata},
        tools=[*tools.values()],
        context=runtime.context,
        store=runtime.store,
        stream_writer=runtime.stream_writer,
        execution_info=runtime.execution_info,
        server_info=runtime.server_info,
    )
    asked = ToolCall(name=call.name, args=call.args, id=call.id, type="tool_call")
    return ToolCallRequest(asked, tools.get(call.name), state, for_the_tool)


def _copy(args: dict[str, Any]) -> dict[str, Any]:
    """Most arguments are single values, for which `deepcopy` is slow and needless."""
    return dict(args) if _SINGLE.issuperset(map(type, args.values())) else deepcopy(args)


@dataclass(slots=True)
class _Attempts:
    """What the tool itself has done, over all the times that middleware has called it."""

    is_near: bool = False  # the call has reached the gate
    count: int = 0
    under_way: int = 0
    is_closed: bool = False  # the task has gone on, so none may begin, and one that ends is late
    is_in_doubt: bool = False  # one may have had its effect, and did not say
    was_in_doubt: bool = False  # until a later one gave a result
    pause: BaseException | None = None  # the tool's own, as when its subagent asks
    output: Output | None = None
    result: Result | None = None
    error: str | None = None


class Execution:
    """One task's work on one call. `request` and `handler` are as for `wrap_tool_call`."""

    def __init__(
        self, turn: GuardedTurn, task: GraphTask, request: ToolCallRequest, handler: Handler
    ) -> None:
        self._turn, self._task, self._guard = turn, task, turn.guard
        self._request, self._asked, self._handler = request, request.tool_call, handler
        self._attempts, self._lock = _Attempts(), Lock()
        self._bookmark: Bookmark | None = None
        self._writes: list[Write] = []  # that the tool has made to the state on its own
        self._is_unknown = False
        self.report: Report | None = None  # once the call has ended

    async def ask(self, calls: Sequence[Call]) -> None:
        """Return once none of these calls waits for anyone. Raises `Pause`."""
        await self._propose(None, calls)

    async def answer(
        self, call: Call, together: Sequence[Call] = (), bookmarks: Bookmarks | None = None
    ) -> Output:
        """Raises `Pause` if the call or one of `together` waits, and whatever the tool raises."""
        action = await self._propose(call, together)
        if not isinstance(action, Run):
            output = self._in_the_tools_place(action)
            await self._show(call, output)
            return output
        self._run = action
        if bookmarks or self._task.internals.answers_in_order:
            self._bookmark = Bookmark(self._task, call, bookmarks)
        token = current_caller.set(self._as_a_caller())
        try:
            output = await self._through_middleware()
            if not self._has_a_clean_answer:  # middleware made it, as of an error
                output = self._redacted(output, None)
            if self._attempts.pause:  # middleware caught it, and would leave the question unasked
                raise self._attempts.pause
        except BaseException as error:
            await self._end(None, error)
            if isinstance(error, Exception) and is_withheld(self._turn, self._run, error):
                raise WithheldError(f"{type(error).__name__}, whose text is withheld") from error
            raise
        finally:
            current_caller.reset(token)
        if not isinstance(output, ToolMessage):
            history = self._guard.messages_of(self._request.state)
            mark_as_a_tools(messages_in(output, self._guard.messages_key), history)
        is_unstreamed = self.report or self._run.prepared.proposal.move or self._is_muted
        await self._end(output, None)
        if is_unstreamed:
            await self._show(call, output)
        return output

    async def _show(self, call: Call, output: Output) -> None:
        """Stream an answer that no tool has streamed, so that a screen has it at once."""
        message = answer_in(output, call.id, self._guard.messages_key)
        if message and self.report and not call.lookup and message.content != wording.HANDED_OVER:
            await self._task.stream_result(call.name, self.report.prepared.shown, message)

    async def _propose(self, call: Call | None, together: Sequence[Call]) -> Action:
        task, caller = self._task, current_caller.get()
        self._callers = caller.keys if caller else ()
        resume = await self._turn.resume(task)
        event = Propose(
            call=call,
            together=together,
            resume=resume,
            task=task.id,
            attempt=uuid4().hex,
            callers=self._callers,
        )
        action = await self._handle(event)
        if isinstance(action, Ask):
            await task.discard_answer_with_no_id()
            raise Pause(action.request)
        return action

    async def _handle(self, event: Any, io: IO | None = None) -> Action:
        action = await self._turn.handle(self._task, event, self._look_up, io)
        if isinstance(action, Refuse | Replay | Done) and not getattr(event, "has_run", False):
            self.report = action.report
        return action

    def _as_a_caller(self) -> Caller:
        """An agent that the tool starts has no user of its own, even on a thread of its own."""
        run, outer = self._run, current_caller.get()
        hears = self._guard.policy.program.hears_the_user
        key = run.record.key if run.record else run.call.key
        return Caller(
            task=self._task,
            keys=(*self._callers, key),
            idempotency_key=(run.record and run.record.idempotency_key) or idempotency_key_of(key),
            said=run.verdict.at.memory.said if hears else outer and outer.said,
            users_thread=outer.users_thread if outer else self._task.thread_id,
        )

    def _in_the_tools_place(self, action: Action) -> Output:
        assert isinstance(action, Refuse | Replay)
        report, record = action.report, action.report.record
        if isinstance(action, Refuse):
            no = record and record.request and record.request.no
            is_answered = report.status == "ran" or bool(no and no.type == "respond")
            refusal = answer(self._asked, report.told or "", failed=not is_answered)
            return self._with_notice_of_edit(refusal, report)
        assert record
        if report.status == "unknown":
            logger.warning(_UNKNOWN, record.tool, record.key)
        output, writes = results.recalled(record, self._asked, self._guard.messages_key)
        self._task.internals.send(writes)
        if report.status == "unknown":
            return self._with_notice_of_edit(output, report)
        return output if record.key == report.call.key else self._not_repeated(output, report)

    def _not_repeated(self, output: Output, report: Report) -> Output:
        """An earlier call's output, as the answer to one that is like it."""
        guard, call = self._guard, report.call
        history = guard.messages_of(self._request.state)
        output = results.for_a_later_call(output, call.id, guard.messages_key, history)
        if message := answer_in(output, call.id, guard.messages_key):
            tool, is_alone = report.prepared.proposal.tool, len(self._turn.calls) == 1
            said = wording.not_repeated_text(tool, is_alone=is_alone)
            note_on(message, guard.policy.sha256, news=[said])
        return output

    # On the way to the tool.

    async def _through_middleware(self) -> Output:
        request, prepared, verdict = self._request, self._run.prepared, self._run.verdict
        if verdict.move and not verdict.move.tools:
            told = " ".join([f"Done: {verdict.move.id}.", *verdict.warnings_for_a_model])
            self._attempts.count, self._attempts.output = 1, answer(request.tool_call, told)
            return self._attempts.output
        tool_call, runtime = request.tool_call, request.runtime
        if self._guard.policy.enforcing:
            # A copy, so that middleware which edits it in place cannot edit the verdict too.
            tool_call = tool_call | {"name": prepared.proposal.tool, "args": _copy(prepared.sent)}
        self._own = self._configurable() if self._run.record else {}
        if self._own:
            runtime = replace(runtime, config=self._with_own(runtime.config))
        gated = GatedRequest(
            tool_call, prepared.tool, request.state, runtime, put_behind_gate=self._gated
        )
        return await self._handler(gated)  # type: ignore[no-any-return]

    def _configurable(self) -> dict[str, Any]:
        """What a recorded call's tool has of its own, in place of its task's."""
        if self._run.call.lookup:
            return self._task.internals.for_a_tool(**apart_from_the_task())
        counters = self._bookmark.counters if self._bookmark else {}
        kept, internals = self._writes, self._task.internals

        def send(writes: Sequence[Write]) -> None:  # a method would make a cycle of the whole turn
            kept.extend(write for write in writes if write[0] != RESUME)
            internals.send(writes)

        return internals.for_a_tool(send=send, **counters)

    def _gated(self, tool: BaseTool) -> BaseTool:
        return self._guard.toolbox[tool].behind(self._gate)

    async def _gate(self, tool: KnownTool, io: IO, tool_call: ToolCall, config: Any) -> Any:
        """Middleware may come here with any call, any number of times."""
        attempts = self._attempts
        attempts.is_near = True
        tool_call = tool_call | {"id": tool_call["id"] or ""}  # with None, a tool gives no message
        if attempts.pause:
            raise attempts.pause
        if self._guard.policy.enforcing:
            refusal = await self._refusal_of(tool, tool_call["args"], io)
            if refusal:
                return refusal
            own = _copy(self._run.prepared.sent)  # or a tool could edit the call's identity
            tool_call = tool_call | {"args": tool_call["args"] | own}
        config = self._with_own(config)
        if self._is_muted:
            config = without_streams(ensure_config(config))
        attempt = partial(self._attempt, tool, tool_call, config)
        if io.is_async and tool.is_sync:  # it may wait for a thread, and outlive this task
            return await run_in_executor(config, lambda: run_sync(attempt(SYNC)))
        return await attempt(io)

    async def _refusal_of(self, tool: KnownTool, args: dict[str, Any], io: IO) -> Output | None:
        """What to answer in the tool's place, if the call may not reach it now."""
        attempts, run = self._attempts, self._run
        if self.report or (attempts.count and not self._may_run_again):
            known = None if attempts.under_way else attempts.output
            return known or error_message(self._asked, wording.UNKNOWN)
        prepared, own = run.prepared, tool.signature.own(args)
        if tool.tool is not prepared.tool or repr(own) != repr(prepared.sent):
            prepared = self._turn.prepare_changed(tool.tool, own, run.call.id)
        elif not (attempts.count or self._is_overdue):
            return None
        return await self._recheck(prepared, io)

    @property
    def _may_run_again(self) -> bool:
        """A yes covers one run, and a move is made again only after it has said that it failed."""
        attempts, verdict = self._attempts, self._run.verdict
        if verdict.move and attempts.result and not attempts.result.failed:
            return False
        if verdict.move and verdict.move.idempotent:
            return not attempts.under_way
        is_in_doubt = self._has_effect and (attempts.is_in_doubt or attempts.under_way)
        return not (verdict.request or verdict.proposal.confirmed or is_in_doubt)

    @property
    def _has_effect(self) -> bool:
        move, tool = self._run.verdict.move, self._run.prepared.proposal.tool
        return may_have_an_effect(self._guard.policy, tool, move.id if move else None)

    @property
    def _is_overdue(self) -> bool:
        request = self._run.verdict.request
        if monotonic() - self._run.judged_at > _VERDICT_SECONDS:
            return True
        now = self._turn.driver.now() if request and request.expires_at else None
        return bool(request and now and request.is_expired(now.timestamp()))

    async def _recheck(self, prepared: Any, io: IO) -> Output | None:
        event = Recheck(
            run=self._run,
            prepared=prepared,
            has_run=self._attempts.count > 0,
            may_fetch=io is self._task.io,
            callers=self._callers,
        )
        action = await self._handle(event, io)
        if isinstance(action, Run):
            self._run = action
            return None
        refusal = self._in_the_tools_place(action)
        self._attempts.output = refusal
        return refusal

    async def _attempt(self, tool: KnownTool, tool_call: ToolCall, config: Any, io: IO) -> Any:
        """Run the tool's own code, once."""
        attempts = self._attempts
        has_queued = io is not self._task.io and self._guard.policy.enforcing
        if has_queued and not attempts.is_closed and self._is_overdue:
            refusal = await self._recheck(self._run.prepared, io)
            if refusal:
                return refusal
        with self._lock:
            if attempts.is_closed:
                return error_message(self._asked, wording.NEVER_RAN)
            attempts.count, attempts.under_way = attempts.count + 1, attempts.under_way + 1
        attempts.output, attempts.result, attempts.error = None, Result(failed=True), None
        try:
            output, returned = await self._invoke(tool, io, tool_call, config)
            return self._note_output(tool.tool.name, output, returned)
        except ParentCommand as handoff:
            handoff.args = (cast(Any, self._note_output(tool.tool.name, handoff.args[0], None)),)
            raise
        except BaseException as error:
            self._note_error(error)
            raise
        finally:
            with self._lock:
                attempts.under_way -= 1
                is_late = attempts.is_closed and not attempts.under_way
            if is_late and self._run.record:
                await self._turn.driver.finish_late(io, self._ending(attempts.output, None))

    async def _invoke(
        self, tool: KnownTool, io: IO, tool_call: ToolCall, config: RunnableConfig
    ) -> tuple[Any, Any]:
        """Whatever calls the tool makes in its turn come back to the guard."""
        run, runtime = self._run, self._request.runtime
        name = run.record.key if run.record else run.call.key
        script = Script(name, self._turn, self._task.id, runtime)
        interpreter = interpreter_behind(tool.tool)
        if interpreter:
            interpreter.expose(runtime, self._guard.toolbox.guarded)
        args = {name: self._with_guarded_tools(value) for name, value in tool_call["args"].items()}
        token = current_script.set(script)
        try:
            ended = await tool.run(io, tool_call | {"args": args}, config)
        except CallRefusedError as refusal:
            ended = error_message(tool_call, script.cut_off_by(refusal)), refusal
        except Exception:
            if script.pauses:
                raise script.pause() from None
            raise
        finally:
            current_script.reset(token)
        if script.pauses and (interpreter or not self._has_effect):
            raise script.pause()
        if script.pauses:  # it has gone on to its end, and must not be run again
            warnings.warn(_SWALLOWED.format(tool=tool.tool.name), GuardWarning, stacklevel=2)
        news = script.made and script.for_the_model
        if news and (message := answer_in(ended[0], run.call.id, self._guard.messages_key)):
            note_on(message, self._guard.policy.sha256, news=news)
        return ended

    def _with_guarded_tools(self, value: Any) -> Any:
        """A tool finds its agent's other tools in its runtime."""
        if not isinstance(value, ToolRuntime):
            return value
        is_free, guarded = self._guard.policy.is_only_free, self._guard.toolbox.guarded
        return replace(value, tools=[t if is_free(t.name) else guarded(t) for t in value.tools])

    def _note_output(self, tool: str, output: Output, returned: Any) -> Output:
        attempts, key, call = self._attempts, self._guard.messages_key, self._run.call
        if not isinstance(output, ToolMessage):
            output = results.with_plain_updates(output, key)
        message = answer_in(output, call.id, key)
        is_handled = isinstance(returned, Exception) and bool(message and message.status == "error")
        attempts.result = results.result_of(output, message, None if is_handled else returned)
        if message is None and tool in self._guard.policy.program.fetched_tools:
            attempts.result = Result(failed=True)  # its null would say that there is no record
        if self._withholds:
            output = self._redacted(output, attempts.result)
            message = answer_in(output, call.id, key)
        attempts.output = output
        if message and (attempts.result.failed or call.lookup or self._run.verdict.move):
            attempts.error = self._as_stored(str(message.text), is_an_error=attempts.result.failed)
        if is_handled and not is_an_answer(returned):
            attempts.is_in_doubt = True
        elif attempts.is_in_doubt and not attempts.result.failed:  # the map may yet say it did
            attempts.is_in_doubt, attempts.was_in_doubt = False, self._has_effect
        return output

    def _note_error(self, error: BaseException) -> None:
        attempts = self._attempts
        if is_kept_at_a_pause(error):
            attempts.pause = error
            return
        if is_pause(error):
            is_a_question = isinstance(error, GraphInterrupt) and self._guard.policy.enforcing
            attempts.pause = error if is_a_question else None
            return
        attempts.error = self._described(error)
        # Whatever a read raises, such as `FileNotFoundError`, is there for `absent_if` to read.
        if is_an_answer(error) or not (self._has_effect or is_a_lost_answer(error)):
            attempts.result = Result.of(str(error), failed=True)
        attempts.is_in_doubt |= not is_an_answer(error)
        had_a_yes = self._run.verdict.request or self._run.verdict.proposal.confirmed
        if had_a_yes and not (attempts.is_in_doubt and self._has_effect):
            failure = error_message(self._asked, wording.failure_text(error))
            attempts.output = self._redacted(failure, None)

    def _redacted(self, output: Output, result: Result | None) -> Output:
        return redacted(self._turn, self._run, output, result, self._request.state)

    def _described(self, error: BaseException) -> str:
        text = "withheld" if is_withheld(self._turn, self._run, error) else error
        return self._as_stored(f"{type(error).__name__}: {text}")

    @property
    def _has_a_clean_answer(self) -> bool:
        result = self._attempts.result
        return not self._withholds or bool(self.report) or bool(result and not result.failed)

    @property
    def _withholds(self) -> bool:
        return bool(self._guard.policy.program.withholding) or self._run.call.is_hidden

    @property
    def _is_muted(self) -> bool:
        """A stream often goes to the user's browser, so it gets only what the model does."""
        policy, run = self._guard.policy, self._run
        is_withheld = policy.enforcing and run.prepared.proposal.tool in policy.program.withholding
        return is_withheld or run.call.is_hidden

    def _as_stored(self, text: str, *, is_an_error: bool = True) -> str:
        text = text[: 4 * _MAX_ERROR_CHARS]
        if is_an_error:  # which may quote the key that a client was given
            text = without_the_secrets_of(*self._task.internals.settings(), text)
        shown = self._run.verdict.at.shown(text)
        return cut(str(shown), _MAX_ERROR_CHARS)

    def _with_own(self, config: RunnableConfig | None) -> Any:
        if not self._own:
            return config
        config = config or self._task.config
        return {**config, "configurable": config.get("configurable", {}) | self._own}

    # Back from the tool.

    async def _end(self, output: Output | None, error: BaseException | None) -> None:
        """Record how the call has ended, given what the middleware around the tool made of it."""
        attempts = self._attempts
        with self._lock:
            attempts.is_closed, is_left_running = True, attempts.under_way > 0
        if self.report:  # it was refused on its way to the tool
            return
        if is_left_running and self._run.record:  # so it records its own result
            self._is_unknown = True
            self.say_if_it_is_unknown(output)
            return
        attempts.is_in_doubt |= is_left_running
        ending = self._ending(output, error)
        await self._handle(ending)
        self._is_unknown = bool(self.report and self.report.status == "unknown")
        self.say_if_it_is_unknown(output)

    def _ending(self, output: Output | None, error: BaseException | None) -> Finish:
        attempts, run = self._attempts, self._run
        bookmark = self._bookmark.to_json() if self._bookmark else None
        end = partial(
            Finish,
            run=run,
            error=attempts.error,
            bookmark=bookmark,
            follows_a_doubt=attempts.was_in_doubt,
        )
        is_over = attempts.output is not None and not self._may_run_again
        if attempts.pause or (error is not None and is_pause(error) and not is_over):
            return end(stage="suspended", error=_PAUSED)
        if not attempts.count:
            return self._ending_short_of_the_tool(output, error)
        result = attempts.result
        if attempts.is_in_doubt and result and (self._has_effect or error or not output):
            if self._has_effect and run.record:
                return end(stage="unknown")
            result = result._replace(in_doubt=self._has_effect)
        if output is None and is_over:
            output = attempts.output  # an error came after it, or has spent the yes
        if output is None:
            return end(stage="failed", result=result and result._replace(failed=True))
        return end(result=result, stored=self._stored(self._with_notice_of_edit(output, run)))

    def _ending_short_of_the_tool(
        self, output: Output | None, error: BaseException | None
    ) -> Finish:
        """Middleware may have made the move by other means, as on a remote worker."""
        run, is_near = self._run, self._attempts.is_near
        if error is None and output is not None:
            message = answer_in(output, run.call.id, self._guard.messages_key)
            says_it_is_done = message is None or message.status != "error"
            result = Result(failed=True, in_doubt=says_it_is_done and self._has_effect)
            said = self._as_stored(str(message.text)) if message else None
            stored = self._stored(self._with_notice_of_edit(output, run))
            return Finish(run=run, result=result, stored=stored, error=said)
        is_ours = isinstance(error, LedgerError | ThreadBusyError)
        if error is None or is_ours or (is_near and not isinstance(error, Exception)):
            return Finish(run=run, stage="unstarted")
        said = self._described(error)
        is_lost = not isinstance(error, Exception) or is_a_lost_answer(error)
        if is_lost and self._has_effect and run.record and not is_near:
            return Finish(run=run, stage="unknown", error=said)
        return Finish(run=run, stage="failed", result=Result(failed=True), error=said)

    def _stored(self, output: Output) -> dict[str, Any] | None:
        if self._run.record is None:
            return None
        secrets, result = self._turn.secrets, self._attempts.result
        if secrets:
            secrets.masker.concealed(result and result.value)  # to know its secrets
        masker, key = secrets.masker if secrets else None, self._guard.messages_key
        return results.stored(output, self._writes, self._run.call.id, key, masker)

    def say_if_it_is_unknown(self, output: Output | None) -> None:
        """An error that was turned into a message must not read as if nothing had happened."""
        if not (output and self._is_unknown):
            return
        message = answer_in(output, self._run.call.id, self._guard.messages_key)
        if message:
            self._is_unknown = False  # so that it is said once
            if not str(message.text).startswith(wording.UNKNOWN):
                self._put_before(message, wording.UNKNOWN)
            self._with_notice_of_edit(message, self._run)
            message.status = "error"

    def _with_notice_of_edit(self, output: Output, about: Run | Report) -> Output:
        """The model's own message still shows what it proposed, so its answer says what ran."""
        is_edited = about.record and about.record.edit
        message = answer_in(output, about.call.id, self._guard.messages_key) if is_edited else None
        if message:
            prepared = about.prepared
            self._put_before(message, wording.edit_text(prepared.proposal.tool, prepared.shown))
        return output

    def _put_before(self, message: ToolMessage, notice: str) -> None:
        latest = find_latest_turn(self._guard.messages_of(self._request.state))
        if not put_before(message, notice, latest.message if latest else None):
            note_on(message, self._guard.policy.sha256, news=[notice])

    # Lookups.

    async def _look_up(self, lookups: Sequence[Lookup]) -> None:
        """Run the guard's own calls as it runs a model's, through the handler of this one."""
        turn, task = self._turn, self._task
        calls = [turn.call_for(lookup) for lookup in lookups]
        executions = [Execution(turn, task, self._request_for(c), self._handler) for c in calls]
        jobs = [partial(each._make_lookup, c) for each, c in zip(executions, calls, strict=True)]
        try:
            await task.io.together(jobs, task.config.get("max_concurrency") or len(jobs))
        finally:
            await turn.report(task, [each.report for each in executions])

    def _request_for(self, lookup: Call) -> ToolCallRequest:
        """It keeps whatever middleware has put in the runtime of this call."""
        own = request_for(self._task, lookup, self._turn.tools, self._request.state)
        runtime = replace(self._request.runtime, tool_call_id=lookup.id, config=own.runtime.config)
        return replace(own, runtime=runtime)

    async def _make_lookup(self, call: Call) -> None:
        """What the tool raises is told in the refusal of the call that needed it."""
        try:
            await self.answer(call)
        except (LedgerError, ThreadBusyError):
            raise
        except Exception as error:
            if not hasattr(self, "_run"):  # the fault is the guard's own
                raise
            cause = self._described(error)
            traceback = None if self._turn.secrets else error  # it would repeat what the error says
            logger.warning(
                "The guard's call of %s failed: %s", call.name, cause, exc_info=traceback
            )
