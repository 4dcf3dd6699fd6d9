"""A map after compilation: names resolved, conditions compiled, moves indexed. Never changed."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from fpf_core._base.conditions import Condition
from fpf_core._base.freshness import EVIDENTIARY, Lifetime, SourcesLifetime
from fpf_core._base.outcome import OutcomeKind
from fpf_core._compile.roles import Standing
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

NO_CONTEXT = ""  # the one context of a map that declares none
NO_KEY = "null"  # keys are kept as JSON text
FROM_THE_HOST = "the host supplies it"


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


@dataclass(frozen=True, slots=True)
class Need:
    """Evidence that must be current: with no key, under the keys of `key`, or `every` record."""

    evidence: Evidence
    key: Condition | None = None
    every: bool = False
    repeated: bool = False  # something earlier in the move has looked up the same


@dataclass(frozen=True, slots=True, kw_only=True)
class Check:
    """A gate's check, an invariant or a commitment: they are decided in the same way."""

    id: str
    complaint: str
    described: bool = False  # the complaint is in the author's words
    needs: tuple[Need, ...] = ()
    when: Condition | None = None
    condition: Condition | None = None
    advisory: bool = False
    forbids: bool = False  # a true condition is the failure
    private: bool = False  # what it binds is not seen by later expressions
    gate_id: str | None = None


@dataclass(frozen=True, slots=True)
class Source:
    evidence: Evidence
    when: Condition | None
    each: Condition | None
    key: Condition | None
    value: Condition | None
    valid_if: Condition | None
    failed_if: Condition | None


@dataclass(frozen=True, slots=True)
class Drop:
    evidence_id: str
    key: Condition | None
    when: Condition | None


@dataclass(frozen=True, slots=True)
class Cap:
    """A budget, as one of its moves is charged."""

    budget: Budget
    limit: Decimal
    amount: Condition | None
    key: Condition | None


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
    authorization: bool | Condition = False
    authorizer_roles: tuple[str, ...] | None = None
    self_approval: bool = True
    alternatives: tuple[str, ...] = ()
    drops: tuple[Drop, ...] = ()
    publication: PublicationPrimitive | None = None
    leaves_work_record: bool = False

    @property
    def may_need_a_person(self) -> bool:
        return (
            self.authorization is not False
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
    map_format: int  # decides how omitted arguments and MCP results are read
    start_context: str | None
    start_state: str | None
    constants: Mapping[str, Any]
    contexts: Mapping[str, Context]
    moves: Mapping[str, Move]
    moves_by_tool: Mapping[str, Sequence[Move]]
    sources_by_tool: Mapping[str, Sequence[Source]]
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
    digest_of: Callable[[str], str] = str  # of the rules that bear on a move; the engine sets it

    def evidence_named(self, evidence_id: str) -> Evidence:
        return self.evidence.get(evidence_id) or Evidence(evidence_id)

    def lifetime_of(self, evidence_id: str) -> Lifetime | SourcesLifetime:
        return known.lifetime if (known := self.evidence.get(evidence_id)) else EVIDENTIARY

    def covers(self, tool: str) -> bool:
        return (
            tool in self.moves_by_tool
            or tool in self.sources_by_tool
            or self.free_tools.match(tool) is not None
        )


def crossing_id(target_context_id: str, entry_state: str) -> str:
    return f"{target_context_id}/{entry_state}"
