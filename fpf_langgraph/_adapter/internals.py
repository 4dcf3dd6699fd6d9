"""All that leans on LangGraph's internals, or on the call stack, each with its reason.

`tests/plugin/test_internals.py` holds each in place, so look there first when an upgrade fails. If
one has gone, no call runs.
"""

import asyncio
import gc
import inspect
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from math import inf
from time import monotonic
from traceback import walk_tb
from typing import Any, NamedTuple, NoReturn, TypeVar
from weakref import finalize

from langchain_core.callbacks import AsyncCallbackHandler, AsyncRunManager, BaseCallbackHandler
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langchain_core.tracers.event_stream import _AstreamEventsCallbackHandler
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.types import ERROR, INTERRUPT, RESUME
from langgraph.errors import GraphBubbleUp, ParentCommand
from langgraph.graph import StateGraph
from langgraph.prebuilt.tool_node import (
    ToolCallRequest,
    ToolNode,
    _get_all_injected_args,
    _handle_tool_error,
    _infer_handled_types,
)
from langgraph.pregel import Pregel
from langgraph.pregel._messages import StreamMessagesHandler
from langgraph.types import Command

from fpf_langgraph._ledger import LedgerError
from fpf_langgraph._runtime.io import IO, running_loop

_T = TypeVar("_T")

_PRIVATE = "__pregel"
# It leads to the loop that runs the task. Nothing public says which run a task is part of, what
# that run was given, or when it ends.
_CALL = "__pregel_call"
# It holds an answer that was given with no id. It also numbers the questions and subgraphs of a
# node's tools, which must keep their numbers when a finished call is not run again.
_SCRATCHPAD = "__pregel_scratchpad"
# Tools write to the state through this. A call that is not run again must still make its writes.
_SEND = "__pregel_send"
# Code that is given no state reads it through this.
_READ = "__pregel_read"
# A server that takes up a run again gives it its input once more, which is then ignored.
_RESUMING = "__pregel_resuming"
# `interrupt()` pairs answers with questions by their order, so a yes could reach a later question.
# The guard pairs them by id, from here.
_RESUME_MAP = "__pregel_resume_map"
# The queue resumes a run with the context that the outermost graph was given.
_RUNTIME = "__pregel_runtime"
# Such a stream closes each message as the model ends it, so a receipt must be one of its own.
_STREAMS_EVENTS = "__pregel_stream_messages_v2"

_GONE = (
    "the guard runs only as part of a LangGraph graph, and this run lacks {key}. If it is in one,"
    " this version of langgraph is not supported: install an earlier one, or upgrade fpf-langgraph"
)

Write = tuple[str, Any]


class OutsideARun(RuntimeError):
    """The config is not that of a task of a LangGraph run."""


