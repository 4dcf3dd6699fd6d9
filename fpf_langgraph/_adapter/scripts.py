"""Code that is running and may call tools: the tool of a guarded call, or a node or a task."""

import warnings
from collections import Counter
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import replace
from threading import Lock
from typing import Any

from langchain_core.messages import ToolCall
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, ToolException
from langgraph.errors import GraphInterrupt
from langgraph.prebuilt.tool_node import ToolRuntime

from fpf_core._seam.values import MAX_LISTED, GuardWarning
from fpf_langgraph._adapter.internals import interpreter_behind
from fpf_langgraph._adapter.messages import error_message
from fpf_langgraph._adapter.toolbox import KnownTool
from fpf_langgraph._adapter.turn import GuardedTurn
from fpf_langgraph._runtime import wording
from fpf_langgraph._runtime.calls import Code
from fpf_langgraph._runtime.io import IO, running_loop

_QUIET_SECONDS = 0.02  # with no call under way, after which no more are taken to be coming

_SWALLOWED = (
    "a call that {tool!r} made had to wait for an answer, but {tool!r} caught the pause, so nobody"
    " was asked and that call did not run: let GraphBubbleUp through"
)


class CallRefusedError(ToolException):
    """The guard did not run a call that code made, or has no result for it. The text says why."""


class Script:
    """One run of the code. It keeps the calls in order that the code makes side by side."""

    def __init__(self, name: str, turn: GuardedTurn, task_id: str, runtime: Any = None) -> None:
        self.turn, self.task_id, self.runtime = turn, task_id, runtime
        self.made: set[str] = set()
        self.code = Code(name, self.made, is_a_turn=runtime is None)
        self.moves: list[str] = []  # the tools of those that have taken effect
        self.news: list[str] = []  # for the model, which sees none of the calls
        self.refusals: list[str] = []  # which the code may catch, and so keep from the model
        self._counts: Counter[str] = Counter()
        self._pauses: list[GraphInterrupt] = []
        self._has_paused, self._under_way, self._lock = False, 0, Lock()

    def key_for(self, tool: str, args: Any) -> str:
        """Only calls that are alike are counted, so the order of the others makes no difference."""
        proposed = {"id": "", "name": tool, "args": args}
        first = self.turn.key_of(self.code.name, 0, proposed)
        with self._lock:
            own = self.turn.key_of(self.code.name, self._counts[first], proposed)
            self._counts[first] += 1
            key = self.code.key_for(tool, own)
            self.made.add(key)
        return key

    @property
    def for_the_model(self) -> list[str]:
        return [*self.news, *list(dict.fromkeys(self.refusals))[:MAX_LISTED]]

    async def make(self, io: IO, call: Callable[[], Awaitable[Any]]) -> Any:
        """Make one call. What it raises waits for the others, which the code would cancel.

        Once a pause has been raised no call is made, so `try ... catch` is no way round it.
        """
        with self._lock:
            if self._has_paused:
                raise self._pause()
            self._under_way += 1
        try:
            try:
                return await call()
            finally:
                with self._lock:
                    self._under_way -= 1
        except GraphInterrupt as pause:
            self._pauses.append(pause)
            await self._await_the_others(io)
            self._has_paused = True
            raise self._pause() from None
        except Exception:
            await self._await_the_others(io)
            raise

    async def _await_the_others(self, io: IO) -> None:
        if not io.is_async and running_loop():
            return  # they could not go on meanwhile
        quiet_at = None
        while self._under_way or quiet_at != len(self.made):
            quiet_at = None if self._under_way else len(self.made)
            await io.sleep(_QUIET_SECONDS)

    def _pause(self) -> GraphInterrupt:
        """One interrupt with all that the calls have asked."""
        asked = {each.id: each for pause in self._pauses for each in pause.args[0]}
        return self._pauses[0] if len(self._pauses) == 1 else GraphInterrupt([*asked.values()])

    async def run_tool(
        self, tool: KnownTool, io: IO, call: ToolCall, config: RunnableConfig, *, has_effect: bool
    ) -> tuple[Any, Any]:
        """Like `KnownTool.run`, with this as the script of whatever calls the tool makes."""
        interpreter = interpreter_behind(tool.tool)
        if interpreter:
            interpreter.expose(self.runtime, self.turn.guard.toolbox.guarded)
        args = {name: self._with_guarded_tools(value) for name, value in call["args"].items()}
        token = current_script.set(self)
        try:
            ended = await tool.run(io, call | {"args": args}, config)
        except CallRefusedError as refusal:
            ended = error_message(call, wording.cut_off_text(str(refusal), self.moves)), refusal
            self.refusals = [each for each in self.refusals if str(refusal) not in each]
        except Exception:
            if self._pauses:
                raise self._pause() from None
            raise
        finally:
            current_script.reset(token)
        if self._pauses and (interpreter or not has_effect):
            raise self._pause()
        if self._pauses:  # it has gone on to its end, and must not be run again
            warnings.warn(_SWALLOWED.format(tool=tool.tool.name), GuardWarning, stacklevel=2)
        return ended

    def _with_guarded_tools(self, value: Any) -> Any:
        """A tool finds its agent's other tools in its runtime."""
        if not isinstance(value, ToolRuntime):
            return value
        guard = self.turn.guard

        def guarded(tool: BaseTool) -> BaseTool:
            return tool if guard.policy.is_only_free(tool.name) else guard.toolbox.guarded(tool)

        return replace(value, tools=list(map(guarded, value.tools)))


current_script: ContextVar[Script | None] = ContextVar("script", default=None)
