"""Evidence that every thread sees.

A commit says what its decision relied on, and fails if that has changed. But a call takes time, so
from its start to its end it also has a *hold* on what it reads or changes. No call starts against
the hold of one that is running. A hold whose call has stopped with no result is *abandoned*, and
nobody knows what became of its evidence.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, get_args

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
    abandoned: frozenset[Hold]  # those that gain or drop, of calls that no longer run
    running: frozenset[Hold] = frozenset()  # a commit does not rely on these staying the same


@dataclass(slots=True)
class Sharing:
    """The part of a commit that concerns shared evidence."""

    relied_on: dict[Shared, Known] = field(default_factory=dict)
    writes: list[Write] = field(default_factory=list)
    let_go: list[str] = field(default_factory=list)  # calls whose holds end, first
    holds: list[Hold] = field(default_factory=list)
    exempt: Collection[str] = ()  # calls whose holds are not in the way

    @property
    def evidence_ids(self) -> set[str]:
        parts: list[Shared | Write | Hold] = [*self.relied_on, *self.writes, *self.holds]
        return {part.evidence_id for part in parts}


def in_the_way(wanted: Hold, running: Iterable[Hold], exempt: Collection[str]) -> Hold | None:
    """A running call's hold that clashes with a new one. All are of the same evidence and key."""
    clashes = (held for held in running if {held.use, wanted.use} in _CLASHES)
    return next((held for held in clashes if held.call not in exempt), None)


def clashing_with(use: Use) -> list[Use]:
    return [other for other in get_args(Use) if {use, other} in _CLASHES]


def known_from(records: dict[str, Record], holds: Iterable[tuple[Hold, bool]]) -> Known:
    """Sort some evidence's holds, each of which comes with whether its call is running."""
    running, abandoned = set(), set()
    for hold, is_running in holds:
        if is_running:
            running.add(hold)
        elif hold.use in ("gains", "drops"):
            abandoned.add(hold)
    return Known(records, frozenset(abandoned), frozenset(running))
