"""A map after compilation: names resolved, conditions compiled, moves indexed. Never changed."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, NamedTuple

from fpf_core._base.conditions import Condition
from fpf_core._base.freshness import (
    EVIDENTIARY,
    FRESHNESS_NAMES,
    Lifetime,
    Moment,
    Record,
    SourcesLifetime,
)
from fpf_core._base.json import cut
from fpf_core._base.masking import SensitiveFields
from fpf_core._base.outcome import OutcomeKind
from fpf_core._compile.bearing import Bearings
from fpf_core._compile.roles import Standing
from fpf_core._declare.logic import Test
from fpf_core._declare.primitives import (
    Budget,
    CommitmentPrimitive,
    ContextBridge,
    ContextPrimitive,
    DecisionRule,
    PublicationPrimitive,
    RoleAssignment,
    WorkPlanPrimitive,
)

NO_KEY = "null"  # keys are kept as JSON text
UNREADABLE_KEY = "?"  # of the note that a result gave something, and nobody can tell about what
APPROVER = "approver"  # the variable of `approver_if`
FROM_THE_HOST = "the host supplies it"


def named(evidence_id: str, key: str | None) -> str:
    if key is None or key in (NO_KEY, UNREADABLE_KEY):
        return evidence_id
    return f"{evidence_id} for {cut(key)}"


@dataclass(frozen=True, slots=True)
class Evidence:
    id: str
    lifetime: Lifetime | SourcesLifetime = EVIDENTIARY
    accept_stale: bool = False
    write_once: bool = False
    when_lacking: OutcomeKind = OutcomeKind.COLLECT_EVIDENCE
    remedy: str = FROM_THE_HOST
    prompt: str | None = None  # the question to ask, or the event to wait for
    context_id: str | None = None
    fetched: bool = False  # a source of it has `fetch`
    comes_with_a_fetch: bool = False  # a tool that gives it is fetched, be it for other evidence
    may_forbid: bool = False  # so a record that is lost could let a move through
    live: bool = False
    shared: bool = False
    needs_a_move: bool = False  # the remedy is to act, as no read gives it
    hides_keys: bool = False  # one may be a value that is withheld from the model

    @property
    def is_the_models_to_get(self) -> bool:
        """Whether it comes neither from a person, nor the host, nor the guard's own lookup."""
        is_collected = self.when_lacking is OutcomeKind.COLLECT_EVIDENCE
        return is_collected and not self.fetched and self.remedy != FROM_THE_HOST

    @property
    def kept_for(self) -> float | None:
        """The seconds until a record expires. It is stale for as long again as it was current."""
        seconds = self.lifetime.seconds if isinstance(self.lifetime, Lifetime) else None
        return seconds and 2 * seconds

    def freshness_of(self, record: Record, at: Moment) -> str:
        return FRESHNESS_NAMES[self.lifetime.freshness(record, at)]

    def named_for_a_model(self, key: str | None) -> str:
        return named(self.id, None if self.hides_keys else key)

    def lapse_of(self, record: Record, at: Moment) -> float | None:
        """When a record stops serving a call that waits, unless it is renewed as that resumes."""
        if not self.is_the_models_to_get:
            return None
        if self.accept_stale and self.kept_for:
            return record.time + self.kept_for
        return self.lifetime.left(record, at)[1]

    @property
    def tells_of_an_effect(self) -> bool:
        """Whether a doubt about it is no reason to call its source again."""
        return self.shared or (self.may_forbid and self.needs_a_move)


@dataclass(frozen=True, slots=True)
class Recipe:
    """How to call a source, so that it gives the record under some `key`."""

    tool: str
    parameters: Mapping[str, Condition] | str  # or the one parameter that takes the key
    keyed: bool
    fetched: bool
    lists: bool  # it gives a record for each item of its result

    @property
    def key_parameter(self) -> str | None:
        """A parameter that takes the key as it is, if one does."""
        if isinstance(self.parameters, str):
            return self.parameters
        given = self.parameters.items()
        return next((name for name, value in given if value.text.strip() == "key"), None)


class Input(NamedTuple):
    """A variable or a field that an expression reads, and the need that bound it, if one did."""

    path: tuple[str, ...]
    need: "Need | None"