class Internals:
    """Access to LangGraph's private state for one task."""

    def __init__(self, config: RunnableConfig) -> None:
        given = config.get("configurable", {})
        for key in (_CALL, _SCRATCHPAD, _SEND):
            if key not in given:
                raise OutsideARun(_GONE.format(key=key))
        self._scratchpad, self._task_namespace = given[_SCRATCHPAD], given["checkpoint_ns"]
        self.streams_events = bool(given.get(_STREAMS_EVENTS))
        self._read = given.get(_READ)
        self.send: Callable[[Sequence[Write]], None] = given[_SEND]
        self.answers_by_id: dict[str, Any] | None = given.get(_RESUME_MAP)
        self._loop = self._root = _loop_in(given)
        self.can_pause = bool(self._loop.checkpointer)
        self.checkpointer: Any = self._loop.checkpointer or None  # or else an outer graph's
        while self._root.is_nested:
            self._root = _loop_in(self._root.config["configurable"])
            self.checkpointer = self.checkpointer or self._root.checkpointer or None

    # Of the task's own graph.

    @property
    def namespace(self) -> str:
        """Tells the agents of one thread apart. It is empty in the outermost graph."""
        return "|".join(self._loop.checkpoint_ns)

    @property
    def steps(self) -> tuple[int, int]:
        """The step that the outermost graph is at, and this one."""
        return self._root.step, self._loop.step

    @property
    def first_steps(self) -> tuple[int, int]:
        """The steps at which they began, in this run."""
        return _first_step(self._root), _first_step(self._loop)

    @property
    def inner_inputs(self) -> list[Any]:
        """What each graph inside the outermost was given, down to this one."""
        loop, inputs = self._loop, []
        while loop.is_nested:
            inputs.append(loop.input)
            loop = _loop_in(loop.config["configurable"])
        return inputs[::-1]

    def end_the_task(self, update: dict[str, Any]) -> NoReturn:
        """Have the running node return this update, from wherever in it. Its edges still run.

        It is how a tool's `Command.PARENT` arrives at its node, which is named by its namespace.
        """
        raise ParentCommand(Command(graph=self._task_namespace, update=update))

    def has_node(self, name: str) -> bool:
        return name in self._loop.nodes

    @property
    def hooks_before_the_model(self) -> set[str]:
        """The agent's middleware that go through its messages before each model call, by name."""
        named = (node.rpartition(".") for node in self._loop.nodes)
        return {name for name, _, hook in named if hook == "before_model"}

    def has_channel(self, name: str) -> bool:
        return name in self._loop.channels

    def read(self, keys: Sequence[str] | None = None) -> dict[str, Any]:
        """These keys of the graph's state, as far as it has them, or else all that it streams."""
        wanted = self._loop.stream_keys if keys is None else keys
        if isinstance(wanted, str) or self._read is None:
            return {}
        return dict(self._read(list(filter(self.has_channel, wanted)), False))

    @property
    def is_functional(self) -> bool:
        """Whether it is an `@entrypoint`, whose state has no keys."""
        return self.has_channel("__previous__")

    @property
    def is_async(self) -> bool:
        return isinstance(self._loop.manager, AsyncRunManager)

    @property
    def was_invoked_async(self) -> bool:
        """Of the outermost graph, which is the one to resume, however its subagents run."""
        return isinstance(self._root.manager, AsyncRunManager)

    def tools_of_the_agent(self) -> dict[str, BaseTool]:
        """Those that `create_agent` has given its tool node."""
        node = self._loop.nodes.get("tools")
        return dict(node.bound.tools_by_name) if node else {}

    def is_cached(self, task_id: str) -> bool:
        """Whether what the task returns may be given to another thread's."""
        task = self._loop.tasks.get(task_id)
        return bool(task and task.cache_key and self._loop.cache is not None)

    @property
    def answers_in_order(self) -> list[Any]:
        """What `interrupt()` has been given in this task."""
        return self._scratchpad.resume  # type: ignore[no-any-return]

    def next_answer(self) -> int:
        """The number of the next question that `interrupt()` is asked, which this uses up."""
        return self._scratchpad.interrupt_counter()  # type: ignore[no-any-return]

    def answers_of_each_task(self) -> Iterator[list[Any]]:
        """The same for every task of this step. The first release kept its notes there."""
        for task in [*self._loop.tasks.values()]:
            yield task.config["configurable"][_SCRATCHPAD].resume

    def written_in_this_step(self, channel: str) -> list[Any]:
        """What the tasks that have finished will write. They are not run again on a resume."""
        return [
            write[2] for write in [*self._loop.checkpoint_pending_writes] if write[1] == channel
        ]

    @property
    def interrupts_of_this_step(self) -> set[str]:
        """The ids of those at which its tasks have paused, in this run or an earlier one."""
        return {each.id for raised in self.written_in_this_step(INTERRUPT) for each in raised}

    def has_paused(self, task_id: str) -> bool:
        """Whether an earlier attempt at this task of this step ended at an interrupt."""
        writes = [*self._loop.checkpoint_pending_writes]
        return any((write[0], write[1]) == (task_id, INTERRUPT) for write in writes)

    @property
    def unfinished_tasks(self) -> set[str]:
        """The ids of this step's tasks that have yet to write anything."""
        return {task.id for task in [*self._loop.tasks.values()] if not task.writes}

    @property
    def attempts(self) -> dict[str, int]:
        """For each task around this graph, by its id, which attempt of a `RetryPolicy` it is at."""
        around = (loop.config["configurable"][_RUNTIME].execution_info for loop in self._nested())
        return {each.task_id: each.node_attempt for each in around}

    def when_a_subgraph_ends(self, work: Callable[[bool], None]) -> None:
        """Do this as this graph ends, or one between it and the outermost. A pause is no end.

        It is told whether that graph failed.
        """
        for loop in self._nested():
            loop.manager.handlers = [*loop.manager.handlers, _SubgraphEnding(work)]

    def _nested(self) -> Iterator[Any]:
        loop = self._loop
        while loop.is_nested:
            yield loop
            loop = _loop_in(loop.config["configurable"])

    def take_answer_with_no_id(self) -> Any:
        return self._scratchpad.get_null_resume(True)

    def for_a_tool(
        self,
        *,
        send: Callable[[Sequence[Write]], None],
        answers: list[Any] | None = None,
        next_answer: Callable[[], int] | None = None,
        next_subgraph: Callable[[], int] | None = None,
        hears_answers: bool = True,
    ) -> dict[str, Any]:
        """What to add to the `configurable` of one tool, so that it has these of its own."""
        own = {
            "resume": answers,
            "interrupt_counter": next_answer,
            "subgraph_counter": next_subgraph,
            "get_null_resume": None if hears_answers else lambda consume=False: None,
        }
        given = {name: value for name, value in own.items() if value is not None}
        return {_SEND: send} | ({_SCRATCHPAD: replace(self._scratchpad, **given)} if given else {})

    # Of the whole run.

    @property
    def has_input(self) -> bool:
        """Whether the run was given new input, and does not only carry on."""
        is_new = not isinstance(self._root.input, Command | None)
        return is_new and not self._root.config["configurable"].get(_RESUMING)

    @property
    def input(self) -> Any:
        return self._root.input

    @property
    def has_an_answer(self) -> bool:
        return isinstance(self._root.input, Command) and self._root.input.resume is not None

    @property
    def answer_with_no_id(self) -> Any:
        """The one that this run was given, until a task takes it. An earlier run's is not it."""
        is_given = self.has_an_answer and self.answers_by_id is None
        is_there = is_given and self._scratchpad.get_null_resume(False) is not None
        return self._root.input.resume if is_there else None

    @property
    def addressed(self) -> str | None:
        """The checkpoint that the host named, if it named one."""
        return self._root.config["configurable"].get("checkpoint_id")  # type: ignore[no-any-return]

    @property
    def durability(self) -> str:
        return self._root.durability  # type: ignore[no-any-return]

    def settings(self) -> tuple[dict[str, Any], Any]:
        """The config and the context that the outermost graph was given."""
        given = self._root.config["configurable"]
        public = {key: value for key, value in given.items() if not key.startswith(_PRIVATE)}
        return {**self._root.config, "configurable": public}, given[_RUNTIME].context

    @property
    def graph_name(self) -> str:
        """That of the outermost graph, to which only this method of its own leads."""
        return str(self._root._migrate_checkpoint.__self__.name)

    def of_the_run(self, make: Callable[[], _T]) -> _T:
        """The one object that all tasks of this run get. It lives as long as the run."""
        held = vars(self._root)
        return held["fpf_run"] if "fpf_run" in held else held.setdefault("fpf_run", make())  # type: ignore[no-any-return]

    def pause_detector(self) -> Callable[[], bool]:
        """A test of whether a task has raised an interrupt since now, which ends the run."""
        loop, before = self._root, list(self._root.checkpoint_pending_writes)
        return lambda: any(
            write[1] == INTERRUPT and not any(write is each for each in before)
            for write in [*loop.checkpoint_pending_writes]
        )

    def halter(self, error: Callable[[], Exception]) -> Callable[[float], bool]:
        """A way to halt the run if, for some seconds, it has only waited for its stream to be read.

        It then raises as its step ends, before it saves a checkpoint. Nothing says where a
        generator stands, but this one yields what it takes from its queue, and then looks again.
        """
        loop, before = self._root, list(self._root.checkpoint_pending_writes)
        queue: Any = getattr(loop.stream.__call__, "__self__", None)
        if queue is None:  # it feeds another graph's stream too, so that one's task is reading it
            return lambda _: False
        name = "get_nowait" if self.was_invoked_async else "get"
        take = getattr(queue, name)
        since: float | None = None

        def watched(*args: Any, **kwargs: Any) -> Any:
            nonlocal since
            since = None
            chunk, since = take(*args, **kwargs), monotonic()
            return chunk

        def fail() -> NoReturn:
            raise error()

        def halt_if_idle(seconds: float) -> bool:
            nonlocal since
            if not all(each.done() for each in [*loop.submit.__self__.tasks]):
                return False
            ended = {  # in the background, as the reader may have left before the queue was watched
                write[0]
                for write in [*loop.checkpoint_pending_writes]
                if write[1] not in (INTERRUPT, RESUME, ERROR) or not any(write is w for w in before)
            }
            if loop.tasks and ended >= loop.tasks.keys():
                since = since or monotonic()
            if monotonic() - (since or inf) < seconds:
                return False
            loop.after_tick = fail
            return True

        setattr(queue, name, watched)
        return halt_if_idle

    def fail_after_this_step(self, error: Exception) -> None:
        """Have the run raise before it saves a checkpoint, though the task catches everything."""

        def fail() -> NoReturn:
            raise error

        self._root.after_tick = fail

    def in_the_background(self, work: Callable[[], Awaitable[None]]) -> None:
        """Start this on an async run's loop. The run waits for it before it ends."""
        self._root.submit(work)

    def when_the_run_ends(
        self, work: Callable[[bool], None], async_work: Callable[[bool], Awaitable[None]]
    ) -> None:
        """Do one of these after the run's last checkpoint. It is told whether the run failed."""
        manager = self._root.manager
        ending = _AsyncEnding(async_work) if self.was_invoked_async else _Ending(work)
        manager.handlers = [*manager.handlers, ending]


