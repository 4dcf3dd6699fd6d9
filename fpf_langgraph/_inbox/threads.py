"""A thread as seen from outside its run: in this process, or on a LangGraph server."""

import asyncio
import inspect
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, Protocol
from uuid import UUID, uuid4

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage, convert_to_messages
from langchain_core.runnables.config import merge_configs
from langgraph.pregel import Pregel
from langgraph.types import StateSnapshot
from langgraph_sdk.client import LangGraphClient, SyncLangGraphClient
from langgraph_sdk.errors import ConflictError, NotFoundError
from pydantic_core import to_jsonable_python

from fpf_langgraph._adapter.checkpointers import location_of
from fpf_langgraph._adapter.internals import is_a_checkpointers
from fpf_langgraph._adapter.task import SECRETS, WOKEN, documents_in, namespace_of
from fpf_langgraph._ledger import LedgerError
from fpf_langgraph._pending import Pending, pending
from fpf_langgraph._runtime.events import ThreadBusyError
from fpf_langgraph._runtime.io import ASYNC, in_a_thread
from fpf_langgraph._runtime.resumption import rebuilt_context

Json = dict[str, Any]

_AGENTS_TOOLS = "tools"  # the name of their node
_ASSISTANT = ("assistant_id", "graph_id")


class Failure(NamedTuple):
    """A task's error. It stays in the checkpoint while the task is run again."""

    task: str
    node: str
    kind: str  # the name of its class


@dataclass(frozen=True, slots=True, kw_only=True)
class ThreadStatus:
    """Where a thread stands. The defaults are those of one that has no checkpoint."""

    checkpoint: str = ""  # later ones sort higher
    interrupts: frozenset[str] = frozenset()
    requests: frozenset[str] = frozenset()  # those of them that are the guard's
    is_at_rest: bool = True  # it has finished or paused, and is not in the middle of a step
    is_busy: bool = False  # a run is under way, which only a server can know
    failures: Sequence[Failure] = ()
    metadata: Mapping[str, Any] = field(default_factory=dict)
    messages: Sequence[BaseMessage] = ()
    generation: str | None = None  # which is new if the id has been deleted and used again

    @property
    def was_woken(self) -> bool:
        return bool(self.metadata.get(WOKEN))

    @property
    def was_updated(self) -> bool:
        return self.metadata.get("source") == "update"


class RunError(Exception):
    """A resumed run raised, or a function of the host did. `kind` names the class of the error.

    It is harmless if it is known to have come from a model, the checkpointer or the ledger.
    """

    def __init__(self, kind: str, text: str, *, is_harmless: bool = False) -> None:
        super().__init__(f"{kind}: {text}")
        self.kind, self.is_harmless = kind, is_harmless


class Thread(Protocol):
    async def status(self) -> ThreadStatus: ...

    async def messages_at(self, checkpoint: str) -> list[BaseMessage] | None:
        """Return its conversation as it was then, or None if that checkpoint is gone."""

    async def saved_secrets(self) -> list[Json]:
        """Return the real values that the guard has saved with it, where they can be read."""

    async def is_kept_at(self, location: str | None) -> bool:
        """Whether this is known to be the checkpointer that a paused run named."""

    @property
    def takes_a_context(self) -> bool:
        """Whether its graph declares a context, of which its checkpoints say nothing."""

    def prepare(self, run: Json, settings: Json, status: ThreadStatus) -> Callable[[], Any]:
        """Return an async function that runs it until it finishes or pauses.

        `run` has the `input`, `config`, `context` and `durability`. The function raises `RunError`.
        """


def thread_in(graph: Any, thread_id: str, *, is_async: bool) -> Thread:
    if isinstance(graph, LangGraphClient | SyncLangGraphClient):
        return _OnServer(graph, thread_id)
    check_graph(graph)
    return _InProcess(graph, thread_id, is_async)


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
    work, pool = partial(function, *args, **kwargs), ThreadPoolExecutor(1, "fpf-queue")
    try:
        is_async = inspect.iscoroutinefunction(function)
        result = work() if is_async else await in_a_thread(work, pool)
        return await result if isinstance(result, Awaitable) else result
    except asyncio.CancelledError as error:
        task = asyncio.current_task()
        if task and task.cancelling():
            raise
        raise RuntimeError("something that it waited for was cancelled") from error
    finally:
        pool.shutdown(wait=False)


async def _all_of(items: AsyncIterator[Any]) -> list[Any]:
    return [each async for each in items]


