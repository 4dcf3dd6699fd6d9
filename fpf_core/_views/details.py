"""What a full slice adds: each check's result, the time left, and the response contract."""

from collections.abc import Iterator, Sequence
from typing import Any

from fpf_core._base.freshness import CURRENT, Record
from fpf_core._base.json import cut, shortened
from fpf_core._compile.program import Check, Context, Move
from fpf_core._judge.case import Case, Situation
from fpf_core._judge.checks import decide
from fpf_core._judge.guards import binds

MAX_TASK_CHARS = 400


def details_of(at: Situation, cases: Sequence[Case]) -> dict[str, Any]:
    context = at.program.contexts.get(at.memory.context or "")
    details = {
        "gates": {c.move.id: _gates(c, c.move) for c in cases if c.move and c.move.checks},
        "ttl": _time_left(at),
        "response_contract": _contract(at, context, cases) if context else None,
    }
    return {key: shortened(value) for key, value in details.items() if value}


def _gates(case: Case, move: Move) -> Any:
    # Evidence that is lacking, and evidence whose key would be read from that.
    starved = {evidence.id for evidence, _ in case.lacking}
    for need in move.all_needs():
        if need.evidence.id in starved or (need.key and not starved.isdisjoint(need.key.reads)):
            starved.add(need.name)
    examined = not any(b.guard == "scope_check" or b.rule == "consistency" for b in case.blockers)
    results = {}
    for check in move.checks:
        name = f"{check.gate_id}.{check.id}" if check.gate_id else check.id
        results[name] = _result(case, check, starved) if examined else "not checked"
    return shortened(results)


def _result(case: Case, check: Check, starved: set[str]) -> str:
    """Findings are pooled on the case, so each check is decided again on its own."""
    alone = case.apart()
    verdict = decide(alone, check, "gate_pass")
    reads = [name for test in (check.when, check.condition) if test for name in test.reads]
    if verdict in ("fail", "error"):
        return "warn" if check.advisory else "fail"
    if alone.lacking or (verdict == "depends" and not starved.isdisjoint(reads)):
        return "lacks evidence"
    if verdict == "not checked" or all(need.name in alone.bound for need in check.needs):
        return verdict
    if not starved.isdisjoint(need.name for need in check.needs):
        return "lacks evidence"
    return "depends" if alone.depends else "fail"  # its key cannot be evaluated


def _current(at: Situation) -> Iterator[tuple[str, str, Record]]:
    for name, records in sorted(at.memory.evidence.items()):
        for key, record in sorted(records.items()):
            if not record.problem and at.program.lifetime_of(name).freshness(record, at) == CURRENT:
                yield name, key, record


def _time_left(at: Situation) -> dict[str, dict[str, int]]:
    left = {}
    for name, key, record in _current(at):
        steps, deadline = at.program.lifetime_of(name).left(record, at)
        spans = {"steps": steps, "seconds": round(deadline - at.time) if deadline else None}
        known = {unit: span for unit, span in spans.items() if span is not None}
        if known:
            left[at.program.evidence_named(name).named_for_a_model(key)] = known
    return left


def _contract(at: Situation, context: Context, cases: Sequence[Case]) -> dict[str, Any]:
    """What an answer may speak of, as whom, to whom, on what basis, and what it must honour."""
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
    checks = [check for case in cases if case.move for check in case.move.checks]
    obligations += dict.fromkeys(check.complaint for check in checks if check.described)
    contract = {
        "task": cut(at.memory.task, MAX_TASK_CHARS),
        "scope": declared and (declared.description or declared.label or declared.context_id),
        "roles": sorted(at.roles().intersection(context.roles)),
        "audiences": {p.publication_id: p.audience for p in context.publications if p.audience},
        "basis": [
            at.program.evidence_named(name).named_for_a_model(key)
            for name, key, _ in _current(at)
            if at.program.evidence_named(name).context_id in (None, at.memory.context)
        ],
        "obligations": obligations,
        "glossary": dict(declared.glossary) if declared else None,
    }
    return {key: shortened(value) for key, value in contract.items() if value}
