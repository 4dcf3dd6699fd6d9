"""A map: the primitives that an author has declared, in any order."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Annotated, Any, NamedTuple, Protocol

from pydantic import Field

from fpf_core._base.errors import Fault, GuardWarning, KeyPath, MapError, unknown
from fpf_core._base.fields import Expression, Name, Names, Predicate, Sensitive
from fpf_core._base.json import digest, plain
from fpf_core._declare.claims import Claim, Waiver
from fpf_core._declare.content import Content
from fpf_core._declare.primitives import (
    Budget,
    CommitmentPrimitive,
    ContextPrimitive,
    DecisionRule,
    EvidencePrimitive,
    GatePrimitive,
    PublicationPrimitive,
    RoleAssignment,
    RolePrimitive,
    Start,
    TransitionPrimitive,
    Withholding,
    WorkPlanPrimitive,
    declared,
)

NO_CONTEXT = ""  # the one context of a map that declares none


class Section(NamedTuple):
    primitive: type[Any]
    id_field: str
    noun: str


# Each is a section of the file and an attribute of the map.
SECTIONS = {
    "contexts": Section(ContextPrimitive, "context_id", "context"),
    "roles": Section(RolePrimitive, "role_id", "role"),
    "assignments": Section(RoleAssignment, "assignment_id", "assignment"),
    "evidence": Section(EvidencePrimitive, "evidence_id", "evidence"),
    "withhold": Section(Withholding, "withholding_id", "withholding"),
    "gates": Section(GatePrimitive, "gate_id", "gate"),
    "commitments": Section(CommitmentPrimitive, "commitment_id", "commitment"),
    "work_plans": Section(WorkPlanPrimitive, "plan_id", "work plan"),
    "budgets": Section(Budget, "budget_id", "budget"),
    "rules": Section(DecisionRule, "rule_id", "rule"),
    "publications": Section(PublicationPrimitive, "publication_id", "publication"),
    "transitions": Section(TransitionPrimitive, "transition_id", "transition"),
    "claims": Section(Claim, "claim_id", "claim"),
    "waivers": Section(Waiver, "waiver_id", "waiver"),
}
# Only `fpf check` reads these, so editing them must not void an approval that is waiting.
_UNHASHED = ("claims", "waivers")
_OPAQUE = (
    "the map's hash cannot tell apart the values of type {} that its callables hold, so a change"
    " to one will not void a waiting approval; close over plain data, or use constants"
)


@declared
class Settings:
    """The file's top-level keys that are not sections."""

    # The format. A program that names none keeps the meaning that it was written for.
    fpf: Annotated[int, Field(ge=1, le=2, strict=True)] = 1
    start: Start | None = None
    free_tools: Names = ()
    failed_if: Expression | None = None
    constants: Mapping[str, Any] | None = None
    define: Mapping[Name, Expression] | None = None
    sensitive: Sensitive | None = None


