"""Proves each claim, or finds the shortest run that breaks it."""

from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import partial
from typing import NamedTuple

from fpf_core._analysis.findings import Finding, Step, listing, not_proved, steps_to
from fpf_core._analysis.footprints import Footprints, Slot
from fpf_core._analysis.machine import CutShort, Machine, Node, Option, Question
from fpf_core._analysis.search import Explorer, Test, Visit
from fpf_core._analysis.traps import find_hazards, find_trap
from fpf_core._declare.claims import Claim
from fpf_core._declare.primitives import Budget


class _Breach(NamedTuple):
    problem: str
    fix: str
    steps: list[Step]


def judge_claim(footprints: Footprints, claim: Claim) -> Iterator[Finding]:
    """Yields nothing only if the claim is proved."""
    path, name = ("claims", claim.claim_id), claim.claim_id
    prover = _Prover(footprints, claim)
    attempts: list[Callable[[], _Breach | None]]
    attempts = [partial(prover.only_after, earlier) for earlier in claim.only_after]
    attempts += [partial(prover.at_most, claim.at_most)] if claim.at_most is not None else []
    attempts += [prover.only_with_authorization] if claim.only_with_authorization else []
    attempts += [prover.always_reachable] if claim.always_reachable else []
    cut_short = is_false = False
    for attempt in attempts:
        try:
            breach = attempt()
            if breach:
                is_false = True
                message = f"the claim {name} is false: {breach.problem}"
                yield Finding("claim-violated", path, (name,), message, breach.fix, breach.steps)
        except CutShort:
            cut_short = True
    if cut_short:
        yield not_proved(path, (name,), f"the claim {name} is true")
    elif claim.always_reachable and not is_false and (reasons := prover.hazards()):
        yield Finding(
            "not-proved",
            path,
            (name,),
            f"not proved that the claim {name} is true, as it rests on data: {listing(reasons)}",
            "add a way there that does not, or cover this with a scenario and waive it",
        )


class _Prover:
    def __init__(self, footprints: Footprints, claim: Claim) -> None:
        self._footprints, self._claim = footprints, claim
        self._explorer = Explorer(footprints)
        # Bridges from several contexts to one entry state share an id.
        self._moves = tuple(move for move in footprints.calls if move.id == claim.move)
        self._happens = f"{claim.move} can fire" if claim.move else f"{claim.state} can be reached"

    def _firing(self, machine: Machine, node: Node, unaided: bool = False) -> Option | None:
        options = (machine.best(node, m) for m in self._moves if m.starts_at(*node.position))
        return next((o for o in options if (o.unaided if unaided else o.legal)), None)

    def _occurs(self, machine: Machine, node: Node) -> bool:
        claim, (context_id, state) = self._claim, node.position
        if claim.state:
            return state == claim.state and claim.context_id in (None, context_id)
        return self._firing(machine, node) is not None

    def _run(self, question: Question, test: Test) -> Visit | None:
        visit = self._explorer.counterexample(question, test)
        return visit and self._explorer.shortest(visit, test)

    def _steps(self, visit: Visit, note: str = "") -> list[Step]:
        return steps_to(visit, self._firing(visit.machine, visit.node), note)

    def only_after(self, earlier: str) -> _Breach | None:
        visit = self._run(Question(moves=self._moves, banned=earlier), self._occurs)
        if not visit:
            return None
        fix = f"make every way there pass {earlier}"
        fix += ", or require evidence that only it gives" if self._moves else ""
        return _Breach(f"{self._happens} before {earlier} has succeeded", fix, self._steps(visit))

    def at_most(self, most: int) -> _Breach | None:
        name = self._claim.move or ""
        if self._capped_at(most):
            return None
        count = Slot("count", name)

        def too_often(machine: Machine, node: Node) -> bool:
            return node.levels.get(count, 0) > most

        visit = self._run(Question(moves=self._moves, counted=name, most=most), too_often)
        if not visit:
            return None
        times = "once" if most == 0 else "twice" if most == 1 else f"{most + 1:,} times"
        fix = f"add a budget `{{moves: [{name}], max: {most}, over: deny}}`"
        caps = [cap for move in self._moves for cap in move.caps]
        higher = listing(cap.budget.budget_id for cap in caps if _bounds_a_count(cap.budget))
        if higher:
            fix = f"lower the `max` of {higher} to {most}"
        elif caps:
            loose = listing(cap.budget.budget_id for cap in caps)
            fix += f"; {loose} does not bound it, as a key, window, sum or yes can lift a budget"
        return _Breach(f"{name} can succeed {times}", fix, steps_to(visit))

    def _capped_at(self, most: int) -> bool:
        """A plain budget that denies is proof enough, and saves counting up to a large one."""
        return any(
            Slot("budget", cap.budget.budget_id) in self._footprints.calls[move][0].reads
            and not cap.amount
            and isinstance(cap.limit, Decimal)
            and cap.limit < most + 1
            for move in self._moves
            for cap in move.caps
        )

    def only_with_authorization(self) -> _Breach | None:
        def unasked(machine: Machine, node: Node) -> bool:
            return self._firing(machine, node, unaided=True) is not None

        question = Question(moves=self._moves, unaided=not self._moves)
        visit = self._run(question, unasked if self._moves else self._occurs)
        if not visit:
            return None
        steps = self._steps(visit)
        last = next((step.move for step in reversed(steps) if step.move), None)
        fix = f"give {last} `requires_human_authorization: true`" if last else "start elsewhere"
        return _Breach(f"{self._happens} with nobody's yes", fix, steps)

    def hazards(self) -> list[str]:
        return [each.reason for each in find_hazards(self._footprints, self._moves, self._occurs)]

    def always_reachable(self) -> _Breach | None:
        trap = find_trap(self._explorer, self._moves, self._occurs)
        if not trap:
            return None
        visit, waiting = trap
        steps, subject = steps_to(visit), self._claim.move or self._claim.state
        if waiting:
            steps.append(Step(steps[-1].turn + 1 if steps else 1, None, note=waiting))
        where = visit.node.position
        once = "after this run, " if steps else ""
        return _Breach(
            f"{once}no way leads from {where} to {subject}",
            f"add a move out of {where} that needs nothing which can run out",
            steps,
        )


def _bounds_a_count(budget: Budget) -> bool:
    is_plain = isinstance(budget.max, float) and not (budget.key or budget.window or budget.sum)
    return is_plain and budget.over == "deny"
