"""Finds safe alternatives that are of no use to a model that has just been told no."""

from collections.abc import Iterator

from fpf_core._analysis.findings import Finding, Step, listing, not_proved, steps_to
from fpf_core._analysis.footprints import Position, Slot
from fpf_core._analysis.machine import CutShort, Machine, Node, Question
from fpf_core._analysis.reachability import Reachability
from fpf_core._analysis.search import Explorer, Visit
from fpf_core._analysis.turns import Rounds
from fpf_core._compile.program import Move


def false_comforts(reach: Reachability) -> Iterator[Finding]:
    moves = reach.footprints.program.moves
    explorer = Explorer(reach.footprints)
    for move in moves.values():
        for at, name in enumerate(move.alternatives):
            path = ("transitions", move.id, "safe_alternatives", at)
            try:
                fault = _Offer(reach, explorer, move, moves[name]).fault()
            except CutShort:
                what = f"{name} can fire wherever {move.id} offers it"
                yield not_proved(path, (move.id, name), what)
            else:
                if fault:
                    problem, fix, steps = fault
                    message = f"{name}, offered as a safe alternative to {move.id}, {problem}"
                    yield Finding("unsafe-alternative", path, (move.id, name), message, fix, steps)


class _Offer:
    def __init__(self, reach: Reachability, explorer: Explorer, move: Move, other: Move) -> None:
        self._reach, self._explorer = reach, explorer
        self._footprints = reach.footprints
        self._move, self._other = move, other
        self._staying: dict[Machine, Rounds] = {}

    def fault(self) -> tuple[str, str, list[Step]] | None:
        """The problem, its fix and the run that shows it."""
        move, other = self._move, self._other
        if other.tiers:
            needs = "needs" if other.always_asks else "can need"
            fix = "offer a move that needs no authorization"
            return f"{needs} authorization itself", fix, self._reach.trace_of(move, "asks a person")
        if not move.may_need_a_person or self._reach.never_fires(move):
            return None  # it is never offered
        if self._roles_clash():
            return (
                f"needs a role that conflicts with every role that {move.id} allows",
                f"widen the `allowed_roles` of {other.id}",
                self._reach.trace_of(move, "asks a person"),
            )
        visit = self._offered_in_vain()
        if not visit:
            return None
        position = visit.node.position
        steps = steps_to(visit, visit.machine.best(visit.node, move), "asks a person")
        steps.append(Step(steps[-1].turn + 1, (*other.tools, other.id)[0], other.id, "refused"))
        if not other.starts_at(*position):
            return (
                f"cannot fire in {position}: it starts in {_where(other, position)}",
                f"let {other.id} start in {position} too, or offer another move",
                steps,
            )
        case = visit.machine.best(visit.node, other).case
        if not case.blockers:
            steps[-1] = steps[-1]._replace(note="asks a person too")
        reason = "; ".join(blocker.message for blocker in case.blockers or case.escalations)
        where = f" in {position}" if position.state else ""
        fix = f"let {other.id} need no more than {move.id} does, or offer another move"
        return f"cannot fire{where}, whatever is called first: {reason}", fix, steps

    def _roles_clash(self) -> bool:
        program = self._footprints.program

        def clash(one: str, other: str) -> bool:
            held = program.implied_roles[one] | program.implied_roles[other]
            return any(held.intersection(program.incompatible_roles.get(r, ())) for r in held)

        mine, theirs = self._move.allowed_roles, self._other.allowed_roles
        return bool(mine and theirs and all(clash(one, other) for one in mine for other in theirs))

    def _offered_in_vain(self) -> Visit | None:
        explorer, move, other = self._explorer, self._move, self._other
        if self._always_at_hand():
            return None
        # Of two runs a walk keeps the richer, so it must be told what the poorer might lack.
        calls = self._footprints.calls
        extras = [slot for slot in self._earned() if slot not in calls[move][0].reads]
        for watches in [frozenset([slot]) for slot in extras] or [frozenset()]:
            question = Question(moves=(move, other), watches=watches)
            visit = explorer.reaches(explorer.turns(question), self._in_vain)
            if visit:
                return explorer.shortest(visit, self._in_vain)
        return None

    def _earned(self) -> list[Slot]:
        """The evidence and work that the alternative needs, and that only moves give."""
        footprints = self._footprints
        return [
            slot
            for slot in footprints.calls[self._other][0].reads
            if slot.kind in ("evidence", "work")
            and slot not in footprints.free
            and not footprints.is_supplied(slot)
        ]

    def _always_at_hand(self) -> bool:
        """Whether, with nothing in hand, it can fire wherever the move starts. That is quick."""
        explorer, move, footprints = self._explorer, self._move, self._footprints
        reads = footprints.calls[self._other][0].reads
        if any(slot.kind != "evidence" or slot in footprints.hindering for slot in reads):
            return False
        if self._earned():
            return False
        machine = explorer.turns(Question(), frozenset()).machine
        states = move.from_states or footprints.program.contexts[move.context_id].states
        places = [Position(move.context_id, state) for state in states or [None]]
        return all(self._fires(machine, Node(place, {})) for place in places)

    def _fires(self, machine: Machine, node: Node) -> bool:
        return self._other.starts_at(*node.position) and machine.best(node, self._other).unaided

    def _in_vain(self, machine: Machine, node: Node) -> bool:
        if not self._move.starts_at(*node.position) or not machine.best(node, self._move).legal:
            return False
        if not self._other.starts_at(*node.position):
            return True
        if self._fires(machine, node):
            return False
        if machine not in self._staying:
            rooted = Question(rooted=True, unaided=True)
            self._staying[machine] = Rounds(
                Machine(self._footprints, rooted, machine.tracked, machine.effort)
            )
        return self._explorer.reaches(self._staying[machine], self._fires, node) is None


def _where(move: Move, here: Position) -> str:
    if move.context_id != here.context:
        return f"context {move.context_id}"
    return listing(move.from_states or (), "or")
