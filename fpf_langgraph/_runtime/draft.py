"""Changes to a thread that have been decided and not yet committed."""

from dataclasses import dataclass, field, fields
from typing import TypeVar

from fpf_core._seam import Memory
from fpf_langgraph._ledger.base import Path, Reservation
from fpf_langgraph._ledger.records import CallRecord
from fpf_langgraph._ledger.sharing import Sharing
from fpf_langgraph._ledger.trail import Event
from fpf_langgraph._runtime.changes import (
    NOTES,
    TABLES_OF_TABLES,
    Change,
    changes_between,
    value_at,
)
from fpf_langgraph._runtime.notes import Notes

_Table = TypeVar("_Table", Memory, Notes)
_TABLES = {
    kind: [each.name for each in fields(kind) if each.default_factory in (dict, set)]
    for kind in (Memory, Notes)
}


@dataclass(slots=True)
class Draft:
    """Work may change all of it freely. If the commit fails, it is thrown away."""

    memory: Memory
    notes: Notes
    records: dict[str, CallRecord]
    refunds: list[str] = field(default_factory=list)
    reservations: list[Reservation] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    sharing: Sharing | None = None
    before_expiry: Memory | None = None  # if this draft ends a turn, and so drops what has expired

    def copy(self) -> "Draft":
        return Draft(copied(self.memory), copied(self.notes), dict(self.records))

    def has_let_expire(self, path: Path) -> bool:
        """Whether that is why a cell has gone. If so, every stale copy will drop it too."""
        return bool(self.before_expiry and value_at(vars(self.before_expiry), path))

    def changes_from(self, base: "Draft") -> list[Change]:
        changes = changes_between(vars(base.memory), vars(self.memory))
        return changes + changes_between(vars(base.notes), vars(self.notes), (NOTES,))


def copied(state: _Table) -> _Table:
    """A copy of the tables. It shares their entries, which nothing changes in place."""
    twin = object.__new__(type(state))
    twin.__dict__ = values = vars(state).copy()
    for name in _TABLES[type(state)]:
        values[name] = table = values[name].copy()
        if table and (name,) in TABLES_OF_TABLES:
            values[name] = {key: inner.copy() for key, inner in table.items()}
    return twin
