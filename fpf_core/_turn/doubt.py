"""Judges calls while some earlier move may or may not have taken effect.

Such a move has been started, so the memory has its charges and lacks the evidence that it drops. It
has not been finished. Until someone says what became of it, a call is legal only if it is legal in
each state that the thread may really be in.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from fpf_core._base.freshness import Record
from fpf_core._base.outcome import Blocker, OutcomeKind
from fpf_core._compile.program import Move, Program
from fpf_core._judge.case import Case, Doubt, Situation
from fpf_core._judge.judge import Judge, applies, conclude
from fpf_core._state.memory import Memory
from fpf_core._turn import effects
from fpf_core._turn.conflicts import Footprint
from fpf_core._turn.effects import Receipt
from fpf_core._turn.gains import doubt
from fpf_core._turn.verdict import IN_DOUBT, Proposal, Verdict, objection

MAX_STATES = 64
_MENDABLE = (OutcomeKind.COLLECT_EVIDENCE, OutcomeKind.ASK, OutcomeKind.AWAIT)

Position = tuple[str | None, str | None]  # a context and a state
Decide = Callable[[Situation, Proposal], Verdict]


class Unsettled(NamedTuple):
    """A move that was started, and has given no result."""

    key: str
    args: Any
    receipt: Receipt
    footprint: Footprint
    started_in: Position | None


class Repeat(NamedTuple):
    """A call that is the same as an earlier one, and so runs only if a person says so."""

    proposal: Proposal
    of: str  # the earlier call's key
    why: str


def doubts_of(program: Program, calls: Sequence[Unsettled]) -> list[Doubt]:
    """Those of these calls that may not simply be made again."""
    doubts = []
    for _, args, _, footprint, _ in calls:
        tool, move = footprint.tool, program.moves.get(footprint.move or "")
        if footprint.move is None:  # a release that kept no footprints started it
            gains = [(source.evidence.id, None) for source in program.sources_by_tool.get(tool, ())]
            moves = program.moves_by_tool.get(tool, ())
            doubts += [Doubt(tool, args, each.id, gains) for each in moves]
        elif not (move and (move.idempotent or move.read_only)):
            doubts.append(Doubt(tool, args, footprint.move, footprint.gains))
    return doubts


def in_every_state(
    decide: Decide,
    at: Situation,
    after: Situation,
    proposal: Proposal,
    unsettled: Sequence[Unsettled],
    repeats: Sequence[Repeat],
) -> Verdict:
    """The strictest verdict on a call, of all the states that the unsettled moves may have left."""
    same = (r for r in repeats if r.proposal.args == proposal.args)
    repeat = next((r for r in same if r.proposal.tool == proposal.tool), None)
    verdict = _judged(decide, at, proposal, repeat)
    if not (verdict.move and verdict.is_open):
        return verdict
    # Whoever approves a retry has decided that the first attempt did not run.
    others = [call for call in unsettled if not (repeat and repeat.of == call.key)]
    states = list(islice(_states(after, others), MAX_STATES + 1))
    if len(states) > MAX_STATES:
        return verdict.refused(objection(IN_DOUBT, _unknown(others)))
    for memory in states[1:]:
        other = _judged(decide, at.with_memory(memory), proposal, repeat)
        if other.wants or other.fetches:
            return other
        if not other.is_open:
            return _on_account_of(others, other)
        if other.move is not verdict.move:
            return verdict.refused(objection(IN_DOUBT, _unknown(others)))
        if _hurdles(other) > _hurdles(verdict):
            verdict = other
    return verdict


def offers_in_every_state(
    judge: Judge, after: Situation, offers: Sequence[Verdict], unsettled: Sequence[Unsettled]
) -> Iterator[Verdict]:
    """Each offer or, if some state that the unsettled moves may have left closes it, why."""
    states = list(islice(_states(after, unsettled), MAX_STATES + 1))
    for offer in offers:
        case = offer.case
        assert case.move
        cases = (judge.named(case.at.with_memory(each), case.move.id, None) for each in states[1:])
        if is_closed(case):
            yield offer
        elif len(states) > MAX_STATES:
            yield offer.refused(objection(IN_DOUBT, _unknown(unsettled)))
        elif closed := next(filter(is_closed, cases), None):
            yield _on_account_of(unsettled, Verdict(offer.proposal, closed))
        else:
            yield offer


def is_closed(offer: Case) -> bool:
    """Whether no lookup and no answer would let the move be made."""
    return bool(offer.blockers) and offer.kind not in _MENDABLE


def arrive(after: Situation, call: Unsettled, *, as_it_began: bool = False) -> Case:
    """Finish a move with no result. What that would have shown is no longer known.

    That doubt ages as the evidence would, from now or from when the move began.
    """
    case = case_of(after, call)
    since, began = after.stamp(), call.receipt.time
    if as_it_began and began is not None:
        since = since._replace(step=call.receipt.step, time=began)
    for evidence_id, key in call.footprint.gains:
        held = after.memory.evidence.get(evidence_id, {})
        is_read_since = key in held and held[key].step > call.receipt.step
        for older in [k for k in held if key in (None, k) and held[k].step <= call.receipt.step]:
            del held[older]
        if not is_read_since:
            doubt(after, evidence_id, key, since)
    effects.finish(after, case, None, None)
    return case


def read_since(memory: Memory, call: Unsettled) -> list[tuple[str, str, Record]]:
    """The records that are newer than anything the call's result could say."""
    began = call.receipt.step or memory.step  # an earlier release did not note when
    return [
        (evidence_id, key, record)
        for evidence_id in {name for name, _ in call.footprint.gains}
        for key, record in memory.evidence.get(evidence_id, {}).items()
        if record.step > began and not record.problem
    ]


