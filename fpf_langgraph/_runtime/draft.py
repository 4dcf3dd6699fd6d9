"""Changes to a thread that have been decided and not yet committed."""

from dataclasses import dataclass, field
from typing import Any, TypeVar

from fpf_core._seam import Memory
from fpf_langgraph._ledger.base import Reservation
from fpf_langgraph._ledger.life import CallRecord
from fpf_langgraph._ledger.trail import Event
from fpf_langgraph._runtime.changes import NOTES, Change, changes_between
from fpf_langgraph._runtime.notes import Notes

_Table = TypeVar("_Table", Memory, Notes)


@dataclass(slots=True)
class Draft:
    """Work may change all of it freely. If the commit fails, it is thrown away."""

    memory: Memory
    notes: Notes
    records: dict[str, CallRecord]
    refunds: list[str] = field(default_factory=list)
    reservations: list[Reservation] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    expires: bool = False  # what it deletes had expired, so every stale copy will drop it too

    def copy(self) -> "Draft":
        return Draft(copied(self.memory), copied(self.notes), dict(self.records))

    def changes_from(self, base: "Draft") -> list[Change]:
        return [
            *changes_between(_fields(base.memory), _fields(self.memory)),
            *changes_between(_fields(base.notes), _fields(self.notes), (NOTES,)),
        ]


def copied(state: _Table) -> _Table:
    """A copy of the tables. It shares their entries, which nothing changes in place."""
    twin = object.__new__(type(state))
    for name in state.__slots__:
        value = getattr(state, name)
        if type(value) is dict:
            value = {k: v.copy() if type(v) is dict else v for k, v in value.items()}
        elif type(value) is set:
            value = value.copy()
        setattr(twin, name, value)
    return twin


def _fields(state: Memory | Notes) -> dict[str, Any]:
    return {name: getattr(state, name) for name in state.__slots__}
