"""Finds a run after which a goal can never be met again.

A model can always waste turns, so it is enough to ask of each state what could still be done once
everything in it has expired. What does not expire is explored in its absence as well.
"""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from decimal import Decimal

from fpf_core._analysis.findings import listing
from fpf_core._analysis.footprints import Footprints
from fpf_core._analysis.hazards import Hazard, hazards_in
from fpf_core._analysis.machine import CutShort, Machine, Node, Question
from fpf_core._analysis.search import Explorer, Test, Visit, walk
from fpf_core._analysis.turns import Filling, Rounds
from fpf_core._compile.program import Move


def find_trap(explorer: Explorer, moves: tuple[Move, ...], goal: Test) -> tuple[Visit, str] | None:
    """The run, and what else must happen for it to be stuck. Raises `CutShort`."""
    trapping = _trapping(explorer, moves, goal)
    if not trapping:
        return None
    turns, escape = trapping
    visit = explorer.reaches(turns, escape.stuck)
    if not visit:
        return None
    visit = explorer.shortest(visit, escape.stuck)
    return visit, escape.what_must_pass(visit)


def find_hazards(footprints: Footprints, moves: tuple[Move, ...], goal: Test) -> list[Hazard]:
    """What some way to the goal must rely on: one hazard if one is enough, or else all."""
    explorer, hazards = Explorer(footprints), hazards_in(footprints)

    def may_trap(some: Sequence[Hazard]) -> bool:
        with suppress(CutShort):
            closes_the_goal = any(h.move == move.id for h in some for move in moves)
            return closes_the_goal or _trapping(explorer, moves, goal, some) is not None
        return True

    if not hazards or not may_trap(hazards):
        return []
    return next(([hazard] for hazard in hazards if may_trap([hazard])), hazards)


def _trapping(
    explorer: Explorer, moves: tuple[Move, ...], goal: Test, hazards: Sequence[Hazard] = ()
) -> "tuple[Rounds, _Escape] | None":
    """The runs among which one may be stuck, if these hazards all come true. None if none can."""
    footprints = explorer.footprints
    cone = explorer.cone(Question(moves=moves))
    budgets = frozenset(slot for slot in cone if slot.kind == "budget")
    lasting = frozenset(
        slot
        for slot in cone.difference(footprints.free, (hazard.slot for hazard in hazards))
        if slot.kind == "evidence" and not footprints.expires(slot)
    )
    closed = frozenset(hazard.move for hazard in hazards if hazard.move)
    # First as if even lasting evidence were lost: that is quick, and most maps survive it.
    for pessimistic in dict.fromkeys([budgets, budgets | lasting]):
        escape = _Escape(explorer, goal, Question(closed=closed))
        turns = explorer.turns(Question(moves=moves, pessimistic=pessimistic))
        if escape.always(turns):
            return None
    return turns, escape


class _Escape:
    def __init__(self, explorer: Explorer, goal: Test, allowed: Question) -> None:
        self._explorer, self._goal, self._allowed = explorer, goal, allowed
        self._hopeful: dict[Machine, Rounds] = {}
        self._known: dict[Hashable, bool] = {}
        self._shared_limits = {
            cap.budget.budget_id: cap.limit
            for move in explorer.footprints.program.moves.values()
            for cap in move.caps
            if cap.budget.scope == "shared" and isinstance(cap.limit, Decimal) and cap.limit
        }

    def always(self, turns: Rounds) -> bool:
        """Later states are asked first, so that the search from each earlier one ends at once."""
        with suppress(CutShort), self._explorer.one_walk():
            nodes = [visit.node for visit in walk(turns, self._explorer.start, Filling.GENEROUS)]
            return not any(self.stuck(turns.machine, node) for node in reversed(nodes))
        return False

    def stuck(self, machine: Machine, node: Node) -> bool:
        return not self._possible(machine, self._decayed(machine, node))

    def what_must_pass(self, visit: Visit) -> str:
        machine, node = visit.machine, visit.node
        with suppress(CutShort):
            if not self._possible(machine, node):
                return ""
        after = self._decayed(machine, node).levels
        gone = [slot.name for slot in node.levels if slot not in after]
        spent = [slot.name for slot, level in after.items() if level != node.levels.get(slot)]
        causes = [
            f"time passes until {listing(gone)} is no longer current" * bool(gone),
            f"other threads use up {listing(spent)}" * bool(spent),
        ]
        return "; ".join(filter(None, causes))

    def _decayed(self, machine: Machine, node: Node) -> Node:
        footprints = machine.footprints
        levels = {
            slot: level
            for slot, level in node.levels.items()
            if slot in machine.exact and not footprints.expires(slot)
        }
        for slot in machine.question.pessimistic:
            if slot.kind == "budget" and slot.name in self._shared_limits:
                levels[slot] = -self._shared_limits[slot.name]
        return Node(node.position, levels)

    def _possible(self, machine: Machine, start: Node) -> bool:
        known = self._known
        if machine not in self._hopeful:
            hopeful = Machine(machine.footprints, self._allowed, machine.tracked, machine.effort)
            self._hopeful[machine] = Rounds(hopeful)

        def arrives(hopeful: Machine, node: Node) -> bool:
            return self._goal(hopeful, node) or any(
                known.get((machine, way.frozen())) for way in (node, self._decayed(machine, node))
            )

        key = (machine, start.frozen())
        if key not in known:
            visit = self._explorer.reaches(self._hopeful[machine], arrives, start)
            known[key] = visit is not None
            for earlier in visit.history() if visit else ():
                known[machine, earlier.node.frozen()] = True
        return known[key]
