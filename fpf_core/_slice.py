"""The slice: what the model reads each turn, in as few tokens as will say it."""

from collections.abc import Collection, Sequence
from typing import Any

from fpf_core._approval import MAX_DENIAL_CHARS
from fpf_core._case import Case, Situation
from fpf_core._checks import named
from fpf_core._freshness import BINDING, CURRENT, STALE, Record
from fpf_core._guards import binds
from fpf_core._json import cut, quoted
from fpf_core._judge import Judge, conclude, reason_of
from fpf_core._outcome import OutcomeKind
from fpf_core._program import Context

MAX_LISTED = 20
MAX_REASON_CHARS = 400

_RANK = {kind: rank for rank, kind in enumerate(OutcomeKind)}
_ESCALATE = OutcomeKind.ESCALATE


def survey(judge: Judge, at: Situation) -> tuple[Case, list[Case], list[Case]]:
    """Judge everything that starts here. Returns the best on offer, the moves and the bridges."""
    overall = Case(at, None, None)
    context = judge.frame(overall)
    if context is None:
        return conclude(overall), [], []
    moves = [judge.move(at, move, None) for move in context.moves_from(at.memory.state)]
    bridges = [judge.move(at, crossing, None) for crossing in context.crossings]
    overall.kind = OutcomeKind.IDLE
    if ways := [case.move.id for case in bridges if case.move and not case.blockers]:
        message = f"the way on is in another context: take the move {' or '.join(ways)}"
        overall.block("scope_check", "bridge", OutcomeKind.BRIDGE, message)
        conclude(overall)
    best = min([*moves, *(case for case in bridges if case.blockers), overall], key=_merit)
    return best, moves, bridges


def _merit(case: Case) -> tuple[int, bool]:
    return _RANK[case.kind], bool(case.depends)


def slice_of(
    judge: Judge, at: Situation, move_id: str | None, args: object, full: bool
) -> dict[str, Any]:
    memory = at.memory
    if move_id is None:
        best, moves, bridges = survey(judge, at)
    else:
        best = judge.named(at, move_id, args)
        moves, bridges = [best], []

    view: dict[str, Any] = {}
    if position := "/".join(filter(None, (memory.context, memory.state))):
        view["at"] = position
    view["outcome"] = str(best.kind)
    if best.blockers and not moves and best.kind is not OutcomeKind.BRIDGE:
        view["blocked"] = {"*": cut(reason_of(best), MAX_REASON_CHARS)}
    for case in moves:
        _show(view, case, case.move.id if case.move else cut(str(move_id)))
    for case in bridges:
        assert case.move
        if case.blockers or case.kind is _ESCALATE:
            _show(view, case, case.move.id)
        if not case.blockers:
            target, entry_state = case.move.entry
            view.setdefault("bridges", {}).setdefault(target, []).append(entry_state)
    if stale := _stale(at, best if move_id else None):
        view["stale"] = stale
    if memory.pending and (
        pending := sorted(memory.pending & {move_id} if move_id else memory.pending)
    ):
        view["pending"] = pending
    if move_id is None:
        view = {key: _shortened(view[key]) for key in _ORDER if key in view}
    if full:
        view |= _details(at, moves)
    return view


_ORDER = (
    "at",
    "outcome",
    "can_fire",
    "blocked",
    "stale",
    "depends",
    "requires_human_authorization",
    "pending",
    "bridges",
    "warnings",
)


def _show(view: dict[str, Any], case: Case, name: str) -> None:
    if case.blockers:
        view.setdefault("blocked", {})[name] = cut(reason_of(case), MAX_REASON_CHARS)
        return
    assert case.move
    if case.depends:
        # Evidence is what the model can act on. The checks speak for themselves if they fail.
        needs = [need.evidence.id for need in case.move.needs if need.evidence.id in case.depends]
        view.setdefault("depends", {})[name] = ", ".join(needs or dict.fromkeys(case.depends))
    elif case.kind is not _ESCALATE:
        view.setdefault("can_fire", []).append(name)
    if case.kind is _ESCALATE:
        terms: dict[str, Any] = {}
        view.setdefault("requires_human_authorization", {})[name] = terms
        if case.move.alternatives:
            terms["safe_alternatives"] = list(case.move.alternatives)
        if (denial := case.at.memory.denials.get(name)) is not None:
            terms["denied"] = cut(denial, MAX_DENIAL_CHARS)
    for warning in case.warnings:
        if warning not in view.setdefault("warnings", []):
            view["warnings"].append(warning)