@dataclass(frozen=True, slots=True)
class Need:
    """Evidence that must be current: with no key, under the keys of `key`, or `every` record."""

    evidence: Evidence
    name: str  # of the variable that it binds
    key: Condition | None = None
    every: bool = False
    optional: bool = False  # with no record, the variable is null
    inputs: tuple[Input, ...] = ()  # of the key
    repeated: bool = False  # something earlier in the move has looked up the same

    @property
    def is_by_argument(self) -> bool:
        """Whether the call's arguments say which record is meant."""
        return self.key is not None and "args" in self.key.reads


@dataclass(frozen=True, slots=True, kw_only=True)
class Check:
    """A gate's check, a branch of one, an invariant or a commitment: all are decided alike."""

    id: str
    complaint: str
    told: str  # the complaint, less any expression
    described: bool = False  # the complaint is in the author's words
    needs: tuple[Need, ...] = ()
    when: Condition | None = None
    condition: Condition | None = None
    advisory: bool = False
    forbids: bool = False  # a true condition is the failure
    private: bool = False  # what it binds is not seen by later expressions
    only_repeats: bool = False  # it asks for nothing but evidence that the move has looked up
    gate_id: str | None = None
    inputs: tuple[Input, ...] = ()  # of `when` and the condition
    explain: Condition | None = None
    all_of: tuple["Check", ...] = ()
    any_of: tuple["Check", ...] = ()

    @property
    def offers_a_choice(self) -> bool:
        return bool(self.any_of) or any(branch.offers_a_choice for branch in self.all_of)

    @property
    def may_fail_without_arguments(self) -> bool:
        if self.advisory or (self.when and self.when.depends_on("args")):
            return False
        has_a_test = not self.condition.depends_on("args") if self.condition else self.forbids
        return bool(has_a_test or self.all_of or self.any_of)

    def all_needs(self) -> Iterator[Need]:
        """Its own, and those of every branch."""
        yield from self.needs
        for branch in (*self.all_of, *self.any_of):
            yield from branch.all_needs()


@dataclass(frozen=True, slots=True)
class Source:
    evidence: Evidence
    place: tuple[str, int]  # the tool, and which of the evidence's sources this is
    when: Condition | None
    each: Condition | None
    key: Condition | None
    value: Condition | None
    valid_if: Condition | None
    failed_if: Condition | None
    absent_if: Condition | None = None
    may_be_partial: bool = False  # some lookup may give the same record with more fields


@dataclass(frozen=True, slots=True)
class Drop:
    evidence_id: str
    key: Condition | None
    when: Condition | None
    reads_the_result: bool  # so it cannot be made until the call has finished


@dataclass(frozen=True, slots=True)
class Cap:
    """A budget, as one of its moves is charged."""

    budget: Budget
    limit: Decimal | Condition
    amount: Condition | None
    key: Condition | None
    hides_figures: bool = False  # they may be values that are withheld from the model


@dataclass(frozen=True, slots=True, kw_only=True)
class Tier:
    """One reason to ask, and who must then say yes. `requires_human_authorization` is one too."""

    id: str
    when: Condition | None = None
    roles: tuple[str, ...] = ()
    approver_if: Condition | None = None
    approver_if_text: str | None = None  # with definitions written in; None if Python has a part
    approver_if_paths: tuple[tuple[str, ...], ...] = ()  # the variables and fields that it reads
    count: int = 1
    allow: tuple[str, ...] | None = None
    expires: float | None = None  # in seconds, as is `remember_for`
    remembers: bool = False
    remember_key: Condition | None = None
    remember_for: float | None = None
    background: bool = False
    description: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Provenance:
    """One entry of `origins`: some values of a call, and where each of them may come from."""

    values: Condition
    arguments: tuple[str, ...]  # those that `values` reads
    user_message: bool
    evidence: tuple[Evidence, ...]
    constants: tuple[str, ...]
    conditions: tuple[Condition, ...]
    by_digits: bool = False
    refuses: bool = False  # rather than ask a person


@dataclass(frozen=True, slots=True)
class Question:
    """A move's `confirm`."""

    say: Condition
    when: Condition | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Obligation:
    """A commitment with `after`: the call that is owed, and how the guard makes it, if it does."""

    id: str
    text: str
    tools: tuple[str, ...]
    key: Condition | None
    when: Condition | None
    call: Recipe | None
    hides_keys: bool


