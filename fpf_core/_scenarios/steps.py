"""What a scenario is made of. Each keyword is also the key of that name in the file."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from typing import Annotated, Any

from pydantic import BeforeValidator, PlainValidator

from fpf_core._base.errors import unknown
from fpf_core._base.fields import Duration, Instant, Name, Names, Steps, listed, parse_risk
from fpf_core._base.outcome import OutcomeKind
from fpf_core._declare.primitives import declared
from fpf_core._files.yaml import Document

SCENARIO_FORMAT = 1


def _outcome(word: Any) -> OutcomeKind:
    name = str(word).lower()
    if name not in list(OutcomeKind):
        raise ValueError(unknown("outcome", str(word), map(str, OutcomeKind)))
    return OutcomeKind(name)


def _debts(owed: Any) -> Any:
    """Commitments' ids, or the keys that are owed under some of them."""
    if isinstance(owed, Mapping):
        return dict(owed) or []
    names = listed(owed)
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise ValueError("expected commitments, or each with its keys, as in {note_it: [A1]}")
    return list(names)


@declared
class Facts:
    """What the host knows. What is not given stays as it was."""

    context: Name | None = None
    state: Name | None = None
    actor: Name | None = None
    roles: Names | None = None
    risk_level: Annotated[str, PlainValidator(parse_risk)] | None = None
    now: Instant | None = None
    constants: Mapping[str, Any] | None = None


@declared
class Step:
    """What any step may expect. By itself it only looks at how things stand."""

    _: KW_ONLY
    note: str = ""
    expect: Annotated[OutcomeKind, PlainValidator(_outcome)] | None = None
    reason: Names | None = None
    warnings: Names | None = None
    alternatives: Names | None = None
    at: Name | None = None
    slice: Mapping[str, Any] | None = None
    ran: Names | None = None
    waiting: Names | None = None
    says: Names | None = None
    notes: Names | None = None
    withheld: Names | None = None
    owes: Annotated[Mapping[str, Any] | Sequence[str], PlainValidator(_debts)] | None = None

    @property
    def expects_something(self) -> bool:
        return any(getattr(self, key) not in (None, {}) for key in EXPECTATIONS)


EXPECTATIONS = [key.name for key in fields(Step) if key.name != "note"]


@declared
class Lookup:
    """A call that the guard is to make by itself, and what the tool returns."""

    tool: Name
    args: Mapping[str, Any] | None = None  # without them, any
    result: Any = None
    artifact: Any = None
    failed: bool = False


@declared
class Judged(Step):
    """A step at which a call is judged. With `lookups` or `owed_calls`, just those are made."""

    _: KW_ONLY
    lookups: Annotated[tuple[Lookup, ...], BeforeValidator(listed)] | None = None
    owed_calls: Annotated[tuple[Lookup, ...], BeforeValidator(listed)] | None = None

    @property
    def expects_something(self) -> bool:
        return (self.lookups, self.owed_calls) != (None, None) or super().expects_something


@declared
class Call(Judged):
    """A tool call by the model, and what the tool returns if it runs."""

    call: Name
    args: Mapping[str, Any] = field(default_factory=dict)
    result: Any = None
    artifact: Any = None
    failed: bool = False
    unmapped: bool = False
    same_turn: bool = False  # as the step before it


@declared
class Move(Judged):
    """A model turn that makes a move with no tool, or crosses a bridge."""

    move: Name
    args: Mapping[str, Any] = field(default_factory=dict)
    same_turn: bool = False


@declared
class Approve(Judged):
    """A person's yes to the call that waits. With `args`, they edit it first."""

    approve: Name
    by: Name | None = None
    roles: Names = ()
    args: Mapping[str, Any] | None = None
    attributes: Mapping[str, Any] = field(default_factory=dict)  # for `approver_if`
    remember: bool = False


@declared
class Reject(Step):
    reject: Name
    message: str = ""


@declared
class Withdraw(Step):
    """The model takes back a call that is in review."""

    withdraw: Name


ANY_ANSWER: Any = object()  # a step gives no `value`, as none matters


@declared
class Answer(Judged):
    """The answer or the event that the paused call waits for."""

    answer: Name
    value: Any = ANY_ANSWER


@declared
class User(Judged):
    """What the user writes. Unless it is the yes that was asked for, it ends a paused turn."""

    user: str


@declared
class Supply(Step):
    """Evidence from the host."""

    evidence: Name
    value: Any = None
    key: Any = None


@declared
class Set(Step):
    set: Facts


@declared
class Release(Step):
    release: Name


@declared
class Wait(Step):
    wait: Duration


@declared
class Idle(Step):
    """Model turns that are spent on something else."""

    idle: Steps


# The key that says what a step does. A step has at most one.
ACTIONS: dict[str, type[Step]] = {
    "call": Call,
    "move": Move,
    "approve": Approve,
    "reject": Reject,
    "withdraw": Withdraw,
    "answer": Answer,
    "user": User,
    "evidence": Supply,
    "set": Set,
    "release": Release,
    "wait": Wait,
    "idle": Idle,
}


@declared
class Heading:
    title: str = ""
    description: str = ""
    start: Facts = field(default_factory=Facts)


@dataclass(frozen=True, slots=True)
class Scenario:
    document: Document
    heading: Heading
    steps: list[Step]
