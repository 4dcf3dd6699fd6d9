"""One task of a LangGraph run: where it stands, what it was given, and its thread's checkpoints.

Beside those the guard saves a few small documents, each kind in a namespace of its own, as a
subgraph's checkpoints are. They go when the thread is deleted.
"""

import secrets
from collections.abc import Callable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from functools import partial
from time import monotonic
from typing import Any, NamedTuple
from uuid import UUID, uuid4

from langchain_core.callbacks import AsyncCallbackManager, BaseCallbackManager, CallbackManager
from langchain_core.messages import (
    AIMessageChunk,
    HumanMessage,
    ToolMessage,
    convert_to_messages,
)
from langchain_core.outputs import ChatGenerationChunk, LLMResult
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple, empty_checkpoint
from langgraph.checkpoint.serde.types import INTERRUPT, RESUME
from langgraph.config import get_config
from langgraph.constants import START
from langgraph.runtime import get_runtime
from langgraph.types import Command

from fpf_core._seam import Said, with_messages
from fpf_core._seam.values import cut
from fpf_langgraph._adapter.channel import Pointer, key_of
from fpf_langgraph._adapter.checkpointers import Detour
from fpf_langgraph._adapter.internals import Internals, event_streams_of
from fpf_langgraph._runtime.authorship import is_generated
from fpf_langgraph._runtime.decisions import Decision
from fpf_langgraph._runtime.driver import GraphRun
from fpf_langgraph._runtime.events import OVERTAKEN, ThreadBusyError
from fpf_langgraph._runtime.io import ASYNC, IO, running_loop
from fpf_langgraph._runtime.snapshot import RunFacts
from fpf_langgraph._runtime.state import Json

GENERATION_FORMAT = 2
WOKEN = "fpf_woken"  # in the metadata of the queue's runs, and so of their checkpoints
SECRETS = "secrets"  # the name of the documents that hold them
MAX_INPUTS = 100  # that are read at once

_DOCUMENT, _GENERATION = "fpf", "life"  # stored names
_NO_TASK = str(UUID(int=0))  # under which a checkpointer keeps a run's input
_AGREED = str(UUID(int=1, version=1))  # the id of a checkpoint that racing runs all write to
_METADATA = {"source": "update", "step": 0, "parents": {}}
_SAVE_SECONDS, _POLL_SECONDS = 2, 0.005


class Generation(NamedTuple):
    """One life of a thread's id, which may be deleted and used again."""

    name: str
    salt: str  # for digests that the ledger holds, and so is itself kept only with the checkpoints
    is_legacy: bool = False  # an earlier release began it
    is_new: bool = False  # this run has named it


class Caller(NamedTuple):
    """The guarded call inside whose tool some code runs."""

    task: "GraphTask"
    keys: tuple[str, ...]  # its own, and those of the calls around it
    idempotency_key: str
    said: Said | None  # None if neither its map nor that of an agent around it has a use for it
    users_thread: str | None


current_caller: ContextVar[Caller | None] = ContextVar("caller", default=None)


def idempotency_key() -> str:
    """Return the key under which the running tool should make its request to another system.

    ```python
    def pay(amount: int) -> str:
        return bank.pay(amount, idempotency_key=idempotency_key())
    ```

    It stays the same when the call is retried or resumed, and when a model proposes it again
    without having seen it succeed. Raises `RuntimeError` outside a tool that a guard is running.
    """
    caller = current_caller.get()
    if caller is None:
        raise RuntimeError("idempotency_key() works only inside a tool that the guard is running")
    return caller.idempotency_key


