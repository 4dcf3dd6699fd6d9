"""The guards. Each looks at one aspect of a move and records what it finds on the case."""

from collections.abc import Callable
from typing import Any

from fpf_core._base.conditions import Undecided, Unevaluable
from fpf_core._base.freshness import CURRENT, OPERATIONAL
from fpf_core._base.json import cut
from fpf_core._base.outcome import OutcomeKind
from fpf_core._compile.program import Move, Program
from fpf_core._judge.budgets import weigh
from fpf_core._judge.case import Case, Situation
from fpf_core._judge.checks import run_checks
from fpf_core._judge.evidence import bind
from fpf_core._judge.origins import trace_origins
from fpf_core._judge.rules import apply_rules
from fpf_core._judge.sentences import find_what_to_confirm
from fpf_core._judge.tiers import find_reasons_to_ask

Guard = Callable[[Case, Move], None]


def role_conflict(case: Case, move: Move) -> None:
    for first, second in case.at.standing().conflicts:
        message = f"roles {first} and {second} are incompatible"
        case.block("role_conflict", first, OutcomeKind.ABSTAIN, message)


def expired_assignment(case: Case, move: Move) -> None:
    at, allowed = case.at, move.allowed_roles or ()
    if at.roles().isdisjoint(allowed):
        lapsed = at.implied_by(tuple(role for role, live in at.assigned() if not live))
        cause = "" if lapsed.isdisjoint(allowed) else ", and the assignment has expired"
        message = f"needs the role {' or '.join(allowed)}{cause}"
        case.block("expired_assignment", "allowed_roles", OutcomeKind.ABSTAIN, message)


def context_invariants(case: Case, move: Move) -> None:
    run_checks(case, move.invariants, "context_invariants")


def evidence_freshness(case: Case, move: Move) -> None:
    """Also `claim_scope`, which is the same look-up finding records under other keys only."""
    bind(case, move.needs, "evidence_freshness")


def gate_pass(case: Case, move: Move) -> None:
    run_checks(case, move.checks, "gate_pass")


def commitment_evidence(case: Case, move: Move) -> None:
    binding = [commitment for commitment in move.commitments if binds(case.at, commitment.id)]
    run_checks(case, binding, "commitment_evidence")


def planning_not_enactment(case: Case, move: Move) -> None:
    for work in move.required_work:
        record = case.at.memory.work.get(work)
        if record is None or OPERATIONAL.freshness(record, case.at) != CURRENT:
            message = f"{work} was too long ago: do it again" if record else f"do {work} first"
            message = case.at.doubt_about_move(work) or message
            case.block("planning_not_enactment", work, OutcomeKind.REVISE_PLAN, message)


def call_plan(case: Case, move: Move) -> None:
    for plan in move.plans:
        done = case.at.memory.plan_progress.get(plan.plan_id, 0) % len(plan.moves)
        # An earlier step may be redone, or work that has gone stale could never be renewed.
        if binds(case.at, plan.plan_id) and move.id not in plan.moves[: done + 1]:
            message = f"out of order in plan {plan.plan_id}: {plan.moves[done]} is next"
            message = case.at.doubt_about_move(plan.moves[done]) or message
            case.block("call_plan", plan.plan_id, OutcomeKind.REVISE_PLAN, message)


def decision_rules(case: Case, move: Move) -> None:
    apply_rules(case, move.rules)


def autonomy_budget(case: Case, move: Move) -> None:
    for cap in move.caps:
        weigh(case, cap)


def translation_loss(case: Case, move: Move) -> None:
    assert move.bridge
    case.warn(move.bridge.translation_loss)


def custom_guards(case: Case, move: Move) -> None:
    memory = case.at.memory
    facts = {
        "move": move.id,
        "context": memory.context,
        "state": memory.state,
        "roles": case.at.roles(),
        "risk_level": memory.risk_level,
    }

    def lookup(name: str) -> Any:
        return facts[name] if name in facts else case.lookup(name)

    for guard in case.at.program.custom_guards:
        try:
            answer = guard.evaluate(lookup)
        except Undecided:
            case.wait(guard.source, guard.source)
            continue
        except Unevaluable as error:
            message, told = f"{guard.source}: error: {error}", f"{guard.source} cannot be evaluated"
            case.block(guard.source, guard.source, OutcomeKind.ABSTAIN, message, told)
            continue
        if answer is not True:
            reason = cut(answer, 300) if answer and isinstance(answer, str) else "not allowed"
            case.block(guard.source, guard.source, OutcomeKind.ABSTAIN, f"{guard.source}: {reason}")


def binds(at: Situation, duty_id: str) -> bool:
    """A commitment or plan binds, however old, until the host releases it."""
    return at.memory.duties.get(duty_id, 0) is not None


def guards_of(program: Program, move: Move) -> tuple[Guard, ...]:
    """The guards that have anything to look at, in order. Evidence is bound before it is read."""
    table: list[tuple[object, Guard]] = [
        (program.incompatible_roles, role_conflict),
        (move.allowed_roles, expired_assignment),
        (move.invariants, context_invariants),
        (move.needs, evidence_freshness),
        (move.checks, gate_pass),
        (move.commitments, commitment_evidence),
        (move.required_work, planning_not_enactment),
        (move.plans, call_plan),
        (move.rules, decision_rules),
        (program.custom_guards, custom_guards),
        (move.caps, autonomy_budget),
        (move.bridge and move.bridge.translation_loss, translation_loss),
        (move.tiers or move.bridge, find_reasons_to_ask),
        (move.origins, trace_origins),
        (move.confirm, find_what_to_confirm),
    ]
    return tuple(guard for subject, guard in table if subject)
