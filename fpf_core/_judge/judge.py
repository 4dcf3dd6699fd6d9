"""The one judge. Every decision, in a slice, a step, a graph or a replay, is made here.

A move is decided from the program, the memory, the arguments and the time, and nothing changes:

1. Frame. With no active context, or at a position that the map lacks, it is CHANGE_FRAME.
2. Consistency. If the rules that fire contradict each other, it is ABSTAIN.
3. Scope. A move that is unknown, or starts elsewhere, is ABSTAIN, or BRIDGE if one leads there.
4. Guards. All of them run, so that a refusal lists every blocker. The gravest names the outcome.
5. A person. Only a move with no blocker can be ESCALATE, and only until a valid yes covers it:
   the user's to its `confirm`, and the reviewers' to its request. Neither stands in for the other.

Without arguments, whatever would read them is noted in `Case.depends` and left undecided.
"""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

from fpf_core._base.json import MAPPING, plain, quoted
from fpf_core._base.outcome import Blocker, Outcome, OutcomeKind, explained, worth_telling
from fpf_core._compile.program import Context, Move, Program
from fpf_core._declare.declarations import overridden
from fpf_core._judge.approval import is_approved, keep_the_deadline
from fpf_core._judge.case import Case, Situation
from fpf_core._judge.discretion import hide_secrets
from fpf_core._judge.guards import guards_of
from fpf_core._judge.lookups import lookups_for
from fpf_core._judge.requests import Request
from fpf_core._judge.rules import contradictions
from fpf_core._judge.sentences import reason_to_confirm
from fpf_core._state.memory import Memory

# What people have said of a call. True is the host's word that they agreed.
Yes = bool | Request