class GraphTask:
    """After a pause or an error, a task starts again from its top."""

    def __init__(self, config: RunnableConfig, io: IO) -> None:
        self.io, self.config, self.internals = io, config, Internals(config)
        given, self.runtime, internals = config["configurable"], get_runtime(), self.internals
        assert self.runtime.execution_info
        self.id = self.runtime.execution_info.task_id
        self.thread_id = None if given.get("thread_id") is None else str(given["thread_id"])
        self.agent = internals.namespace
        self.agent_name: str | None = config.get("metadata", {}).get("lc_agent_name") or (
            self.agent.rpartition("|")[2].partition(":")[0] or None
        )
        self.saver = internals.checkpointer if self.thread_id is not None else None
        self.can_pause = internals.can_pause and self.thread_id is not None
        self._checkpoints: dict[str, str] = given["checkpoint_map"]  # of each graph around it
        caller = current_caller.get()
        parent = caller.task if caller and caller.task.thread_id == self.thread_id else None
        self.run: GraphRun = internals.of_the_run(partial(self._begin_run, parent))
        self.facts = RunFacts(
            id=self.run.id,
            is_saved=self.saver is not None,
            has_input=self.run.shared.setdefault("has input", internals.has_input),
            is_replay=bool(internals.addressed) and not internals.has_an_answer,
            addressed=internals.addressed,
            checkpoint=self._checkpoints.get("", self.runtime.execution_info.checkpoint_id),
            is_async=internals.was_invoked_async,
            steps=internals.steps,
            first_steps=internals.first_steps,
        )
        # It may have been begun by an earlier run.
        self.is_resumed_here = (
            not self.facts.has_input and self.facts.steps[1] <= self.facts.first_steps[1] + 1
        )
        if parent and self.thread_id and self.saver is None and self.run is not parent.run:
            self._join(parent)
        self._detour = Detour.around(self.saver) if not io.is_async and running_loop() else None

    def _begin_run(self, parent: "GraphTask | None") -> GraphRun:
        """A run inside a tool, on the same thread, must not wait for the run around it."""
        run = GraphRun(parent.run.id if parent and self.thread_id else uuid4().hex)
        run.has_paused = self.internals.pause_detector()
        run.halt_if_idle = self.internals.halter(partial(ThreadBusyError, OVERTAKEN))
        self.internals.when_the_run_ends(run.end, run.end_off_the_loop)
        return run

    def _join(self, parent: "GraphTask") -> None:
        """LangGraph cuts an agent off from its parent if it is given a thread id, even the same."""
        own = self.run.shared.setdefault("namespace", uuid4().hex)
        self.agent, self.run, self.saver = f"{own}|{self.agent}", parent.run, parent.saver
        self.facts, self._checkpoints = parent.facts, parent._checkpoints

    # Decisions.

    def emit(self, decision: Decision) -> None:
        self.runtime.stream_writer(decision)

    async def trace(self, decision: Decision) -> None:
        """Show a decision as a run in LangChain's tracing, under the node that made it."""
        parent = self.config.get("callbacks")
        if not isinstance(parent, BaseCallbackManager):
            return
        # Handlers that feed a stream are left out: the `custom` stream has the decision already.
        handlers = [each for each in parent.handlers if not _feeds_a_stream(each)]
        if not handlers:
            return
        place: Json = {
            "parent_run_id": parent.parent_run_id,
            "tags": [*parent.inheritable_tags, decision["type"], f"fpf.{decision['status']}"],
            "metadata": parent.inheritable_metadata,
        }
        name = f"guard: {cut(decision['tool'])} {decision['status']}"
        call = {"tool": decision["tool"], "args": decision["args"]}
        if self.io.is_async:
            manager = AsyncCallbackManager(handlers, **place)
            await (await manager.on_chain_start(None, call, name=name)).on_chain_end(dict(decision))
        else:
            run = CallbackManager(handlers, **place).on_chain_start(None, call, name=name)
            run.on_chain_end(dict(decision))

    async def stream_as_a_model(self, chunk: AIMessageChunk) -> None:
        """A client of `astream_events` shows only what a chat model says. No tracer sees this."""
        parent = self.config.get("callbacks")
        handlers = event_streams_of(parent)
        if not (parent and handlers and isinstance(parent, BaseCallbackManager)):
            return
        kind = AsyncCallbackManager if self.io.is_async else CallbackManager
        metadata, words = parent.inheritable_metadata, ChatGenerationChunk(message=chunk)
        manager: Any = kind(handlers, handlers, parent.parent_run_id, metadata=metadata)

        async def done(result: Any) -> Any:
            return await result if self.io.is_async else result

        (run,) = await done(manager.on_chat_model_start({}, [[]], name="guard"))
        await done(run.on_llm_new_token(chunk.text, chunk=words))
        await done(run.on_llm_end(LLMResult(generations=[[words]])))

    async def stream_result(self, tool: str, args: Any, message: ToolMessage) -> None:
        """Stream an answer that no tool gave, as a tool's is. Tracers are not told that one ran."""
        parent = self.config.get("callbacks")
        if not isinstance(parent, BaseCallbackManager):
            return
        handlers = [each for each in parent.handlers if _feeds_a_stream(each)]
        if not handlers:
            return
        place: Json = {
            "parent_run_id": parent.parent_run_id,
            "tags": parent.inheritable_tags,
            "metadata": parent.inheritable_metadata,
        }
        inputs = args if isinstance(args, dict) else {}
        given: Json = {"name": tool, "inputs": inputs, "tool_call_id": message.tool_call_id}
        if self.io.is_async:
            manager = AsyncCallbackManager(handlers, **place)
            await (await manager.on_tool_start({"name": tool}, "", **given)).on_tool_end(message)
        else:
            run = CallbackManager(handlers, **place).on_tool_start({"name": tool}, "", **given)
            run.on_tool_end(message)

    # The thread.

    async def generation(self, pointer: Pointer, *, is_legacy: bool) -> Generation:
        """The generation that all the thread's agents and runs agree on."""
        shared = self.run.shared
        if _GENERATION in shared:
            return shared[_GENERATION]  # type: ignore[no-any-return]
        if self.saver is None:  # with no checkpointer, a thread is one run
            found = Generation(self.run.id, secrets.token_hex(16), is_new=True)
        elif "salt" in pointer and pointer["thread_id"] == self.thread_id:
            found = Generation(pointer["generation"], pointer["salt"], "is_legacy" in pointer)
        else:
            found = await self._saved_generation(pointer, is_legacy)
        return shared.setdefault(_GENERATION, found)  # type: ignore[no-any-return]

    async def _saved_generation(self, pointer: Pointer, is_legacy: bool) -> Generation:
        """Runs that race to name it each propose a name, and then all take the first.

        A thread that was copied from another keeps the name and the salt of that.
        """
        saved, own = await self.load_all(_GENERATION), None
        if not any("salt" in each for each in saved):
            earlier = saved[0]["life"] if saved else pointer.get("generation")
            proposal = {
                "format": GENERATION_FORMAT,
                "life": earlier or self.facts.checkpoint,
                "salt": pointer.get("salt") or secrets.token_hex(16),
                "is_legacy": is_legacy or bool(saved),
            }
            own = self.run.shared.setdefault("proposed generation", proposal)
            saved = await self._save_unless_taken(_GENERATION, own)
        first = [each for each in saved if "salt" in each][-1]
        is_new = first == own and not (first["is_legacy"] or "salt" in pointer)
        return Generation(first["life"], first["salt"], first["is_legacy"], is_new)

    async def load_all(self, name: str, limit: int | None = None) -> list[Json]:
        """The documents that `save` has stored under this name, the latest first."""
        saved = await self._list(self._address(namespace_of(name)), limit=limit)
        return [document for each in saved for document in documents_in(each)]

    async def save(self, name: str, document: Json) -> None:
        checkpoint = empty_checkpoint()
        checkpoint["channel_values"] = {_DOCUMENT: document}
        versions = checkpoint["channel_versions"] = {_DOCUMENT: checkpoint["id"]}
        await self._use(
            "put", self._address(namespace_of(name)), checkpoint, {**_METADATA}, versions
        )

    async def _save_unless_taken(self, name: str, document: Json) -> list[Json]:
        """Return the one document that stands, whoever saved it.

        A checkpointer has no compare-and-set, but of one task's writes it keeps only the first.
        """
        checkpoint = empty_checkpoint() | {"id": _AGREED}
        await self._use("put", self._address(namespace_of(name)), checkpoint, {**_METADATA}, {})
        address = self._address(namespace_of(name), checkpoint_id=_AGREED)
        await self._use("put_writes", address, [(_DOCUMENT, document)], _AGREED)
        return documents_in(await self._use("get_tuple", address))

    async def history(self) -> list[CheckpointTuple]:
        """Every checkpoint of this task's graph, the latest first."""
        return await self._list(self._address(self.agent))

    async def later_checkpoint(self) -> CheckpointTuple | None:
        """The latest that another run has saved since this one began."""
        for namespace, own in self._checkpoints.items():
            latest = await self._get(self._address(namespace))
            if latest and latest.checkpoint["id"] > own:
                return latest
        may_hide_one = not (self.facts.addressed or self.run.has_taken_over)
        return await self._uncover_another_runs() if may_hide_one else None

    async def _uncover_another_runs(self) -> CheckpointTuple | None:
        """This run's checkpoints hide those of one that came and went while its model thought.

        That run has had its effects, so its last checkpoint is made the thread's latest again.
        """
        await self._await_own_checkpoint()
        own, first = self.facts.checkpoint, self.facts.first_steps[0]
        for each in await self._list(self._address(""), limit=self.facts.steps[0] - first + 1):
            if each.metadata["step"] < first:
                break
            if each.checkpoint["id"] != own:
                copy = each.checkpoint | {key: empty_checkpoint()[key] for key in ("id", "ts")}
                await self._use("put", each.parent_config or each.config, copy, each.metadata, {})
                return each
            own = _parent_of(each)
        return None

    async def has_dropped(self, step: int, checkpoint: str) -> bool:
        """Whether this run's history lacks the outermost graph's step from an earlier checkpoint.

        New input, an update or a fork has then taken the step's number, or another branch has.
        """
        await self._await_own_checkpoint()
        saved = await self._list(self._address(""), filter={"step": step})
        later = [each for each in saved if each.checkpoint["id"] > checkpoint]
        parents = {_parent_of(each) for each in later}
        return len(parents) > 1 or any(each.metadata["source"] != "loop" for each in later[:1])

    async def _await_own_checkpoint(self) -> None:
        """LangGraph saves in the background and in order, or else only as the run exits."""
        latest = self._address("", checkpoint_id=self.facts.checkpoint)
        is_coming = self.internals.durability != "exit" and not self._detour
        deadline = monotonic() + (_SAVE_SECONDS if is_coming else 0)
        while monotonic() < deadline and not await self._get(latest):
            await self.io.sleep(_POLL_SECONDS)

    async def have_others_asked(self) -> bool:
        """Whether the thread has ever paused at an interrupt that is not the guard's."""
        writes = (
            w for each in await self._list(self._address("")) for w in each.pending_writes or ()
        )
        asked = [
            each.value for _, channel, value in writes if channel == INTERRUPT for each in value
        ]
        return not all(isinstance(each, dict) and "fpf" in each for each in asked)

    async def discard_answer_with_no_id(self) -> None:
        """LangGraph hands such an answer to every later run from the same checkpoint.

        A yes must not pass to a tool's own question, or to whoever resumes next.
        """
        answer = self.internals.take_answer_with_no_id()
        if answer is None or self.internals.durability == "exit":
            return
        if self._detour:  # LangGraph cannot save it until this code lets go of the loop
            self.internals.in_the_background(GraphTask(self.config, ASYNC)._erase_once_saved)
        else:
            await self._erase_once_saved()

    async def _erase_once_saved(self) -> None:
        deadline = monotonic() + _SAVE_SECONDS  # LangGraph saves it in the background
        while not await self._erase_saved_answer() and monotonic() < deadline:
            await self.io.sleep(_POLL_SECONDS)

    async def _erase_saved_answer(self) -> bool:
        for namespace, checkpoint in self._checkpoints.items():
            address = self._address(namespace, checkpoint_id=checkpoint)
            saved = await self._get(address)
            for task_id, channel, value in (saved and saved.pending_writes) or ():
                if (task_id, channel) == (_NO_TASK, RESUME) and value is not None:
                    await self._use("put_writes", address, [(RESUME, None)], _NO_TASK)
                    return True
        return False

    # The user's words.

    async def said_since(self, checkpoint: str | None, state: Any, messages_key: str) -> Said:
        """What the user has written after this checkpoint of the outermost graph, or ever.

        The messages in a state cannot tell: a subagent's task, a summary and whatever a node adds
        all look like the user's. What the host passed to the outermost graph can.
        """
        caller = current_caller.get()
        if caller and caller.said is not None:
            return caller.said
        if not self.is_on_the_users_thread:
            return ()
        if self.can_pause and self.internals.durability != "exit":
            inputs = await self._inputs_since(checkpoint or "")
        else:  # no input is saved, so the state must do, where it is the outermost graph's
            inputs = [] if self.agent else [state]
        return with_messages((), [t for each in inputs for t in users_texts(each, messages_key)])

    async def users_last_words(self, messages_key: str, since: str) -> list[str]:
        """The end of the last input that the outermost graph has had since this checkpoint.

        A graph may also wait for its user with `interrupt()`, so this run's answers count too.
        """
        given, resumed = self.internals.input, []
        if isinstance(given, Command):
            answers = self.internals.answers_by_id or {"": given.resume}
            resumed = [*users_texts({"": [*answers.values()]}, "")]
            resumed += users_texts(given.update, messages_key)
        inputs = [given] if self.facts.has_input else await self._inputs_since(since, 1)
        return [t for each in inputs for t in users_texts(each, messages_key)][-1:] + resumed

    @property
    def has_the_user(self) -> bool:
        """Whether this agent's reply goes to the user, and not to the agent that called it."""
        return current_caller.get() is None and self.is_on_the_users_thread

    @property
    def visit(self) -> str:
        """Tells one visit of a subgraph from the next. It is empty in the outermost graph."""
        around = (each for name, each in self._checkpoints.items() if name != self.agent)
        return max(around, default="")

    @property
    def woken_for(self) -> str | None:
        """If the approval queue has started this run, the `settings_digest` of its calls."""
        return self.config.get("metadata", {}).get(WOKEN)

    @property
    def is_on_the_users_thread(self) -> bool:
        """False in an agent that a tool runs on a thread of its own, or deepagents on a server."""
        caller, metadata = current_caller.get(), self.config.get("metadata", {})
        if caller and not (self.agent and self.thread_id == caller.users_thread):
            return False
        return not (
            "deepagents_parent" in self.config["configurable"] or "parent_thread_id" in metadata
        )

    async def _inputs_since(self, checkpoint: str, most: int = MAX_INPUTS) -> list[Any]:
        await self._await_own_checkpoint()
        for limit in sorted({min(2, most), most}):  # each holds a whole state, and few are new
            saved = await self._list(self._address(""), filter={"source": "input"}, limit=limit)
            inputs = [each for each in saved if each.checkpoint["id"] > checkpoint]
            if len(inputs) < limit:
                break
        return [each.checkpoint["channel_values"].get(START) for each in reversed(inputs)]

    # The checkpointer, sync or async.

    @property
    def _saves_async(self) -> bool:
        """Code in a sync run may call a tool from an event loop of its own."""
        return self.io.is_async and self.internals.is_async

    def _address(self, namespace: str, **more: str) -> RunnableConfig:
        return {"configurable": {"thread_id": self.thread_id, "checkpoint_ns": namespace, **more}}

    async def _get(self, address: RunnableConfig) -> CheckpointTuple | None:
        return await self._use("get_tuple", address)  # type: ignore[no-any-return]

    async def _list(self, address: RunnableConfig, **query: Any) -> list[CheckpointTuple]:
        saver: Any = self._detour or self.saver
        if self._saves_async:
            return [each async for each in saver.alist(address, **query)]
        return list(saver.list(address, **query))

    async def _use(self, method: str, *args: Any) -> Any:
        is_async = self._saves_async
        use: Callable[..., Any] = getattr(
            self._detour or self.saver, f"a{method}" if is_async else method
        )
        return await use(*args) if is_async else use(*args)


