"""Opens the turn that a graph's state is at, and hands back what became of it."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from langchain_core.messages import AnyMessage
from langgraph.types import Command

from fpf_langgraph._adapter.callers import delegating
from fpf_langgraph._adapter.channel import turn_writes
from fpf_langgraph._adapter.guard import Guard
from fpf_langgraph._adapter.history import ModelTurn, interval_since, turns_backwards
from fpf_langgraph._adapter.listening import said_since
from fpf_langgraph._adapter.task import GraphTask
from fpf_langgraph._runtime.calls import Call
from fpf_langgraph._runtime.changes import Change, Json
from fpf_langgraph._runtime.task import ModelMessage, Pause
from fpf_langgraph._runtime.thread import Update
from fpf_langgraph._runtime.turn import RecordedTurn


def latest_turn(messages: Sequence[AnyMessage]) -> ModelTurn:
    latest = next(turns_backwards(messages), None)
    if latest is None:
        raise ValueError("the guard needs a model's message, and the state holds none")
    return latest


async def open_turn(
    guard: Guard, task: GraphTask, state: Any, latest: ModelTurn, calls: list[Call]
) -> RecordedTurn:
    policy = guard.policy
    since = partial(interval_since, guard.messages_of(state), policy.program)
    hears = policy.program.hears_the_user
    said = partial(said_since, task, state, guard.messages_key) if hears else None
    message = ModelMessage(latest.id, latest.person_wrote_after, since, said)
    return await RecordedTurn.open(policy, task, guard.copy_in(state), message, calls)


@asynccontextmanager
async def playing(
    turn: RecordedTurn, task: GraphTask, calls: Sequence[Call]
) -> AsyncIterator[None]:
    """However the task ends, its decisions are reported, and nothing that it did is forgotten."""
    try:
        with delegating(turn, task.thread_id):
            yield
    except Exception as error:
        await turn.keep_a_spare(task)
        await turn.report(task, calls)
        if isinstance(error, Pause):
            raise await task.interruption(error.request) from None
        raise
    await turn.report(task, calls)


async def update_after(
    turn: RecordedTurn, task: GraphTask, state: Any, outputs: Any, by: Call | None = None
) -> Json:
    """The guard's part of the task's update. `by` is its call, if the turn has other tasks too."""
    parts = outputs if isinstance(outputs, list) else [outputs]
    hands_off = any(isinstance(part, Command) and part.graph for part in parts)
    if turn.has_a_spare or hands_off:  # a handoff to the parent graph drops the update
        await turn.keep_a_spare(task)
    updates = turn.thread.updates(by.key if by else None)
    current_map = Update(turn.thread.seen, Change(("map",), turn.policy.engine.map_sha256), None)
    return turn_writes(state, [*updates, current_map])
