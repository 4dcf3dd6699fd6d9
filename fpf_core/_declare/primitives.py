"""What a map is made of. Each keyword is also the key of that name in the map file."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, field, fields
from datetime import timedelta
from typing import Annotated, Any, Literal, TypeVar, dataclass_transform

from pydantic import BeforeValidator, ConfigDict, PlainValidator
from pydantic.dataclasses import dataclass

from fpf_core._base.fields import (
    Duration,
    Expression,
    Fetching,
    FieldNames,
    Floor,
    FloorField,
    Fraction,
    Instant,
    Limit,
    Name,
    Names,
    Passages,
    Requirements,
    Steps,
    Switch,
    Window,
    listed,
)
from fpf_core._declare.approval import Answers, Count, Remembering
from fpf_core._declare.logic import Proposition, parse_proposition
from fpf_core._declare.origins import Origins

_T = TypeVar("_T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def declared(cls: type[_T]) -> type[_T]:
    config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)
    return dataclass(frozen=True, config=config)(cls)  # type: ignore[return-value]


def _each(short_for: str) -> BeforeValidator:
    """Read one item or a list of them, where a bare name is short for `{short_for: name}`."""

    def expand(items: Any) -> Any:
        items = listed(items)
        if not isinstance(items, list | tuple):
            return items
        return [
            {short_for: item} if isinstance(item, str | int | float) else item for item in items
        ]

    return BeforeValidator(expand)


def _one(short_for: str) -> BeforeValidator:
    """Read one item, where a bare value is short for `{short_for: value}`."""

    def expand(item: Any) -> Any:
        if isinstance(item, bool):
            raise ValueError(f"expected its `{short_for}`, not {str(item).lower()}")
        return {short_for: item} if isinstance(item, str | int | float) or callable(item) else item

    return BeforeValidator(expand)


def _checks_by_id(checks: Any) -> Any:
    if isinstance(checks, str):
        raise ValueError("expected a name before each check, like {small: args.amount < 100}")
    if not isinstance(checks, Mapping):
        return checks
    for word in ("any_of", "all_of"):
        if isinstance(checks.get(word), list):
            raise ValueError(f"name the check first, like {{has_grounds: {{{word}: [...]}}}}")
    return [
        {"check_id": name, **(body if isinstance(body, Mapping) else {"condition": body})}
        for name, body in checks.items()
    ]


def _branches(branches: Any) -> Any:
    """A bare expression is a branch's condition, and a check serves as a branch."""
    if not isinstance(branches, list | tuple):
        return branches

    def spelled_out(branch: Any) -> Any:
        if isinstance(branch, GateCheck) and not branch.advisory:
            return {key.name: getattr(branch, key.name) for key in fields(CheckBranch)}
        is_bare = isinstance(branch, str | bool) or callable(branch)
        return {"condition": branch} if is_bare else branch

    return list(map(spelled_out, branches))


def _lower(word: Any) -> Any:
    return word.lower() if isinstance(word, str) else word


@declared
class Start:
    context: Name | None = None
    state: Name | None = None


@declared
class Invariant:
    """Holds throughout a context. Without a condition it is only shown."""

    description: str = ""
    condition: Expression | None = None
    cites: Passages = ()


@declared
class ContextBridge:
    """A way into another context, at the states named."""

    target_context_id: Name
    entry_states: Names
    _: KW_ONLY
    substitution_license: bool = False
    translation_loss: str = ""


@declared
class ContextPrimitive:
    """A frame with its own states, words and invariants."""

    context_id: Name
    label: str = ""
    _: KW_ONLY
    description: str = ""
    glossary: Mapping[str, str] = field(default_factory=dict)
    invariants: Annotated[tuple[Invariant, ...], _each("description")] = ()
    bridges_to: Annotated[tuple[ContextBridge, ...], BeforeValidator(listed)] = ()


@declared
class RolePrimitive:
    """Something that an actor can be. Holding it also counts as each role that it specializes."""

    role_id: Name
    label: str = ""
    context_id: Name | None = None
    _: KW_ONLY
    description: str = ""
    incompatible_with: Names = ()
    specializes: Names = ()
    cites: Passages = ()


@declared
class RoleAssignment:
    """Gives one actor a role for a while: 10 steps, unless a limit is set here."""

    assignment_id: Name
    actor: Name
    role_id: Name
    _: KW_ONLY
    ttl_steps: Steps | None = None
    max_age: Duration | None = None
    valid_until: Instant | None = None


@declared
class EvidenceSource:
    """How a tool's result becomes evidence. With `fetch`, the guard calls the tool when it must.

    ```python
    EvidenceSource("get_order", key="args.order_id", fetch=True)
    EvidenceSource("get_balance", key="result.account", fetch={"account_id": "key"})
    ```
    """

    tool: Names
    _: KW_ONLY
    key: Expression | None = None
    each: Expression | None = None
    value: Expression | None = None
    when: Expression | None = None
    valid_if: Expression | None = None
    failed_if: Expression | None = None
    fetch: Fetching = False
    absent_if: Expression | None = None