def overridden(declared: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """A map's constants with the host's values. A misspelt name would leave the default on."""
    for name in given:
        if name not in declared:
            advice = "the map declares each under `constants`, with its default"
            raise ValueError(f"{unknown('constant', str(name), declared)} ({advice})")
    return {**declared, **plain(given)}


class Origin(Protocol):
    """The files that a map was read from."""

    files: list[str]

    def place_of(self, path: KeyPath) -> tuple[str | None, int | None]:
        """The file and line of a key."""

    def error(self, faults: Iterable[Fault]) -> MapError:
        """An error that gives each fault its file and line."""


class Declarations:
    """The primitives of one map, by section and id. Nothing here checks their names."""

    def __init__(
        self,
        *,
        fpf: int = 1,
        start: Mapping[str, str] | None = None,
        free_tools: Sequence[str] = (),
        failed_if: str | Predicate | None = None,
        constants: Mapping[str, Any] | None = None,
        define: Mapping[str, str | Predicate] | None = None,
        sensitive: Mapping[str, str] | Sequence[str] | None = None,
    ) -> None:
        self._settings = Settings(fpf, start, free_tools, failed_if, constants, define, sensitive)  # type: ignore[arg-type]
        self._document: Origin | None = None
        self.contexts: dict[str, ContextPrimitive] = {}
        self.roles: dict[str, RolePrimitive] = {}
        self.assignments: dict[str, RoleAssignment] = {}
        self.evidence: dict[str, EvidencePrimitive] = {}
        self.withhold: dict[str, Withholding] = {}
        self.gates: dict[str, GatePrimitive] = {}
        self.commitments: dict[str, CommitmentPrimitive] = {}
        self.work_plans: dict[str, WorkPlanPrimitive] = {}
        self.budgets: dict[str, Budget] = {}
        self.rules: dict[str, DecisionRule] = {}
        self.publications: dict[str, PublicationPrimitive] = {}
        self.transitions: dict[str, TransitionPrimitive] = {}
        self.claims: dict[str, Claim] = {}
        self.waivers: dict[str, Waiver] = {}

    def register_context(self, context: ContextPrimitive) -> None:
        """Add a context, as an entry under `contexts` in a map file does."""
        self._register("contexts", context)

    def register_role(self, role: RolePrimitive) -> None:
        """Add a role, as an entry under `roles` in a map file does."""
        self._register("roles", role)

    def register_role_assignment(self, assignment: RoleAssignment) -> None:
        """Add an actor's role, as an entry under `assignments` in a map file does."""
        self._register("assignments", assignment)

    def register_evidence(self, evidence: EvidencePrimitive) -> None:
        """Add a kind of evidence, as an entry under `evidence` in a map file does."""
        self._register("evidence", evidence)

    def register_withholding(self, withholding: Withholding) -> None:
        """Keep fields from the model, as an entry under `withhold` in a map file does."""
        self._register("withhold", withholding)

    def register_gate(self, gate: GatePrimitive) -> None:
        """Add a gate, as an entry under `gates` in a map file does."""
        self._register("gates", gate)

    def register_commitment(self, commitment: CommitmentPrimitive) -> None:
        """Add a commitment, as an entry under `commitments` in a map file does."""
        self._register("commitments", commitment)

    def register_work_plan(self, plan: WorkPlanPrimitive) -> None:
        """Add a work plan, as an entry under `work_plans` in a map file does."""
        self._register("work_plans", plan)

    def register_budget(self, budget: Budget) -> None:
        """Add a budget, as an entry under `budgets` in a map file does."""
        self._register("budgets", budget)

    def register_rule(self, rule: DecisionRule) -> None:
        """Add a rule, as an entry under `rules` in a map file does."""
        self._register("rules", rule)

    def register_publication(self, publication: PublicationPrimitive) -> None:
        """Add a publication, as an entry under `publications` in a map file does."""
        self._register("publications", publication)

    def register_transition(self, transition: TransitionPrimitive) -> None:
        """Add a move, as an entry under `transitions` in a map file does."""
        self._register("transitions", transition)

    def register_claim(self, claim: Claim) -> None:
        """Add a claim for `fpf check` to prove, as an entry under `claims` in a map file does."""
        self._register("claims", claim)

    def register_waiver(self, waiver: Waiver) -> None:
        """Add a waiver of a finding, as an entry under `waivers` in a map file does."""
        self._register("waivers", waiver)

    def _register(self, name: str, primitive: object) -> None:
        section = SECTIONS[name]
        if not isinstance(primitive, section.primitive):
            raise TypeError(f"expected {section.primitive.__name__}, not {primitive!r}")
        entries, entry_id = getattr(self, name), getattr(primitive, section.id_field)
        if entry_id in entries:
            raise MapError([Fault((name, entry_id), f"this {section.noun} is registered twice")])
        entries[entry_id] = primitive

    def _error(self, faults: Sequence[Fault]) -> MapError:
        return self._document.error(faults) if self._document else MapError(faults)

    def _as_text(self) -> str:
        return repr([getattr(self, name) for name in SECTIONS])

    def _sha256(self, content: Content | None = None) -> str:
        """A digest of what the map says, so comments, layout and new defaults do not change it."""
        hashed = [name for name in SECTIONS if name not in _UNHASHED]
        sections = {name: getattr(self, name) for name in hashed if getattr(self, name)}
        content = content or Content()
        spelled = content.of([self._settings, sections])
        if content.opaque:
            warnings.warn(_OPAQUE.format(", ".join(sorted(content.opaque))), GuardWarning, 4)
        return digest(spelled)

    def _copy(self) -> "Declarations":
        """A map that holds the same primitives, and none that are registered here later."""
        twin = Declarations()
        twin._settings = self._settings
        for name in SECTIONS:
            getattr(twin, name).update(getattr(self, name))
        return twin

    def _named_tools(self) -> Iterator[tuple[KeyPath, str]]:
        """Each tool that the map names, and where. Transitions come first."""
        for name, move in self.transitions.items():
            yield from ((("transitions", name, "tool"), tool) for tool in move.tool)
        for name, evidence in self.evidence.items():
            for source in evidence.sources:
                yield from ((("evidence", name, "sources"), tool) for tool in source.tool)
        for name, entry in self.withhold.items():
            yield from ((("withhold", name, "tool"), tool) for tool in entry.tool)
        for name, commitment in self.commitments.items():
            owed = commitment.met_by.tool if commitment.met_by else ()
            yield from ((("commitments", name, "met_by"), tool) for tool in owed)


def home(semantic_map: Declarations, context_id: str | None) -> str:
    """The context that a primitive belongs to; it need not name the only one."""
    return context_id or next(iter(semantic_map.contexts), NO_CONTEXT)


def crossing_id(target_context_id: str, entry_state: str) -> str:
    return f"{target_context_id}/{entry_state}"
