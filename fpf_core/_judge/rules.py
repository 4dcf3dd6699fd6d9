"""Decision rules: which of them fire, and whether those that fire agree."""

from collections.abc import Mapping, Sequence
from functools import partial

from fpf_core._base.conditions import Condition, Undecided, Unevaluable
from fpf_core._base.fields import RISK_LEVELS
from fpf_core._base.freshness import CURRENT
from fpf_core._base.outcome import OutcomeKind
from fpf_core._compile.program import UNREADABLE_KEY, Evidence
from fpf_core._declare import logic
from fpf_core._declare.primitives import DecisionRule
from fpf_core._judge.case import Case, Situation
from fpf_core._judge.checks import run_checks
from fpf_core._judge.evidence import records_of
from fpf_core._judge.lookups import search_for

_Tests = Mapping[logic.Test, Condition]


def fires(rule: DecisionRule, case: Case, tests: _Tests | None = None) -> logic.Truth:
    """`tests` is the CEL in its condition, which by default is as the case's move compiled it."""
    tests = tests or (case.move.tests if case.move else {})
    return logic.truth_of(rule.condition, partial(_holds, case, tests))


def _passes(case: Case, condition: Condition | None) -> logic.Truth:
    try:
        return condition.test(case.lookup) if condition else None
    except Undecided:
        case.wait("logic", "condition")
        return None
    except Unevaluable:
        return None


def _holds(case: Case, tests: _Tests, fact: logic.Fact | logic.Test) -> logic.Truth:
    if isinstance(fact, logic.Test):
        return _passes(case, tests.get(fact))
    at, subject = case.at, fact.subject
    match fact:
        case logic.EvidenceFresh():
            return _is_fresh(case, at.program.evidence_named(subject))
        case logic.GatePasses():
            return _gate_passes(case, subject)
        case logic.RoleActive():
            return subject in at.roles()
        case logic.RiskAbove():
            return RISK_LEVELS.index(at.memory.risk_level) > RISK_LEVELS.index(subject)
        case logic.TransitionAvailable():
            return at.program.moves[subject].starts_at(at.memory.context, at.memory.state)
        case _:
            return at.memory.state == subject


def _is_fresh(case: Case, evidence: Evidence) -> logic.Truth:
    at = case.at
    records = records_of(case, evidence, [None], "logic")
    if records is None:
        return None
    current = [r for r in records.values() if evidence.lifetime.freshness(r, at) == CURRENT]
    if any(not record.problem for record in current):
        return True
    unread = [record for record in current if record.is_unread]
    for record in unread[:1]:
        told = f"{evidence.id} was not accepted: {evidence.remedy}"
        case.warn(f"{evidence.id} {record.problem}: {evidence.remedy}", told)
    return None if unread else False


def _gate_passes(case: Case, gate_id: str) -> logic.Truth:
    gate = Case(case.at, None, case.args, is_aside=True)
    run_checks(gate, case.at.program.gates[gate_id], "gate_pass")
    if gate.wants or gate.may_fetch:
        case.wants += gate.wants
        case.fetches += gate.fetches
        return None
    # An error is not a "no", or a rule that blocks when a gate passes would fail open.
    if any(_could_not_look(gate, *lack) for lack in gate.lacking):
        return None
    refuted = any(finding == "fail" and not check.advisory for check, finding in gate.failed)
    if gate.lacking or refuted:
        return False
    return None if gate.blockers or gate.depends else True


def _could_not_look(case: Case, evidence: Evidence, key: str | None) -> bool:
    if case.at.fetched and evidence.fetched and search_for(case, evidence, key).failure:
        return True
    records = records_of(case, evidence, [key, UNREADABLE_KEY], "logic") or {}
    return any(
        record.is_unread and evidence.lifetime.freshness(record, case.at) == CURRENT
        for held, record in records.items()
        if key is None or held in (key, UNREADABLE_KEY)
    )


def apply_rules(case: Case, rules: Sequence[DecisionRule]) -> None:
    for rule in rules:
        aside = case.apart()
        truth = fires(rule, aside)
        if truth is None:  # what it waits for may decide it
            case.wants += aside.wants
            case.fetches += aside.fetches
        text = rule.description or rule.label
        if truth is False:
            continue
        if rule.kind in ("hint", "warn"):
            if truth:
                prefix = "hint " if rule.kind == "hint" else ""
                case.warn(f"{prefix}{rule.rule_id}: {text}" if text else f"{prefix}{rule.rule_id}")
        elif truth is None and (case.args is None or aside.depends):
            case.wait("logic", rule.rule_id)
        elif truth is None and aside.fetches:
            message = f"{rule.rule_id}: its evidence has not been looked up"
            case.block("logic", rule.rule_id, OutcomeKind.COLLECT_EVIDENCE, message)
        elif truth is None and aside.warnings:
            message, told = (f"{rule.rule_id}: {cause}" for cause in aside.warnings[0])
            case.block("logic", rule.rule_id, OutcomeKind.ABSTAIN, message, told)
        elif truth and rule.kind == "route":
            advice = case.at.doubt_about_move(rule.to) or f"do {rule.to} instead"
            message = f"{rule.rule_id}: {advice}" + (f" ({text})" if text else "")
            case.block("logic", rule.rule_id, OutcomeKind.REVISE_PLAN, message)
        else:
            cause = (text or "a rule blocks this") if truth else "it cannot be evaluated"
            case.block("logic", rule.rule_id, OutcomeKind.ABSTAIN, f"{rule.rule_id}: {cause}")


def contradictions(at: Situation, rules: Sequence[DecisionRule]) -> list[str]:
    """Judged without arguments, so that the answer is the same for every move."""
    case = Case(at, None, None)
    firing = {rule.rule_id: rule for rule in rules if fires(rule, case)}
    exclusive = {
        " and ".join(sorted((rule_id, other)))
        for rule_id, rule in firing.items()
        for other in rule.exclusive_with
        if other in firing
    }
    return [f"rules {pair} exclude each other, and both fire" for pair in sorted(exclusive)] + [
        f"rule {route.rule_id} routes to {route.to}, which rule {block.rule_id} blocks"
        for route in firing.values()
        if route.kind == "route"
        for block in firing.values()
        if block.kind == "block" and (not block.moves or route.to in block.moves)
    ]
