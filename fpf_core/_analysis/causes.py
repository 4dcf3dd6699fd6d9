"""Reports what can never happen: each cause once, with all that follows from it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from fpf_core._analysis.diagnosis import Diagnosis, path_of
from fpf_core._analysis.dispatch import shadowed
from fpf_core._analysis.findings import Finding, listing, not_proved
from fpf_core._analysis.footprints import Position, Slot
from fpf_core._analysis.reachability import Attempt, Goal, Reachability
from fpf_core._base.errors import KeyPath, nearest
from fpf_core._compile.program import Move

_MOST_COMPARED = 100


def dead_ends(reach: Reachability) -> Iterator[Finding]:
    if reach.impossible:
        yield from _Causes(reach).findings()
    for move, rival in shadowed(reach.footprints.original):
        message = f"{move.id} can never fire: {rival.id} has the same `when`, so a call is both"
        path = (*path_of(move), "when")
        yield Finding("unreachable", path, (move.id,), message, "let each `when` exclude the other")
    undecided = reach.undecided()
    if undecided:
        names = list(dict.fromkeys(map(_name, undecided)))
        yield not_proved(_path(reach, undecided[0]), names, f"{listing(names)} can be reached")


class _Causes:
    def __init__(self, reach: Reachability) -> None:
        self._reach, self._footprints = reach, reach.footprints
        self._diagnosis = Diagnosis(reach)
        self._dead = [goal for goal in reach.goals if goal in reach.impossible]
        # Moves that a run can try, and always in vain.
        self._blocked = {
            goal: self._diagnosis.never_given(goal)
            for goal in self._dead
            if isinstance(goal, Attempt)
            and (Attempt(goal.move) in reach.met if goal.check else reach.origins(goal.move))
        }
        self._starved: dict[Slot | None, list[Attempt]] = defaultdict(list)
        for attempt, slot in self._blocked.items():
            self._starved[slot].append(attempt)
        self._reached: dict[str, list[str]] = defaultdict(list)
        for goal in reach.met:
            if isinstance(goal, Position):
                self._reached[goal.context].append(str(goal))
        self._follows = self._consequences()
        self._explained: set[Goal] = set()

    def findings(self) -> Iterator[Finding]:
        follows = self._follows
        caused = {effect for cause in follows for effect in follows[cause] if effect != cause}
        # Causes that follow from nothing come first; the others stand in circles.
        for attempt in sorted(self._blocked, key=self._waits_for_another):
            if attempt not in self._explained:
                slot = self._blocked[attempt]
                group = [attempt, *(a for a in self._starved[slot] if slot and a != attempt)]
                yield from self._with_effects(self._diagnosis.finding(group), group)
        stranded = [goal for goal in self._dead if isinstance(goal, Position)]
        for position in sorted(stranded, key=caused.__contains__):
            if position not in self._explained:
                yield from self._with_effects(self._stranded(position, caused), [position])
        for goal in self._dead:  # it starts only where the search could not tell
            if isinstance(goal, Attempt) and not goal.check and goal not in self._explained:
                name, fix = goal.move.id, "loosen its terms, or remove it"
                finding = Finding("unreachable", path_of(goal.move), (name,), "", fix)
                yield from self._with_effects(
                    replace(finding, message=f"{name} never fires"), [goal]
                )

    def _waits_for_another(self, attempt: Attempt) -> int:
        """0 if it needs nothing from a dead move, 1 if from one that is never even tried."""
        dead = [
            m
            for slot in self._diagnosis.wants(attempt)
            for m in self._dead_providers(slot, attempt)
        ]
        others = [Attempt(move) for move in dead if move is not attempt.move]
        return max((1 + (other in self._blocked) for other in others), default=0)

    def _consequences(self) -> dict[Goal, list[Goal]]:
        follows: dict[Goal, list[Goal]] = defaultdict(list)
        for goal in self._dead:
            if isinstance(goal, Position):
                context = self._footprints.program.contexts[goal.context]
                moves = list(context.states.get(goal.state or "", ()))
                if goal.state == next(iter(context.states), None):  # once for the whole context
                    moves += [*context.anywhere, *context.crossings]
                follows[goal] += [Attempt(m) for m in moves if Attempt(m) not in self._blocked]
                continue
            move = goal.move
            if goal.check is None:
                context_id = move.entry[0] if move.bridge else move.context_id
                follows[goal] += [Position(context_id, state) for _, state in move.branches]
            for slot in self._diagnosis.wants(goal) if goal in self._blocked else ():
                for provider in self._dead_providers(slot, goal):
                    follows[Attempt(provider)].append(goal)
        return follows

    def _dead_providers(self, slot: Slot, attempt: Attempt) -> list[Move]:
        move, never_fires = attempt.move, self._reach.never_fires
        if slot.kind == "plan":
            order = next(plan.moves for plan in move.plans if plan.plan_id == slot.name)
            earlier = [self._footprints.program.moves[m] for m in order[: order.index(move.id)]]
            return list(filter(never_fires, earlier))
        providers = [call.move for call in self._footprints.providers[slot]]
        dead = [provider for provider in providers if provider and never_fires(provider)]
        return dead if len(dead) == len(providers) else []

    def _with_effects(self, finding: Finding | None, causes: Sequence[Goal]) -> Iterator[Finding]:
        found = list(causes)
        self._explained.update(found)
        for goal in found:
            for effect in self._follows.get(goal, ()):
                if effect in self._reach.impossible and effect not in self._explained:
                    self._explained.add(effect)
                    found.append(effect)
        effects = [g for g in found[len(causes) :] if isinstance(g, Position) or not g.check]
        if finding and effects:
            also = f"; this also cuts off {listing(map(_described, effects))}"
            yield replace(finding, message=finding.message + also)
        elif finding:
            yield finding

    def _stranded(self, position: Position, caused: Collection[Goal]) -> Finding:
        path, name = _path(self._reach, position), str(position)
        if position.context not in self._reached:
            context = self._footprints.program.contexts[position.context]
            others = [Position(position.context, state) for state in context.states]
            self._follows[position] += others
            return Finding(
                "unreachable",
                ("contexts", position.context),
                (position.context, name),
                f"context {position.context} can never be entered: no bridge that can be taken"
                f" leads to {name}",
                "add it to `bridges_to` of a context that is reached, or remove it",
            )
        why = "no move that can fire leads there" if position in caused else "no move leads there"
        fix = f"give a move `to_state: {name}`, or correct the spelling"
        similar = nearest(name, self._reached[position.context][:_MOST_COMPARED])
        if similar:
            fix += f" (did you mean {similar}?)"
        return Finding(
            "unreachable", path, (name,), f"state {name} can never be reached: {why}", fix
        )


def _name(goal: Goal) -> str:
    return goal.move.id if isinstance(goal, Attempt) else str(goal)


def _described(goal: Goal) -> str:
    noun = "move" if isinstance(goal, Attempt) else "state" if goal.state else "context"
    return f"{noun} {_name(goal)}"


def _path(reach: Reachability, goal: Goal) -> KeyPath:
    """States are not declared, so a state's line is that of a move which names it."""
    if isinstance(goal, Attempt):
        return path_of(goal.move)
    program = reach.footprints.program
    own = program.contexts[goal.context].states.get(goal.state or "")
    if own:
        return (*path_of(own[0]), "from_state")
    for move in program.moves.values():
        if move.context_id == goal.context and any(to == goal.state for _, to in move.branches):
            return (*path_of(move), "to_state")
    return ("contexts", goal.context)
