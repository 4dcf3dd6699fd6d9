"""Tells an agent that a tool starts which guarded agent called that tool."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from fpf_core._seam import Said
from fpf_langgraph._runtime.thread import Thread
from fpf_langgraph._runtime.turn import RecordedTurn


class Caller(NamedTuple):
    """The guarded agent inside whose tool this code runs."""

    thread: Thread
    said: Said | None  # None if neither its map nor that of an agent around it has a use for it
    users_thread: str | None


_caller: ContextVar[Caller | None] = ContextVar("caller", default=None)


def current_caller() -> Caller | None:
    return _caller.get()


@contextmanager
def delegating(turn: RecordedTurn, thread_id: str | None) -> Iterator[None]:
    """An agent that a tool starts in here has no user of its own, even on a thread of its own."""
    outer = _caller.get() or Caller(turn.thread, None, thread_id)
    said = turn.thread.now.memory.said if turn.policy.program.hears_the_user else outer.said
    token = _caller.set(Caller(turn.thread, said, outer.users_thread))
    try:
        yield
    finally:
        _caller.reset(token)
