"""Lets one `async def` serve sync and async callers, so that the two cannot drift apart."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AbstractAsyncContextManager
from functools import partial
from typing import Any, ParamSpec, TypeVar

_P = ParamSpec("_P")
_T = TypeVar("_T")


class _BlockingLock:
    def __init__(self) -> None:
        self._lock = threading.Lock()

    async def __aenter__(self) -> None:
        self._lock.acquire()

    async def __aexit__(self, *error: object) -> None:
        self._lock.release()


class SyncIO:
    """Blocks where it would wait, so a coroutine that uses it never suspends."""

    async def call(self, work: Callable[_P, _T], *args: _P.args, **kwargs: _P.kwargs) -> _T:
        return work(*args, **kwargs)

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def lock(self) -> AbstractAsyncContextManager[None]:
        return _BlockingLock()


class AsyncIO:
    """Keeps blocking work off the event loop."""

    async def call(self, work: Callable[_P, _T], *args: _P.args, **kwargs: _P.kwargs) -> _T:
        return await asyncio.to_thread(work, *args, **kwargs)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    def lock(self) -> AbstractAsyncContextManager[None]:
        return asyncio.Lock()


IO = SyncIO | AsyncIO
SYNC, ASYNC = SyncIO(), AsyncIO()


def awaitable(work: Callable[_P, _T]) -> Callable[_P, Awaitable[_T]]:
    """Give a sync handler the shape of an async one."""
    return partial(SYNC.call, work)


def run_sync(coroutine: Coroutine[Any, Any, _T]) -> _T:
    """Run a coroutine that waits only through `SYNC`. It needs no event loop."""
    try:
        coroutine.send(None)
    except StopIteration as done:
        return done.value  # type: ignore[no-any-return]
    coroutine.close()
    raise RuntimeError("the guard had to wait in a sync run; use ainvoke or astream")
