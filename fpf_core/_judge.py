"""The one judge. Every decision, in a slice, a step, a graph or a replay, is made here.

A move is decided from the program, the memory, the arguments and the time, and nothing changes:

1. Frame. With no active context, or at a position that the map lacks, it is CHANGE_FRAME.
2. Consistency. If the rules that fire contradict each other, it is ABSTAIN.
3. Scope. A move that is unknown, or starts elsewhere, is ABSTAIN, or BRIDGE if one leads there.
4. Guards. All of them run, so that a refusal lists every blocker. The gravest names the outcome.
5. A person. Only a move with no blocker can be ESCALATE, and only until a valid yes covers it.

Without arguments, whatever would read them is noted in `Case.depends` and left undecided.
"""

from collections.abc import Mapping
from dataclasses import replace

from fpf_core._approval import look_for_approval
from fpf_core._case import Case, Situation
from fpf_core._guards import Guard, guards_of
from fpf_core._json import plain, quoted
from fpf_core._outcome import Outcome, OutcomeKind
from fpf_core._program import Context, Move, Program
from fpf_core._rules import contradictions

# A hard denial first, then a plan fault, then what is missing; a person is troubled last.
_GRAVITY = {
    kind: gravity
    for gravity, kind in enumerate(
        [
            OutcomeKind.AWAIT,
            OutcomeKind.ASK,
            OutcomeKind.COLLECT_EVIDENCE,
            OutcomeKind.REVISE_PLAN,
            OutcomeKind.BRIDGE,
            OutcomeKind.ABSTAIN,
            OutcomeKind.CHANGE_FRAME,
        ]
    )
}


class Judge:
    def __init__(self, program: Program) -> None:
        self._program = program
        crossings = [move for context in program.contexts.values() for move in context.crossings]
        self._guards: dict[Move, tuple[Guard, ...]] = {
            move: guards_of(program, move) for move in (*program.moves.values(), *crossings)
        }

    def move(self, at: Situation, move: Move, args: object, authorized: bool = False) -> Case:
        case = _opened(at, move, args)
        if not case.blockers and self.frame(case):
            if move.starts_at(at.memory.context, at.memory.state):
                self._examine(case, move)
            else:
                self._misplaced(case, move)
        return conclude(case, authorized)

    def named(self, at: Situation, move_id: str, args: object, authorized: bool = False) -> Case:
        """Decide a transition by its id, or a bridge by `context/entry_state`."""
        if move := self._program.moves.get(move_id) or self._crossing(at, move_id):
            return self.move(at, move, args, authorized)
        case = Case(at, None, None)
        if context := self.frame(case):
            here = [move.id for move in (*context.moves_from(at.memory.state), *context.crossings)]
            offer = f"from here: {', '.join(here[:20])}" if here else "none starts here"
            message = f"there is no move {quoted(str(move_id))} ({offer})"
            case.block("scope_check", "unknown_move", OutcomeKind.ABSTAIN, message)
        return conclude(case)

    def call(self, at: Situation, tool: str, args: object, authorized: bool = False) -> Case:
        if moves := self._program.moves_by_tool.get(tool):
            context_id, state = at.memory.context, at.memory.state
            nearest = max(
                moves, key=lambda m: (m.starts_at(context_id, state), m.context_id == context_id)
            )
            return self.move(at, nearest, args, authorized)
        case = _opened(at, None, args)
        if not self._program.covers(tool):
            message = f"the tool {quoted(tool)} is not allowed by the map"
            case.block("scope_check", "unknown_tool", OutcomeKind.ABSTAIN, message)
        return conclude(case)

    def as_run(self, at: Situation, tool: str, args: object) -> Case:
        """What to record of a call that has run, whatever the verdict on it would have been."""
        case = self.call(at, tool, args)
        move, memory = case.move, at.memory
        if move is None or not case.blockers:
            return case
        case = _opened(at, move, args)
        self._examine(case, move)  # binds and charges, which a misplaced move never got to
        here = move.starts_at(memory.context, memory.state)
        only = move.context_id == memory.context and len(self._program.moves_by_tool[tool]) == 1
        if not here and not only:
            case.move = replace(move, branches=())  # where it led cannot be told
        return case

    def _examine(self, case: Case, move: Move) -> None:
        for guard in self._guards[move]:
            guard(case, move)

    def frame(self, case: Case) -> Context | None:
        """The active context, unless something stops every move in it."""
        program, memory = self._program, case.at.memory
        context = program.contexts.get(memory.context)  # type: ignore[arg-type]
        if context is None:
            named = memory.context is not None
            problem = (
                f"the map has no context {quoted(memory.context)}"
                if named
                else "no context is active"
            )
        elif (
            memory.state not in context.states
            and context.states
            and (memory.state or program.start_state)
        ):
            problem = f"the map has no state {quoted(memory.state)} here"
        else:
            if context.rules:
                for problem in contradictions(case.at, context.rules):
                    case.block("logic", "consistency", OutcomeKind.ABSTAIN, problem)
            return None if case.blockers else context
        message = f"{problem}: the host must set the position"
        case.block("scope_check", "frame", OutcomeKind.CHANGE_FRAME, message)
        return None

    def _crossing(self, at: Situation, move_id: str) -> Move | None:
        context = self._program.contexts.get(at.memory.context or "")
        return next((m for m in context.crossings if m.id == move_id), None) if context else None

    def _misplaced(self, case: Case, move: Move) -> None:
        memory, kind = case.at.memory, OutcomeKind.ABSTAIN
        if move.context_id == memory.context:
            rivals = [m for tool in move.tools for m in self._program.moves_by_tool[tool]] or [move]
            states = dict.fromkeys(
                state
                for m in rivals
                if m.context_id == move.context_id
                for state in m.from_states or ()
            )
            message = (
                f"{move.id} is legal in {' or '.join(list(states)[:10])}, not in {memory.state}"
            )
        elif crossing := self._way_to(memory.context or "", move):
            kind = OutcomeKind.BRIDGE
            message = (
                f"{move.id} is in context {move.context_id}: take the move {crossing.id} first"
            )
        else:
            message = f"{move.id} is in context {move.context_id}, and no bridge leads there"
        case.block("scope_check", move.id, kind, message)

    def _way_to(self, context_id: str, move: Move) -> Move | None:
        """The first bridge on a shortest way to the move's context, entering where it starts."""
        reached: list[tuple[str, Move | None]] = [(context_id, None)]
        for here, first in reached:
            crossings = self._program.contexts[here].crossings
            for crossing in sorted(crossings, key=lambda c: not move.starts_at(*c.entry)):
                target, _ = crossing.entry
                if target == move.context_id:
                    return first or crossing
                if all(target != seen for seen, _ in reached):
                    reached.append((target, first or crossing))
        return None