@declared
class Invalidation:
    """A move that drops evidence, whole or under one key."""

    move: Name
    _: KW_ONLY
    key: Expression | None = None
    when: Expression | None = None


@declared
class EvidencePrimitive:
    """A kind of fact that moves rely on, where it comes from and how long it lasts."""

    evidence_id: Name
    label: str = ""
    context_id: Name | None = None
    _: KW_ONLY
    description: str = ""
    sources: Annotated[tuple[EvidenceSource, ...], _each("tool")] = ()
    ask: Name | None = None
    awaits: Name | None = None
    floor: FloorField = Floor.EVIDENTIARY
    fidelity: Fraction = 1.0
    relevance: Fraction = 1.0
    ttl_steps: Steps | None = None
    max_age: Duration | None = None
    accept_stale: bool = False
    write_once: bool = False
    invalidated_by: Annotated[tuple[Invalidation, ...], _each("move")] = ()
    live: bool = False
    scope: Literal["thread", "shared"] = "thread"
    cites: Passages = ()


@declared
class Withholding:
    """Fields of a tool's result that the model does not see, for good or `until` some evidence.

    ```python
    Withholding("identity", tool="get_customer", fields=["birth_date"], until="verified")
    ```
    """

    withholding_id: Name
    label: str = ""
    _: KW_ONLY
    description: str = ""
    tool: Names
    fields: FieldNames
    until: Requirements = field(default_factory=dict)
    cites: Passages = ()


@declared
class CheckBranch:
    """One part of a check's `any_of` or `all_of`, with evidence of its own.

    ```python
    upheld = CheckBranch(required_evidence={"complaint": "args.id"}, condition="complaint.upheld")
    GateCheck("has_grounds", any_of=["args.amount < 20", upheld])
    ```
    """

    description: str = ""
    _: KW_ONLY
    required_evidence: Requirements = field(default_factory=dict)
    optional_evidence: Requirements = field(default_factory=dict)
    condition: Expression | None = None
    when: Expression | None = None
    explain: Expression | None = None
    any_of: Annotated[tuple["CheckBranch", ...], BeforeValidator(_branches)] | None = None
    all_of: Annotated[tuple["CheckBranch", ...], BeforeValidator(_branches)] | None = None
    cites: Passages = ()


@declared
class GateCheck:
    """One thing that must be so. Its description is what the model is told when it is not."""

    check_id: Name
    description: str = ""
    _: KW_ONLY
    label: str = ""
    required_evidence: Requirements = field(default_factory=dict)
    condition: Expression | None = None
    when: Expression | None = None
    advisory: bool = False
    optional_evidence: Requirements = field(default_factory=dict)
    explain: Expression | None = None
    any_of: Annotated[tuple[CheckBranch, ...], BeforeValidator(_branches)] | None = None
    all_of: Annotated[tuple[CheckBranch, ...], BeforeValidator(_branches)] | None = None
    cites: Passages = ()


Checks = Annotated[tuple[GateCheck, ...], BeforeValidator(_checks_by_id)]


@declared
class GatePrimitive:
    """Checks that several moves share. It passes only when all of them do."""

    gate_id: Name
    label: str = ""
    context_id: Name | None = None
    _: KW_ONLY
    description: str = ""
    checks: Checks = ()
    cites: Passages = ()


@declared
class Branch:
    """Where a move leads if `when` is true of its result."""

    state: Name
    when: Expression | None = None


@declared
class ApprovalTier:
    """Who must say yes to a call of which `when` is true. Every tier that applies must be met.

    ```python
    two = ApprovalTier(when="args.amount > 5000", roles="finance", count=2, expires="4h")
    like = ApprovalTier(roles="finance", remember={"key": "args.account", "for": "1h"})
    TransitionPrimitive("refund", tool="refund", approval=[two, like])
    ```
    """

    _: KW_ONLY
    when: Expression | None = None
    roles: Names | None = None
    approver_if: Expression | None = None
    count: Count = 1
    allow: Answers | None = None
    expires: Duration | None = None
    remember: Remembering = False
    background: bool = False
    description: str = ""
    cites: Passages = ()


@declared
class Confirm:
    """The sentence that is put to the user in the chat, before a call of which `when` is true."""

    say: Expression
    _: KW_ONLY
    when: Expression | None = None
    cites: Passages = ()


def _tiers(tiers: Any) -> Any:
    if isinstance(tiers, str | bool):
        raise ValueError("expected a list of tiers, like [{roles: [finance], count: 2}]")
    return [tiers] if isinstance(tiers, ApprovalTier) else listed(tiers)