def _stale(at: Situation, only: Case | None) -> list[str]:
    """Stale evidence: all of it, or what bears on one move."""
    held = at.memory.evidence
    if only and not only.lacking and not only.warnings:
        return []
    names: Collection[str] = held
    if only:
        names = {e.id for e, _ in only.lacking} | {e.id for e, _, _ in only.relied_on}
    stale = []
    for name in names:
        lifetime = at.program.evidence_named(name).lifetime
        for key, record in held.get(name, {}).items():
            if lifetime.freshness(record, at) == STALE and not record.problem:
                stale.append(named(name, key))
    return sorted(stale)


def _shortened(value: Any) -> Any:
    if isinstance(value, str) or len(value) <= MAX_LISTED:
        return value
    more = f"{len(value) - MAX_LISTED} more"
    if isinstance(value, list):
        return [*value[:MAX_LISTED], f"… {more}"]
    return dict([*value.items()][:MAX_LISTED]) | {"…": more}


def _details(at: Situation, cases: Sequence[Case]) -> dict[str, Any]:
    context = at.program.contexts.get(at.memory.context or "")
    details = {
        "gates": {case.move.id: gates for case in cases if case.move and (gates := _gates(case))},
        "ttl": _time_left(at),
        "response_contract": _contract(at, context) if context else None,
    }
    return {key: _shortened(value) for key, value in details.items() if value}


def _gates(case: Case) -> dict[str, str]:
    assert case.move
    failed = {blocker.rule for blocker in case.blockers}
    lacking = {evidence.id for evidence, _ in case.lacking}
    results = {}
    for check in case.move.checks:
        name = f"{check.gate_id}.{check.id}" if check.gate_id else check.id
        if check.id in failed or check.complaint in case.warnings:
            results[name] = "warn" if check.advisory else "fail"
        elif any(need.evidence.id in lacking for need in check.needs):
            results[name] = "lacks evidence"
        elif check.id in case.depends or any(n.evidence.id in case.depends for n in check.needs):
            results[name] = "depends"
        else:
            results[name] = "pass" if check in case.decided else "not checked"
    return results


def _current(at: Situation) -> list[tuple[str, str, Record]]:
    return [
        (name, key, record)
        for name, records in sorted(at.memory.evidence.items())
        for key, record in sorted(records.items())
        if not record.problem
        and at.program.evidence_named(name).lifetime.freshness(record, at) == CURRENT
    ]


def _time_left(at: Situation) -> dict[str, dict[str, int]]:
    left = {}
    for name, key, record in _current(at):
        steps, deadline = at.program.evidence_named(name).lifetime.left(record, at)
        spans = {"steps": steps, "seconds": round(deadline - at.time) if deadline else None}
        if known := {unit: span for unit, span in spans.items() if span is not None}:
            left[named(name, key)] = known
    return left


def _contract(at: Situation, context: Context) -> dict[str, Any]:
    """What an answer may speak of, what it may rest on, and what it must honour."""
    declared = context.declared
    obligations = [i.description for i in declared.invariants if i.description] if declared else []
    obligations += [
        f"{c.modality}: {c.description or c.label or c.commitment_id}"
        for c in context.commitments
        if binds(at, c.commitment_id)
    ]
    obligations += [
        f"plan {plan.plan_id}: {', '.join(plan.moves)}"
        for plan in context.plans
        if binds(at, plan.plan_id)
    ]
    contract = {
        "task": cut(at.memory.task, MAX_REASON_CHARS),
        "scope": declared and (declared.description or declared.label or declared.context_id),
        "basis": [named(name, key) for name, key, _ in _current(at)],
        "obligations": obligations,
        "glossary": dict(declared.glossary) if declared else None,
    }
    return {key: _shortened(value) for key, value in contract.items() if value}


def reminders(at: Situation) -> list[str]:
    """What every step tells the host: who is still waiting, and which duties have grown old."""
    memory = at.memory
    notes = [f"{quoted(move_id)} still waits for a person" for move_id in sorted(memory.pending)]
    if context := at.program.contexts.get(memory.context or ""):
        duties = [c.commitment_id for c in context.commitments] + [p.plan_id for p in context.plans]
        for duty in duties:
            since = memory.duties.get(duty, 0)
            if since is not None and BINDING.freshness(Record(None, since, 0), at) != CURRENT:
                notes.append(f"{duty} is past its term, and binds until it is released")
    return notes