def _opened(at: Situation, move: Move | None, args: object) -> Case:
    if args is None:
        return Case(at, move, None)
    case = Case(at, move, {})
    try:
        if args != {}:
            if not isinstance(args, Mapping):
                raise ValueError("not a JSON object")
            case.args = plain(args)
    except ValueError as error:
        case.block("scope_check", "arguments", OutcomeKind.ABSTAIN, f"the arguments are {error}")
    return case


def conclude(case: Case, authorized: bool = False) -> Case:
    """Name the outcome of what the guards have found."""
    if case.blockers:
        case.kind = max([blocker.kind for blocker in case.blockers], key=_GRAVITY.__getitem__)
    elif move := case.move:
        if case.escalations and authorized is not True:
            look_for_approval(case, move)
            if case.approval is None:
                case.kind = OutcomeKind.ESCALATE
                return case
        if move.publication:
            case.kind = OutcomeKind.PUBLISH
    return case


def reason_of(case: Case) -> str:
    found = case.blockers or (case.escalations if case.kind is OutcomeKind.ESCALATE else ())
    return "; ".join([blocker.message for blocker in found])


def outcome_of(case: Case) -> Outcome:
    kind, move = case.kind, case.move
    outcome = Outcome(kind, "", move.id if move else None, [], [], [], list(case.warnings))
    if case.blockers:
        outcome.reason, outcome.blockers = reason_of(case), list(case.blockers)
        for evidence, _ in case.lacking:
            if evidence.id not in outcome.missing_evidence:
                outcome.missing_evidence.append(evidence.id)
            if evidence.prompt and evidence.when_lacking is OutcomeKind.ASK:
                outcome.question = outcome.question or evidence.prompt
            elif evidence.prompt:
                outcome.event = outcome.event or evidence.prompt
        if move and move.rules:
            routed = {blocker.rule for blocker in case.blockers if blocker.guard == "logic"}
            outcome.alternatives = [r.to for r in move.rules if r.to and r.rule_id in routed]
    elif move:
        if kind is OutcomeKind.ESCALATE:
            outcome.reason, outcome.blockers = reason_of(case), list(case.escalations)
            outcome.alternatives = list(move.alternatives)
        if case.depends:
            outcome.warnings.append(
                f"the arguments decide: {', '.join(dict.fromkeys(case.depends))}"
            )
        if move.bridge and move.bridge.translation_loss:
            outcome.warnings.append(move.bridge.translation_loss)
    return outcome