class _Ending(BaseCallbackHandler):
    def __init__(self, work: Callable[[bool], None]) -> None:
        self._work = work

    def on_chain_end(self, outputs: Any, **kwargs: Any) -> None:
        self._work(isinstance(outputs, BaseException))

    on_chain_error = on_chain_end  # type: ignore[assignment]


class _AsyncEnding(AsyncCallbackHandler):
    run_inline = True

    def __init__(self, work: Callable[[bool], Awaitable[None]]) -> None:
        self._work = work

    async def on_chain_end(self, outputs: Any, **kwargs: Any) -> None:
        await self._work(isinstance(outputs, BaseException))

    on_chain_error = on_chain_end  # type: ignore[assignment]


class _SubgraphEnding(_Ending):
    run_inline = True

    def on_chain_error(self, error: BaseException, **kwargs: Any) -> None:  # type: ignore[override]
        if isinstance(error, LedgerError) or not isinstance(error, GraphBubbleUp):
            self._work(True)


def _loop_in(configurable: Mapping[str, Any]) -> Any:
    try:
        call = configurable[_CALL]
        while not isinstance(call, partial):  # a node with a timeout has it in a closure
            call = inspect.getclosurevars(call).nonlocals["call"]
        return call.keywords["schedule_task"].__self__
    except (KeyError, AttributeError, TypeError):
        raise OutsideARun(_GONE.format(key=_CALL)) from None


