"""Whether a move needs a person, and whether a person's yes covers it."""

from collections.abc import Sequence

from fpf_core._base.conditions import Undecided, Unevaluable
from fpf_core._base.fields import RISK_LEVELS
from fpf_core._base.freshness import CURRENT, OPERATIONAL, Record
from fpf_core._base.json import canonical, quoted
from fpf_core._compile.program import Move
from fpf_core._judge.case import Case, Situation

GUARD = "speech_act_validity"
MAX_DENIAL_CHARS = 300

_RISKY = RISK_LEVELS[RISK_LEVELS.index("high") :]


def find_reasons_to_ask(case: Case, move: Move) -> None:
    risk = case.at.memory.risk_level
    if move.bridge and not move.bridge.substitution_license and risk in _RISKY:
        case.escalate(GUARD, move.id, f"the bridge is unlicensed, and the risk is {risk}")
    if move.authorization is True:
        case.escalate(GUARD, move.id, "needs a person's yes")
    elif move.authorization:
        try:
            if move.authorization.test(case.lookup):
                case.escalate(GUARD, move.id, f"needs a person's yes: {move.authorization.source}")
        except Undecided:
            case.wait(GUARD, "authorization")
        except Unevaluable as error:
            case.escalate(GUARD, move.id, f"needs a person's yes, as the rule failed: {error}")


def look_for_approval(case: Case, move: Move) -> None:
    """Find a speech act that covers the move, or say what is wrong with each that does not."""
    for act_id, act in sorted(case.at.memory.speech_acts.items()):
        if act.value["move"] == move.id:
            if not (flaw := _flaw(case, move, act)):
                case.approval = act_id
                return
            case.escalate(GUARD, move.id, f"approval {quoted(act_id)} {flaw}")
    if (reason := case.at.memory.denials.get(move.id)) is not None:
        because = f": {quoted(reason, MAX_DENIAL_CHARS)}" if reason else ""
        case.escalate(GUARD, move.id, f"denied earlier{because}")


def _flaw(case: Case, move: Move, act: Record) -> str | None:
    if act.problem:
        return act.problem
    if OPERATIONAL.freshness(act, case.at) != CURRENT:
        return "has expired"
    if act.value["args"] != canonical(case.args or {}):
        return "is for other arguments"
    return wrong_person(case.at, move, act.value["approver"], act.value["roles"])


def wrong_person(
    at: Situation, move: Move, approver: str | None, roles: Sequence[str]
) -> str | None:
    """Say why this person may not approve the move, if they may not."""
    if move.authorizer_roles and at.implied_by(tuple(roles)).isdisjoint(move.authorizer_roles):
        return f"must come from someone with the role {' or '.join(move.authorizer_roles)}"
    if not move.self_approval:
        if not approver or not at.memory.actor:
            return "must come from someone other than the actor, so both must be identified"
        if approver == at.memory.actor:
            return "must come from someone other than the actor"
    return None
