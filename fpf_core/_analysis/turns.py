"""What one model turn can do from an abstract state: which calls share it, and where they lead."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from itertools import product
from math import inf
from typing import NamedTuple

from fpf_core._analysis.blur import SOME_KEY
from fpf_core._analysis.footprints import Call, Position, Slot
from fpf_core._analysis.machine import (
    LOST,
    Effect,
    Level,
    Levels,
    Machine,
    Node,
    Option,
    stale_by_the_clock,
    verdict_on,
)
from fpf_core._turn.turn import Company


class Filling(Enum):
    """How a turn is filled. A helper is a call that only gains, so making it can do no harm."""

    GENEROUS = auto()  # every helper joins, even two that conflict: at least as good as any run
    GREEDY = auto()  # helpers join while they fit: real runs, though not all of them
    EXACT = auto()  # every set of calls that fit together: all real runs, and slow


class Made(NamedTuple):
    option: Option
    effect: Effect
    helper: bool = False


class Round(NamedTuple):
    calls: tuple[Made, ...]
    real: bool = True
    lapsed: Slot | None = None  # no turn at all, but time enough for this to expire
    fetched: bool = False  # no turn either, but a lookup by the guard as the next one begins


class Rounds:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self._lookups = [call for call in machine.footprints.lookups if self._writes(call)]
        self._calls: dict[Position, list[Call]] = {}
        self._fit: dict[tuple[Call, Call], bool] = {}

    def after(self, node: Node, filling: Filling) -> Iterator[tuple[Round, Node]]:
        machine = self.machine
        options = [machine.option(node, call) for call in self._calls_at(node.position)]
        options = [option for option in options if self._is_of_use(node, option)]
        helpers = [] if filling is Filling.EXACT else self._helpers(node, options)
        helping = {helper.call for helper in helpers}
        others = [option for option in options if option.call not in helping]
        aged = machine.later(node)

        if filling is Filling.GREEDY:
            groups: Iterator[list[Option]] = iter(
                [[], self._harvest(node, others), *([option] for option in options)]
            )
        else:
            groups = self._groups(node, others)
        for group in groups:
            joined, real = self._joined(node, group, helpers, filling)
            for outcomes in product(*(option.effects for option in group)):
                machine.effort.spend(2 + len(joined) // 2 + len(aged) // 8)
                calls = (*joined, *map(Made, group, outcomes))
                yield Round(calls, real), applied(node.position, aged, calls)
        yield from self._fetches(node, options)
        for slot in node.levels:
            if node.levels[slot] != LOST and self._may_lapse(slot):
                rest = {other: level for other, level in node.levels.items() if other != slot}
                yield Round((), lapsed=slot), Node(node.position, rest)
                footprints = machine.footprints
                if footprints.accepts_stale(slot) and footprints.lifetime(slot).seconds:
                    stale = rest | {slot: stale_by_the_clock(node.levels[slot])}
                    yield Round((), lapsed=slot), Node(node.position, stale)

    def _fetches(self, node: Node, options: Sequence[Option]) -> Iterator[tuple[Round, Node]]:
        """A guarded lookup takes no turn, and gives what is as new on the next turn as on this."""
        machine = self.machine
        for option in options if machine.floors else ():
            if option.unaided and option.call in machine.footprints.guarded_lookups:
                for effect in option.effects:
                    changes = {
                        slot: level + 1 if level and level > 0 and slot in machine.floors else level
                        for slot, level in effect.changes.items()
                    }
                    calls = (Made(option, effect._replace(changes=changes)),)
                    yield Round(calls, fetched=True), applied(node.position, node.levels, calls)

    def _may_lapse(self, slot: Slot) -> bool:
        """Evidence that hinders can go by the clock, or have been older than its slot says."""
        footprints = self.machine.footprints
        if slot not in footprints.hindering:
            return False
        lifetime = footprints.lifetime(slot)
        published = any(c.move and c.move.publication for c in footprints.providers[slot])
        return bool(lifetime.seconds or (lifetime.steps and (slot.key == SOME_KEY or published)))

    def _writes(self, call: Call) -> bool:
        machine = self.machine
        return not (machine.tracked.isdisjoint(call.gains) and machine.exact.isdisjoint(call.costs))

    def _calls_at(self, position: Position) -> list[Call]:
        if position not in self._calls:
            footprints, counted = self.machine.footprints, self.machine.question.counted
            moves = footprints.moves_at(position)
            self.machine.effort.spend(len(moves) // 4)
            self._calls[position] = self._lookups + [
                call
                for move in moves
                for call in footprints.calls[move]
                if call.leaves(position.state) or move.id == counted or self._writes(call)
            ]
        return self._calls[position]

    def _is_of_use(self, node: Node, option: Option) -> bool:
        return any(
            effect.arrival
            or any(
                s in self.machine.exact or self._gains(node, s, v)
                for s, v in effect.changes.items()
            )
            for effect in option.effects
        )

    def _gains(self, node: Node, slot: Slot, level: Level | None) -> bool:
        if level is None or slot.kind == "budget" or slot in self.machine.exact:
            return False
        before = self.machine.aged(slot, node.levels.get(slot))
        return before is None or level > before

    def _helpers(self, node: Node, options: Sequence[Option]) -> list[Option]:
        """Those that renew what is nearest to going stale come first."""
        unmet = self.machine.question.watches.difference(node.levels)
        helpers = [
            option
            for option in options
            if len(option.effects) == 1
            and not option.call.leaves(node.position.state)
            and unmet.isdisjoint(option.effects[0].changes)
            and all(self._gains(node, *change) for change in option.effects[0].changes.items())
        ]
        return sorted(
            helpers, key=lambda o: min(node.levels.get(s, -inf) for s in o.effects[0].changes)
        )

    def _harvest(self, node: Node, options: Sequence[Option]) -> list[Option]:
        """As many as fit of the calls that give something new, whatever they cost."""
        group: list[Option] = []
        for option in options:
            gives = any(
                s in self.machine.tracked and s not in node.levels for s in option.call.gains
            )
            plain = len(option.effects) == 1 and not option.call.leaves(node.position.state)
            if gives and plain and self._fits(node, option, group):
                group.append(option)
        return group

    def _groups(self, node: Node, options: Sequence[Option]) -> Iterator[list[Option]]:
        """Every set of these calls that can share a turn, the smallest first."""
        if not self.machine.floors:  # nothing ages, so sharing a turn saves nothing
            yield from ([], *([option] for option in options))
            return
        # Two moves never share a turn if one leaves, so those are only ever added last.
        leaving = [option for option in options if option.call.leaves(node.position.state)]
        staying = [option for option in options if not option.call.leaves(node.position.state)]
        groups: list[tuple[list[Option], int]] = [([], -1)]
        for group, last in groups:
            yield group
            yield from ([*group, option] for option in leaving if self._fits(node, option, group))
            for at, option in enumerate(staying):
                if (at > last or self._again(option, group)) and self._fits(node, option, group):
                    groups.append(([*group, option], max(at, last)))

    def _again(self, option: Option, group: Sequence[Option]) -> bool:
        """Whether a call that has had its place in the order could matter later in the turn."""
        machine, call = self.machine, option.call
        written = machine.exact.intersection(s for e in option.effects for s in e.changes)
        if not any(other is option for other in group):
            return any(written.intersection((*o.call.gains, *o.call.costs)) for o in group)
        if machine.count in written:
            return sum(o.call.move is call.move for o in group) <= machine.question.most
        return any(slot.kind == "budget" for slot in written)

    def _joined(
        self, node: Node, group: list[Option], helpers: Sequence[Option], filling: Filling
    ) -> tuple[list[Made], bool]:
        """The helpers that join a group, and whether the engine would let them all."""
        joined: list[Option] = []
        real = True
        for helper in helpers:
            if all(helper is not option for option in group) and self._fits(node, helper, group):
                fits = real and self._fits(node, helper, [*group, *joined])
                if fits or filling is Filling.GENEROUS:
                    joined.append(helper)
                    real = fits
        return [Made(option, option.effects[0], helper=True) for option in joined], real

    def _fits(self, node: Node, option: Option, others: Sequence[Option]) -> bool:
        self.machine.effort.spend(1 + len(others) // 8)
        if not all(self._pair_fits(node, option, other) for other in others):
            return False
        sharing = [other for other in others if other.case.charges] if option.case.charges else []
        return not sharing or self._engine_allows(option, sharing)

    def _pair_fits(self, node: Node, one: Option, other: Option) -> bool:
        state = node.position.state
        if (
            one.call.move
            and other.call.move
            and (one.call.leaves(state) or other.call.leaves(state))
        ):
            return False
        if one.case.charges and other.case.charges:
            return True  # the room that is left varies, so `_fits` asks every time
        pair = (one.call, other.call)
        if pair not in self._fit:
            self._fit[pair] = self._engine_allows(one, [other])
        return self._fit[pair]

    def _engine_allows(self, option: Option, others: Sequence[Option]) -> bool:
        self.machine.effort.spend(2 * len(others))
        choices = self.machine.footprints.choices
        choices.apart, choices.when = True, None
        try:
            company = Company([verdict_on(other.call, other.case) for other in others])
            return company.admit(verdict_on(option.call, option.case)).is_open
        finally:
            choices.apart = False


def applied(position: Position, aged: Levels, calls: Sequence[Made]) -> Node:
    levels = dict(aged)
    for made in calls:
        position = made.effect.arrival or position
        for slot, level in made.effect.changes.items():
            if level is None:
                levels.pop(slot, None)
            elif slot.kind in ("budget", "count"):
                levels[slot] = levels.get(slot, 0) + level  # type: ignore[operator]
            else:
                levels[slot] = level
    return Node(position, levels)
