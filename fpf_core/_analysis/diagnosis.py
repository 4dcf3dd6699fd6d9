"""Says why a move that can be tried never fires, with the run that comes closest."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

from fpf_core._analysis.blur import SOME_KEY
from fpf_core._analysis.findings import Finding, Step, listing, steps_to
from fpf_core._analysis.footprints import Slot, slots_of
from fpf_core._analysis.machine import LOST, CutShort, Machine, Node, Option, Question
from fpf_core._analysis.reachability import Attempt, Reachability
from fpf_core._analysis.search import Explorer, Visit, walk
from fpf_core._analysis.turns import Filling
from fpf_core._base.errors import KeyPath
from fpf_core._base.freshness import SourcesLifetime
from fpf_core._base.outcome import OutcomeKind
from fpf_core._compile.program import NO_KEY, Check, Move, Need

_CLOSEST = 20_000  # units of effort for finding where a move is nearest to legal
_DENIALS = (OutcomeKind.ABSTAIN, OutcomeKind.REVISE_PLAN)
_FIXES = {
    "scope_check": "correct its `when`, which is never true",
    "role_conflict": "allow a role that an actor can hold without a conflict",
    "context_invariants": "correct the invariant, which is never true",
    "gate_pass": "correct the check, which is never true",
    "commitment_evidence": "give the commitment a `when`, or take this move out of it",
    "planning_not_enactment": "let it come within 2 turns of its `required_work`",
    "call_plan": "put the plan's moves in an order that the states allow",
    "logic": "narrow the rule's `condition` or its `moves`",
    "autonomy_budget": "raise the budget's `max`",
}


def path_of(move: Move) -> KeyPath:
    return ("contexts", move.context_id, "bridges_to") if move.bridge else ("transitions", move.id)


class Diagnosis:
    def __init__(self, reach: Reachability) -> None:
        self._reach, self._footprints = reach, reach.footprints
        self._explorer = Explorer(reach.footprints)

    def wants(self, attempt: Attempt) -> list[Slot]:
        """What a run must earn for it, leaving aside what a rule or another `when` asks for."""
        move, footprints = attempt.move, self._footprints
        checks = [c for c in (*move.checks, *move.commitments) if not c.when or c is attempt.check]
        wanted = [slot for slot in footprints.calls[move][0].reads if slot.kind != "evidence"]
        for need in (*move.needs, *(need for check in checks for need in _certain_needs(check))):
            if need.optional:
                continue
            slots = list(slots_of([need]))
            wanted += [slot for slot in slots if footprints.providers[slot]] or slots[:1]
        return [slot for slot in wanted if not footprints.is_supplied(slot)]

    def never_given(self, attempt: Attempt) -> Slot | None:
        """Evidence that it needs, and that no call which can be made gives."""
        for slot in self.wants(attempt):
            givers = [call.move for call in self._footprints.providers[slot]]
            if slot.kind == "evidence" and all(m and self._reach.never_fires(m) for m in givers):
                return slot
        return None

    def finding(self, attempts: Sequence[Attempt]) -> Finding | None:
        """One finding for attempts that fail alike. None if the author meant them to."""
        attempt, move = attempts[0], attempts[0].move
        names = tuple(dict.fromkeys(other.move.id for other in attempts))
        visit = self._closest(attempt)
        option = visit.machine.best(visit.node, move, attempt.check)
        when = attempt.check and attempt.check.when
        never = f"{listing(names)} can never fire" + (f" when {when.source}" if when else "")

        denials = [b for b in option.case.blockers if b.kind in _DENIALS]
        slot = self.never_given(attempt) or next(iter(_lacking(visit, option)), None)
        if attempt.check and any(blocker.rule == attempt.check.id for blocker in denials):
            return None  # a check that is never true under its `when` is a ban
        if slot is None or (denials and not self.never_given(attempt)):
            reason = "; ".join(blocker.message for blocker in denials)
            fix = _FIXES.get(denials[0].guard if denials else "", "loosen its terms")
            message = f"{never}: {reason}" if reason else never
            steps = self._refused(visit, attempt)
            return Finding("unreachable", path_of(move), names, message, fix, steps)

        cause, fix = self._why_missing(slot, move)
        lost = self._after_losing(slot, attempt, len(option.case.blockers))
        if lost:
            steps = self._refused(lost, attempt, shorten=False)
            cause, fix = self._how_lost(slot, lost, steps)
        else:
            steps = self._refused(visit, attempt)
        path = (*path_of(move), "required_evidence")
        subjects = (slot.name, *names) if len(names) == 1 else (slot.name,)
        return Finding("unobtainable-evidence", path, subjects, f"{never}: {cause}", fix, steps)

    def _closest(self, attempt: Attempt) -> Visit:
        move, explorer = attempt.move, self._explorer
        best = self._reach.met[self._reach.origins(move)[0]]
        fewest = None
        with suppress(CutShort), explorer.effort.at_most(_CLOSEST):
            for visit in walk(
                explorer.turns(Question(moves=(move,))), explorer.start, Filling.GREEDY
            ):
                if move.starts_at(*visit.node.position):
                    case = visit.machine.best(visit.node, move, attempt.check).case
                    distance = (len(case.blockers), len(case.lacking))
                    if fewest is None or distance < fewest:
                        best, fewest = visit, distance
        return best

    def _refused(self, visit: Visit, attempt: Attempt, shorten: bool = True) -> list[Step]:
        move, check = attempt.move, attempt.check
        blockers = visit.machine.best(visit.node, move, check).case.blockers

        def alike(machine: Machine, node: Node) -> bool:
            here = move.starts_at(*node.position)
            return here and machine.best(node, move, check).case.blockers == blockers

        if shorten:
            visit = self._explorer.shortest(visit, alike, Question(moves=(move,)))
        return steps_to(visit, visit.machine.best(visit.node, move, check), "refused")

    def _after_losing(self, slot: Slot, attempt: Attempt, most_blockers: int) -> Visit | None:
        """A run that has had the evidence, and tries the move when it is gone."""
        move, explorer = attempt.move, self._explorer

        def too_late(machine: Machine, node: Node) -> bool:
            return (
                move.starts_at(*node.position)
                and node.levels.get(slot) == LOST
                and len(machine.best(node, move, attempt.check).case.blockers) <= most_blockers
            )

        if not self.never_given(attempt):
            with suppress(CutShort):
                question = Question(moves=(move,), watches=frozenset([slot]))
                visit = explorer.reaches(explorer.turns(question), too_late)
                if visit:
                    return explorer.shortest(visit, too_late)
        return None

    def _how_lost(self, slot: Slot, visit: Visit, steps: Sequence[Step]) -> tuple[str, str]:
        name = slot.name
        losing = [
            after.turn
            for before, after in pairwise(visit.history())
            if after.node.levels.get(slot) == LOST != before.node.levels.get(slot)
        ]
        for made in losing[-1].calls:
            if made.effect.changes.get(slot) == LOST:
                dropper = (
                    made.option.call.move.id if made.option.call.move else made.option.call.name
                )
                return (
                    f"{dropper} drops {name} on the way, and it cannot be had again in time",
                    f"take {dropper} out of its `invalidated_by`, or let a source run after it",
                )
        givers = {call.name for call in self._footprints.providers[slot]}
        gained = [step.turn for step in steps[:-1] if step.call in givers]
        turns = steps[-1].turn - gained[-1]
        if self._is_published(slot):
            return (
                f"{name} is stale by the time it is needed",
                "give its sources a higher `ttl_steps`, or publish it later",
            )
        return (
            f"{name} is stale by the time it is needed, {turns} turns after it is given",
            f"give it `ttl_steps: {turns}` or more, or let a source run later",
        )

    def _is_published(self, slot: Slot) -> bool:
        return isinstance(self._footprints.program.evidence[slot.name].lifetime, SourcesLifetime)

    def _why_missing(self, slot: Slot, move: Move) -> tuple[str, str]:
        name, providers = slot.name, self._footprints.providers
        givers = listing((c.move.id if c.move else c.name for c in providers[slot]), "or")
        if givers:
            return (
                f"it needs {name}, which comes only from {givers}, and no run has that in time",
                f"let a source of {name} run before {move.id}",
            )
        if slot.key == NO_KEY and providers[slot._replace(key=SOME_KEY)]:
            return (
                f"it needs {name} with no key, and every source gives it a key",
                f'say which record is meant, as in `{{{name}: args.id}}`, or `{{{name}: "*"}}`',
            )
        if providers[slot._replace(key=NO_KEY)]:
            return (
                f"it needs {name} under a key, and no source gives it one",
                f"give the source a `key`, or require plain `[{name}]`",
            )
        if self._is_published(slot):
            return f"it needs {name}, which no move publishes", f"give a move `publishes: {name}`"
        return (
            f"it needs {name}, and no source ever accepts a result",
            "correct the source's `when`, `valid_if` or `failed_if`",
        )


def _certain_needs(check: Check) -> Iterator[Need]:
    """Those that it has whichever way it is met."""
    yield from check.needs
    for branch in (*check.all_of, *(check.any_of if len(check.any_of) == 1 else ())):
        if not branch.when:
            yield from _certain_needs(branch)


def _lacking(visit: Visit, option: Option) -> list[Slot]:
    names = {evidence.id for evidence, _ in option.case.lacking}
    machine = visit.machine
    slots = [s for s in option.call.reads if s.kind == "evidence" and s.name in names]
    absent = [s for s in slots if s in machine.tracked and s not in visit.node.levels]
    return sorted(absent or slots, key=lambda slot: not machine.footprints.providers[slot])
