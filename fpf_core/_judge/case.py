"""One move under judgement: the facts that the guards read, and the findings that they leave."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal, NamedTuple

from fpf_core._base.conditions import Undecided
from fpf_core._base.fields import Floor
from fpf_core._base.freshness import ABSENT, CURRENT, Lifetime, Record, SourcesLifetime
from fpf_core._base.masking import Masker
from fpf_core._base.outcome import Blocker, OutcomeKind, Reading
from fpf_core._base.revealing import VAULT
from fpf_core._compile.program import NO_KEY, Cap, Check, Evidence, Move, Program, Tier
from fpf_core._compile.roles import Standing
from fpf_core._declare.primitives import RoleAssignment
from fpf_core._judge.requests import Request, Shortfall
from fpf_core._state.memory import Memory

Clock = Callable[[], datetime]


class Total(NamedTuple):
    """Names what every thread has spent of a shared budget under one key, within its window."""

    budget_id: str
    key: str


class Shared(NamedTuple):
    """Names what every thread knows of shared evidence, under one key or, with None, under all."""

    evidence_id: str
    key: str | None


class Fetch(NamedTuple):
    """A lookup for the guard to make."""

    tool: str
    args_json: str  # canonical, so that equal lookups are one

    @property
    def args(self) -> dict[str, Any]:
        return dict(json.loads(self.args_json))


@dataclass(slots=True)
class Fetched:
    """What the guard has looked up since its turn began, or last paused."""

    calls: dict[Fetch, str | None] = field(default_factory=dict)  # and how each went wrong
    records: dict[tuple[str, str], Record] = field(default_factory=dict)  # live, by id and key
    # The keys under which each lookup gave some evidence, whatever has become of those records.
    found: dict[tuple[Fetch | None, str], set[str]] = field(default_factory=dict)
    absent: set[tuple[Fetch | None, str]] = field(default_factory=set)  # it said there is none
    finishing: Fetch | None = None  # the lookup whose result is being taken in

    def readings_of(self, evidence_id: str, keys: Iterable[str]) -> dict[str, Record]:
        """Its own, since a slower reader may have left an older one in the memory."""
        own = self.records
        return {key: own[evidence_id, key] for key in keys if (evidence_id, key) in own}


class Doubt(NamedTuple):
    """A move that may have taken effect, so no refusal is to send the model to make it again."""

    tool: str
    args: Any
    move: str | None
    gains: Sequence[tuple[str, str | None]]  # evidence id and key; None is any key

    @property
    def advice(self) -> str:
        return f"it is not known whether the earlier call of {self.tool} took effect: tell the user"


# What the caller has got from the ledger. None stands for what could not be had.
Totals = Mapping[Total, Decimal | None]
SharedRecords = Mapping[Shared, Mapping[str, Record] | None]
Gain = tuple[str, str, bool]  # a record's evidence id and key, and whether it may be partial
Lack = tuple[Evidence, str | None]  # with None, the key is not known, or any would do

# From mildest to gravest: what is missing, then a plan fault, then a hard denial.
_GRAVITY = (
    OutcomeKind.AWAIT,
    OutcomeKind.ASK,
    OutcomeKind.COLLECT_EVIDENCE,
    OutcomeKind.REVISE_PLAN,
    OutcomeKind.BRIDGE,
    OutcomeKind.ABSTAIN,
    OutcomeKind.CHANGE_FRAME,
)
_FOR_WANT_OF_EVIDENCE = _GRAVITY[:3]


class Situation:
    """A state at one instant. The clock is read at most once, and only if something needs it."""

    __slots__ = (
        "_clock",
        "_now",
        "changed_debts",
        "doubts",
        "fetched",
        "gained",
        "memory",
        "program",
        "shared",
        "step",
        "totals",
    )

    def __init__(
        self,
        program: Program,
        memory: Memory,
        clock: Clock,
        totals: Totals | None = None,
        step: int | None = None,
        fetched: Fetched | None = None,
        shared: SharedRecords | None = None,
    ) -> None:
        self.program = program
        self.memory = memory
        self.step = memory.step if step is None else step
        self.totals = totals
        self.shared = shared  # None if there are no other threads
        self.fetched = fetched  # None if nobody makes lookups
        self.doubts: Sequence[Doubt] = ()
        # What results change that the model may have to be told of, if anyone asks.
        self.gained: dict[Gain, None] | None = None
        self.changed_debts: set[tuple[str, str]] | None = None  # by commitment and key
        self._clock = clock
        self._now: datetime | None = None

    @property
    def now(self) -> datetime:
        if self._now is None:
            now = self._clock()
            if not isinstance(now, datetime) or now.utcoffset() is None:
                raise ValueError(f"the clock must give a datetime with a time zone, not {now!r}")
            self._now = now
        return self._now

    @property
    def time(self) -> float:
        return self.now.timestamp()

    @property
    def masker(self) -> Masker:
        """Only for a map that has sensitive fields."""
        assert self.program.sensitive
        return Masker(self.program.sensitive, self.memory.vault)

    def shown(self, data: Any) -> Any:
        """Outside data, as it may be given out."""
        return self.masker.shown(data) if self.program.sensitive else data

    def displayed(self, document: Any) -> Any:
        """A document of the guard's own, as it may be given out."""
        return self.masker.displayed(document) if self.program.sensitive else document

    def without_lookups(self) -> "Situation":
        """The same instant, for a question that only what is held may answer."""
        twin = copy(self)
        twin.fetched = None
        return twin

    def with_memory(self, memory: Memory) -> "Situation":
        """The same instant, in another state that the thread may be in."""
        twin = copy(self)
        twin.memory = memory
        return twin

    def doubt_about_move(self, move_id: str | None) -> str | None:
        """What to say in place of advice to make this move, if it may have been made."""
        return next((doubt.advice for doubt in self.doubts if doubt.move == move_id), None)

    def doubt_about_evidence(self, evidence_id: str, key: str | None) -> str | None:
        """The same, for advice to make a move that gives this record."""
        for doubt in self.doubts:
            for name, other in doubt.gains:
                if name == evidence_id and (key == other or None in (key, other)):
                    return doubt.advice
        return None

    def stamp(self, value: Any = None, problem: str | None = None) -> Record:
        return Record(value, self.step, self.time, problem)

    def for_storage(self, evidence_id: str, record: Record) -> Record:
        """The record with masks for its secrets. Evidence may itself be a sensitive field."""
        if not self.program.sensitive or record.problem == ABSENT:
            return record
        if record.problem:
            return record._replace(problem=self.masker.sentence(record.problem))
        (value,) = self.masker.for_storage({evidence_id: record.value}).values()
        return record._replace(value=value)

    def supply(
        self, evidence_id: str, key: str | None, value: Any, time: float | None = None
    ) -> None:
        """Keep evidence that no tool gave. Raises `ValueError` if it may not be kept."""
        evidence = self.program.evidence_named(evidence_id)
        if isinstance(evidence.lifetime, SourcesLifetime):
            raise ValueError("it is a publication, which only a move releases")
        record = Record(value, self.step, self.time if time is None else time)
        self.memory.keep(evidence, key or NO_KEY, self.for_storage(evidence_id, record))

    def standing(self) -> Standing:
        """What the actor is now: bound roles, live assignments, and all that those specialize."""
        held = self.memory.roles
        if self.program.assignments or self.memory.assignments:
            held += tuple(role for role, live in self.assigned() if live)
        return self.program.standing(held)

    def roles(self) -> frozenset[str]:
        return self.standing().roles

    def implied_by(self, roles: tuple[str, ...]) -> frozenset[str]:
        return self.program.standing(roles).roles

    def assigned(self) -> list[tuple[str, bool]]:
        """Each role that was assigned to the actor, and whether the assignment is still live."""
        declared = {
            a.assignment_id: Record(assignment_terms(a), 0, self.memory.began)
            for a in self.program.assignments
        }
        return [
            (record.value["role_id"], self._is_live(record))
            for record in (declared | self.memory.assignments).values()
            if record.value["actor"] == self.memory.actor
        ]

    def _is_live(self, assignment: Record) -> bool:
        terms = assignment.value
        if terms["until"] is not None and self.time >= terms["until"]:
            return False
        return Lifetime(terms["steps"], terms["seconds"]).freshness(assignment, self) == CURRENT


