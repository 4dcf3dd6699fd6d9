"""What the driver tells the lifecycle, and the actions that it gets back: see `lifecycle.py`."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from fpf_core import Outcome
from fpf_core._seam import Result, Verdict
from fpf_langgraph._ledger.records import CallRecord
from fpf_langgraph._runtime.approvals import Resume
from fpf_langgraph._runtime.calls import Call, Lookup, Prepared
from fpf_langgraph._runtime.snapshot import Draft, Needs, Progress, Report
from fpf_langgraph._runtime.state import Json, NotedMove

OVERTAKEN = (
    "another run has moved this thread on since this one began, so this one stops here. Read the"
    " thread's state, and send this run's message again if it had one"
)


class ThreadBusyError(RuntimeError):
    """Another run has the thread, or has had it since this one began. This one made no move."""


# Actions.


class Run(NamedTuple):
    """Run the tool now. The call has been judged, paid for and recorded."""

    call: Call
    prepared: Prepared
    verdict: Verdict
    outcome: Outcome  # which differs from the verdict's only in shadow mode
    attempt: str
    judged_at: float  # the `instant` of its snapshot
    record: CallRecord | None = None  # None of a call that may simply be made again


class Refuse(NamedTuple):
    """Tell the model that the call was not run."""

    report: Report


class Replay(NamedTuple):
    """The call has been started before: answer it from its record."""

    report: Report


class Ask(NamedTuple):
    """Pause the run. With no `request`, another call's task shows it."""

    request: Json | None


class Fetch(NamedTuple):
    """Make these lookups."""

    lookups: Sequence[Lookup]
    is_afresh: bool = False


class Wait(NamedTuple):
    """Something else is under way: a call or, if `holder` is given, a whole run."""

    holder: str | None = None


class Read(NamedTuple):
    """Read the ledger."""

    needs: Needs


class Verify(NamedTuple):
    """Ask the checkpoints whether this move's step was dropped or, with none, for a later run."""

    move: NotedMove | None = None


class Done(NamedTuple):
    report: Report | None = None


Action = Run | Refuse | Replay | Ask | Fetch | Wait | Read | Verify | Done


# Events.


@dataclass(frozen=True, slots=True, kw_only=True)
class Event:
    """What all events have. The driver keeps the last three up to date as it tells one again."""

    callers: Collection[str] = ()  # the calls inside whose tools this one is made
    waited: float = 0  # seconds
    was_held_up: bool = False  # by another run
    has_refreshed: bool = False  # live evidence, so a slow lookup is not made for ever


@dataclass(frozen=True, slots=True, kw_only=True)
class Propose(Event):
    """Start `call`, once none of `together` waits for anyone. With no call, only ask."""

    call: Call | None
    together: Sequence[Call] = ()
    resume: Resume = field(default_factory=Resume)
    task: str | None = None
    attempt: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Recheck(Event):
    """A started call is about to reach its tool, as `prepared`."""

    run: Run
    prepared: Prepared
    has_run: bool
    may_fetch: bool = True


@dataclass(frozen=True, slots=True, kw_only=True)
class Finish(Event):
    """An attempt has ended. `unstarted` says that it never reached its tool."""

    run: Run
    stage: Literal["done", "failed", "suspended", "unknown", "unstarted"] = "done"
    result: Result | None = None  # None for a move that has no tool
    stored: Json | None = None  # what a replay gives back
    error: str | None = None
    bookmark: Json | None = None
    follows_a_doubt: bool = False  # middleware has retried it after an attempt with no answer
    is_late: bool = False  # the run has gone on, or ended, without it


@dataclass(frozen=True, slots=True, kw_only=True)
class CatchUp(Event):
    """The turn's calls have no answers, and the conversation has gone on."""

    keys: Collection[str] = ()  # of other calls, whose records the caller wants to see
    tells: Sequence[Call] = ()  # those whose results the model is about to be shown
    cuts_in: bool = False  # on an earlier run, which must make no move if it is still going on


@dataclass(frozen=True, slots=True, kw_only=True)
class Leave(Event):
    """The agent has given its last reply. Whatever it still owes is left open."""

    said: Collection[str] = ()  # the calls whose receipts that reply has given the user


@dataclass(frozen=True, slots=True, kw_only=True)
class Abandon(Event):
    """The agent has failed, and the run has gone on without its conversation."""


class Step(NamedTuple):
    action: Action
    draft: Draft | None = None  # to commit first
    progress: Progress | None = None  # to keep, if there is no draft
