"""Lets one `async def` serve sync and async callers, so that the two cannot drift apart."""

import asyncio
import inspect
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager
from contextvars import copy_context
from functools import partial
from typing import Any, ParamSpec, TypeVar

_P = ParamSpec("_P")
_T = TypeVar("_T")
Job = Callable[[], Coroutine[Any, Any, None]]


class _BlockingLock:
    def __init__(self) -> None:
        self._lock = threading.Lock()

    async def __aenter__(self) -> None:
        self._lock.acquire()

    async def __aexit__(self, *error: object) -> None:
        self._lock.release()


class SyncIO:
    """Blocks where it would wait, so a coroutine that uses it never suspends."""

    is_async = False

    async def call(self, work: Callable[_P, _T], *args: _P.args, **kwargs: _P.kwargs) -> _T:
        return work(*args, **kwargs)

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def lock(self) -> AbstractAsyncContextManager[None]:
        return _BlockingLock()

    async def result_of(self, waiting: Awaitable[_T]) -> _T:
        """It gets a thread and an event loop of its own, since this thread may be running one."""
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(copy_context().run, asyncio.run, ASYNC.result_of(waiting)).result()

    async def together(
        self, jobs: Sequence[Job], at_most: int | None, *, has_effect: bool = False
    ) -> None:
        """Do the jobs side by side. One alone is done on this thread, with two exceptions.

        Its tool could start no event loop beside one that is running. And a signal, which only the
        main thread gets, must not cut an effect short.
        """
        is_at_risk = has_effect and threading.current_thread() is threading.main_thread()
        if len(jobs) == 1 and not (is_at_risk or running_loop()):
            await jobs[0]()
            return
        futures: list[Future[None]] = []
        submitting = threading.Lock()

        def begin(job: Job) -> None:
            with submitting:  # a pool does not wait for a thread whose start a signal has cut short
                if not futures:
                    return
            run_sync(job())

        with ThreadPoolExecutor(at_most) as pool:
            with submitting:
                futures += [pool.submit(copy_context().run, begin, job) for job in jobs]
            for future in futures:
                future.result()


class AsyncIO:
    """Keeps blocking work off the event loop."""

    is_async = True

    async def uninterrupted(self, work: Awaitable[_T]) -> tuple[_T, asyncio.CancelledError | None]:
        """Finish some work though the task is cancelled, and return the cancellation with it."""
        future, cancellation = asyncio.ensure_future(work), None
        while not future.done():
            try:
                await asyncio.wait([future])
            except asyncio.CancelledError as error:
                cancellation = error
        if cancellation and (future.cancelled() or future.exception()):
            raise cancellation
        return future.result(), cancellation

    async def call(self, work: Callable[_P, _T], *args: _P.args, **kwargs: _P.kwargs) -> _T:
        return await in_a_thread(partial(work, *args, **kwargs))

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    def lock(self) -> AbstractAsyncContextManager[None]:
        return asyncio.Lock()

    async def result_of(self, waiting: Awaitable[_T]) -> _T:
        return await waiting

    async def together(
        self, jobs: Sequence[Job], at_most: int | None, *, has_effect: bool = False
    ) -> None:
        if len(jobs) == 1:
            await jobs[0]()
            return
        slots = asyncio.Semaphore(at_most or len(jobs))

        async def in_its_turn(job: Job) -> None:
            async with slots:
                await job()

        # It waits for all, even when cancelled: a job that is left behind may still hold a call.
        for error in await asyncio.gather(*map(in_its_turn, jobs), return_exceptions=True):
            if error:
                raise error


IO = SyncIO | AsyncIO
SYNC, ASYNC = SyncIO(), AsyncIO()


def in_a_thread(work: Callable[[], _T], pool: Executor | None = None) -> Awaitable[_T]:
    """Like `asyncio.to_thread`, which waits for ever if the work raises `StopIteration`."""
    loop = asyncio.get_running_loop()  # a coroutine turns that into a `RuntimeError`
    return loop.run_in_executor(pool, copy_context().run, lambda: run_sync(SYNC.call(work)))


def running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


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


async def call_the_host(io: IO, function: Callable[..., Any], *args: Any) -> Any:
    """Give the result of a host's function, sync or async. A sync one does not block a loop."""
    is_async = inspect.iscoroutinefunction(function)
    value = function(*args) if is_async else await io.call(function, *args)
    return await io.result_of(value) if inspect.isawaitable(value) else value
