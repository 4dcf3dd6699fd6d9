"""The slice: what the model reads each turn, in as few tokens as will say it."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from fpf_core._base.freshness import BINDING, CURRENT, STALE, Record
from fpf_core._base.json import cut, plain, quoted, shortened
from fpf_core._base.outcome import OutcomeKind
from fpf_core._compile.program import Move
from fpf_core._judge.case import Case, Situation
from fpf_core._judge.judge import Judge, conclude, explanation_of
from fpf_core._state.memory import Memory
from fpf_core._views.details import details_of

MAX_REASON_CHARS = 400
_MOST_CHARS_OF_A_DENIAL = 300  # the model has had all of it once, with the refusal

# All that a slice may hold after `at` and `outcome`, in order.
PARTS = (
    "can_fire",
    "blocked",
    "stale",
    "depends",
    "requires_human_authorization",
    "pending",
    "bridges",
    "warnings",
)
_RANK = {kind: rank for rank, kind in enumerate(OutcomeKind)}
_NAME = {kind: kind.value for kind in OutcomeKind}
_IDLE = OutcomeKind.IDLE

Amendment = Callable[[list[Case]], list[Case]]  # of offers, by what the situation does not hold


def survey(
    judge: Judge, at: Situation, amended: Amendment = list
) -> tuple[Case, list[Case], list[Case]]:
    """Judge everything that starts here. Returns the best on offer, the moves and the bridges."""
    overall = Case(at, None, None)
    context = judge.frame(overall)
    if context is None:
        return conclude(overall), [], []
    overall.kind = _IDLE
    moves = amended(judge.offers(at, context.moves_from(at.memory.state)))
    if not context.crossings:
        return min(moves, key=_merit) if moves else overall, moves, []
    bridges = amended(judge.offers(at, context.crossings))
    ways = [case.move.id for case in bridges if case.move and not case.blockers]
    if ways:
        message = f"the way on is in another context: take the move {' or '.join(ways)}"
        overall.block("scope_check", "bridge", OutcomeKind.BRIDGE, message)
        conclude(overall)
    best = min([*moves, *(case for case in bridges if case.blockers), overall], key=_merit)
    return best, moves, bridges


def _merit(case: Case) -> tuple[int, bool]:
    return _RANK[case.kind], bool(case.depends)


def slice_of(
    judge: Judge,
    at: Situation,
    move_id: str | None,
    args: object,
    full: bool,
    amended: Amendment = list,
) -> dict[str, Any]:
    memory = at.memory
    if move_id is None:
        best, moves, bridges = survey(judge, at, amended)
    else:
        best = judge.named(at, move_id, args)
        moves, bridges = [best], []

    context, state = memory.context, memory.state
    position = f"{context}/{state}" if context and state else context or state
    view: dict[str, Any] = {"at": position} if position else {}
    view["outcome"] = _NAME[best.kind]
    if best.move or best.kind is _IDLE or bridges:
        for case in moves:
            _show(view, case)
    else:  # an unknown move, or something that stops them all
        name = "*" if move_id is None else plain(cut(str(move_id)))
        view["blocked"] = {name: cut(explanation_of(best), MAX_REASON_CHARS)}
    for case in bridges:
        _show_bridge(view, case)

    if move_id is None or best.lacking or best.warnings:
        stale = _stale(at, best, move_id)
        if stale:
            view["stale"] = stale
    if memory.pending and (move_id is None or move_id in memory.pending):
        view["pending"] = [move_id] if move_id else sorted(memory.pending)

    if move_id is None or len(view) > 3:  # so small a view of one move is in order already
        _tidy(view)
    if full:
        view |= details_of(at, moves)
    return at.displayed(view) if at.program.sensitive else view


def _tidy(view: dict[str, Any]) -> None:
    """Put its parts in their order, and cut those that are long."""
    for name in PARTS:
        if name in view:
            view[name] = shortened(view.pop(name))


def _show(view: dict[str, Any], case: Case) -> None:
    move = case.move
    assert move
    if case.blockers:
        view.setdefault("blocked", {})[move.id] = cut(explanation_of(case), MAX_REASON_CHARS)
    else:
        if case.depends:
            view.setdefault("depends", {})[move.id] = _awaited(case, move)
        if case.kind is OutcomeKind.ESCALATE and (case.escalations or case.confirmation):
            view.setdefault("requires_human_authorization", {})[move.id] = _terms(case, move)
        elif not case.depends:
            view.setdefault("can_fire", []).append(move.id)
    for warning in case.warnings:
        text = cut(warning.told, MAX_REASON_CHARS)
        if text not in view.setdefault("warnings", []):
            view["warnings"].append(text)


def _show_bridge(view: dict[str, Any], case: Case) -> None:
    assert case.move
    if case.blockers or case.kind is OutcomeKind.ESCALATE:
        _show(view, case)
    if not case.blockers:
        target, entry_state = case.move.entry
        view.setdefault("bridges", {}).setdefault(target, []).append(entry_state)


def _awaited(case: Case, move: Move) -> str:
    """Evidence is what the model can act on. A check speaks for itself if it fails."""
    needs = [n for n in move.all_needs() if n.evidence.id in case.depends and not n.optional]
    names = {n.evidence.id: None for n in needs if not (n.evidence.fetched and case.at.fetched)}
    return ", ".join(names) or "arguments"


def _terms(case: Case, move: Move) -> dict[str, Any]:
    terms: dict[str, Any] = {}
    if move.alternatives:
        terms["safe_alternatives"] = shortened([*move.alternatives])
    denial = case.at.memory.denials.get(move.id)
    if denial is not None:
        terms["denied"] = cut(denial, _MOST_CHARS_OF_A_DENIAL) or "no reason given"
    return terms


def _stale(at: Situation, best: Case, move_id: str | None) -> list[str]:
    """Stale evidence: all of it, or with a move named, what that move lacks or makes do with."""
    names: Iterable[str] = at.memory.evidence
    if move_id is not None:
        names = {evidence.id for evidence, _ in best.lacking}
        if best.warnings:
            names |= {evidence.id for evidence, _, _ in best.relied_on}
    stale = []
    for name in names:
        records, evidence = at.memory.evidence.get(name, {}), at.program.evidence_named(name)
        for key in evidence.lifetime.aged(records, at, STALE):
            if evidence.lifetime.freshness(records[key], at) == STALE and not records[key].problem:
                stale.append(evidence.named_for_a_model(key))
    return sorted(stale)


def outdated(at: Situation, earlier: Memory) -> Iterator[str]:
    held = at.memory.evidence
    for evidence_id in sorted(earlier.evidence.keys() | held.keys()):
        evidence = at.program.evidence_named(evidence_id)
        if not evidence.fetched:  # which the guard renews
            records = earlier.evidence.get(evidence_id, {}) | held.get(evidence_id, {})
            aged = evidence.lifetime.aged(records, at, STALE)
            yield from (evidence.named_for_a_model(k) for k in aged if not records[k].problem)


def reminders(at: Situation) -> list[str]:
    """What every step tells the host: who is still waiting, and which duties have grown old."""
    memory = at.memory
    notes = [f"{quoted(move_id)} still waits for a person" for move_id in sorted(memory.pending)]
    context = at.program.contexts.get(memory.context or "")
    if context:
        duties = [c.commitment_id for c in context.commitments if not c.after]
        duties += [plan.plan_id for plan in context.plans]
        for duty in duties:
            since = memory.duties.get(duty, 0)
            if since is not None and BINDING.freshness(Record(None, since, 0), at) != CURRENT:
                notes.append(f"{duty} is past its term, and binds until it is released")
    return notes
