"""Abstract states, and what the real judge and effects make of one call in one of them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from math import ceil, inf
from typing import NamedTuple

from fpf_core._analysis.footprints import Call, Footprints, Position, Slot
from fpf_core._base.fields import RISK_LEVELS
from fpf_core._base.freshness import OPERATIONAL, Record, SourcesLifetime
from fpf_core._base.outcome import FIRES, LEGAL
from fpf_core._compile.program import NO_KEY, Check, Move
from fpf_core._judge.case import Case, Situation
from fpf_core._state.memory import Memory
from fpf_core._turn.gains import Result
from fpf_core._turn.turn import Turn
from fpf_core._turn.verdict import Proposal, Verdict

# Of evidence and work, the steps left until it is stale. Of a budget, the charges so far as a
# negative sum, so that more is always better. Of a plan, its progress. Absent is None.
Level = float | Decimal
Levels = Mapping[Slot, Level]
LOST = -inf  # was held once; kept only for the slots that a question `watches`

_EPOCH = datetime.fromtimestamp(0, UTC)  # the clock stands still: waiting never earns evidence
_RISKS = sorted(RISK_LEVELS, key=lambda level: level != "normal")


class CutShort(Exception):
    """A search has used the work that it was allowed."""


class Effort:
    """Work is counted and not timed, so that a map gets the same verdict on every machine."""

    def __init__(self, allowance: int) -> None:
        self._spent, self._allowance = 0, allowance
        self._limit = inf  # outside a search nothing is cut short, so a finding can be worded

    def spend(self, units: int = 1) -> None:
        self._spent += units
        if self._spent > self._limit:
            raise CutShort

    @contextmanager
    def at_most(self, units: float = inf) -> Iterator[None]:
        outer = self._limit
        self._limit = min(outer, self._allowance, self._spent + units)
        try:
            yield
        finally:
            self._limit = outer


class Node(NamedTuple):
    """An abstract state, at the start of a turn."""

    position: Position
    levels: Levels

    def frozen(self) -> tuple[Position, frozenset[tuple[Slot, Level]]]:
        return self.position, frozenset(self.levels.items())


class Effect(NamedTuple):
    """One way in which a call can turn out."""

    arrival: Position | None  # None if the run stays where it is
    changes: Mapping[Slot, Level | None]  # budgets and counts hold what is to be added
    failed: bool = False


class Option(NamedTuple):
    """A call with the kindest verdict that some data, roles and risk level would get."""

    call: Call
    case: Case
    effects: tuple[Effect, ...]

    @property
    def legal(self) -> bool:
        return self.case.kind in LEGAL

    @property
    def unaided(self) -> bool:
        return self.case.kind in FIRES


@dataclass(frozen=True, slots=True, kw_only=True)
class Question:
    """Which runs are of interest, and what must be remembered of them."""

    moves: tuple[Move, ...] = ()  # those whose legality is asked
    banned: str | None = None  # this move never succeeds
    closed: frozenset[str] = frozenset()  # these moves are never made
    unaided: bool = False  # nobody says yes
    rooted: bool = False  # no call leaves the position
    counted: str | None = None  # this move's successes are counted
    most: int = 0  # the count beyond which there is nothing to learn
    watches: frozenset[Slot] = frozenset()  # runs that never had these are told from the others
    # Where having less must be explored too, as when looking for a way to get stuck.
    pessimistic: frozenset[Slot] = frozenset()


class Machine:
    """Whatever it does not track is taken to be as a run would wish, so it errs towards "can"."""

    def __init__(
        self, footprints: Footprints, question: Question, tracked: frozenset[Slot], effort: Effort
    ) -> None:
        self.footprints, self.question, self.effort = footprints, question, effort
        self.count = Slot("count", question.counted) if question.counted else None
        self.tracked = tracked | {self.count} if self.count else tracked
        self.exact = frozenset(s for s in self.tracked if is_exact(footprints, question, s))
        self._varied = {slot.name for slot in self.exact if slot.kind == "evidence"}
        # The level at which each slot that ages by steps is of no more use.
        lives = {slot: footprints.lifetime(slot).steps for slot in tracked}
        self.floors = {
            slot: -steps if footprints.accepts_stale(slot) else 0
            for slot, steps in lives.items()
            if steps
        }
        self._touched: dict[Call, tuple[Slot, ...]] = {}
        self._options: dict[object, Option] = {}

    def aged(self, slot: Slot, level: Level | None) -> Level | None:
        """A level, one turn later."""
        if level is None or level == LOST or slot not in self.floors:
            return level
        return level - 1 if level - 1 > self.floors[slot] else self.gone(slot)

    def later(self, node: Node) -> dict[Slot, Level]:
        """All its levels, one turn later."""
        levels = {slot: self.aged(slot, level) for slot, level in node.levels.items()}
        return {slot: level for slot, level in levels.items() if level is not None}

    def gone(self, slot: Slot) -> Level | None:
        return LOST if slot in self.question.watches else None

    def best(self, node: Node, move: Move, insisted: Check | None = None) -> Option:
        """The verdict on a move that starts here. Its tools all get the same one."""
        return self.option(node, self.footprints.calls[move][0], insisted)

    def option(self, node: Node, call: Call, insisted: Check | None = None) -> Option:
        self.effort.spend()
        if call not in self._touched:
            slots = dict.fromkeys((*call.reads, *call.gains, *call.costs))
            self._touched[call] = tuple(slot for slot in slots if slot in self.tracked)
        levels = tuple(map(node.levels.get, self._touched[call]))
        key = (call, call.move and node.position, levels, id(insisted))
        if key not in self._options:
            case = self._judged(node, call, insisted)
            turns_out = self._effects(node, call, case) if case.kind in LEGAL else ()
            self._options[key] = Option(call, case, turns_out)
        return self._options[key]

    def _judged(self, node: Node, call: Call, insisted: Check | None) -> Case:
        footprints, move = self.footprints, call.move

        def judge() -> Case:
            self.effort.spend(4 + len(call.reads))
            footprints.choices.insisted = insisted
            at = self._situation(node, call)
            if move is None:
                return footprints.judge.call(at, call.name, {})
            self._let_the_host_choose(at.memory, call, move)
            return _whichever_way(footprints.judge.move(at, move, {}), move)

        cases = []
        for case in footprints.choices.every(judge):
            if case.kind in FIRES:
                return case
            cases.append(case)
        return min(cases, key=lambda case: len(case.blockers))

    def _let_the_host_choose(self, memory: Memory, call: Call, move: Move) -> None:
        """Roles, risk and untracked slots can be anything, and something else on every turn."""
        pick = self.footprints.choices.pick
        memory.roles = tuple(role for role in call.roles if pick(("role", role), (False, True)))
        if move.allowed_roles:
            memory.roles += (pick("allowed", move.allowed_roles),)
        if call.minds_risk:
            memory.risk_level = pick("risk", _RISKS)
        for slot in call.reads:
            if slot in self.tracked:
                continue
            if slot.kind == "plan":
                memory.duties[slot.name] = None
            elif slot.kind != "budget":
                lifetime = self.footprints.lifetime(slot)
                level: Level | None = lifetime.steps or inf
                if slot in self.footprints.hindering:
                    level = pick(slot, (level, None, stale_by_the_clock(0)))
                self._store(memory, slot, level)

    def _situation(self, node: Node, call: Call, step: int = 0) -> Situation:
        context, state = node.position
        memory = Memory(context=context, state=state, step=step, began=0)
        for slot in self._touched[call]:
            self._store(memory, slot, node.levels.get(slot))
        return Situation(self.footprints.program, memory, lambda: _EPOCH)

    def _store(self, memory: Memory, slot: Slot, level: Level | None) -> None:
        if level is None or level == LOST:
            return
        if slot.kind == "plan":
            memory.plan_progress[slot.name] = int(level)
        elif slot.kind == "budget":
            memory.spent[slot.name] = {NO_KEY: [(0, str(-level))]}
        elif slot.kind == "work":
            memory.work[slot.name] = self._record(slot, level)
        else:
            memory.evidence.setdefault(slot.name, {})[slot.key] = self._record(slot, level)

    def _record(self, slot: Slot, level: Level) -> Record:
        longest = self.footprints.lifetime(slot)
        step = ceil(level) - longest.steps if longest.steps else 0
        time = -(longest.seconds or 0) if level != inf and level % 1 else 0
        lifetime = self.footprints.program.evidence_named(slot.name).lifetime
        if slot.kind == "evidence" and isinstance(lifetime, SourcesLifetime):
            oldest = [
                name for name, life in lifetime.sources.items() if life.steps == longest.steps
            ]
            return Record({"sources": [[name, step, time] for name in oldest]}, step, time)
        return Record(None, step, time)

    def _effects(self, node: Node, call: Call, case: Case) -> tuple[Effect, ...]:
        question, choices, move = self.question, self.footprints.choices, call.move
        if (question.unaided and case.kind not in FIRES) or (move and move.id in question.closed):
            return ()
        written = [slot for slot in (*call.gains, *call.costs) if slot in self.tracked]
        # A failure is a wasted turn, unless what it drops or spends is of interest.
        may_fail = (
            call.tool and (move or call.may_say_absent) and not self.exact.isdisjoint(call.costs)
        )

        def run() -> Effect:
            self.effort.spend(4 + len(written))
            choices.varied, choices.when = self._varied, call.when
            at = self._situation(node, call, step=1)  # a result has age 0 on the next turn
            fails = bool(may_fail) and choices.pick("fails", (False, True))
            turn = Turn(self.footprints.judge, at.memory, lambda: _EPOCH, step=0)
            succeeded = turn.play(
                verdict_on(call, case), Result(failed=fails) if call.tool else None
            )
            changes = dict(self._changes(node, at, written))
            if succeeded and self.count and move and move.id == question.counted:
                changes[self.count] = 1
            arrival = Position(at.memory.context or "", at.memory.state)
            return Effect(None if arrival == node.position else arrival, changes, not succeeded)

        found: list[Effect] = []
        for effect in choices.every(run):
            banned = move and move.id == question.banned and not effect.failed
            if not banned and not (question.rooted and effect.arrival) and effect not in found:
                found.append(effect)
        return tuple(found)

    def _changes(
        self, node: Node, at: Situation, slots: list[Slot]
    ) -> Iterator[tuple[Slot, Level | None]]:
        for slot in slots:
            before, after = self.aged(slot, node.levels.get(slot)), self._level(at, slot)
            if after is None and before is not None:
                after = self.gone(slot)
            if after != before:
                spent = slot.kind == "budget"
                yield slot, Decimal(after or 0) - Decimal(before or 0) if spent else after

    def _level(self, at: Situation, slot: Slot) -> Level | None:
        memory = at.memory
        if slot.kind == "plan":
            return memory.plan_progress.get(slot.name) or None
        if slot.kind == "budget":
            charges = memory.spent.get(slot.name, {}).get(NO_KEY, ())
            return -sum(Decimal(amount) for _, amount in charges) or None
        if slot.kind == "work":
            record, lifetime = memory.work.get(slot.name), OPERATIONAL
            return record and (lifetime.left(record, at)[0] or None)
        record = memory.evidence.get(slot.name, {}).get(slot.key)
        if record is None or record.problem:
            return None
        life = at.program.evidence_named(slot.name).lifetime
        if isinstance(life, SourcesLifetime):
            return (life.left(record, at)[0] or None) if slot in self.floors else inf
        level: Level = record.step + life.steps - at.step if life.steps else inf
        if level <= self.floors.get(slot, 0):
            return None
        return stale_by_the_clock(level) if record.time < 0 else level


def _whichever_way(case: Case, move: Move) -> Case:
    """With real data another way of an `any_of` may be the true one, so none causes a conflict."""
    if any(check.any_of or check.all_of for check in move.checks):
        needs = (*move.needs, *(need for check in move.checks for need in check.needs))
        certain = {need.evidence.id for need in needs}
        case.relied_on = [held for held in case.relied_on if held[0].id in certain]
        case.missed = ()
    return case


def verdict_on(call: Call, case: Case) -> Verdict:
    return Verdict(Proposal(call.name, {}, move=None if call.tool else call.name), case)


def stale_by_the_clock(level: Level) -> Level:
    """Half a step below its level marks a record that `max_age` has made stale."""
    return (0 if level == inf else ceil(level)) - 0.5


def is_exact(footprints: Footprints, question: Question, slot: Slot) -> bool:
    """Whether two levels of it are just different. In every other slot, higher is better."""
    return (
        slot.kind in ("plan", "count")
        or slot in footprints.hindering
        or slot in question.pessimistic
    )
