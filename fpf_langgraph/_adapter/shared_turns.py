"""An agent starts one task for each call. Those of one turn share it, so it is opened only once.

That is only a saving: a task that does not find its turn here opens it from the ledger.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from fpf_langgraph._adapter.guard import Guard
from fpf_langgraph._adapter.runs import agent_in
from fpf_langgraph._adapter.task import GraphTask
from fpf_langgraph._ledger.records import OVER
from fpf_langgraph._runtime.calls import Call
from fpf_langgraph._runtime.turn import RecordedTurn


@dataclass(slots=True)
class _Entry:
    opening: Any  # a lock of the task's kind, sync or async
    guard: Guard  # as it was when the first task began, though a map may be reloaded since
    turn: RecordedTurn | None = None
    awaited: set[Call] = field(default_factory=set)  # the calls whose tasks have yet to end


async def join_turn(
    task: GraphTask, guard: Guard, open_turn: Callable[[Guard], Awaitable[RecordedTurn]]
) -> tuple[Guard, RecordedTurn]:
    entry: _Entry = task.run.turns.setdefault(_key(task), _Entry(task.io.lock(), guard))
    async with entry.opening:
        if entry.turn is None:
            turn = await open_turn(entry.guard)
            ended = {call for call in turn.calls if task.is_resumed and _has_ended(turn, call)}
            entry.turn, entry.awaited = turn, set(turn.calls) - ended
    return entry.guard, entry.turn


def leave_turn(task: GraphTask, call: Call) -> None:
    """A turn holds the whole conversation, so the last task to leave lets go of it."""
    entry = task.run.turns.get(_key(task))
    if entry and entry.turn:
        entry.awaited.discard(call)
        if not entry.awaited:
            task.run.turns.pop(_key(task), None)


def _has_ended(turn: RecordedTurn, call: Call) -> bool:
    """LangGraph does not run again a task that finished before its siblings paused."""
    record = turn.record_of(call)
    return record.status in OVER if record else not call.verdict.is_open


def _key(task: GraphTask) -> tuple[object, int]:
    return agent_in(task.runtime), task.config["metadata"]["langgraph_step"]