class Judge:
    def __init__(self, program: Program) -> None:
        self.program = program
        self._guards = {move: guards_of(program, move) for move in program.all_moves()}

    def with_constants(self, constants: Mapping[str, Any]) -> "Judge":
        """The same judge, with the host's values for some of the map's constants."""
        judge = copy(self)
        merged = overridden(self.program.constants, constants)
        judge.program = replace(self.program, constants=merged)
        return judge

    def move(
        self, at: Situation, move: Move, args: object, yes: Yes = False, confirmed: str = ""
    ) -> Case:
        """Decide one move. `confirmed` is the token of what the user has said yes to."""
        case = _opened(at, move, args)
        if move.when and not case.blockers:
            _dispatch(case, [move], move.id)
        return self._decide(case, yes, confirmed)

    def _decide(self, case: Case, yes: Yes, confirmed: str) -> Case:
        move, memory = case.move, case.at.memory
        if move and not case.blockers and self.frame(case):
            if move.starts_at(memory.context, memory.state):
                self._examine(case, move)
            else:
                self._misplaced(case, move)
        return conclude(case, yes, confirmed)

    def offers(self, at: Situation, moves: Iterable[Move]) -> list[Case]:
        """Decide, with no arguments, moves that start here, in a frame that has been accepted."""
        return [conclude(self._examine(Case(at, move, None), move)) for move in moves]

    def named(
        self, at: Situation, move_id: str, args: object, yes: Yes = False, confirmed: str = ""
    ) -> Case:
        """Decide a transition by its id, or a bridge by `context/entry_state`."""
        move = self.program.moves.get(move_id) or self._crossing(at, move_id)
        if move:
            return self.move(at, move, args, yes, confirmed)
        case = Case(at, None, None)
        context = self.frame(case)
        if context:
            here = [move.id for move in (*context.moves_from(at.memory.state), *context.crossings)]
            offer = f"from here: {', '.join(here[:20])}" if here else "none starts here"
            message = f"there is no move {quoted(str(move_id))} ({offer})"
            case.block("scope_check", "unknown_move", OutcomeKind.ABSTAIN, message)
        return conclude(case)

    def call(
        self, at: Situation, tool: str, args: object, yes: Yes = False, confirmed: str = ""
    ) -> Case:
        """Decide a call of a tool, as the move that its state and its arguments make it."""
        moves = self.program.moves_by_tool.get(tool)
        if moves:
            move = _nearest(moves, at.memory)
            case = _opened(at, move, args)
            if move.when and not case.blockers:
                _dispatch(case, moves, tool)
            return self._decide(case, yes, confirmed)
        case = _opened(at, None, args)
        if not self.program.covers(tool):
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
        if move.starts_at(memory.context, memory.state):
            return case
        if len(self.program.moves_by_tool[tool]) > 1 and not move.when:
            case.move = replace(move, branches=())  # where it led cannot be told
        elif move.context_id != memory.context:
            case.entered = move.context_id, self._entry_for(move)
        return case

    def _entry_for(self, move: Move) -> str | None:
        """The likeliest state from which an outsider made the move: a bridge's, if one fits."""
        program = self.program
        entries = [c.entry for context in program.contexts.values() for c in context.crossings]
        entries.append((program.start_context or "", program.start_state or ""))
        fitting = [state for context_id, state in entries if move.starts_at(context_id, state)]
        own = move.from_states or program.contexts[move.context_id].states
        return next(filter(None, [*fitting, *own]), None)

    def _examine(self, case: Case, move: Move) -> Case:
        for guard in self._guards[move]:
            guard(case, move)
        return case

    def frame(self, case: Case) -> Context | None:
        """The active context, unless something stops every move in it."""
        memory = case.at.memory
        context = self.program.contexts.get(memory.context)  # type: ignore[arg-type]
        if context and (memory.state in context.states or self._may_stand(memory, context)):
            if context.rules:
                for problem in contradictions(case.at, context.rules):
                    case.block("logic", "consistency", OutcomeKind.ABSTAIN, problem)
            return None if case.blockers else context
        if context:
            problem = f"the map has no state {quoted(memory.state)} here"
        elif memory.context:
            problem = f"the map has no context {quoted(memory.context)}"
        else:
            problem = "no context is active"
        message = f"{problem}: the host must set the position"
        case.block("scope_check", "frame", OutcomeKind.CHANGE_FRAME, message)
        return None

    def _may_stand(self, memory: Memory, context: Context) -> bool:
        """Where the map names no first state, it is the host's to name, or to leave out."""
        declared = self.program.start_state and context.states
        return not declared and memory.state in (None, memory.origin)

    def _crossing(self, at: Situation, move_id: str) -> Move | None:
        context = self.program.contexts.get(at.memory.context or "")
        return next((m for m in context.crossings if m.id == move_id), None) if context else None

    def _misplaced(self, case: Case, move: Move) -> None:
        memory, name = case.at.memory, move.id
        if move.context_id == memory.context:
            rivals = [m for tool in move.tools for m in self.program.moves_by_tool[tool]]
            rivals = [rival for rival in rivals if applies(rival, case) is not False]
            twins = {m: None for m in (move, *rivals) if m.context_id == move.context_id}
            states = list(dict.fromkeys(state for m in twins for state in m.from_states or ()))
            message = f"{name} is legal in {' or '.join(states[:10])}, not in {memory.state}"
            case.block("scope_check", name, OutcomeKind.ABSTAIN, message)
            if len(twins) == 1:  # it is clear which move is meant, so say all that it lacks
                self._examine(case, move)
            return
        crossing = self._way_to(memory.context or "", move)
        if crossing:
            message = f"{name} is in context {move.context_id}: take the move {crossing.id} first"
            case.block("scope_check", name, OutcomeKind.BRIDGE, message)
        else:
            message = f"{name} is in context {move.context_id}, and no bridge leads there"
            case.block("scope_check", name, OutcomeKind.ABSTAIN, message)

    def _way_to(self, context_id: str, move: Move) -> Move | None:
        """The first bridge on a shortest way to the move's context, entering where it starts."""
        reached: list[tuple[str, Move | None]] = [(context_id, None)]
        for here, first in reached:
            crossings = self.program.contexts[here].crossings
            for crossing in sorted(crossings, key=lambda c: not move.starts_at(*c.entry)):
                target, _ = crossing.entry
                if target == move.context_id:
                    return first or crossing
                if all(target != seen for seen, _ in reached):
                    reached.append((target, first or crossing))
        return None


def _nearest(moves: Sequence[Move], memory: Memory) -> Move:
    """Of one tool's moves, the first that starts here or, failing that, in this context."""
    for move in moves:
        if move.starts_at(memory.context, memory.state):
            return move
    for move in moves:
        if move.context_id == memory.context:
            return move
    return moves[0]


def applies(move: Move, case: Case) -> bool | None:
    """Whether the call's arguments make it this move. None if that cannot be told."""
    return move.when is None or move.when.truth(case.lookup)


def _dispatch(case: Case, moves: Sequence[Move], name: str) -> None:
    """Make the case the one move whose `when` is true of it, or else no move, and refused."""
    if case.args is None:
        return
    memory = case.at.memory
    truths = {move: truth for move in moves if (truth := applies(move, case)) is not False}
    here = [move for move in truths if move.starts_at(memory.context, memory.state)]
    matches = [move for move in truths if truths[move]]
    if matches and (not here or (len(here) == 1 and truths[here[0]])):
        case.move = _nearest(matches, memory)
        return
    case.move, names = None, ", ".join(move.id for move in (here or moves)[:20])
    if not all(truths[move] for move in here):
        message = f"the arguments do not tell whether this call of {name} is the move {names}"
    elif here:
        message = f"this call of {name} is more than one move ({names})"
    else:
        message = f"this call of {name} is none of the moves that the map allows ({names})"
    case.block("scope_check", "when", OutcomeKind.ABSTAIN, message)


