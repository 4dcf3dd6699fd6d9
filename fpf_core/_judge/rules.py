"""Decision rules: which of them fire, and whether those that fire agree."""

from collections.abc import Sequence
from functools import partial

from fpf_core._base.fields import RISK_LEVELS
from fpf_core._base.freshness import CURRENT
from fpf_core._base.outcome import OutcomeKind
from fpf_core._declare import logic
from fpf_core._declare.primitives import DecisionRule
from fpf_core._judge.case import Case, Situation
from fpf_core._judge.checks import run_checks


def fires(rule: DecisionRule, case: Case) -> logic.Truth:
    return logic.truth_of(rule.condition, partial(_holds, case))


def _holds(case: Case, fact: logic.Fact) -> logic.Truth:
    at, subject = case.at, fact.subject
    match fact:
        case logic.EvidenceFresh():
            lifetime = at.program.lifetime_of(subject)
            records = at.memory.evidence.get(subject, {}).values()
            return any(not r.problem and lifetime.freshness(r, at) == CURRENT for r in records)
        case logic.GatePasses():
            return _gate_passes(Case(at, None, case.args), subject)
        case logic.RoleActive():
            return subject in at.roles()
        case logic.RiskAbove():
            return RISK_LEVELS.index(at.memory.risk_level) > RISK_LEVELS.index(subject)
        case logic.TransitionAvailable():
            return at.program.moves[subject].starts_at(at.memory.context, at.memory.state)
        case _:
            return at.memory.state == subject


def _gate_passes(case: Case, gate_id: str) -> logic.Truth:
    checks = case.at.program.gates[gate_id]
    run_checks(case, checks, "gate_pass")
    # An error is not a "no", or a rule that blocks when a gate passes would fail open.
    complaints = {check.complaint for check in checks}
    if case.lacking or any(blocker.message in complaints for blocker in case.blockers):
        return False
    return None if case.blockers or case.depends else True


def apply_rules(case: Case, rules: Sequence[DecisionRule]) -> None:
    for rule in rules:
        truth = fires(rule, case)
        text = rule.description or rule.label
        if truth is False:
            continue
        if rule.kind in ("hint", "warn"):
            if truth:
                prefix = "hint " if rule.kind == "hint" else ""
                case.warn(f"{prefix}{rule.rule_id}: {text}" if text else f"{prefix}{rule.rule_id}")
        elif truth is None and case.args is None:
            case.wait("logic", rule.rule_id)
        elif truth and rule.kind == "route":
            message = f"{rule.rule_id}: do {rule.to} instead" + (f" ({text})" if text else "")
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