def task_now(io: IO) -> GraphTask | None:
    """The task in which this code runs, unless the host is looking at a snapshot."""
    with suppress(RuntimeError):
        return GraphTask(get_config(), io)
    return None


def without_streams(config: RunnableConfig) -> RunnableConfig:
    """The config for work that tracers may see, and the run's streams may not."""
    callbacks = config.get("callbacks")
    if isinstance(callbacks, BaseCallbackManager):
        callbacks = callbacks.copy()
        for handler in [*filter(_feeds_a_stream, callbacks.handlers)]:
            callbacks.remove_handler(handler)
    return config | {"callbacks": callbacks}


def _feeds_a_stream(handler: object) -> bool:
    return hasattr(handler, "tap_output_iter")


def namespace_of(name: str) -> str:
    """Where the documents of one kind are saved."""
    return f"fpf-{name}"


def documents_in(saved: CheckpointTuple) -> list[Json]:
    held = [*saved.checkpoint["channel_values"].items()]
    held += [(channel, value) for _, channel, value in saved.pending_writes or ()]
    return [value for channel, value in held if channel == _DOCUMENT]


def users_texts(given: Any, messages_key: str) -> Iterator[str]:
    """The texts that a person wrote, in an input of one message or a list, in any form."""
    messages = key_of(given, messages_key)
    for each in messages if isinstance(messages, list) else [messages]:
        with suppress(ValueError, TypeError, NotImplementedError):
            (message,) = convert_to_messages([each])
            generated = is_generated(message.name, message.additional_kwargs)
            if isinstance(message, HumanMessage) and not generated:
                yield _text_of(message.content)


def _text_of(content: str | list[Any]) -> str:
    """Blocks are kept apart, or the end of one and the start of the next would make a word."""
    blocks = [content] if isinstance(content, str) else content
    texts = (b if isinstance(b, str) else b.get("type") == "text" and b.get("text") for b in blocks)
    return "\n".join(text for text in texts if isinstance(text, str))


def _parent_of(saved: CheckpointTuple) -> str:
    """The id of the checkpoint that it follows, if any."""
    return str((saved.parent_config or {}).get("configurable", {}).get("checkpoint_id", ""))
