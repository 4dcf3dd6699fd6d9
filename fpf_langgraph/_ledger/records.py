"""A call's life: the one record of what happened to it, and every way in which that may change.

A record is written before what it describes: `waiting` before anyone is asked, and `running`
before the tool starts, together with all that the call costs. So whatever dies, is retried or is
edited afterwards, the record is ahead of the world and never behind it.

    new ──> waiting ──> answered ──> running ──> done
     │         ├──> rejected          ^ │ ├────> unknown ──settle──> done
     │         └──> withdrawn/expired │ │ └────> failed ────┐
     └────────────────────────────────┤ └──────> suspended ─┤
                                      └─────────────────────┘

Nothing leads out of `done` or `unknown` to `running`, which is what makes "at most once" true. The
one exception is `again`, for a call in a turn that makes no move.
"""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal

from fpf_core._seam import Footprint, Person, Receipt, Request
from fpf_core._seam.values import digest

Stage = Literal[
    "new",
    "waiting",  # for a person or an event
    "answered",  # and not yet started
    "rejected",
    "withdrawn",  # the conversation moved on before anyone answered
    "expired",  # its deadline passed before it started
    "refused",  # after it had waited or been started
    "running",
    "suspended",  # its tool called interrupt()
    "failed",  # its tool raised, and it needed no yes
    "unknown",  # never stored: it is how `running` reads once the lease has lapsed
    "done",
]

_NOT_RUN: set[Stage] = {"rejected", "withdrawn", "expired", "refused"}
_UNDECIDED: set[Stage] = _NOT_RUN | {"waiting", "answered", "running"}
_RESULTS: set[Stage] = {"done", "failed", "suspended"}

NEXT: dict[Stage, set[Stage]] = {
    "new": {"waiting", "running"},
    "waiting": _UNDECIDED,
    "answered": _UNDECIDED,
    # A replay judges these anew. Each has lost its request, so it asks anew too.
    "rejected": {"waiting", "refused", "running"},
    "withdrawn": {"waiting", "refused", "running"},
    "expired": {"waiting", "refused", "running"},
    "refused": {"waiting", "refused", "running"},
    # Middleware may retry the call, or change it so that it must not reach its tool.
    "running": _RESULTS | {"running", "refused"},
    "suspended": {"waiting", "expired", "refused", "running"},
    "failed": {"waiting", "expired", "refused", "running"},
    # A stalled worker's late result, or the host's word.
    "unknown": {"done", "unknown"},
    "done": {"done"},
}
STARTED: frozenset[Stage] = frozenset({"running", "unknown", "done"})
OVER: frozenset[Stage] = frozenset(_NOT_RUN | {"failed", "done"})


def thread_name(thread_id: str, life: str) -> str:
    return f"{life} {thread_id}"


@dataclass(frozen=True, slots=True, kw_only=True)
class Paused:
    """What the queue must know of a call's latest pause, with neither its run nor its map."""

    checkpoint: str = ""  # the root graph's
    is_async: bool = False  # how the graph was being run
    position: int = 0  # among the calls of its turn
    has_siblings: bool = False  # its request may be about other calls too
    label: str = ""  # of its move
    asked_at: float | None = None
    attributes: tuple[str, ...] | None = ()  # what the map reads of a voter; None is anything


_NEVER_PAUSED = Paused()


@dataclass(frozen=True, slots=True)
class QueuedAnswer:
    """An answer that was left in the ledger, and that the guard has yet to hear."""

    stamp: str  # of the call as the person saw it
    by: Person
    choice: dict[str, Any]  # as a resume would give it

    @property
    def is_no(self) -> bool:
        return bool(self.choice["type"] == "reject")


@dataclass(frozen=True, slots=True, kw_only=True)
class CallRecord:
    """Field names are stored. A record is never changed: `then` gives the next revision."""

    key: str
    thread_id: str
    life: str | None = None  # of the thread, whose id may be deleted and used again
    tool: str
    args: Any  # as the tool receives them
    status: Stage = "new"
    revision: int = 0
    task: str | None = None  # the last to act on it; a replay is a new task

    # Asking.
    shown: dict[str, Any] | None = None  # the interrupt's payload, while it waits
    request: Request | None = None
    edit: dict[str, Any] | None = None  # the `name` and `args` that a person typed in its place
    request_id: str | None = None
    round: int = 0  # requests that have ended, whose answers must not reach a later one
    approver: str | None = None
    grant: str | None = None  # the remembered yes that it ran on
    paused: Paused = _NEVER_PAUSED
    posted: tuple[QueuedAnswer, ...] = ()

    # Running.
    owner: str = ""  # the attempt that holds the lease
    claimed_at: datetime | None = None  # set by the ledger
    receipt: Receipt | None = None  # what it holds, which another attempt takes back first
    in_doubt: bool = False  # some attempt may have had its effect, whatever a later one says
    footprint: Footprint | None = None
    bookmark: dict[str, Any] | None = None  # where the framework must take its tool up again
    result: dict[str, Any] | None = None
    sensitive: dict[str, Any] | None = None  # the map's, for a host that settles it without one
    applied: bool = False  # whether the thread's state has taken in the result

    @property
    def thread(self) -> str:
        return thread_name(self.thread_id, self.life or "")

    @property
    def is_lost(self) -> bool:
        """Whether it may have run, and its thread has not taken in any result."""
        may_have_run = (self.result or {}).get("ran") is not False
        return self.status in ("unknown", "done") and not self.applied and may_have_run

    @property
    def about(self) -> dict[str, Any]:
        """How an event that is written from outside its thread names it."""
        named = {"thread_id": self.thread_id, "call": self.key, "tool": self.tool}
        return named | ({"request_id": self.request_id} if self.request_id else {})

    @property
    def up_for_a_vote(self) -> Request | None:
        """Its request, unless that is set aside while a question or an event is waited for."""
        return None if self.shown and "evidence" in self.shown["fpf"] else self.request

    @property
    def stamp(self) -> str:
        """It changes with what a person would be agreeing to, and not with other people's votes."""
        request = self.up_for_a_vote
        terms = request and [request.args, request.rules, request.reasons, request.asked_at]
        return digest([self.round, self.tool, terms])[:16]

    def then(self, status: Stage, **changes: Any) -> "CallRecord":
        if status not in NEXT[self.status]:
            raise RuntimeError(f"a call that is {self.status} cannot become {status}")
        return replace(self, status=status, **changes)

    def unasked(self) -> "CallRecord":
        """Without its request, which has ended."""
        if self.request is None and self.shown is None:
            return self
        return replace(self, shown=None, request=None, edit=None, posted=(), round=self.round + 1)

    def again(self) -> "CallRecord":
        """As if it had never run. Only for a call that costs nothing and proves what it reads."""
        return replace(self, status="new", receipt=None, bookmark=None, result=None, applied=False)
