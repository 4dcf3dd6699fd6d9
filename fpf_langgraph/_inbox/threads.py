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

from langchain_core.messages import BaseMessage, convert_to_messages
from langgraph.pregel import Pregel
from langgraph.types import StateSnapshot
from langgraph_sdk.client import LangGraphClient, SyncLangGraphClient
from langgraph_sdk.errors import NotFoundError

Json = dict[str, Any]

_WOKEN = "fpf_woken"  # in the metadata of each checkpoint that a waking writes


@dataclass(frozen=True, slots=True, kw_only=True)
class ThreadStatus:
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
    async def status(self) -> ThreadStatus: ...

    async def messages_at(self, checkpoint: str) -> list[BaseMessage] | None:
        """Return its conversation as it was then, or None if that checkpoint is gone."""

    async def saved_secrets(self) -> list[Json]:
        """Return the real values that the guard has saved with it, where they can be read."""

    async def run(self, status: ThreadStatus) -> None:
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

    async def status(self) -> ThreadStatus:
        state = await self._state()
        return _status(
            state.config["configurable"].get("checkpoint_id"),
            [([each.id for each in task.interrupts], task.result) for task in state.tasks],
            state.metadata,
        )

    async def messages_at(self, checkpoint: str) -> list[BaseMessage] | None:
        state = await self._state(checkpoint)
        if state.created_at is None:
            return None
        return _messages_in(state.values) or _messages_below(await self._state(checkpoint, True))

    async def saved_secrets(self) -> list[Json]:
        saver, address = self.graph.checkpointer, self._address(checkpoint_ns="fpf-secrets")
        if self.is_async:
            saved = [each async for each in saver.alist(address)]
        else:
            saved = await called(lambda: list(saver.list(address)))
        return [each.checkpoint["channel_values"]["fpf"]["secrets"] for each in saved]

    async def _state(self, checkpoint: str | None = None, subgraphs: bool = False) -> Any:
        address = self._address(checkpoint_id=checkpoint) if checkpoint else self._address()
        if self.is_async:
            with suppress(NotImplementedError):  # this process has a sync checkpointer
                return await self.graph.aget_state(address, subgraphs=subgraphs)
        self.is_async = False
        return await called(self.graph.get_state, address, subgraphs=subgraphs)

    def _address(self, **more: str) -> Json:
        return {"configurable": {"thread_id": self.thread_id, **more}}

    async def run(self, status: ThreadStatus) -> None:
        config = {"configurable": {"thread_id": self.thread_id}, "metadata": {_WOKEN: True}}
        invoke = self.graph.ainvoke if self.is_async else self.graph.invoke
        await called(invoke, None, config, context=self.context)


@dataclass(slots=True)
class _OnServer:
    client: Any
    thread_id: str
    context: Any

    async def status(self) -> ThreadStatus:
        try:
            thread = await self._ask(self.client.threads.get)
            state = await self._ask(self.client.threads.get_state)
        except NotFoundError:
            return ThreadStatus()
        return _status(
            (state["checkpoint"] or {}).get("checkpoint_id"),
            [
                ([each["id"] for each in task["interrupts"]], task["result"])
                for task in state["tasks"]
            ],
            state["metadata"],
            is_busy=thread["status"] == "busy",
        )

    async def messages_at(self, checkpoint: str) -> list[BaseMessage] | None:
        get_state = self.client.threads.get_state
        try:
            state = await self._ask(get_state, checkpoint_id=checkpoint, subgraphs=True)
        except NotFoundError:
            return None
        return _messages_below(state) if state["created_at"] else None

    async def saved_secrets(self) -> list[Json]:
        return []  # a server gives no namespace that is not a subgraph's

    async def _ask(self, method: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """An async client's open connections belong to one event loop, so none is left open."""
        headers = {"Connection": "close"} if isinstance(self.client, LangGraphClient) else None
        return await called(method, self.thread_id, *args, **kwargs, headers=headers)

    async def run(self, status: ThreadStatus) -> None:
        await self._ask(
            self.client.runs.wait,
            status.metadata.get("assistant_id") or status.metadata["graph_id"],
            metadata={_WOKEN: True},
            context=self.context,
            multitask_strategy="reject",
            on_disconnect="continue",
        )


def _status(
    checkpoint: str | None,
    tasks: list[tuple[list[str], Any]],
    metadata: Mapping[str, Any] | None,
    *,
    is_busy: bool = False,
) -> ThreadStatus:
    """Each task is given as the ids of its interrupts, and its result if it has finished."""
    interrupts = frozenset(each for ids, _ in tasks for each in ids)
    is_paused = bool(interrupts) and all(ids or result is not None for ids, result in tasks)
    return ThreadStatus(
        checkpoint=checkpoint or "",
        interrupts=interrupts,
        is_at_rest=not is_busy and (is_paused or not tasks),
        is_busy=is_busy,
        metadata=metadata or {},
    )


def _messages_in(values: Any) -> list[BaseMessage]:
    """Return the conversation in a graph's state: `messages`, or else its first list of them."""
    if not isinstance(values, Mapping):
        values = {"messages": values}
    for name, value in sorted(values.items(), key=lambda pair: pair[0] != "messages"):
        if isinstance(value, list) and value and (name == "messages" or _is_a_message(value[0])):
            with suppress(ValueError, NotImplementedError):
                return convert_to_messages(value)
    return []


def _is_a_message(value: Any) -> bool:
    return isinstance(value, BaseMessage) or (
        isinstance(value, dict) and "content" in value and bool({"type", "role"} & value.keys())
    )


def _messages_below(state: Any) -> list[BaseMessage]:
    """Return the outermost conversation in a state or, if it has none, in its subgraphs."""
    if isinstance(state, StateSnapshot):
        values, below = state.values, [task.state for task in state.tasks]
    elif isinstance(state, dict) and "values" in state:  # from a server
        values, below = state["values"], [task["state"] for task in state["tasks"]]
    else:
        return []
    return _messages_in(values) or next(filter(None, map(_messages_below, below)), [])