def _first_step(loop: Any) -> int:
    return int(loop.stop - loop.config["recursion_limit"] - 1)


def event_streams_of(callbacks: Any) -> list[Any]:
    """The handlers that feed `astream_events`, which has no public way in for a message."""
    handlers = getattr(callbacks, "handlers", ())
    return [each for each in handlers if isinstance(each, _AstreamEventsCallbackHandler)]


def keep_from_the_stream(callbacks: Any, message_id: str) -> None:
    """The `messages` stream shows whatever a node returns, unless it has seen the id."""
    for handler in getattr(callbacks, "handlers", ()):
        if isinstance(handler, StreamMessagesHandler):
            handler.seen.add(message_id)


def injected_arguments(tool: BaseTool) -> set[str]:
    """The arguments that `ToolNode` supplies itself. They must not be judged as the model's."""
    injected = _get_all_injected_args(tool)
    return {*injected.all_injected_keys, *filter(None, [injected.store, injected.runtime])}


def with_injected_arguments(call: Any, runtime: Any, tool: BaseTool) -> Any:
    return ToolNode([])._inject_tool_args(call, runtime, tool)


# A `ToolNode` starts a thread even for one call, and has no public way to be told their order. So
# the guard's node takes from it only how one call is run, and how outputs become an update.


def runner_of(node: ToolNode, first: ToolCallRequest, is_async: bool) -> Callable[..., Any]:
    """The handler that this node would give a `wrap_tool_call` with this request."""
    run = node._execute_tool_async if is_async else node._execute_tool_sync
    return partial(run, input_type="dict", config=first.runtime.config)


