"""What the judge answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Any, NamedTuple, TypedDict


class OutcomeKind(StrEnum):
    """Listed from best to worst: with no move named, the best that any move offers is reported."""

    CONTINUE = auto()
    PUBLISH = auto()
    ESCALATE = auto()
    COLLECT_EVIDENCE = auto()
    ASK = auto()
    AWAIT = auto()
    REVISE_PLAN = auto()
    BRIDGE = auto()
    ABSTAIN = auto()
    IDLE = auto()
    CHANGE_FRAME = auto()


FIRES = frozenset({OutcomeKind.CONTINUE, OutcomeKind.PUBLISH})
LEGAL = FIRES | {OutcomeKind.ESCALATE}
QUESTIONS = frozenset({OutcomeKind.ASK, OutcomeKind.AWAIT})


class Reading(NamedTuple):
    """A value that a failed check read, as in `Reading("order.total", 80, "order", "A1")`.

    `evidence` and `key` name the record that it came from, if one did. A large value is abridged.
    """

    name: str
    value: Any
    evidence: str | None = None
    key: Any = None


class Lookup(TypedDict):
    """A call that would give missing evidence: `{"tool": "get_order", "args": {"id": "A1"}}`."""

    tool: str
    args: dict[str, Any]


@dataclass(slots=True)
class Blocker:
    """One reason why a move cannot fire. `rule` is the id of what the map's author wrote.

    `message` and `values` are for people. `explanation` is the message as a model may read it,
    with no expression in it, and no value that the map's author did not choose to tell. `cites` are
    the passages of the written policy that the rule cites or, if it cites none, that its move does.
    """

    guard: str
    rule: str
    kind: OutcomeKind
    message: str
    values: tuple[Reading, ...] = field(default=(), compare=False)
    _told: str | None = field(default=None, compare=False, repr=False)
    _awaits_a_lookup: bool = field(default=False, compare=False, repr=False)
    # Of a reason to ask: a digest of what the yes is for, where the arguments do not settle that.
    _subject: str = field(default="", compare=False, repr=False)
    cites: tuple[str, ...] = field(default=(), compare=False, repr=False, kw_only=True)

    @property
    def explanation(self) -> str:
        """The message, in the words that a model may read."""
        return self.message if self._told is None else self._told

    @classmethod
    def _from_dict(cls, data: Mapping[str, Any]) -> "Blocker":
        values = tuple(Reading(**reading) for reading in data.get("values", ()))
        kind, told = OutcomeKind(data["kind"]), data.get("explanation")
        cites = tuple(data.get("cites", ()))
        return cls(data["guard"], data["rule"], kind, data["message"], values, told, cites=cites)

    def to_dict(self) -> dict[str, Any]:
        """The same as plain JSON."""
        data: dict[str, Any] = {
            "guard": self.guard,
            "rule": self.rule,
            "kind": self.kind.value,
            "message": self.message,
        }
        if self.explanation != self.message:
            data["explanation"] = self.explanation
        if self.values:
            data["values"] = [reading._asdict() for reading in self.values]
        if self.cites:
            data["cites"] = list(self.cites)
        return data


def worth_telling(blockers: Sequence[Blocker]) -> Sequence[Blocker]:
    """What the guard would have looked up is nobody's to mend."""
    if len(blockers) < 2:
        return blockers
    return [blocker for blocker in blockers if not blocker._awaits_a_lookup] or blockers


def broken(blockers: Sequence[Blocker]) -> Sequence[Blocker]:
    """Less the questions, which are never put for a call that is refused on other grounds."""
    return [blocker for blocker in blockers if blocker.kind not in QUESTIONS] or blockers


def explained(blockers: Sequence[Blocker]) -> str:
    """What a model is told of these."""
    if len(blockers) == 1:
        return blockers[0].explanation
    return "; ".join(dict.fromkeys(each.explanation for each in broken(worth_telling(blockers))))


@dataclass(slots=True)
class Outcome:
    """A decision about one move. `reason` joins the messages of all its `blockers`.

    Show `reason` to people and `explanation` to a model. `lookups` are the calls that would give
    what is missing, wherever the map says enough to tell their arguments. `confirmation`
    is the sentence to which the user must first say yes.
    """

    kind: OutcomeKind
    reason: str = ""
    move: str | None = None
    blockers: list[Blocker] = field(default_factory=list)
    missing_evidence: list[str] = field(default_factory=list)
    alternatives: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    question: str | None = None
    event: str | None = None
    lookups: list[Lookup] = field(default_factory=list, compare=False)
    confirmation: str | None = None

    @property
    def explanation(self) -> str:
        """The reason, in the words that a model may read."""
        return explained(self.blockers) if self.blockers else self.reason

    @property
    def legal(self) -> bool:
        """Whether the move may happen, at once or after a person's yes."""
        return self.kind in LEGAL

    def to_dict(self) -> dict[str, Any]:
        """The same as plain JSON."""
        data: dict[str, Any] = {
            "kind": self.kind.value,
            "reason": self.reason,
            "move": self.move,
            "blockers": [blocker.to_dict() for blocker in self.blockers],
            "missing_evidence": list(self.missing_evidence),
            "alternatives": list(self.alternatives),
            "warnings": list(self.warnings),
            "question": self.question,
            "event": self.event,
        }
        if self.lookups:
            data["lookups"] = list(self.lookups)
        if self.confirmation:
            data["confirmation"] = self.confirmation
        return data
