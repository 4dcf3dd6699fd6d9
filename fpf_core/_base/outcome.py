"""What the judge answers."""

from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Any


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


@dataclass(slots=True)
class Blocker:
    """One reason why a move cannot fire. `rule` is the id of what the map's author wrote."""

    guard: str
    rule: str
    kind: OutcomeKind
    message: str


@dataclass(slots=True)
class Outcome:
    """A decision about one move. `reason` joins the messages of all its `blockers`."""

    kind: OutcomeKind
    reason: str = ""
    move: str | None = None
    blockers: list[Blocker] = field(default_factory=list)
    missing_evidence: list[str] = field(default_factory=list)
    alternatives: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    question: str | None = None
    event: str | None = None

    @property
    def legal(self) -> bool:
        """Whether the move may happen, at once or after a person's yes."""
        return self.kind in LEGAL

    def to_dict(self) -> dict[str, Any]:
        return {
            "kind": self.kind.value,
            "reason": self.reason,
            "move": self.move,
            "blockers": [
                {"guard": b.guard, "rule": b.rule, "kind": b.kind.value, "message": b.message}
                for b in self.blockers
            ],
            "missing_evidence": list(self.missing_evidence),
            "alternatives": list(self.alternatives),
            "warnings": list(self.warnings),
            "question": self.question,
            "event": self.event,
        }