def text_of_error(node: ToolNode, error: Exception) -> str:
    """What this node's `handle_tool_errors` makes of an error. Raises one that it does not name."""
    flag: Any = node._handle_tool_errors
    named: Any = Exception
    if callable(flag) or isinstance(flag, tuple):
        named = flag if isinstance(flag, type | tuple) else _infer_handled_types(flag)
    if not (flag and isinstance(error, named)):
        raise error
    return _handle_tool_error(error, flag=flag)


def update_of(command: Command[Any]) -> dict[str, Any]:
    """A command's update by key, though it may be a dataclass or a pydantic model."""
    return dict(command._update_as_tuples())


def around_the_wrappers(
    node: Any, around: Callable[..., Any], around_async: Callable[..., Any]
) -> None:
    """Put a layer outside all an agent's tool wrappers, where no middleware can place itself."""
    node._wrap_tool_call = around(node._wrap_tool_call)
    node._awrap_tool_call = around_async(node._awrap_tool_call)


def combined(node: ToolNode, outputs: list[Any]) -> Any:
    return node._combine_tool_outputs(outputs, "dict")


# langchain-quickjs. Its scripts call tools past every middleware, and it has no hook for that.


class Interpreter(NamedTuple):
    """A `CodeInterpreterMiddleware`."""

    middleware: Any

    @property
    def tool_names(self) -> set[str]:
        return set(self.middleware._ptc_tool_names())

    def expose(self, runtime: Any, guarded: Callable[[BaseTool], BaseTool]) -> None:
        """Give the script that is about to run guarded tools in place of its own.

        It gets its tools as a model is called, so in a process that only resumes it has none yet.
        """
        own = self.middleware
        if own._ptc is None:
            return
        if "fpf_closing" not in vars(own):  # a paused script would hang the process as it exits
            own.fpf_closing = finalize(own, own._registry.close)
        slot = own._slot_id(runtime.state)
        tools = own._ptc_tools_by_slot.get(slot)
        if tools is None:
            choose = import_module("langchain_quickjs._ptc")
            tools = choose.filter_tools_for_ptc(
                runtime.tools, own._ptc, self_tool_name=own._tool_name
            )
        own._ptc_tools_by_slot[slot] = tools = tuple(map(guarded, tools))
        own._registry.get(slot).install_tools(tools)


def interpreter_behind(tool: object) -> Interpreter | None:
    """The interpreter whose tool this is, if it is one's."""
    function = getattr(tool, "func", None)
    if not str(getattr(function, "__module__", "")).startswith("langchain_quickjs."):
        return None
    return Interpreter(inspect.getclosurevars(function).nonlocals["middleware"])  # type: ignore[arg-type]


# What is being built. LangChain tells a middleware nothing of its agent, nor LangGraph a node of
# its graph. But each reads an attribute as it builds, and its own arguments are then on the stack.


class AgentParts(NamedTuple):
    middleware: Sequence[Any]
    tools: Sequence[Any]
    checkpointer: Any
    tool_node: ToolNode | None  # once it has been made


def agent_being_built() -> AgentParts | None:
    """Call this from a property. It gives None unless `create_agent` is what reads the property."""
    frame = inspect.currentframe()
    for _ in range(2):  # this function, and the property
        frame = frame and frame.f_back
    while frame and frame.f_globals.get("__name__") == "langchain.agents.factory":
        if frame.f_code.co_name == "create_agent":
            given = frame.f_locals
            tools, node = given["tools"] or (), given.get("tool_node")
            return AgentParts(given["middleware"], tools, given["checkpointer"], node)
        frame = frame.f_back
    return None


