"""Walks the abstract states to decide whether a run can come to a goal, and by which calls."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from functools import partial
from heapq import heappop, heappush
from itertools import count
from typing import Generic, NamedTuple, TypeVar

from fpf_core._analysis.footprints import Footprints, Slot
from fpf_core._analysis.machine import CutShort, Effort, Levels, Machine, Node, Question, is_exact
from fpf_core._analysis.turns import Filling, Round, Rounds

_Goal = TypeVar("_Goal", bound=Hashable)
# Which of the goals that are still open a state meets.
Meets = Callable[[Machine, Node, Collection[_Goal]], Iterable[_Goal]]
Test = Callable[[Machine, Node], bool]

# In units of `Effort`.
_WALK, _WALK_PER_MOVE = 30_000, 50
_SHORTENING = 12_000
_WALKS_PER_TOPIC = 5


class Visit(NamedTuple):
    """A state, and how a run came to it."""

    machine: Machine
    node: Node
    before: "Visit | None" = None
    turn: Round = Round(())
    real: bool = True
    cost: tuple[int, int] = (0, 0)

    def history(self) -> list["Visit"]:
        visits = [self]
        while visits[-1].before:
            visits.append(visits[-1].before)
        return visits[::-1]


@dataclass(slots=True)
class Answer(Generic[_Goal]):
    """A goal that is in neither of these is undecided."""

    met: dict[_Goal, Visit]
    impossible: set[_Goal]


class Explorer:
    """Answers the questions of one topic, which share one allowance of work."""

    def __init__(self, footprints: Footprints) -> None:
        self.footprints = footprints
        self.start = Node(footprints.start, {})
        self._walk = _WALK + _WALK_PER_MOVE * len(footprints.calls)
        self.effort = Effort(_WALKS_PER_TOPIC * self._walk)
        self._polish = Effort(_WALKS_PER_TOPIC * _SHORTENING)

    def cone(self, question: Question, *, lookups: bool = False) -> frozenset[Slot]:
        exact = partial(is_exact, self.footprints, question)
        return self.footprints.cone(question.moves, exact, lookups=lookups)

    def turns(self, question: Question, tracked: frozenset[Slot] | None = None) -> Rounds:
        tracked = self.cone(question) if tracked is None else tracked
        self.effort.spend(len(tracked))
        return Rounds(Machine(self.footprints, question, tracked, self.effort))

    def one_walk(self) -> AbstractContextManager[None]:
        return self.effort.at_most(2 * self._walk)

    def find(
        self, turns: Rounds, goals: Iterable[_Goal], meets: Meets[_Goal], start: Node | None = None
    ) -> Answer[_Goal]:
        """The generous walk is the quickest and settles most goals; the others take the rest."""
        answer: Answer[_Goal] = Answer({}, set())
        undecided = set(goals)
        for filling in Filling:
            unmet = set(undecided)
            with suppress(CutShort), turns.machine.effort.at_most(self._walk):
                for visit in walk(turns, start or self.start, filling) if unmet else ():
                    for goal in list(meets(turns.machine, visit.node, unmet)):
                        unmet.discard(goal)
                        if visit.real:
                            answer.met[goal] = visit
                            undecided.discard(goal)
                    if not unmet:
                        break
                if filling is not Filling.GREEDY:
                    answer.impossible |= unmet
                    undecided -= unmet
        return answer

    def reaches(self, turns: Rounds, test: Test, start: Node | None = None) -> Visit | None:
        """A real run to a state that passes the test, or None if none exists. Else `CutShort`."""
        answer = self.find(turns, [True], lambda m, node, _: [True] * test(m, node), start)
        if not answer.met and not answer.impossible:
            raise CutShort
        return answer.met.get(True)

    def counterexample(self, question: Question, test: Test) -> Visit | None:
        """Like `reaches`, but a proof may need only the states, or only the moves' own terms."""
        cone, calls = self.cone(question), self.footprints.calls
        direct = cone.intersection(s for move in question.moves for s in calls[move][0].reads)
        for part in dict.fromkeys([frozenset[Slot](), direct]):
            with suppress(CutShort), self.effort.at_most(self._walk // 2):
                if part != cone:
                    turns = self.turns(question, part)
                    visits = walk(turns, self.start, Filling.GENEROUS)
                    if not any(test(turns.machine, visit.node) for visit in visits):
                        return None
        return self.reaches(self.turns(question, cone), test)

    def shortest(self, visit: Visit, test: Test, question: Question | None = None) -> Visit:
        """The run with the fewest calls that passes the test or, if that is slow, this one."""
        question = question or visit.machine.question
        with suppress(CutShort), self._polish.at_most(_SHORTENING):
            self._polish.spend()
            tracked = self.cone(question, lookups=True)
            machine = Machine(self.footprints, question, tracked, self._polish)
            visits = walk(Rounds(machine), self.start, Filling.EXACT)
            return next((other for other in visits if test(machine, other.node)), visit)
        return visit


def walk(turns: Rounds, start: Node, filling: Filling) -> Iterator[Visit]:
    """Visit each state, cheapest first, unless one already visited is as good in every way."""
    machine, order = turns.machine, count()
    queue = [((False, 0), (0, 0), next(order), Visit(machine, start))]
    best: dict[Hashable, list[Levels]] = {}
    seen: set[Hashable] = set()
    while queue:
        *_, visit = heappop(queue)
        position, levels = visit.node
        exact = frozenset(item for item in levels.items() if item[0] in machine.exact)
        rivals = best.setdefault(
            (position, exact, machine.question.watches.intersection(levels)), []
        )
        machine.effort.spend(1 + len(rivals) // 2)
        if any(_covers(rival, levels) for rival in rivals):
            continue
        rivals[:] = [*(rival for rival in rivals if not _covers(levels, rival)), levels]
        yield visit
        for turn, node in turns.after(visit.node, filling):
            if node == visit.node:
                continue
            cost = _cost(visit.cost, turn, filling)
            urgency = (False, 0)
            if filling is Filling.GREEDY:  # it cannot see everything, so it goes for gains
                features = {node.position, *((node.position, slot) for slot in node.levels)}
                urgency = (features <= seen, -sum(s.kind != "budget" for s in node.levels))
                seen |= features
            after = Visit(machine, node, visit, turn, visit.real and turn.real, cost)
            heappush(queue, (urgency, cost, next(order), after))


def _cost(before: tuple[int, int], turn: Round, filling: Filling) -> tuple[int, int]:
    if filling is not Filling.EXACT:
        return before[0] + 1, before[1] + (not turn.real)
    # Of runs with equally many calls, the one with a call in each turn is the easiest to read.
    return before[0] + len(turn.calls), before[1] + abs(len(turn.calls) - 1)


def _covers(better: Levels, worse: Levels) -> bool:
    return all(
        slot.kind == "budget" or (slot in better and better[slot] >= level)
        for slot, level in worse.items()
    ) and all(level >= worse.get(s, 0) for s, level in better.items() if s.kind == "budget")
