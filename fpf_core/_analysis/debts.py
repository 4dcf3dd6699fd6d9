"""Finds a move that leaves a call owed, where no calls, results or answers could then make it."""

from collections.abc import Iterator

from fpf_core._analysis.blur import settled
from fpf_core._analysis.dispatch import exclude_each_other
from fpf_core._analysis.findings import Finding, Step, listing, not_proved, steps_to
from fpf_core._analysis.machine import CutShort, Machine, Node, Question
from fpf_core._analysis.reachability import Reachability
from fpf_core._analysis.search import Explorer
from fpf_core._analysis.turns import Made, Rounds, applied
from fpf_core._compile.program import Move, Obligation


def unmeetable_commitments(reach: Reachability) -> Iterator[Finding]:
    program = reach.footprints.original
    for move in program.moves.values():
        for opening in move.opens:
            name = opening.obligation.id
            if settled(program, opening.when) is False:
                continue
            path, subjects = ("commitments", name, "met_by"), (name, move.id)
            try:
                fault = _Debt(reach, move.id, opening.obligation).fault()
            except CutShort:
                yield not_proved(path, subjects, f"the commitment {name} can be met")
            else:
                if fault:
                    problem, fix, steps = fault
                    message = f"the commitment {name} cannot be met: {problem}"
                    yield Finding("unmeetable-commitment", path, subjects, message, fix, steps)


class _Debt:
    """What one move leaves owed under one commitment."""

    def __init__(self, reach: Reachability, move_id: str, obligation: Obligation) -> None:
        self._reach, self._obligation = reach, obligation
        self._footprints, self._explorer = reach.footprints, Explorer(reach.footprints)
        moves, original = reach.footprints.program.moves, reach.footprints.original
        self._move = moves[move_id]
        self._meeting: list[Move] = [
            moves[move.id]
            for tool in obligation.tools
            for move in original.moves_by_tool.get(tool, ())
            if not exclude_each_other(move.when, obligation.when)
        ]
        self._hopeful: dict[Machine, Rounds] = {}

    def fault(self) -> tuple[str, str, list[Step]] | None:
        """The problem, its fix and the run that shows it."""
        move, owed, program = self._move, self._obligation, self._footprints.original
        if settled(program, owed.when) is False:
            return "its `when` is never true", "correct it", self._reach.trace_of(move)
        if any(tool not in program.moves_by_tool for tool in owed.tools):
            return None  # a tool that no transition names can be called at any time
        tools = listing(owed.tools, "or")
        if not self._meeting:
            problem = f"no move of {tools} fits its `when`"
            return problem, "add a transition for that call", self._reach.trace_of(move)
        explorer, moves = self._explorer, (move, *self._meeting)
        budgets = frozenset(s for s in explorer.cone(Question(moves=moves)) if s.kind == "budget")
        turns = explorer.turns(Question(moves=moves, pessimistic=budgets))
        visit = explorer.reaches(turns, self._strands)
        if not visit:
            return None
        visit = explorer.shortest(visit, self._strands)
        return (
            f"after this {move.id}, {tools} can never be called",
            f"let {listing((m.id for m in self._meeting), 'or')} fire wherever {move.id} leads,"
            " and need nothing that can run out",
            steps_to(visit, visit.machine.best(visit.node, move), f"{tools} is now owed"),
        )

    def _strands(self, machine: Machine, node: Node) -> bool:
        """Whether the move can succeed here and, whatever its result, leave no way to meet it."""
        if not self._move.starts_at(*node.position):
            return False
        option = machine.best(node, self._move)
        if machine not in self._hopeful:
            hopeful = Machine(self._footprints, Question(), machine.tracked, machine.effort)
            self._hopeful[machine] = Rounds(hopeful)
        after = [
            applied(node.position, machine.later(node), [Made(option, effect)])
            for effect in option.effects
            if not effect.failed
        ]
        return bool(after) and not any(
            self._explorer.reaches(self._hopeful[machine], self._can_be_met, start)
            for start in after
        )

    def _can_be_met(self, machine: Machine, node: Node) -> bool:
        here = (move for move in self._meeting if move.starts_at(*node.position))
        return any(machine.best(node, move).legal for move in here)
