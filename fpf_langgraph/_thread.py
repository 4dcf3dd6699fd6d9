"""All that is stored under `fpf`: the engine's state, and the guard's own notes on recent turns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import AnyMessage

from fpf_core import ActiveState, Blocker, Outcome, OutcomeKind, ThinkingMapTraversal
from fpf_core._state.memory import Memory
from fpf_langgraph._adapter.channel import Json
from fpf_langgraph._adapter.history import ModelTurn, is_from_a_person, turns_backwards
from fpf_langgraph._runtime.host import Pin

NUDGE_FROM_TURN = 3
STOP_AFTER_TURNS = 5


@dataclass(slots=True)
class Recent:
    """Field names are the stored format's keys. Positions are text, as JSON has them."""

    message: str | None = None  # the last model message that the guard saw
    outcomes: dict[str, Json] = field(default_factory=dict)  # of its calls, by position
    skipped: list[int] = field(default_factory=list)  # its calls that something else answered
    gaps: bool = False  # whether a call before that message lacks its answer
    refused_before: int = 0  # turns in a row, before that one, with every call refused
    rejections: dict[str, list[str]] = field(default_factory=dict)  # by digest of the call
    pin: Pin | None = None  # the actor of that turn, for as long as no person has written

    @classmethod
    def of(cls, stored: Json) -> "Recent":
        recent = cls(**stored.get("guard", {}))
        recent.outcomes, recent.rejections = dict(recent.outcomes), dict(recent.rejections)
        return recent

    def remember(self, position: int, outcome: Outcome) -> None:
        kept = {key: value for key, value in outcome.to_dict().items() if value}
        self.outcomes[str(position)] = kept | {"legal": outcome.legal}

    def last_outcomes(self) -> list[Outcome]:
        return [_outcome(self.outcomes[position]) for position in sorted(self.outcomes, key=int)]

    def turns_since(self, messages: Sequence[AnyMessage]) -> list[ModelTurn]:
        """The last turn that the guard saw, if it is still there, and all after it, in order."""
        turns = []
        for turn in turns_backwards(messages):
            turns.append(turn)
            if turn.id == self.message:
                break
        return turns[::-1]


def refused_turns(stored: Json) -> int:
    """How many turns in a row, up to the last that the guard saw, had every call refused."""
    recent = stored.get("guard", {})
    refused = [not outcome["legal"] for outcome in recent.get("outcomes", {}).values()]
    return recent.get("refused_before", 0) + 1 if refused and all(refused) else 0


def _outcome(stored: Json) -> Outcome:
    values: Json = {key: value for key, value in stored.items() if key != "legal"}
    values["blockers"] = [
        Blocker(**blocker | {"kind": OutcomeKind(blocker["kind"])})
        for blocker in stored.get("blockers", ())
    ]
    values["kind"] = OutcomeKind(stored["kind"])
    return Outcome(**values)


class Thread:
    """One conversation, loaded for one turn. The stored value itself is never changed."""

    def __init__(self, engine: ThinkingMapTraversal, stored: Json) -> None:
        self.state: ActiveState = (
            engine._holding(Memory.from_json(stored)) if stored else engine.build_active_state()
        )
        self.recent, self._refused_turns = Recent.of(stored), refused_turns(stored)

    def advance_through(self, messages: Sequence[AnyMessage]) -> list[ModelTurn]:
        """Take in what was said since the last turn, and give the turns from that one on.

        A person's message ends a run of refusals, reopens what was denied, and unpins the actor.
        """
        recent = self.recent
        turns = recent.turns_since(messages)
        recent.refused_before = self._refused_turns
        # Trimming may have taken the last turn away, and left the person's message first.
        trimmed = not turns or turns[0].id != recent.message
        if any(turn.person_wrote_after for turn in turns) or (
            trimmed and any(map(is_from_a_person, messages))
        ):
            recent.refused_before, recent.rejections, recent.pin = 0, {}, None
        return turns

    def to_json(self) -> Json:
        notes: dict[str, Any] = {name: getattr(self.recent, name) for name in Recent.__slots__}
        kept = {k: v.copy() if isinstance(v, dict) else v for k, v in notes.items() if v}
        return self.state.to_dict() | {"guard": kept}
