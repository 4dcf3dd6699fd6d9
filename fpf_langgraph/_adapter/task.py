"""A task of a LangGraph run, as the runtime needs it."""

from collections.abc import Callable
from functools import cached_property
from time import monotonic
from typing import Any
from uuid import UUID

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple, empty_checkpoint
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.types import RESUME
from langgraph.constants import START
from langgraph.errors import GraphInterrupt
from langgraph.runtime import get_runtime
from langgraph.types import Interrupt

from fpf_langgraph._adapter.callers import current_caller
from fpf_langgraph._adapter.langgraph import Internals
from fpf_langgraph._adapter.runs import GraphRun, run_of
from fpf_langgraph._adapter.tracing import record_run
from fpf_langgraph._runtime.changes import Json
from fpf_langgraph._runtime.decisions import Decision
from fpf_langgraph._runtime.io import ASYNC, IO
from fpf_langgraph._runtime.task import Fetcher

_DOCUMENT = "fpf"
_NO_TASK = str(UUID(int=0))  # under which a checkpointer keeps a run's input
_SAVE_SECONDS, _POLL_SECONDS = 2, 0.005


class GraphTask:
    def __init__(self, config: RunnableConfig, io: IO, *, only_asks: bool = False) -> None:
        self.internals, self.only_asks = Internals(config), only_asks
        self.io, self.config, self.runtime = io, config, get_runtime()
        given, info = config["configurable"], self.runtime.execution_info
        assert info
        self._saver = self.internals.checkpointer
        self._checkpoints: dict[str, str] = given["checkpoint_map"]  # of each graph around it
        self.id = info.task_id
        self.thread_id = None if given.get("thread_id") is None else str(given["thread_id"])
        self.agent = info.checkpoint_ns.rpartition("|")[0]
        self.agent_name: str | None = config.get("metadata", {}).get("lc_agent_name") or (
            self.agent.rpartition("|")[2].partition(":")[0] or None
        )
        self.checkpoint = self._checkpoints.get("", info.checkpoint_id)
        self.can_pause = bool(self._saver) and self.thread_id is not None
        self.is_resumed = self.internals.is_resumed
        self.outlives_the_process = self.can_pause and not isinstance(self._saver, InMemorySaver)
        self._taken: set[str] = set()
        self.fetcher: Fetcher | None = None
        if self.thread_id and not self.can_pause:
            self._join_the_caller()

        answers = self.internals.answers_in_order
        entry = next((a for a in answers if isinstance(a, dict) and "fpf_notes" in a), {})
        self.version_1_notes: Json | None = entry.get("fpf_notes")
        self.version_1_answers: int = entry.get("end", 0)  # how many of the list were the guard's
        self.took_a_version_1_answer = False

    @cached_property
    def run(self) -> GraphRun:
        return run_of(self.runtime)

    def _join_the_caller(self) -> None:
        """LangGraph cuts an agent off from its parent if it is given a thread id, even the same."""
        caller = current_caller()
        if caller is None or caller.thread.place.thread_id != self.thread_id:
            return
        run, notes = self.run, caller.thread.now.notes
        self.agent = f"{run.id}|{self.agent}"
        run.life = caller.thread.place.life
        if notes.pin and notes.resumed:
            run.pin = notes.pin, self.checkpoint

    def emit(self, event: Any) -> None:
        self.runtime.stream_writer(event)

    async def trace(self, decision: Decision) -> None:
        await record_run(self.config, self.io, decision)

    async def load(self, name: str) -> Json | None:
        saved = await self._get(self._address(f"fpf-{name}"))
        return saved.checkpoint["channel_values"].get(_DOCUMENT) if saved else None

    async def load_all(self, name: str) -> list[Json]:
        saved = await self._list(self._address(f"fpf-{name}"))
        return [each.checkpoint["channel_values"][_DOCUMENT] for each in saved]

    async def save(self, name: str, document: Callable[[], Json]) -> None:
        """It goes in a namespace of its own, as a subgraph's checkpoint does."""
        checkpoint = empty_checkpoint()  # first, so that the later id has the later document
        checkpoint["channel_values"] = {_DOCUMENT: document()}
        versions = checkpoint["channel_versions"] = {_DOCUMENT: checkpoint["id"]}
        metadata = {"source": "update", "step": 0, "parents": {}}
        await self._use("put", self._address(f"fpf-{name}"), checkpoint, metadata, versions)

    async def has_had_input_since(self, checkpoint: str) -> bool:
        if not self.can_pause:
            return True
        return bool(await self._inputs_after(checkpoint, limit=1))

    async def inputs_since(self, checkpoint: str | None, most: int) -> list[Any]:
        """What the host has passed to the root graph, from the oldest."""
        latest = self._address("", checkpoint_id=self.checkpoint)
        deadline = monotonic() + _SAVE_SECONDS  # LangGraph saves in the background, and in order
        while not await self._get(latest) and monotonic() < deadline:
            await self.io.sleep(_POLL_SECONDS)
        # Each holds a whole state, and there is seldom more than one that is new.
        inputs = await self._inputs_after(checkpoint or "", limit=2)
        if len(inputs) == 2:
            inputs = await self._inputs_after(checkpoint or "", limit=most)
        return [each.checkpoint["channel_values"].get(START) for each in reversed(inputs)]

    def pass_over(self, request_id: str) -> None:
        """An earlier task has heard this run's answer to the request."""
        self._taken.add(request_id)

    async def take_answer(self, request_id: str) -> Any:
        by_id = self.internals.answers_by_id
        if request_id in self._taken:
            return None
        self._taken.add(request_id)
        if by_id is None:
            return await self._take_answer_with_no_id()
        in_order = self.internals.answers_in_order[self.version_1_answers :]
        if in_order and self.version_1_notes and self.version_1_notes["shown"] == request_id:
            self.took_a_version_1_answer = True
            return in_order[0]
        return by_id.get(request_id)

    async def interruption(self, request: Json) -> GraphInterrupt:
        """What `interrupt()` would raise, but under the request's own id."""
        if await self._take_answer_with_no_id() is None:
            await self._erase_saved_answer()
        return GraphInterrupt([Interrupt(request, id=request["fpf"]["request_id"])])

    async def _take_answer_with_no_id(self) -> Any:
        answer = self.internals.take_answer_with_no_id()
        if answer is not None and self.internals.saves_answers:
            deadline = monotonic() + _SAVE_SECONDS  # LangGraph saves it in the background
            while not await self._erase_saved_answer() and monotonic() < deadline:
                await self.io.sleep(_POLL_SECONDS)
        return answer

    async def _erase_saved_answer(self) -> bool:
        """LangGraph hands an answer with no id to every later run from the same checkpoint.

        A yes must not pass to a question that came after it, or to whoever resumes next.
        """
        for namespace, checkpoint in self._checkpoints.items():
            address = self._address(namespace, checkpoint_id=checkpoint)
            saved = await self._get(address)
            for task_id, channel, value in (saved and saved.pending_writes) or ():
                if (task_id, channel) == (_NO_TASK, RESUME) and value is not None:
                    await self._use("put_writes", address, [(RESUME, None)], _NO_TASK)
                    return True
        return False

    async def _inputs_after(self, checkpoint: str, limit: int) -> list[CheckpointTuple]:
        query = {"filter": {"source": "input"}, "limit": limit}
        inputs = await self._list(self._address(""), **query)
        return [each for each in inputs if each.checkpoint["id"] > checkpoint]

    def _address(self, namespace: str, **more: str) -> RunnableConfig:
        return {"configurable": {"thread_id": self.thread_id, "checkpoint_ns": namespace, **more}}

    async def _get(self, address: RunnableConfig) -> CheckpointTuple | None:
        return await self._use("get_tuple", address)  # type: ignore[no-any-return]

    async def _list(self, address: RunnableConfig, **query: Any) -> list[CheckpointTuple]:
        if self.io is ASYNC:
            return [each async for each in self._saver.alist(address, **query)]
        return list(self._saver.list(address, **query))

    async def _use(self, method: str, *args: Any) -> Any:
        if self.io is ASYNC:
            return await getattr(self._saver, f"a{method}")(*args)
        return getattr(self._saver, method)(*args)