@dataclass(frozen=True, slots=True)
class Opening:
    """An obligation, as one of the moves that it comes after opens it."""

    obligation: Obligation
    key: Condition | None
    when: Condition | None


@dataclass(frozen=True, slots=True)
class Hint:
    """A rule that is `about` some evidence."""

    rule: DecisionRule
    tests: Mapping[Test, Condition]


@dataclass(frozen=True, slots=True, kw_only=True)
class Withheld:
    """An entry of `withhold`, with the variables that may hold what its tools gave."""

    fields: SensitiveFields
    until: tuple[Need, ...]
    variables: frozenset[str]
    whole: frozenset[str]  # those that hold it as it came, which may be text
    reshaped: frozenset[str]  # those in which a field may go by another name
    keys: frozenset[str]  # the evidence whose keys are read from the fields


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Move:
    """A transition, or the crossing of a bridge, with everything that bears on it."""

    id: str
    context_id: str
    label: str = ""
    from_states: tuple[str, ...] | None = None
    branches: tuple[tuple[Condition | None, str], ...] = ()
    bridge: ContextBridge | None = None
    tools: tuple[str, ...] = ()
    failed_if: Condition | None = None
    allowed_roles: tuple[str, ...] | None = None
    invariants: tuple[Check, ...] = ()
    needs: tuple[Need, ...] = ()
    checks: tuple[Check, ...] = ()
    commitments: tuple[Check, ...] = ()
    required_work: tuple[str, ...] = ()
    plans: tuple[WorkPlanPrimitive, ...] = ()
    rules: tuple[DecisionRule, ...] = ()
    caps: tuple[Cap, ...] = ()
    tiers: tuple[Tier, ...] = ()
    origins: tuple[Provenance, ...] = ()
    authorizer_roles: tuple[str, ...] | None = None
    self_approval: bool = True
    alternatives: tuple[str, ...] = ()
    drops: tuple[Drop, ...] = ()
    publication: PublicationPrimitive | None = None
    leaves_work_record: bool = False
    when: Condition | None = None
    read_only: bool = False
    idempotent: bool = False
    confirm: Question | None = None
    tell_user: Condition | None = None
    opens: tuple[Opening, ...] = ()
    tests: Mapping[Test, Condition] = field(default_factory=dict)  # the CEL in its rules
    # The passages behind each rule that it can break, by the rule's id. Its own are under its id.
    citations: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def all_needs(self) -> Iterator[Need]:
        """All the evidence that it may read, whatever its checks' `when` and branches."""
        yield from self.needs
        for check in (*self.checks, *self.commitments):
            yield from check.all_needs()

    @property
    def offers_a_choice(self) -> bool:
        """Whether some check of it can be met in more than one way."""
        return any(check.offers_a_choice for check in self.checks)

    @property
    def always_asks(self) -> bool:
        return any(tier.when is None for tier in self.tiers)

    @property
    def may_ask(self) -> bool:
        """Whether it has a lock of its own: a tier, the user's yes, or an origin that asks."""
        return bool(self.tiers or self.confirm) or any(not each.refuses for each in self.origins)

    @property
    def may_need_a_person(self) -> bool:
        return (
            bool(self.tiers)
            or any(not provenance.refuses for provenance in self.origins)
            or any(cap.budget.over == "escalate" for cap in self.caps)
            or (self.bridge is not None and not self.bridge.substitution_license)
        )

    @property
    def entry(self) -> tuple[str, str]:
        """Where a bridge leads."""
        assert self.bridge
        return self.bridge.target_context_id, self.branches[0][1]

    def starts_at(self, context_id: str | None, state: str | None) -> bool:
        return self.context_id == context_id and (
            self.from_states is None or state in self.from_states
        )


@dataclass(frozen=True, slots=True)
class Context:
    declared: ContextPrimitive | None
    # Each state's own moves; those that start anywhere are kept once, in `anywhere`.
    states: dict[str, list[Move]] = field(default_factory=dict)
    anywhere: list[Move] = field(default_factory=list)
    crossings: list[Move] = field(default_factory=list)
    rules: list[DecisionRule] = field(default_factory=list)
    commitments: list[CommitmentPrimitive] = field(default_factory=list)
    plans: list[WorkPlanPrimitive] = field(default_factory=list)
    roles: list[str] = field(default_factory=list)
    publications: list[PublicationPrimitive] = field(default_factory=list)

    def moves_from(self, state: str | None) -> Sequence[Move]:
        own = self.states.get(state, ()) if state else ()
        return [*own, *self.anywhere] if self.anywhere else own