def graph_being_built() -> tuple[StateGraph[Any, Any, Any, Any], list[Any]] | None:
    """The builder that is evaluating an annotation, as `add_node` does, and what it was given."""
    frame = inspect.currentframe()
    while frame:
        if isinstance(frame.f_locals.get("self"), StateGraph):
            return frame.f_locals["self"], [frame.f_locals.get(name) for name in ("node", "action")]
        frame = frame.f_back
    return None


def checkpointers_of(part: object) -> list[Any]:
    """Those of the graphs that have this builder or tool node at any depth. With None, of all.

    It searches the whole heap, so it is only for a host that uses the ledger before any run.
    """
    if part is None:
        gc.collect()  # or a graph that is gone would count
    graphs = [each for each in gc.get_objects() if Pregel in type(each).__mro__]
    saved = [each for each in graphs if not isinstance(vars(each).get("checkpointer"), bool | None)]
    return [each.checkpointer for each in saved if part is None or _has_part(each, part)]


def _has_part(graph: Any, part: object) -> bool:
    nodes = getattr(graph, "nodes", {}).values()
    return getattr(graph, "builder", None) is part or any(
        node.bound is part or any(_has_part(each, part) for each in node.subgraphs)
        for node in nodes
    )


def is_a_checkpointers(error: BaseException) -> bool:
    """A checkpointer raises its driver's errors, so only a traceback tells them from a node's."""
    owners = (frame.f_locals.get("self") for frame, _ in walk_tb(error.__traceback__))
    return any(isinstance(owner, BaseCheckpointSaver) for owner in owners)


# Where a checkpointer keeps its checkpoints, which the default ledger must know.


def identity_of(saver: Any) -> Any:
    """An object that can be a weak key, and that the copies which LangGraph makes of it share."""
    return saver.stack if isinstance(saver, InMemorySaver) else getattr(saver, "lock", saver)


def sqlite_file_of(saver: Any) -> str | None:
    """The path of a SQLite checkpointer's database, "" if that is in memory, or None if unknown."""
    connector = getattr(saver.conn, "_connector", None)  # aiosqlite answers only on its own loop
    if connector is None:
        with saver.lock:
            return str(saver.conn.execute("PRAGMA database_list").fetchone()[2])
    path = inspect.getclosurevars(connector).nonlocals.get("database")
    if path is None or str(path).startswith("file:"):
        return None
    return "" if str(path) == ":memory:" else str(path)


async def rows_from_postgres(saver: Any, query: str, io: IO) -> list[Any] | None:
    """Ask through a Postgres checkpointer's own connection, taking turns with its saves.

    Code that blocks an async checkpointer's loop cannot, and gets None.
    """

    async def ask() -> list[Any]:
        async with saver._cursor() as cursor:
            return await (await cursor.execute(query)).fetchall()  # type: ignore[no-any-return]

    def ask_and_wait() -> list[Any]:
        if hasattr(saver, "loop"):
            return asyncio.run_coroutine_threadsafe(ask(), saver.loop).result()
        with saver._cursor() as cursor:
            return cursor.execute(query).fetchall()  # type: ignore[no-any-return]

    is_async = hasattr(saver, "loop")
    if is_async and io.is_async:
        return await ask()
    return None if is_async and saver.loop is running_loop() else await io.call(ask_and_wait)


class _Anchor(list[Any]):
    """An empty blob that can be watched. A saved or copied checkpointer gets a plain one."""

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (tuple(self),)


def when_the_thread_goes(saver: InMemorySaver, thread_id: str, work: Callable[[], None]) -> None:
    """Do this once the thread has been deleted, or its checkpointer has, on any thread."""
    anchor = _Anchor(("empty", b""))
    blobs: Any = saver.blobs
    if blobs.setdefault((thread_id, "fpf-ledger", "", str(id(anchor))), anchor) is anchor:
        finalize(anchor, work).atexit = False
