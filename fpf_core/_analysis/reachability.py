"""Which states a run can come to, and which moves it can make."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import NamedTuple

from fpf_core._analysis.findings import Step, steps_to
from fpf_core._analysis.footprints import Footprints, Position, Slot
from fpf_core._analysis.machine import CutShort, Machine, Node, Question
from fpf_core._analysis.search import Answer, Explorer, Visit
from fpf_core._compile.program import Check, Move


class Attempt(NamedTuple):
    """A move that fires or, with a check, one that fires while that check's `when` is true."""

    move: Move
    check_at: int | None = None

    @property
    def check(self) -> Check | None:
        checks = (*self.move.checks, *self.move.commitments)
        return None if self.check_at is None else checks[self.check_at]


Goal = Position | Attempt

# Over all findings, or a long chain of faulty moves would take quadratic time to report.
_MOST_STEPS_TRACED = 50_000


class Reachability:
    """A goal that is neither `met` nor `impossible` was more than the search could settle."""

    def __init__(self, footprints: Footprints) -> None:
        self.footprints = footprints
        self._explorer = Explorer(footprints)
        self._attempts = {move: list(_attempts(move)) for move in footprints.calls}
        self.goals: list[Goal] = [
            Position(context_id, state)
            for context_id, context in footprints.program.contexts.items()
            for state in context.states or [None]
        ]
        self.goals += [attempt for attempts in self._attempts.values() for attempt in attempts]
        self.met: dict[Goal, Visit] = {}
        self.impossible: set[Goal] = set()
        self._traced = 0
        with suppress(CutShort), self._explorer.effort.at_most():
            self._explore()

    def undecided(self) -> list[Goal]:
        return [g for g in self.goals if g not in self.met and g not in self.impossible]

    def never_fires(self, move: Move) -> bool:
        return Attempt(move) in self.impossible

    def origins(self, move: Move) -> list[Position]:
        """The positions that a run comes to, of those where the move starts."""
        states = move.from_states or self.footprints.program.contexts[move.context_id].states
        positions = [Position(move.context_id, state) for state in states or [None]]
        return [position for position in positions if position in self.met]

    def trace_of(self, move: Move, note: str = "") -> list[Step]:
        """The shortest run that ends with this move, if one is known."""
        visit = self.met.get(Attempt(move))
        if not visit or self._traced > _MOST_STEPS_TRACED:
            return []

        def fires(machine: Machine, node: Node) -> bool:
            return move.starts_at(*node.position) and machine.best(node, move).legal

        visit = self._explorer.shortest(visit, fires, Question(moves=(move,)))
        steps = steps_to(visit, visit.machine.best(visit.node, move), note)
        self._traced += len(steps)
        return steps

    def _explore(self) -> None:
        """One walk usually settles everything. What it leaves is tried with less to track."""
        explorer = self._explorer
        whole = explorer.cone(Question(moves=tuple(self._attempts)))
        self._accept(self._find(whole, self.goals))
        if not self.undecided():
            return
        # With nothing tracked, what is met may not be real, but what is impossible is so.
        self.impossible |= self._find(frozenset(), self.undecided()).impossible
        by_cone: dict[frozenset[Slot], list[Goal]] = defaultdict(list)
        for goal in self.undecided():
            cone = explorer.cone(Question(moves=(goal.move,) if isinstance(goal, Attempt) else ()))
            explorer.effort.spend(len(cone))
            by_cone[cone].append(goal)
        for cone in sorted(by_cone, key=len):
            if cone != whole:
                self._accept(self._find(cone, by_cone[cone]))

    def _accept(self, answer: Answer[Goal]) -> None:
        self.met |= answer.met
        self.impossible |= answer.impossible

    def _find(self, tracked: frozenset[Slot], goals: list[Goal]) -> Answer[Goal]:
        return self._explorer.find(self._explorer.turns(Question(), tracked), goals, self._meets)

    def _meets(self, machine: Machine, node: Node, goals: Collection[Goal]) -> Iterator[Goal]:
        if node.position in goals:
            yield node.position
        moves = self.footprints.moves_at(node.position)
        machine.effort.spend(len(moves) // 8)
        for move in moves:
            for attempt in self._attempts[move]:
                if attempt in goals and machine.best(node, move, attempt.check).legal:
                    yield attempt


def _attempts(move: Move) -> Iterator[Attempt]:
    yield Attempt(move)
    for at, check in enumerate((*move.checks, *move.commitments)):
        if check.when and any(check.all_needs()):
            yield Attempt(move, at)