@declared
class TransitionPrimitive:
    """A move: what the agent may do, from where, and on what terms.

    ```python
    TransitionPrimitive(
        "refund",
        tool="refund",
        required_evidence={"order": "args.order_id"},
        checks={"within_total": "args.amount <= order.total"},
        requires_human_authorization=True,
    )
    ```

    Its fields are the keys of a transition in a map file, which docs/map-file.md explains.
    """

    transition_id: Name
    label: str = ""
    context_id: Name | None = None
    from_state: Names | None = None
    to_state: Annotated[tuple[Branch, ...], _each("state")] | None = None
    _: KW_ONLY
    description: str = ""
    tool: Names = ()
    failed_if: Expression | None = None
    required_evidence: Requirements = field(default_factory=dict)
    optional_evidence: Requirements = field(default_factory=dict)
    required_gate_id: Names | None = None
    checks: Checks = ()
    required_work: Names = ()
    allowed_roles: Names | None = None
    requires_human_authorization: Switch = False
    safe_alternatives: Names = ()
    authorizer_roles: Names | None = None
    self_approval: bool = True
    approval: Annotated[tuple[ApprovalTier, ...], BeforeValidator(_tiers)] = ()
    origins: Origins = field(default_factory=dict)
    publishes: Name | None = None
    when: Expression | None = None
    read_only: bool = False
    idempotent: bool = False
    confirm: Annotated[Confirm, _one("say")] | None = None
    tell_user: Expression | None = None
    cites: Passages = ()


@declared
class After:
    """The moves whose success leaves a call owed, about some `key`."""

    move: Names
    _: KW_ONLY
    key: Expression | None = None
    when: Expression | None = None


@declared
class MetBy:
    """The call that is owed. With `call`, which is written like `fetch`, the guard makes it."""

    tool: Names
    _: KW_ONLY
    key: Expression | None = None
    when: Expression | None = None
    call: Fetching = False


@declared
class CommitmentPrimitive:
    """A duty on some moves, or a call that is owed `after` one, until the host releases it.

    ```python
    CommitmentPrimitive(
        "check_the_payment",
        after={"move": "request_payment", "key": "args.bill_id"},
        met_by={"tool": "get_bill", "key": "args.bill_id"},
    )
    ```
    """

    commitment_id: Name
    label: str = ""
    context_id: Name | None = None
    _: KW_ONLY
    description: str = ""
    modality: Annotated[
        Literal["must", "must_not", "should", "should_not", "may"], BeforeValidator(_lower)
    ] = "must"
    moves: Names = ()
    required_evidence: Requirements = field(default_factory=dict)
    when: Expression | None = None
    after: Annotated[After, _one("move")] | None = None
    met_by: Annotated[MetBy, _one("tool")] | None = None
    cites: Passages = ()


@declared
class WorkPlanPrimitive:
    """An order that these moves keep, until the host releases it."""

    plan_id: Name
    label: str = ""
    context_id: Name | None = None
    _: KW_ONLY
    description: str = ""
    moves: Names
    cites: Passages = ()


@declared
class WorkPrimitive:
    """Work that was really done outside the agent. It satisfies `required_work` for 2 steps."""

    work_id: Name
    label: str = ""
    context_id: Name | None = None
    _: KW_ONLY
    move: Name


@declared
class SpeechActPrimitive:
    """A person's yes to one move with these arguments. It serves once, within 2 steps."""

    act_id: Name
    label: str = ""
    context_id: Name | None = None
    _: KW_ONLY
    move: Name
    args: Mapping[str, Any] = field(default_factory=dict)
    approver: str | None = None
    roles: Names = ()
    attributes: Mapping[str, Any] = field(default_factory=dict)  # for `approver_if`


@declared
class PublicationPrimitive:
    """Something released to an audience. Once out it is evidence, as fresh as its sources were."""

    publication_id: Name
    label: str = ""
    context_id: Name | None = None
    _: KW_ONLY
    description: str = ""
    sources: Requirements = field(default_factory=dict)
    required_gate_id: Names | None = None
    audience: str = ""
    cites: Passages = ()


@declared
class Budget:
    """A cap on how often some moves are made, or on the `sum` of what they spend."""

    budget_id: Name
    label: str = ""
    _: KW_ONLY
    description: str = ""
    moves: Names
    max: Limit
    sum: Expression | None = None
    key: Expression | None = None
    window: Window | None = None
    scope: Literal["thread", "shared"] = "thread"
    over: Literal["escalate", "deny"] = "escalate"
    account: Name | None = None
    release_on: Literal["failure"] | None = None
    cites: Passages = ()

    @property
    def span(self) -> timedelta | None:
        """The window, if the clock measures it."""
        return self.window if isinstance(self.window, timedelta) else None


@declared
class DecisionRule:
    """While its condition holds, a rule hints, warns, routes `to` another move, or blocks.

    A hint that is `about` some evidence is told with each record of which its condition is true.
    """

    rule_id: Name
    label: str = ""
    context_id: Name | None = None
    _: KW_ONLY
    description: str = ""
    kind: Annotated[Literal["hint", "warn", "route", "block"], BeforeValidator(_lower)]
    condition: Annotated[
        Proposition, PlainValidator(parse_proposition, json_schema_input_type=dict[str, Any])
    ]
    moves: Names = ()
    to: Name | None = None
    exclusive_with: Names = ()
    about: Name | None = None
    cites: Passages = ()