class _ModelErrors(BaseCallbackHandler):
    """Notes the errors of the model calls that read a tool's result.

    Such a call is an agent's next turn. A node that makes any other may have had an effect first.
    """

    run_inline = True

    def __init__(self) -> None:
        self.seen: list[BaseException] = []
        self._turns: set[UUID] = set()

    def on_chat_model_start(
        self, serialized: Json, messages: list[list[BaseMessage]], *, run_id: UUID, **kwargs: Any
    ) -> None:
        if any(message.type == "tool" for each in messages for message in each[-1:]):
            self._turns.add(run_id)

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        if run_id in self._turns:
            self.seen.append(error)


@dataclass(slots=True)
class _InProcess:
    graph: Any
    thread_id: str
    is_async: bool  # some tools and middleware work only one way, so it is run as it was before

    async def status(self) -> ThreadStatus:
        state = await self._state()
        tasks = [
            _Task(each.id, each.name, [i.id for i in each.interrupts], each.result, each.error)
            for each in state.tasks
        ]
        checkpoint = state.config["configurable"].get("checkpoint_id")
        return _status(checkpoint, tasks, state.metadata, state.values, pending(state))

    async def messages_at(self, checkpoint: str) -> list[BaseMessage] | None:
        state = await self._state(checkpoint)
        if state.created_at is None:
            return None
        return _messages_in(state.values) or _messages_below(await self._state(checkpoint, True))

    async def saved_secrets(self) -> list[Json]:
        saver, address = self.graph.checkpointer, self._address(checkpoint_ns=namespace_of(SECRETS))
        if self.is_async:
            saved = await self._called(_all_of, saver.alist(address))
        else:
            saved = await called(lambda: list(saver.list(address)))
        return [document["secrets"] for each in saved for document in documents_in(each)]

    async def is_kept_at(self, location: str | None) -> bool:
        return bool(location) and location == await called(location_of, self.graph.checkpointer)

    @property
    def takes_a_context(self) -> bool:
        return self.graph.context_schema is not None

    def prepare(self, run: Json, settings: Json, status: ThreadStatus) -> Callable[[], Any]:
        context, errors = run["context"], _ModelErrors()
        if "context_class" in settings and type(context) is dict:
            context = rebuilt_context(settings, context, self.graph.context_schema)
        bound = (self.graph.config or {}).get("tags", ())  # which the graph adds again
        tags = [tag for tag in run["config"].get("tags", ()) if tag not in bound]
        own: Any = self._address() | {"metadata": {}, "callbacks": [errors]}
        if run.get("input") is not None and "run_id" in run["config"].get("configurable", ()):
            own["metadata"]["run_id"] = uuid4().hex  # or LangGraph takes it for the same run
        config = merge_configs(run["config"] | {"tags": tags}, own)
        # Merging takes a limit that equals LangChain's default for none at all.
        if "recursion_limit" in run["config"]:
            config["recursion_limit"] = run["config"]["recursion_limit"]
        invoke = self.graph.ainvoke if self.is_async else self.graph.invoke

        async def resume() -> None:
            try:
                options = {"context": context, "durability": run["durability"]}
                running = self._called(invoke, run.get("input"), config, **options)
                if self.is_async:
                    await running
                elif cancellation := (await ASYNC.uninterrupted(running))[1]:
                    raise cancellation  # only now, or another worker would begin the run again
            except Exception as error:
                is_the_models = any(each in (error, error.__cause__) for each in errors.seen)
                is_a_stores = isinstance(error, LedgerError) or is_a_checkpointers(error)
                is_harmless = is_the_models or is_a_stores
                raise RunError(type(error).__name__, str(error), is_harmless=is_harmless) from error

        return resume

    async def _state(self, checkpoint: str | None = None, subgraphs: bool = False) -> Any:
        address = self._address(checkpoint_id=checkpoint) if checkpoint else self._address()
        if self.is_async:
            with suppress(NotImplementedError):  # this process has a sync checkpointer
                return await self._called(self.graph.aget_state, address, subgraphs=subgraphs)
        self.is_async = False
        return await called(self.graph.get_state, address, subgraphs=subgraphs)

    async def _called(self, method: Callable[..., Any], *args: Any, **options: Any) -> Any:
        """An async checkpointer works only on its own loop, and a sweep may be on another."""
        work = called(method, *args, **options)
        home = getattr(self.graph.checkpointer, "loop", None)
        if self.is_async and home and home.is_running() and home is not asyncio.get_running_loop():
            return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, home))
        return await work

    def _address(self, **more: str) -> Json:
        return {"configurable": {"thread_id": self.thread_id, **more}}


