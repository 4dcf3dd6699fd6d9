"""What the driver asks of a worker process, and what it gets back."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from fpf_langgraph import Pending

Moment = Literal["just before a refund", "just after a refund", "between a vote and its resume"]


@dataclass(frozen=True, kw_only=True)
class Job:
    order: int
    dies: Moment | None = None  # the worker kills itself if it gets there
    times_out: Moment | None = None  # the tool raises there
    cancelled_after: float | None = None  # seconds, if its run is async


class Look(Job):
    """Read a thread's checkpoint, and give a `View`."""


class Sweep(Job):
    """Sweep the queue once, for whichever threads are due."""


@dataclass(frozen=True, kw_only=True)
class Start(Job):
    """Start a thread or, with no input, take it up after a failure."""

    input: Any


@dataclass(frozen=True, kw_only=True)
class Open(Job):
    """Open the inbox, and give the thread's `Row` if this person is shown one."""

    by: str


@dataclass(frozen=True, kw_only=True)
class Answer(Job):
    by: str
    type: str
    amount: int  # as it was shown or, in an edit, typed


@dataclass(frozen=True, kw_only=True)
class Resume(Answer):
    """Answer by invoking the graph."""

    ask: Pending = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class Click(Answer):
    """Answer in the inbox, and give the HTTP status."""

    row_id: str


class Row(NamedTuple):
    id: str
    amount: int
    refuses_an_edit: bool  # it says that the last edit could not run


@dataclass(frozen=True)
class View:
    started: bool
    finished: bool  # the model had the last word, and each of its calls has exactly one answer
    waiting: Pending | None
    told: str  # what the model read of its refund


def thread_of(order: int) -> str:
    return f"order-{order}"


def order_of(thread_id: str) -> int:
    return int(thread_id.removeprefix("order-"))
