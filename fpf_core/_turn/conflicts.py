"""Which calls of one model turn may run together.

All are judged against the state at the turn's start. That is sound only while none changes what
another was judged on, and while their order does not matter.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fpf_core._base.outcome import OutcomeKind
from fpf_core._compile.program import NO_KEY
from fpf_core._declare.logic import EvidenceFresh, GatePasses, facts_in
from fpf_core._judge.case import Case
from fpf_core._turn.effects import dropped_keys, keys_of, truth

_Touched = list[tuple[str, str | None]]  # evidence id and key; None is every key


class Proposal(NamedTuple):
    tool: str
    case: Case


def refuse_conflict(proposal: Proposal, earlier: Sequence[Proposal]) -> None:
    """Turn a legal proposal into REVISE_PLAN if it cannot run beside the earlier ones."""
    clashes = (f"conflicts with {o.tool}: {why}" for o in earlier if (why := _clash(proposal, o)))
    if problem := next(clashes, None) or _shared_cap(proposal.case, earlier):
        revise(proposal.case, "same_turn", f"{problem}. Call it in a turn of its own")


def revise(case: Case, rule: str, message: str) -> None:
    case.block("call_plan", rule, OutcomeKind.REVISE_PLAN, message)
    case.kind = OutcomeKind.REVISE_PLAN


def _clash(one: Proposal, other: Proposal) -> str | None:
    for first, second in ((one, other), (other, one)):
        if first.case.move and second.case.move:
            if _leaves(first.case):
                return "one of them changes the state"
            if any(plan in second.case.move.plans for plan in first.case.move.plans):
                return "they are steps of one plan"
            if first.case.move.id in second.case.move.required_work:
                return "one does work that the other requires"
            if first.case.approval and first.case.approval == second.case.approval:
                return "one approval covers one call"
        gains, drops = _gains(first), _drops(first.case)
        if touched := (
            _overlap(gains + drops, _reads(second.case))
            or _overlap(drops, _gains(second))
            or _overlap(_pins(first), _pins(second))
        ):
            return f"one changes {touched}, which the other uses"
    return None


def _leaves(case: Case) -> bool:
    move = case.move
    here = case.at.memory.state
    return bool(move and (move.bridge or any(state != here for _, state in move.branches)))


def _gains(proposal: Proposal) -> _Touched:
    case = proposal.case
    touched: _Touched = []
    for source in case.at.program.sources_by_tool.get(proposal.tool, ()):
        if not source.when or truth(source.when, case.lookup) is not False:
            keys = keys_of(source.key, case.lookup) if source.key else [NO_KEY]
            touched += _each(source.evidence.id, keys)
    if case.move and case.move.publication:
        touched.append((case.move.publication.publication_id, None))
    return touched


def _pins(proposal: Proposal) -> _Touched:
    evidence = proposal.case.at.program.evidence
    return [(name, key) for name, key in _gains(proposal) if evidence[name].write_once]


def _drops(case: Case) -> _Touched:
    drops = case.move.drops if case.move else ()
    return [pair for d in drops for pair in _each(d.evidence_id, dropped_keys(d, case.lookup))]


def _reads(case: Case) -> _Touched:
    """What a move was judged on, including evidence whose absence let it through."""
    if not (move := case.move):
        return []
    touched: _Touched = [(evidence.id, key) for evidence, key, _ in case.relied_on]
    needs = [*move.needs, *(need for check in case.decided for need in check.needs)]
    touched += [(need.evidence.id, None) for need in needs if need.every]
    for rule in move.rules:
        for fact in facts_in(rule.condition) if rule.kind in ("block", "route") else ():
            if isinstance(fact, EvidenceFresh):
                touched.append((fact.subject, None))
            elif isinstance(fact, GatePasses):
                checks = case.at.program.gates[fact.subject]
                touched += [(need.evidence.id, None) for check in checks for need in check.needs]
    return touched


def _each(evidence_id: str, keys: Iterable[str] | None) -> _Touched:
    return [(evidence_id, None)] if keys is None else [(evidence_id, key) for key in keys]


def _overlap(these: _Touched, those: _Touched) -> str | None:
    for name, key in these:
        for other, other_key in those:
            if name == other and (key == other_key or None in (key, other_key)):
                return name
    return None


def _shared_cap(case: Case, earlier: Sequence[Proposal]) -> str | None:
    for charge in case.charges:
        budget = charge.cap.budget
        others = [
            other.amount
            for proposal in earlier
            for other in proposal.case.charges
            if other.cap.budget is budget and other.key == charge.key
        ]
        if others and charge.amount + sum(others) > charge.room:
            return f"with the calls before it, it would pass budget {budget.budget_id}"
    return None
