"""The recorded calls to which two maps give different verdicts."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from fpf_core._seam.values import cut, printable, quoted
from fpf_langgraph._replay.runs import Lack, Run, standing_of
from fpf_langgraph._replay.summary import counted
from fpf_langgraph._runtime.decisions import Decision

_MOST_LISTED = 10
_WIDTH = 100
# By the new standing and the old one. What the new map lets through comes first.
_HEADINGS = {
    ("allowed", "refused"): "Now allowed, was refused",
    ("allowed", "escalated"): "Now allowed, needed a yes",
    ("escalated", "refused"): "Now needs a yes, was refused",
    ("escalated", "allowed"): "Now needs a yes, was allowed",
    ("refused", "allowed"): "Now refused, was allowed",
    ("refused", "escalated"): "Now refused, needed a yes",
    ("refused", "refused"): "Still refused, with another outcome",
    ("allowed", "allowed"): "Still allowed, with another outcome",
}


class Difference(NamedTuple):
    run: int
    call: int
    old: Decision
    new: Decision


@dataclass(slots=True)
class _Group:
    calls: int = 0
    listed: list[Difference] = field(default_factory=list)


@dataclass(slots=True)
class Comparison:
    """Takes each run as the two maps judge it."""

    runs: int = 0
    calls: int = 0
    unsettled: Counter[Lack] = field(default_factory=Counter)  # calls that a map cannot judge
    _groups: dict[tuple[str, str], _Group] = field(default_factory=dict)

    def add(self, old: Run, new: Run) -> list[Difference]:
        differences = []
        for number, (before, after) in enumerate(zip(old.calls(), new.calls(), strict=True)):
            self.calls += 1
            lack = before.log_lacks or after.log_lacks
            if lack:
                self.unsettled[lack] += 1
            elif before.decision["outcome"] != after.decision["outcome"]:
                differences.append(Difference(self.runs, number, before.decision, after.decision))
        for difference in differences:
            standings = standing_of(difference.new), standing_of(difference.old)
            group = self._groups.setdefault(standings, _Group())
            group.calls += 1
            if group.calls <= _MOST_LISTED:
                group.listed.append(difference)
        self.runs += 1
        return differences

    def notes(self) -> Iterator[str]:
        for lack, calls in self.unsettled.items():
            among = counted(self.calls, "call")
            yield f"Could not compare {calls:,} of {among}, because of {lack.value}."

    def lines(self) -> Iterator[str]:
        changed = sum(group.calls for group in self._groups.values())
        among = f"{counted(self.calls, 'call')} in {counted(self.runs, 'run')}"
        yield f"{changed:,} of {among} {'gets' if changed == 1 else 'get'} another verdict"
        if self.unsettled:
            yield f"{self.unsettled.total():,} could not be compared"
        for standings in filter(self._groups.__contains__, _HEADINGS):
            group = self._groups[standings]
            yield ""
            yield f"{_HEADINGS[standings]}: {counted(group.calls, 'call')}"
            for difference in group.listed:
                yield from _described(difference)
            if group.calls > _MOST_LISTED:
                yield f"  and {group.calls - _MOST_LISTED:,} more: see --json"


def _described(difference: Difference) -> Iterator[str]:
    run, number, old, new = difference
    call = f"run {run}, call {number}: {cut(new['tool'])} {quoted(new['args'], _WIDTH)}"
    yield f"  {cut(printable(call), _WIDTH - 2)}"
    for word, decision in (("was", old), ("now", new)):
        if decision["reason"]:
            yield f"    {word}: {cut(printable(decision['reason']), 3 * _WIDTH)}"
