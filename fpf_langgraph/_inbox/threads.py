"""A thread as seen from outside its run: in this process, or on a LangGraph server."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

from langgraph.pregel import Pregel
from langgraph_sdk.client import LangGraphClient, SyncLangGraphClient
from langgraph_sdk.errors import NotFoundError

_WOKEN = "fpf_woken"  # in the metadata of each checkpoint that a waking writes


@dataclass(frozen=True, slots=True, kw_only=True)
class Standing:
    """Where a thread stands. The defaults are those of one that has no checkpoint."""

    checkpoint: str = ""  # later ones sort higher
    interrupts: frozenset[str] = frozenset()
    is_at_rest: bool = True  # it has finished or paused, and is not in the middle of a step
    is_busy: bool = False  # a run is under way, which only a server can know
    metadata: Mapping[str, Any] = field(default_factory=dict)

    @property
    def was_woken(self) -> bool:
        return bool(self.metadata.get(_WOKEN))

    @property
    def was_updated(self) -> bool:
        return self.metadata.get("source") == "update"


class Thread(Protocol):
    async def look(self) -> Standing: ...

    async def run(self, standing: Standing) -> None:
        """Run it with no input, until it finishes or pauses."""


def thread_in(graph: Any, thread_id: str, *, is_async: bool, context: Any = None) -> Thread:
    if isinstance(graph, LangGraphClient | SyncLangGraphClient):
        return _OnServer(graph, thread_id, context)
    check_graph(graph)
    return _InProcess(graph, thread_id, context, is_async)


def check_graph(graph: Any) -> None:
    if isinstance(graph, LangGraphClient | SyncLangGraphClient):
        return
    if not isinstance(graph, Pregel):
        kind = type(graph).__name__
        raise TypeError(f"expected a compiled graph or a langgraph_sdk client, not {kind}")
    if isinstance(graph.checkpointer, bool | None):
        raise TypeError(
            "the graph has no checkpointer, so none of its threads can be resumed here; for a graph"
            " that a LangGraph server runs, give a client of that server"
        )


async def called(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Call the host's function, sync or async.

    A sync one may take minutes, so it gets a thread of its own and leaves the loop's pool free.
    """
    work = partial(function, *args, **kwargs)
    if inspect.iscoroutinefunction(function):
        return await work()
    pool = ThreadPoolExecutor(1, "fpf-queue")
    try:
        result = await asyncio.wrap_future(pool.submit(copy_context().run, work))
    finally:
        pool.shutdown(wait=False)
    return await result if isinstance(result, Awaitable) else result


@dataclass(slots=True)
class _InProcess:
    graph: Any
    thread_id: str
    context: Any
    is_async: bool  # some tools and middleware work only one way, so it is run as it was before

    async def look(self) -> Standing:
        config, state = {"configurable": {"thread_id": self.thread_id}}, None
        if self.is_async:
            with suppress(NotImplementedError):  # this process has a sync checkpointer
                state = await self.graph.aget_state(config)
        if state is None:
            self.is_async = False
            state = await called(self.graph.get_state, config)
        return _standing(
            state.config["configurable"].get("checkpoint_id"),
            [([each.id for each in task.interrupts], task.result) for task in state.tasks],
            state.metadata,
        )

    async def run(self, standing: Standing) -> None:
        config = {"configurable": {"thread_id": self.thread_id}, "metadata": {_WOKEN: True}}
        invoke = self.graph.ainvoke if self.is_async else self.graph.invoke
        await called(invoke, None, config, context=self.context)


@dataclass(slots=True)
class _OnServer:
    client: Any
    thread_id: str
    context: Any

    async def look(self) -> Standing:
        try:
            thread = await called(self.client.threads.get, self.thread_id)
            state = await called(self.client.threads.get_state, self.thread_id)
        except NotFoundError:
            return Standing()
        return _standing(
            (state["checkpoint"] or {}).get("checkpoint_id"),
            [
                ([each["id"] for each in task["interrupts"]], task["result"])
                for task in state["tasks"]
            ],
            state["metadata"],
            is_busy=thread["status"] == "busy",
        )

    async def run(self, standing: Standing) -> None:
        await called(
            self.client.runs.wait,
            self.thread_id,
            standing.metadata.get("assistant_id") or standing.metadata["graph_id"],
            metadata={_WOKEN: True},
            context=self.context,
            multitask_strategy="reject",
            on_disconnect="continue",
        )


def _standing(
    checkpoint: str | None,
    tasks: list[tuple[list[str], Any]],
    metadata: Mapping[str, Any] | None,
    *,
    is_busy: bool = False,
) -> Standing:
    """Each task is given as the ids of its interrupts, and its result if it has finished."""
    interrupts = frozenset(each for ids, _ in tasks for each in ids)
    is_paused = bool(interrupts) and all(ids or result is not None for ids, result in tasks)
    return Standing(
        checkpoint=checkpoint or "",
        interrupts=interrupts,
        is_at_rest=not is_busy and (is_paused or not tasks),
        is_busy=is_busy,
        metadata=metadata or {},
    )