def _opened(at: Situation, move: Move | None, args: object) -> Case:
    """A case of these arguments, which is blocked already if they are not a JSON object."""
    if args is None:
        return Case(at, move, None)
    case = Case(at, move, {})
    try:
        if not isinstance(args, MAPPING):
            raise ValueError("not a JSON object")
        if args:
            case.args = plain(args)
            if at.program.sensitive:
                case.args = at.masker.concealed(case.args)
    except ValueError as error:
        case.block("scope_check", "arguments", OutcomeKind.ABSTAIN, f"the arguments are {error}")
    return case


def conclude(case: Case, yes: Yes = False, confirmed: str = "") -> Case:
    """Name the outcome of what the guards have found, whatever it was named before."""
    case.kind = OutcomeKind.CONTINUE
    request = yes if yes and isinstance(yes, Request) else None
    if request:
        keep_the_deadline(case, request)
    asked = case.confirmation
    if asked and (case.blockers or yes is True or asked.token == confirmed):
        case.confirmation = None
    if case.blockers:
        case.kind = case.gravest()
    elif case.confirmation:
        case.kind = OutcomeKind.ESCALATE
    elif case.move:
        is_asked = request or case.escalations
        if is_asked and yes is not True and not is_approved(case, case.move, request):
            case.kind = OutcomeKind.ESCALATE
        elif case.move.publication:
            case.kind = OutcomeKind.PUBLISH
    if case.at.program.sensitive:
        hide_secrets(case)
    return case


def _reasons_to_wait(case: Case) -> Sequence[Blocker]:
    if case.confirmation:
        return (reason_to_confirm(case.confirmation), *case.escalations)
    return case.escalations


def cited(blockers: Sequence[Blocker], move: Move | None) -> Sequence[Blocker]:
    if not (move and move.citations):
        return blockers
    own = move.citations.get(move.id, ())
    return [replace(blocker, cites=move.citations.get(blocker.rule, own)) for blocker in blockers]


def explanation_of(case: Case) -> str:
    """The reason, as a model may read it."""
    return explained(case.blockers or _reasons_to_wait(case))


def outcome_of(case: Case) -> Outcome:
    move = case.move
    outcome = Outcome(case.kind, "", move.id if move else None, [], [], [], [], None, None, [])
    for warning in case.warnings:
        outcome.warnings.append(warning.message)
    if case.blockers:
        outcome.blockers += cited(worth_telling(case.blockers), move)
        outcome.reason = _reason(outcome.blockers)
        if case.lacking:
            _say_what_is_lacking(outcome, case)
        if move and move.rules:
            outcome.alternatives = _routes(case, move)
    elif move:
        if case.kind is OutcomeKind.ESCALATE and (case.escalations or case.confirmation):
            outcome.blockers += cited(_reasons_to_wait(case), move)
            outcome.confirmation = case.confirmation.sentence if case.confirmation else None
            outcome.reason = _reason(outcome.blockers)
            outcome.alternatives = [*move.alternatives]
        if case.depends:
            undecided = ", ".join(dict.fromkeys(case.depends))
            outcome.warnings.append(f"the arguments decide: {undecided}")
    return outcome


def _reason(blockers: Sequence[Blocker]) -> str:
    if len(blockers) == 1:
        return blockers[0].message
    return "; ".join(blocker.message for blocker in blockers)


def _routes(case: Case, move: Move) -> list[str]:
    """The moves that its rules send it to instead."""
    fired = {blocker.rule for blocker in case.blockers if blocker.guard == "logic"}
    routes = [rule.to for rule in move.rules if rule.to and rule.rule_id in fired]
    return [route for route in routes if not case.at.doubt_about_move(route)]


def _say_what_is_lacking(outcome: Outcome, case: Case) -> None:
    if case.at.program.recipes:
        outcome.lookups = case.at.displayed(lookups_for(case))
    for evidence, _ in case.lacking:
        if evidence.id not in outcome.missing_evidence:
            outcome.missing_evidence.append(evidence.id)
        if evidence.prompt and evidence.when_lacking is OutcomeKind.ASK:
            outcome.question = outcome.question or evidence.prompt
        elif evidence.prompt:
            outcome.event = outcome.event or evidence.prompt
