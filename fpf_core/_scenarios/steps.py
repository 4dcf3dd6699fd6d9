"""What a scenario is made of. Each keyword is also the key of that name in the file."""

from collections.abc import Mapping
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
    """A step at which a call is judged. With `lookups`, the guard must make just those."""

    _: KW_ONLY
    lookups: Annotated[tuple[Lookup, ...], BeforeValidator(listed)] | None = None

    @property
    def expects_something(self) -> bool:
        return self.lookups is not None or super().expects_something


@declared
class Call(Judged):
    """A model turn with one tool call, and what the tool returns if it runs."""

    call: Name
    args: Mapping[str, Any] = field(default_factory=dict)
    result: Any = None
    artifact: Any = None
    failed: bool = False
    unmapped: bool = False


@declared
class Move(Judged):
    """A model turn that makes a move with no tool, or crosses a bridge."""

    move: Name
    args: Mapping[str, Any] = field(default_factory=dict)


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
class Answer(Judged):
    """The answer or the event that the paused call waits for."""

    answer: Name
    value: Any = None


@declared
class User(Step):
    """What the user writes. As in a graph, it withdraws a call that waits."""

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