def case_of(at: Situation, call: Unsettled) -> Case:
    """A move leads nowhere once the thread has gone on from where it began."""
    move = at.program.moves.get(call.footprint.move or "") or _renamed(at, call)
    here = at.memory.context, at.memory.state
    if move and not (call.started_in in (None, here) and move.starts_at(*here)):
        move = replace(move, branches=(), bridge=None)
    return Case(at, move, call.args)


def _renamed(at: Situation, call: Unsettled) -> Move | None:
    """The move that the call would be under this map, which lacks the one that it was."""
    moves = at.program.moves_by_tool.get(call.footprint.tool, ()) if call.footprint.move else ()
    here = [move for move in moves if move.starts_at(at.memory.context, at.memory.state)]
    case = Case(at, None, call.args)
    return next((move for move in here or moves if applies(move, case)), None)


def _judged(decide: Decide, at: Situation, proposal: Proposal, repeat: Repeat | None) -> Verdict:
    if repeat is None:
        return decide(at, proposal)
    case = decide(at, replace(proposal, request=None)).case
    move = case.move
    if move and not move.may_need_a_person:  # so the host may have nobody to ask
        return Verdict(proposal, Case(at, move, None)).refused(objection(IN_DOUBT, repeat.why))
    if move and not case.blockers:
        case.covered_by = case.grant = None
        case.speech_acts = ()
        case.escalate("call_plan", IN_DOUBT, repeat.why)
    return Verdict(proposal, conclude(case, proposal.request or False))


def _states(after: Situation, calls: Sequence[Unsettled]) -> Iterator[Memory]:
    """Each state that these calls may have left. The first is the memory itself."""
    states = [after.memory]
    yield after.memory
    for call in calls:
        for possible in [m for state in states for m in _outcomes(after.with_memory(state), call)]:
            if possible not in states:
                states.append(possible)
                yield possible


def _outcomes(after: Situation, call: Unsettled) -> Iterator[Memory]:
    untouched, finished = _copy(after.memory), _copy(after.memory)
    for evidence_id, key, record in call.receipt.dropped:
        untouched.evidence.setdefault(evidence_id, {}).setdefault(key, record)
    yield untouched
    case = arrive(after.with_memory(finished), call, as_it_began=True)
    yield finished
    for when, state in case.move.branches if case.move else ():
        if when is not None:  # the result would have chosen
            yield _copy(finished, state=state)


def _copy(memory: Memory, **changes: Any) -> Memory:
    twin = Memory.from_json(memory.to_json() | changes)
    twin.vault = memory.vault
    return twin


def _hurdles(verdict: Verdict) -> tuple[bool, bool, int]:
    return verdict.question is not None, not verdict.fires, len(verdict.reasons_to_ask)


def _unknown(calls: Sequence[Unsettled]) -> str:
    tools = " and ".join(dict.fromkeys(call.footprint.tool for call in calls))
    return f"it is not known whether the earlier call of {tools} took effect"


def _on_account_of(calls: Sequence[Unsettled], refused: Verdict) -> Verdict:
    """The refusal that holds in one possible state, with the reason that this state counts."""
    case = refused.case
    if case.kind is not OutcomeKind.COLLECT_EVIDENCE:  # else a new reading decides it
        case.blockers = (Blocker("call_plan", IN_DOUBT, case.kind, _unknown(calls)), *case.blockers)
    return refused
