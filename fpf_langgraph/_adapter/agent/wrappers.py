"""What the guard does about tool wrappers that stand before it in an agent.

Such a wrapper may change a call, so a person is asked only once the call has passed it. It may also
catch every exception, so the pause is raised again outside it.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import monotonic
from typing import Any

from langgraph.errors import GraphInterrupt

from fpf_langgraph._adapter.task import GraphTask

_GATHERING_SECONDS, _POLL_SECONDS = 1, 0.002

_pauses: ContextVar[list[GraphInterrupt]] = ContextVar("pauses")


def outermost(wrap: Callable[..., Any]) -> Callable[..., Any]:
    """An agent's whole chain of wrappers, which cannot keep a pause in."""
    return _raising_the_pause()(wrap)


def outermost_async(wrap: Callable[..., Any]) -> Callable[..., Any]:
    async def whole(*args: Any) -> Any:
        with _raising_the_pause():
            return await wrap(*args)

    return whole


@contextmanager
def _raising_the_pause() -> Iterator[None]:
    pauses: list[GraphInterrupt] = []
    token = _pauses.set(pauses)
    try:
        yield
    except Exception:
        if not pauses:
            raise
    finally:
        _pauses.reset(token)
    if pauses:
        raise pauses[0]


def note_pause(pause: GraphInterrupt | None) -> None:
    """Say how the guard's latest part in this call has ended: in this pause, or in none."""
    _pauses.get([])[:] = filter(None, [pause])


async def await_siblings(task: GraphTask, arrived: set[str]) -> bool:
    """Give the turn's other calls time to pass their wrappers. False if some have yet to."""
    deadline = monotonic() + _GATHERING_SECONDS
    while _pauses.get(None) is not None and not task.internals.unfinished_tasks <= arrived:
        if monotonic() > deadline or len(arrived) == task.config.get("max_concurrency"):
            return False
        await task.io.sleep(_POLL_SECONDS)
    return True
