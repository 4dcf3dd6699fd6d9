"""Evidence that every thread sees.

A commit says what its decision relied on, and fails if that has changed. But a call takes time, so
from its start to its end it also has a *hold* on what it reads or changes. No call starts against
the hold of one that is running. A hold whose call has stopped with no result is *abandoned*, and
nobody knows what became of its evidence.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from fpf_core._seam import Record, Shared

# The fields of a `Footprint`.
Use = Literal["reads", "gains", "refreshes", "drops"]

_CLASHES = ({"reads", "gains"}, {"reads", "drops"}, {"gains", "drops"}, {"refreshes", "drops"})


class Hold(NamedTuple):
    call: str
    evidence_id: str
    key: str | None  # None is every key
    use: Use
    time: float  # by the guard's clock, like a record's
    kept_for: float | None  # seconds after which nothing reads it


class Write(NamedTuple):
    evidence_id: str
    key: str
    record: Record | None  # None deletes it
    kept_for: float | None


class Known(NamedTuple):
    """What the ledger has of some evidence, under one key or under all."""

    records: dict[str, Record]
    abandoned: frozenset[Hold]


class Holder(NamedTuple):
    hold: Hold
    is_running: bool


@dataclass(slots=True)
class Sharing:
    """The part of a commit that concerns shared evidence."""

    relied_on: dict[Shared, Known] = field(default_factory=dict)
    writes: list[Write] = field(default_factory=list)
    let_go: list[str] = field(default_factory=list)  # calls whose holds end, first
    holds: list[Hold] = field(default_factory=list)
    company: Collection[str] = ()  # calls whose holds are not in the way

    @property
    def evidence_ids(self) -> set[str]:
        parts: list[Shared | Write | Hold] = [*self.relied_on, *self.writes, *self.holds]
        return {part.evidence_id for part in parts}


class InUse(Exception):
    """A running call has a hold in the way of a new one, so nothing was written."""

    def __init__(self, wanted: Hold, held: Hold) -> None:
        super().__init__(wanted.evidence_id)
        self.wanted, self.held = wanted, held


def known_from(records: dict[str, Record], holders: Iterable[Holder]) -> Known:
    stopped = (hold for hold, is_running in holders if not is_running)
    return Known(records, frozenset(hold for hold in stopped if hold.use in ("gains", "drops")))


def check_hold(wanted: Hold, holders: Iterable[Holder], company: Collection[str]) -> None:
    """Raises `InUse`. `holders` are those of the same evidence and key."""
    for held, is_running in holders:
        if is_running and held.call not in company and {held.use, wanted.use} in _CLASHES:
            raise InUse(wanted, held)
