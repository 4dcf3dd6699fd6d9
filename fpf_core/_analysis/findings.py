"""What the checker reports, and how a run becomes the calls that a reader can follow."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from fpf_core._analysis.footprints import Slot
from fpf_core._analysis.machine import LOST, Machine, Option
from fpf_core._analysis.search import Visit
from fpf_core._analysis.turns import Made, Round
from fpf_core._base.errors import KeyPath, printable
from fpf_core._declare.declarations import Declarations

_FETCHED = "the guard looks it up"
_MOST_NAMES = 8
_MOST_STEPS_SHOWN = 40


class Step(NamedTuple):
    """A call in a trace or, with no `call`, time passing. Calls of one turn share its number."""

    turn: int
    call: str | None
    move: str | None = None
    note: str = ""

    def __str__(self) -> str:
        move = f"move {self.move}" if self.move not in (None, self.call) else ""
        aside = "; ".join(filter(None, [move, self.note]))
        return f"{self.call} ({aside})" if self.call and aside else self.call or f"({aside})"


@dataclass(frozen=True, slots=True)
class Finding:
    """`subjects` are the names by which a waiver can accept it."""

    code: str
    path: KeyPath
    subjects: tuple[str, ...]
    message: str
    fix: str
    steps: Sequence[Step] = ()
    file: str | None = None
    line: int | None = None

    @property
    def trace(self) -> list[str]:
        return [step.call for step in self.steps if step.call]

    def to_dict(self) -> dict[str, Any]:
        return {
            "code": self.code,
            "message": self.message,
            "trace": self.trace,
            "fix": self.fix,
            "file": self.file,
            "line": self.line,
            "subject": self.subjects[0],
            "steps": [step._asdict() for step in self.steps],
        }

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.file else ".".join(map(str, self.path))
        steps = [f"  turn {step.turn}: {step}" for step in self.steps]
        hidden = len(steps) - _MOST_STEPS_SHOWN
        if hidden > 1:
            half = _MOST_STEPS_SHOWN // 2
            steps[half:-half] = [f"  ... {hidden} more, which --json lists"]
        lines = [f"{place}: {self.code}: {self.message}", *steps, f"  fix: {self.fix}"]
        return "\n".join(map(printable, lines))


def is_waived(semantic_map: Declarations, finding: Finding) -> bool:
    return any(
        waiver.code == finding.code and not set(waiver.subject).isdisjoint(finding.subjects)
        for waiver in semantic_map.waivers.values()
    )


def unwaived(semantic_map: Declarations, findings: list[Finding]) -> list[Finding]:
    """Those that no waiver accepts, each with its place."""
    return located(semantic_map, [each for each in findings if not is_waived(semantic_map, each)])


def located(semantic_map: Declarations, findings: list[Finding]) -> list[Finding]:
    if semantic_map._document is None:
        return findings
    places = [semantic_map._document.place_of(finding.path) for finding in findings]
    placed = [replace(f, file=at[0], line=at[1]) for f, at in zip(findings, places, strict=True)]
    return sorted(placed, key=lambda finding: (finding.file or "", finding.line or 0))


def listing(names: Iterable[str], joint: str = "and") -> str:
    shown = list(dict.fromkeys(names))
    if len(shown) > _MOST_NAMES:
        shown[_MOST_NAMES - 1 :] = [f"{len(shown) - _MOST_NAMES + 1:,} more"]
    return f"{', '.join(shown[:-1])} {joint} {shown[-1]}" if shown[1:] else "".join(shown)


def not_proved(path: KeyPath, subjects: Sequence[str], what: str) -> Finding:
    return Finding(
        "not-proved",
        path,
        tuple(subjects),
        f"not proved that {what}: the search was cut short",
        "split the map, or cover this with a scenario and waive it",
    )


def steps_to(visit: Visit, last: Option | None = None, note: str = "") -> list[Step]:
    """The calls that lead to a state and, if given, the `last` one, which is tried there."""
    machine, steps = visit.machine, []
    number = 0
    for turn in _needed(visit, last):
        if turn.fetched:
            steps.append(_step(machine, number + 1, turn.calls[0].option, _FETCHED))
            continue
        lookups = _lookups(machine, [made.option for made in turn.calls])
        number += 1 + bool(lookups)
        steps += [Step(number - 1, tool) for tool in lookups]
        steps += [_step(machine, number, made.option, _result(made)) for made in turn.calls]
        if not turn.calls:
            passes = (
                f"time passes until {turn.lapsed.name} is no longer current" if turn.lapsed else ""
            )
            steps.append(Step(number, None, note=passes or "a turn passes"))
    if last:
        lookups = _lookups(machine, [last])
        steps += [Step(number + 1, tool) for tool in lookups]
        steps.append(_step(machine, number + 1 + bool(lookups), last, note))
    return steps


def _needed(visit: Visit, last: Option | None) -> list[Round]:
    """A walk makes every harmless call that it can. Keep those whose results are then used."""
    machine = visit.machine
    wanted: set[Slot] = {*(last.call.reads if last else ()), *machine.question.watches}
    waiting_matters = not machine.exact.isdisjoint(machine.floors)
    turns = []
    for earlier in reversed(visit.history()[1:]):
        turn = earlier.turn
        kept = []
        for made in reversed(turn.calls):
            if not made.helper or not wanted.isdisjoint(made.effect.changes):
                kept.append(made)
                wanted -= {slot for slot in made.effect.changes if slot in made.option.call.gains}
        wanted.update(*(made.option.call.reads for made in kept))
        if kept or turn.lapsed or waiting_matters:
            turns.append(turn._replace(calls=tuple(reversed(kept))))
    return turns[::-1]


def _untracked(machine: Machine, option: Option) -> Iterator[Slot]:
    for evidence, key, _ in option.case.relied_on:
        slot = Slot("evidence", evidence.id, key)
        if slot not in machine.tracked:
            yield slot


def _lookups(machine: Machine, options: Sequence[Option]) -> list[str]:
    """The free calls whose results the walk took for granted."""
    footprints = machine.footprints
    slots = [s for o in options for s in o.call.reads if s not in machine.tracked]
    free = [s for s in slots if s in footprints.free and not footprints.is_supplied(s)]
    return list(dict.fromkeys(footprints.free[slot].name for slot in free))


def _step(machine: Machine, turn: int, option: Option, note: str) -> Step:
    memory, move = option.case.at.memory, option.call.move
    given = [s.name for s in _untracked(machine, option) if machine.footprints.is_supplied(s)]
    notes = [
        f"as {listing(memory.roles)}" * bool(memory.roles),
        f"at {memory.risk_level} risk" * (memory.risk_level != "normal"),
        f"given {listing(given)}" * bool(given),
        "the user says yes if asked" * bool(option.legal and move and move.confirm),
        "a person says yes" * (option.legal and not option.unaided and not note.startswith("asks")),
        note,
    ]
    return Step(turn, option.call.name, move.id if move else None, "; ".join(filter(None, notes)))


def _result(made: Made) -> str:
    effect, call = made.effect, made.option.call
    if effect.failed:
        return "the tool fails"
    lost = [s.name for s, level in effect.changes.items() if s in call.costs and _is_gone(s, level)]
    missed = [s.name for e in made.option.effects for s in e.changes if s in call.gains]
    missed = [name for name in missed if name not in (slot.name for slot in effect.changes)]
    branches = call.move.branches if call.move else ()
    undecided = len(branches) > 1 and all(
        to != made.option.case.at.memory.state for _, to in branches
    )
    stays = "no branch can be evaluated, so it stays" if undecided else "it stays"
    notes = [
        f"drops {listing(lost)}" * bool(lost),
        f"the result gives no {listing(missed)}" * bool(missed),
        f"to {effect.arrival}" if effect.arrival else stays * any(when for when, _ in branches),
    ]
    return "; ".join(filter(None, notes))


def _is_gone(slot: Slot, level: object) -> bool:
    return slot.kind == "evidence" and level in (None, LOST)