@dataclass(frozen=True, slots=True, kw_only=True)
class Program:
    start_context: str | None
    start_state: str | None
    constants: Mapping[str, Any]
    contexts: Mapping[str, Context]
    moves: Mapping[str, Move]
    moves_by_tool: Mapping[str, Sequence[Move]]
    moves_checking: Mapping[str, Sequence[Move]]  # by the evidence that alone may rule them out
    sources_by_tool: Mapping[str, Sequence[Source]]
    recipes: Mapping[str, Sequence[Recipe]]  # by evidence, with those that are fetched first
    fetched_tools: frozenset[str]
    free_tools: re.Pattern[str]
    failed_if: Condition | None
    evidence: Mapping[str, Evidence]
    gates: Mapping[str, tuple[Check, ...]]  # those that a rule asks about
    budgets: Mapping[str, Budget]
    implied_roles: Mapping[str, frozenset[str]]
    incompatible_roles: Mapping[str, Sequence[str]]
    standing: Callable[[tuple[str, ...]], Standing]
    assignments: Sequence[RoleAssignment]
    custom_guards: Sequence[Condition]
    hears_the_user: bool  # some move accepts a value that the user wrote
    sensitive: SensitiveFields | None
    keyed_by_secrets: frozenset[str]  # evidence
    bearings: Bearings
    obligations: Mapping[str, Obligation]
    hints: Mapping[str, Sequence[Hint]]  # by evidence
    withholding: Mapping[str, Sequence[Withheld]]  # by tool

    def digest_of(self, move_id: str) -> str:
        """Of all that bears on a move, with the constants as the host has set them."""
        return self.bearings.digest(move_id, self.constants)

    def all_moves(self) -> list[Move]:
        """The transitions, and then the crossings of bridges."""
        crossings = [move for context in self.contexts.values() for move in context.crossings]
        return [*self.moves.values(), *crossings]

    def duties(self) -> list[str]:
        """The ids of the commitments and work plans, which the host may release."""
        contexts = self.contexts.values()
        commitments = [each.commitment_id for context in contexts for each in context.commitments]
        plans = [plan.plan_id for context in contexts for plan in context.plans]
        return list(dict.fromkeys([*commitments, *plans, *self.obligations]))

    def approver_attributes(self) -> frozenset[str] | None:
        """What the moves' `approver_if` read of a person. None if it may be anything."""
        tiers = [tier for move in self.moves.values() for tier in move.tiers if tier.approver_if]
        paths = [path for tier in tiers for path in tier.approver_if_paths if path[0] == APPROVER]
        if any(tier.approver_if_text is None for tier in tiers) or (APPROVER,) in paths:
            return None
        return frozenset(path[1] for path in paths) - {"id", "roles"}

    def evidence_named(self, evidence_id: str) -> Evidence:
        return self.evidence.get(evidence_id) or Evidence(evidence_id)

    def lifetime_of(self, evidence_id: str) -> Lifetime | SourcesLifetime:
        known = self.evidence.get(evidence_id)
        return known.lifetime if known else EVIDENTIARY

    def evidence_from_tools(self) -> set[str]:
        """The ids of all evidence that has a source."""
        return {each.evidence.id for sources in self.sources_by_tool.values() for each in sources}

    def named_tools(self) -> list[str]:
        """The tools that the map names anywhere but in `free_tools`."""
        owed = (tool for obligation in self.obligations.values() for tool in obligation.tools)
        named = *self.moves_by_tool, *self.sources_by_tool, *self.withholding, *owed
        return list(dict.fromkeys(named))

    def covers(self, tool: str) -> bool:
        """Whether the map allows the tool at all, by naming it anywhere or as a free tool."""
        return (
            tool in self.moves_by_tool
            or tool in self.sources_by_tool
            or self.free_tools.match(tool) is not None
            or tool in self.withholding
            or any(tool in obligation.tools for obligation in self.obligations.values())
        )
