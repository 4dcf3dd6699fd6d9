"""What the guard does about tool wrappers that stand before it in an agent.

Such a wrapper may change a call, so a person is asked only once the call has passed it. It may also
catch every exception, so the guard's own are raised again outside it.
"""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

from fpf_langgraph._adapter.guard import Guard
from fpf_langgraph._adapter.task import GraphTask
from fpf_langgraph._adapter.turn import GuardedTurn
from fpf_langgraph._runtime.calls import Call
from fpf_langgraph._runtime.io import awaitable, run_sync
from fpf_langgraph._runtime.wording import MOVE_TOOL

_GATHERING_SECONDS, _POLL_SECONDS = 1, 0.002


@dataclass(slots=True)
class Passage:
    """What the guard's latest part in one call has left for the layer outside the wrappers."""

    error: Exception | None = None  # a pause, or trouble with the ledger or the thread
    amend: Callable[[Any], None] = lambda output: None  # what a wrapper has made of an error


# It is None if no wrapper stands before the guard.
current_passage: ContextVar[Passage | None] = ContextVar("passage", default=None)


def outermost(wrap: Callable[..., Any]) -> Callable[..., Any]:
    """An agent's whole chain of wrappers, which cannot keep the guard's exceptions in."""
    return lambda *args: run_sync(outermost_async(awaitable(wrap))(*args))


def outermost_async(wrap: Callable[..., Any]) -> Callable[..., Any]:
    async def whole(*args: Any) -> Any:
        token = current_passage.set(passage := Passage())
        try:
            output = await wrap(*args)
        except Exception:
            if passage.error is None:
                raise
        finally:
            current_passage.reset(token)
        if passage.error:
            raise passage.error
        passage.amend(output)
        return output

    return whole


@dataclass(slots=True)
class Gathering:
    """One turn's calls, as they come through the wrappers, each in a task of its own."""

    _arrived: set[str] = field(default_factory=set)
    _is_changed: bool = False
    _is_joint: bool | None = None  # until the calls have gathered

    async def join(self, turn: GuardedTurn, task: GraphTask, call: Call) -> bool:
        """Put the call into its turn as it now is. True if one request is to show them all.

        Where calls are being changed, none is shown before it has come through.
        """
        if self._is_joint is None:
            for at, each in enumerate(turn.calls):
                if each.key == call.key and each is not call:
                    turn.calls[at], self._is_changed = call, True
            self._arrived.add(task.id)
            may_pause = any(_may_pause(turn.guard, each.name) for each in turn.calls)
            is_whole = not may_pause or await self._await_the_others(task)
        if self._is_joint is None:
            self._is_joint = is_whole or not self._is_changed
        return self._is_joint and bool(call in turn.calls or turn.driver.progress.request)

    async def _await_the_others(self, task: GraphTask) -> bool:
        deadline = monotonic() + _GATHERING_SECONDS
        while not task.internals.unfinished_tasks <= self._arrived:
            if monotonic() > deadline or len(self._arrived) == task.config.get("max_concurrency"):
                return False
            await task.io.sleep(_POLL_SECONDS)
        return True


def _may_pause(guard: Guard, tool: str) -> bool:
    moves = guard.policy.program.moves_by_tool.get(tool, ())
    return tool == MOVE_TOOL or any(
        move.may_need_a_person or any(need.evidence.prompt for need in move.all_needs())
        for move in moves
    )
