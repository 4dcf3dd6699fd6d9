"""What the runtime asks of the framework that runs it."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from fpf_core._seam import Fetch, Said
from fpf_langgraph._runtime.calls import Call
from fpf_langgraph._runtime.changes import Json
from fpf_langgraph._runtime.decisions import Decision
from fpf_langgraph._runtime.io import IO
from fpf_langgraph._runtime.run import Run


class Fetcher(Protocol):
    """Reaches the tools, for the lookups that the guard makes itself."""

    def call(self, fetch: Fetch) -> Call: ...

    @property
    def run(self) -> Callable[[Sequence[Call]], Awaitable[Any]]:
        """Plays these calls side by side, each to its conclusion."""


class Task(Protocol):
    """One run of a node. After a pause or an error, it starts again from its top."""

    io: IO
    id: str  # the same on a resume or a retry, and new on a replay
    thread_id: str | None
    agent: str  # tells the agents of one thread apart
    agent_name: str | None
    checkpoint: str  # the root graph's latest
    runtime: Any  # for the host's functions
    can_pause: bool
    is_resumed: bool
    only_asks: bool  # about a whole turn, whose calls other tasks will run
    outlives_the_process: bool  # its checkpointer does
    version_1_notes: Json | None
    fetcher: Fetcher | None  # None if the map fetches nothing

    @property
    def run(self) -> Run:
        """The same for every task of one invocation, in every subgraph."""

    async def load(self, name: str) -> Json | None:
        """What `save` last stored under this name with the thread's checkpoints."""

    async def load_all(self, name: str) -> list[Json]:
        """All that `save` has stored under this name, the latest first."""

    async def save(self, name: str, document: Callable[[], Json]) -> None: ...

    async def take_answer(self, request_id: str) -> Any:
        """The answer that this run brings to a request, or None. It is given out once."""

    async def has_had_input_since(self, checkpoint: str) -> bool: ...

    def emit(self, event: Any) -> None: ...

    async def trace(self, decision: Decision) -> None:
        """Show it in the framework's own tracing."""


class Interval(NamedTuple):
    """What the messages show since the model's message that the guard saw last."""

    person_wrote: bool
    passed: Collection[str]  # the ids of the model's messages in it, before the latest
    has_results: bool  # one has an answer from a tool that the map draws on


@dataclass(frozen=True, slots=True)
class ModelMessage:
    """The message that proposes a turn's calls. It never says what ran."""

    id: str
    person_wrote_after: bool
    interval_since: Callable[[str | None], Interval]
    # What the user wrote after a checkpoint. None if the map has no use for that.
    said_since: Callable[[str | None], Awaitable[Said]] | None = None


class Pause(Exception):
    """The run must stop and show this request."""

    def __init__(self, request: Json) -> None:
        super().__init__(request)
        self.request = request
