"""Code that is running and may call tools: the tool of a guarded call, or a node or a task."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from threading import Lock
from typing import Any

from langchain_core.tools import ToolException
from langgraph.errors import GraphInterrupt

from fpf_core._seam.values import MAX_LISTED
from fpf_langgraph._adapter.turn import GuardedTurn
from fpf_langgraph._runtime import wording
from fpf_langgraph._runtime.calls import Code
from fpf_langgraph._runtime.io import IO, running_loop

_QUIET_SECONDS = 0.02  # with no call under way, after which no more are taken to be coming


class CallRefusedError(ToolException):
    """The guard did not run a call that code made, or has no result for it. The text says why."""


@dataclass(eq=False)
class Script:
    """One run of the code. It keeps the calls in order that the code makes side by side."""

    name: str
    turn: GuardedTurn
    task_id: str
    runtime: Any = None  # that of the tool whose code it is
    made: set[str] = field(default_factory=set)
    moves: list[str] = field(default_factory=list)  # the tools of those that have taken effect
    news: list[str] = field(default_factory=list)  # for the model, which sees none of the calls
    refusals: list[str] = field(default_factory=list)  # which the code may catch
    pauses: list[GraphInterrupt] = field(default_factory=list)
    _counts: dict[str, int] = field(default_factory=dict)
    _has_paused: bool = False
    _under_way: int = 0
    _lock: Lock = field(default_factory=Lock)

    @property
    def code(self) -> Code:
        return Code(self.name, self.made, is_a_turn=self.runtime is None)

    def key_for(self, tool: str, args: Any) -> str:
        """Only calls that are alike are counted, so the order of the others makes no difference."""
        proposed = {"id": "", "name": tool, "args": args}
        first = self.turn.key_of(self.name, 0, proposed)
        with self._lock:
            own = self.turn.key_of(self.name, self._counts.setdefault(first, 0), proposed)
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
                raise self.pause()
            self._under_way += 1
        try:
            try:
                return await call()
            finally:
                with self._lock:
                    self._under_way -= 1
        except GraphInterrupt as pause:
            self.pauses.append(pause)
            await self._await_the_others(io)
            self._has_paused = True
            raise self.pause() from None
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

    def pause(self) -> GraphInterrupt:
        """One interrupt with all that the calls have asked."""
        asked = {each.id: each for pause in self.pauses for each in pause.args[0]}
        return self.pauses[0] if len(self.pauses) == 1 else GraphInterrupt([*asked.values()])

    def cut_off_by(self, refusal: CallRefusedError) -> str:
        """The answer of a tool that has let a refusal through."""
        self.refusals = [each for each in self.refusals if str(refusal) not in each]
        return wording.cut_off_text(str(refusal), self.moves)


current_script: ContextVar[Script | None] = ContextVar("script", default=None)