@dataclass(slots=True)
class _OnServer:
    client: Any
    thread_id: str

    async def status(self) -> ThreadStatus:
        try:
            thread = await self._ask(self.client.threads.get)
            state = await self._ask(self.client.threads.get_state)
        except NotFoundError:
            return ThreadStatus()
        tasks = [
            _Task(t["id"], t["name"], [i["id"] for i in t["interrupts"]], t["result"], t["error"])
            for t in state["tasks"]
        ]
        # A checkpoint that `update_state` wrote names no assistant, and the thread does.
        metadata = {name: thread["metadata"].get(name) for name in _ASSISTANT}
        metadata |= state["metadata"] or {}
        checkpoint = (state["checkpoint"] or {}).get("checkpoint_id")
        status = _status(checkpoint, tasks, metadata, state["values"], pending(state))
        is_busy = thread["status"] == "busy"
        return replace(status, is_busy=True, is_at_rest=False) if is_busy else status

    async def messages_at(self, checkpoint: str) -> list[BaseMessage] | None:
        get_state = self.client.threads.get_state
        try:
            state = await self._ask(get_state, checkpoint_id=checkpoint, subgraphs=True)
        except NotFoundError:
            return None
        return _messages_below(state) if state["created_at"] else None

    async def saved_secrets(self) -> list[Json]:
        return []  # a server gives no namespace that is not a subgraph's

    async def is_kept_at(self, location: str | None) -> bool:
        return False  # a server also says "not found" of a thread that this key may not read

    @property
    def takes_a_context(self) -> bool:
        return False  # a server copies a context into `configurable`, and so into the checkpoints

    def prepare(self, run: Json, settings: Json, status: ThreadStatus) -> Callable[[], Any]:
        config, context = dict(run["config"]), to_jsonable_python(run["context"] or {})
        configurable, metadata = config.pop("configurable"), config.pop("metadata")
        assistants = [where.get(n) for where in (configurable, status.metadata) for n in _ASSISTANT]
        configurable = {name: v for name, v in configurable.items() if name not in _ASSISTANT}
        # A server takes only one of the two, and makes the other from it.
        if not configurable.keys() <= context.keys():
            config["configurable"], context = configurable | context, None

        async def resume() -> None:
            try:
                ending = await self._ask(
                    self.client.runs.wait,
                    next(filter(None, assistants)),
                    input=run.get("input"),
                    config=config or None,
                    context=context or None,
                    durability=run["durability"],
                    metadata=metadata,
                    multitask_strategy="reject",
                    on_disconnect="continue",
                    raise_error=False,
                )
            except ConflictError:
                raise RunError(ThreadBusyError.__name__, "another run has the thread") from None
            if isinstance(ending, dict) and (error := ending.get("__error__")):
                raise RunError(str(error.get("error")), str(error.get("message")))

        return resume

    async def _ask(self, method: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """An async client's open connections belong to one event loop, so none is left open."""
        headers = {"Connection": "close"} if isinstance(self.client, LangGraphClient) else None
        return await called(method, self.thread_id, *args, **kwargs, headers=headers)


class _Task(NamedTuple):
    id: str
    node: str
    interrupts: list[str]
    result: Any
    error: Any


def _status(
    checkpoint: str | None, tasks: list[_Task], metadata: Any, values: Any, asks: list[Pending]
) -> ThreadStatus:
    paused = {task.node for task in tasks if task.interrupts}
    failed = [task for task in tasks if task.error and not task.result]
    pointer = values.get("fpf") if isinstance(values, Mapping) else None
    # Of an agent's tool calls one task carries the interrupt, and the others are left pending.
    running = [task for task in tasks if task.result is None and not task.interrupts]
    is_paused = bool(paused) and all(task.node in paused & {_AGENTS_TOOLS} for task in running)
    return ThreadStatus(
        checkpoint=checkpoint or "",
        interrupts=frozenset(each for task in tasks for each in task.interrupts),
        requests=frozenset(ask.id for ask in asks),
        is_at_rest=is_paused or not tasks,
        failures=[Failure(task.id, task.node, _kind_of(task.error)) for task in failed],
        metadata=metadata or {},
        messages=_messages_in(values),
        generation=pointer.get("generation") if isinstance(pointer, Mapping) else None,
    )


def _kind_of(error: Any) -> str:
    """A checkpointer keeps an error as its `repr`."""
    named = re.match(r"(\w+)\(", error if isinstance(error, str) else repr(error))
    return named[1] if named else ""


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