def assignment_terms(assignment: RoleAssignment) -> dict[str, Any]:
    until = assignment.valid_until
    floor = Floor.STRUCTURAL if until else Floor.BINDING
    lifetime = Lifetime.of(floor, assignment.ttl_steps, assignment.max_age)
    return {
        "actor": assignment.actor,
        "role_id": assignment.role_id,
        "steps": lifetime.steps,
        "seconds": lifetime.seconds,
        "until": until.timestamp() if until else None,
    }


class Charge(NamedTuple):
    cap: Cap
    key: str
    amount: Decimal
    room: Decimal  # what was left before this charge
    limit: Decimal  # for the charges under this key


class Caution(NamedTuple):
    """A warning, as people read it and as a model may."""

    message: str
    told: str


class Confirmation(NamedTuple):
    """What the user must say yes to. `token` stands for the move, its arguments and the words."""

    sentence: str
    token: str


@dataclass(slots=True, eq=False)
class Case:
    """`args` is None when the question is about a move in general, as in a slice."""

    at: Situation
    move: Move | None
    args: dict[str, Any] | None
    bound: dict[str, Any] = field(default_factory=dict)
    relied_on: list[tuple[Evidence, str, Record]] = field(default_factory=list)
    decided: list[Check] = field(default_factory=list)  # neither skipped nor left waiting
    # Most moves are legal and simple, so findings start as shared empty tuples.
    blockers: tuple[Blocker, ...] = ()
    escalations: tuple[Blocker, ...] = ()  # why a person is needed
    remarks: tuple[Blocker, ...] = ()  # those of them that only tell of earlier answers
    tiers: tuple[Tier, ...] = ()  # that apply
    warnings: tuple[Caution, ...] = ()
    depends: tuple[str, ...] = ()  # what the arguments have yet to decide
    lacking: tuple[Lack, ...] = ()
    missed: tuple[tuple[str, str | None], ...] = ()  # optional evidence that read as null
    failed: tuple[tuple[Check, Literal["fail", "error"]], ...] = ()
    fetches: tuple[Fetch, ...] = ()
    is_past_fetching: bool = False  # it lacks something that no lookup will give
    is_aside: bool = False  # its findings count only once another case takes them over
    charges: tuple[Charge, ...] = ()
    wants: tuple[Total | Shared, ...] = ()
    shortfall: Shortfall | None = None  # of the request that came with the call
    covered_by: Request | None = None  # that one, or one made of speech acts or of a grant
    speech_acts: tuple[str, ...] = ()
    grant: str | None = None
    confirmation: Confirmation | None = None  # that the user has yet to give
    entered: tuple[str, str | None] | None = None  # where a call ran, if in another context
    kind: OutcomeKind = OutcomeKind.CONTINUE

    def lookup(self, name: str) -> Any:
        """The value of a variable in a condition."""
        if name in self.bound:
            return self.bound[name]
        if name == "args" and self.args is not None:
            return self.args
        if name == "now":
            return self.at.now
        if name == "actor":
            return self.at.memory.actor
        if name in self.at.program.constants:
            return self._constant(name)
        if name == VAULT:
            return self.at.memory.vault
        raise Undecided(name)

    def _constant(self, name: str) -> Any:
        """A constant may be a sensitive field, or hold some, like any other data."""
        value = self.at.program.constants[name]
        return self.at.masker.concealed({name: value})[name] if self.at.program.sensitive else value

    def gravest(self) -> OutcomeKind:
        """The kind that its blockers give it."""
        if len(self.blockers) == 1:
            return self.blockers[0].kind
        return max((blocker.kind for blocker in self.blockers), key=_GRAVITY.index)

    @property
    def may_fetch(self) -> bool:
        """Whether it has lookups to make, and would not be refused whatever they gave."""
        if not self.fetches or self.is_past_fetching:
            return False
        return not self.blockers or self.gravest() in _FOR_WANT_OF_EVIDENCE

    @property
    def is_refuted(self) -> bool:
        """Whether some check was false, which is more than that it could not be evaluated."""
        return any(finding == "fail" for _, finding in self.failed)

    @property
    def reasons_to_ask(self) -> tuple[Blocker, ...]:
        return tuple(reason for reason in self.escalations if reason not in self.remarks)

    def apart(self) -> "Case":
        """A case with the same facts, whose findings do not count against the move."""
        return Case(self.at, self.move, self.args, dict(self.bound), is_aside=True)

    def take_over(self, aside: "Case", guard: str) -> None:
        """Count what a case apart has found, less the variables that it bound."""
        self.relied_on += aside.relied_on
        self.lacking += tuple(lack for lack in aside.lacking if lack not in self.lacking)
        self.missed += aside.missed
        self.fetches += aside.fetches
        self.is_past_fetching |= aside.is_past_fetching
        self.wants += aside.wants
        self.warnings += tuple(w for w in aside.warnings if w not in self.warnings)
        self.blockers += tuple(b for b in aside.blockers if b not in self.blockers)
        for rule in aside.depends:
            self.wait(guard, rule)

    def block(
        self,
        guard: str,
        rule: str,
        kind: OutcomeKind,
        message: str,
        told: str | None = None,
        values: tuple[Reading, ...] = (),
        awaits_a_lookup: bool = False,
    ) -> None:
        """`told` is for a model, where the message holds an expression or what one read."""
        for blocker in self.blockers:
            if blocker.message == message and blocker.kind is kind:
                return
        self.blockers += (Blocker(guard, rule, kind, message, values, told, awaits_a_lookup),)

    def escalate(
        self, guard: str, rule: str, message: str, told: str | None = None, subject: str = ""
    ) -> None:
        kind = OutcomeKind.ESCALATE
        self.escalations += (Blocker(guard, rule, kind, message, _told=told, _subject=subject),)

    def remark(self, guard: str, rule: str, message: str, told: str | None = None) -> None:
        self.escalate(guard, rule, message, told)
        self.remarks += self.escalations[-1:]

    def warn(self, message: str, told: str | None = None) -> None:
        caution = Caution(message, told or message)
        if caution not in self.warnings:
            self.warnings += (caution,)

    def wait(self, guard: str, rule: str) -> None:
        """Note that a rule cannot be decided until arguments, or lacking evidence, arrive."""
        if self.args is None or self.is_aside:
            self.depends += (rule,)
        elif not self.blockers:
            # Whatever left a variable unbound has said so. If not, still fail closed.
            self.block(guard, rule, OutcomeKind.ABSTAIN, f"{rule} cannot be decided")
