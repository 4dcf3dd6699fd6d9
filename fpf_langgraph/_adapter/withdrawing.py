"""Withdraws an ask as soon as a person writes past it.

The guard's next turn would do so too, but there is none unless the model calls a tool again. Until
then the request would seem to wait.
"""

import asyncio
from functools import partial
from typing import Any

from langgraph.config import get_config

from fpf_langgraph._adapter.guard import Guard
from fpf_langgraph._adapter.history import interval_since, turns_backwards
from fpf_langgraph._adapter.task import GraphTask
from fpf_langgraph._runtime.io import ASYNC, IO, SYNC, run_sync
from fpf_langgraph._runtime.reporting import logger
from fpf_langgraph._runtime.task import ModelMessage
from fpf_langgraph._runtime.turn import RecordedTurn

_under_way: set[asyncio.Task[None]] = set()  # an event loop holds its tasks only weakly


def withdraw_overtaken(guard: Guard, state: Any) -> None:
    """For sync code. On an event loop, which must not block, it goes on beside the model's call."""
    message = _overtaken(guard, state)
    if message is None:
        return
    try:
        loop = asyncio.get_running_loop()
    except RuntimeError:
        run_sync(_withdraw(SYNC, guard, state, message))
    else:
        task = loop.create_task(_withdraw(ASYNC, guard, state, message))
        _under_way.add(task)
        task.add_done_callback(_under_way.discard)


async def awithdraw_overtaken(guard: Guard, state: Any) -> None:
    message = _overtaken(guard, state)
    if message:
        await _withdraw(ASYNC, guard, state, message)


def _overtaken(guard: Guard, state: Any) -> ModelMessage | None:
    """The model's last message, if it made calls and a person has written since."""
    messages = guard.messages_of(state)
    latest = next(turns_backwards(messages), None)
    if latest and latest.person_wrote_after and latest.message.tool_calls:
        since = partial(interval_since, messages, guard.policy.program)
        return ModelMessage(latest.id, True, since) if guard.policy.enforcing else None
    return None


async def _withdraw(io: IO, guard: Guard, state: Any, message: ModelMessage) -> None:
    try:
        task = GraphTask(get_config(), io)
    except RuntimeError:  # the host is looking at a snapshot, outside any run
        return
    try:
        if task.can_pause:
            await RecordedTurn.withdraw(guard.policy, task, guard.copy_in(state), message)
    except Exception:  # the model can answer all the same, and the next turn tries again
        logger.warning("An ask could not be withdrawn", exc_info=True)
