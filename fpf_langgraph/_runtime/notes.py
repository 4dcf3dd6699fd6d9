"""What the guard notes about one agent's recent turns, beside the engine's state."""

from dataclasses import dataclass, field
from typing import Any

from fpf_core import Blocker, Outcome, OutcomeKind
from fpf_langgraph._runtime.changes import NOTES, Json
from fpf_langgraph._runtime.host import Pin

NOTES_FORMAT = 2
NUDGE_FROM_TURN = 3
STOP_AFTER_TURNS = 5


@dataclass
class Notes:
    """Field names are the stored format's keys. Positions are text, as JSON has them."""

    format: int = 1
    message: str | None = None  # the last model message that the guard saw
    outcomes: dict[str, Json] = field(default_factory=dict)  # of its calls, by position
    asker: str | None = None  # the task that asked about them all, if others run them
    refused_before: int = 0  # turns in a row, before that one, with every call refused
    rejections: dict[str, list[str]] = field(default_factory=dict)  # by digest of the call
    waiting: dict[str, list[Any]] = field(default_factory=dict)  # by call: its message and position
    # By call: the id of the request that people voted on, before a question took its place.
    set_aside: dict[str, str] = field(default_factory=dict)
    running: dict[str, list[Any]] = field(default_factory=dict)  # by call: its footprint
    live_move: str | None = None  # the last attempt to end, of a move that read live evidence
    edits: list[str] = field(default_factory=list)  # the host's latest, so that none is made twice

    pin: Pin | None = None  # the actor, for as long as no person has written
    pinned_at: str | None = None  # the checkpoint
    run: str | None = None  # the last that played a turn, and whether it carried on an earlier one
    resumed: bool = False
    heard_in: str | None = None  # the last run in which the user's words were taken in
    heard_at: str | None = None  # and up to which checkpoint

    @classmethod
    def of(cls, document: Json) -> "Notes":
        stored = document.get(NOTES, {})
        found = stored.get("format", 1)
        if found > NOTES_FORMAT:
            raise ValueError(f"this release reads guard state format {NOTES_FORMAT}, not {found}")
        return cls(**{name: value for name, value in stored.items() if name in cls.__annotations__})

    @property
    def refused_turns(self) -> int:
        """How many turns in a row, up to the last that the guard saw, had every call refused."""
        refused = [not outcome["legal"] for outcome in self.outcomes.values()]
        return self.refused_before + 1 if refused and all(refused) else 0

    def remember(self, position: int, outcome: Outcome) -> None:
        kept = {key: value for key, value in outcome.to_dict().items() if value}
        self.outcomes[str(position)] = kept | {"legal": outcome.legal}

    def last_outcomes(self) -> list[Outcome]:
        return [_outcome(self.outcomes[position]) for position in sorted(self.outcomes, key=int)]


def _outcome(stored: Json) -> Outcome:
    values: Json = {key: value for key, value in stored.items() if key != "legal"}
    values["blockers"] = [Blocker._from_dict(blocker) for blocker in stored.get("blockers", ())]
    values["kind"] = OutcomeKind(stored["kind"])
    return Outcome(**values)
