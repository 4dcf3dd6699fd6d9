"""All that the lifecycle decides on, and the draft in which it writes what it has decided."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import Any, NamedTuple, Protocol

from fpf_core import Outcome
from fpf_core._seam import Fetched, Judge, Memory, Person, Result, Said, Shared, Total, Verdict
from fpf_core._seam.sensitive import Vault
from fpf_langgraph._ledger.records import CallRecord, Event, Known, Reservation, Sharing
from fpf_langgraph._runtime.calls import Call, Code, Prepared
from fpf_langgraph._runtime.decisions import Status
from fpf_langgraph._runtime.host import HostFault, Identity
from fpf_langgraph._runtime.policy import Policy
from fpf_langgraph._runtime.state import Json, Notes, Place, ThreadState


class RunFacts(NamedTuple):
    """How the run that plays a turn came about. Steps are those of the graph."""

    id: str
    is_saved: bool = False  # it has a checkpointer, so other runs may share its thread
    has_input: bool = True  # it is no resume: whatever the thread had left unfinished is dropped
    is_replay: bool = False  # it goes back to a checkpoint, and brings no answer
    addressed: str | None = None  # the checkpoint that the host named
    checkpoint: str = ""  # the outermost graph's latest
    is_async: bool = False
    steps: tuple[int, int] = (0, 0)  # of the outermost graph and of this agent's: now,
    first_steps: tuple[int, int] = (0, 0)  # and as this run began


class Interval(NamedTuple):
    """What the conversation shows from one of the model's messages on."""

    is_found: bool = False  # the conversation still has that message
    person_wrote: bool = False
    errors: Collection[str | None] = ()  # the ids of that message's calls that are shown to fail


class OldTurn(Protocol):
    """What an earlier release knew of a turn. Each method takes the step's `Judging`."""

    @property
    def notes(self) -> Sequence[Json]: ...

    def take_in_records(self, judging: Any) -> None: ...

    def convert(self, judging: Any) -> None: ...


class TurnFacts(NamedTuple):
    """One model message's calls, and what the host and the conversation say of them."""

    policy: Policy
    place: Place
    run: RunFacts
    agent_name: str | None = None
    message: str = ""  # its id
    calls: Sequence[Call] = ()
    code: Code | None = None  # that makes its one call, if no model does
    can_pause: bool = False
    is_withdrawn: bool = False  # a person has written since the message
    since: Callable[[str | None], Interval] = lambda _: Interval()  # takes a model message's id
    prompt: Callable[[], str | None] = lambda: None  # the id of a person's last message
    open_prompts: Callable[[], Collection[str | None]] = tuple  # that, and those with no reply
    refused_before: int = 0  # turns in a row, before this one, with every call refused
    saved_version: int = 0  # of the thread, as the last turn that the checkpoint has left it
    failed_agents: Collection[str] = ()  # of this run, whose conversations are gone
    is_recorded: bool = True  # false of a lone read, which may simply be made again
    edits: Sequence[Json] = ()  # that the checkpoint carries, and the ledger may have yet to take
    old_turn: OldTurn | None = None
    identity: Identity | HostFault | None = None  # what the host says of the actor
    heard: Said | None = None  # what the user has written since that was last taken in
    has_the_user: bool = False  # this agent's replies go to the user, and not to another agent
    confirmed: Mapping[str, str] = {}  # the tokens of their yes, by record
    vault: Vault | None = None
    run_settings: Callable[[], Json | None] = lambda: None  # for the queue to resume it with


class Report(NamedTuple):
    """What became of a call, for the host to be told and for its answer to be made of."""

    status: Status
    call: Call
    prepared: Prepared
    verdict: Verdict
    outcome: Outcome
    record: CallRecord | None = None
    result: Result | None = None
    told: str | None = None  # what the model reads in place of a tool's answer
    receipt: str | None = None  # what the user is to be told of it
    is_reported: bool = False  # its decision has gone out already
    void: tuple[str, Person | None, str] | None = None  # an answer's request, author and flaw


@dataclass
class Progress:
    """How far this process has got with the turn. Another would work it out from the records."""

    judge: Judge  # with this turn's constants, once the host has given them
    fetched: Fetched | None  # None if the guard makes no lookups
    is_open: bool = False
    host_fault: str | None = None
    admitted: Mapping[str, Verdict] | None = None  # by call; one that is refused here stays so
    cleared: frozenset[str] = frozenset()  # the calls that wait for nobody
    heard: frozenset[str | None] = frozenset()  # the run's answers that have been applied
    request: Json | None = None  # at which the whole turn has paused
    concluded: frozenset[str] = frozenset()
    is_over: bool = False
    late: tuple[CallRecord, ...] = ()  # earlier calls whose results the model must now be told
    gained: tuple[tuple[str, str, bool], ...] = ()  # each record that it has got, for the notes
    asks_the_user: bool = False
    view: Json | None = None  # what the calls were judged on, for `on_decision`
    round: int = 0  # of lookups; live evidence from an earlier one no longer counts
    fetched_at: float | None = None
    fetched_after: tuple[str | None] | None = None  # the notes' `live_move` as the round began


class Needs(NamedTuple):
    """What must be had first: a reading of the ledger, with these in it, or else lookups."""

    keys: Collection[str] = ()
    facts: Collection[Total | Shared] = ()
    lookups_of: Sequence[Verdict] = ()
    afresh: bool = False  # the lookups so far are too old to count


class Unread(Exception):
    """A decision needs more than the snapshot has. It never leaves `step`."""

    def __init__(self, needs: Needs) -> None:
        self.needs = needs


class Snapshot(NamedTuple):
    turn: TurnFacts
    state: ThreadState
    progress: Progress
    now: datetime
    instant: float = 0  # the same moment by a monotonic clock
    is_fresh: bool = False  # the state has just been read, and is not only what was last known
    keys_read: Collection[str] = ()  # calls that have a record here if they have one at all
    totals: Mapping[Total, Decimal] = {}
    shared: Mapping[Shared, Known] = {}
    is_superseded: bool | None = None  # another run has saved a later checkpoint; None is unasked
    dropped: Mapping[str, bool] = {}  # whether the step from a checkpoint is missing from this run
    has_lost: bool = False  # this run has been overtaken, and may make no further move


@dataclass(slots=True)
class Draft:
    """A step may change all of it freely. If its commit fails, it is thrown away."""

    memory: Memory
    notes: Notes
    records: dict[str, CallRecord]
    progress: Progress
    refunds: list[str] = field(default_factory=list)
    reservations: list[Reservation] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    sharing: Sharing = field(default_factory=Sharing)
    takes_the_thread: bool = False
    reports: list[Report] = field(default_factory=list)  # of calls that have not ended
    withdrawn: list[CallRecord] = field(default_factory=list)  # as they were while they waited
    heard: list[str | None] = field(default_factory=list)  # the run's answers that were applied
