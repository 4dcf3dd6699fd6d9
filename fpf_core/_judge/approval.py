"""Whether a move needs a person, and whether what people have said covers it."""

from fpf_core._base.conditions import Undecided, Unevaluable
from fpf_core._base.fields import RISK_LEVELS
from fpf_core._base.freshness import CURRENT, OPERATIONAL, Record
from fpf_core._base.json import digest, quoted
from fpf_core._compile.program import Move
from fpf_core._judge.case import Case
from fpf_core._judge.requests import (
    MAX_DENIAL_CHARS,
    Cause,
    Person,
    Request,
    Shortfall,
    Vote,
    digest_of_args,
)

__all__ = [
    "MAX_DENIAL_CHARS",
    "find_reasons_to_ask",
    "is_approved",
    "request_for",
    "request_in",
    "what_changed",
    "wrong_person",
]

GUARD = "speech_act_validity"

_NEEDS = "needs a person's yes"
_RISKY = RISK_LEVELS[RISK_LEVELS.index("high") :]


def find_reasons_to_ask(case: Case, move: Move) -> None:
    risk = case.at.memory.risk_level
    if move.bridge and not move.bridge.substitution_license and risk in _RISKY:
        case.escalate(GUARD, move.id, f"the bridge is unlicensed, and the risk is {risk}")
    if move.authorization is True:
        case.escalate(GUARD, move.id, _NEEDS)
    elif move.authorization:
        try:
            if move.authorization.test(case.lookup):
                case.escalate(GUARD, move.id, f"{_NEEDS}: {move.authorization.source}", _NEEDS)
        except Undecided:
            case.wait(GUARD, "authorization")
        except Unevaluable as error:
            case.escalate(GUARD, move.id, f"{_NEEDS}, as the rule failed: {error}", _NEEDS)


def request_for(case: Case) -> Request:
    """What to put to a person. A yes to it covers these arguments, rules and reasons alone."""
    return Request(
        move=case.move.id if case.move else None,
        args=digest_of_args(case.args),
        rules=case.at.program.digest_of(case.move.id) if case.move else None,
        reasons=_reasons(case),
        asked_at=case.at.time,
    )


def is_approved(case: Case, move: Move, request: Request | None) -> bool:
    """Weigh the call's own request or, with none, the speech acts. Notes what falls short."""
    if request is None:
        if not case.escalations or _find_speech_act(case, move):
            return True
    else:
        case.shortfall = _shortfall(case, move, request)
        if case.shortfall is None:
            return True
        # The reason to ask may have gone, but a question that was put still wants its answer.
        if case.shortfall.cause is Cause.SAID_NO or not case.escalations:
            case.escalate(GUARD, move.id, case.shortfall.text)
    denial = case.at.memory.denials.get(move.id)
    if denial is not None:
        because = f": {quoted(denial, MAX_DENIAL_CHARS)}" if denial else ""
        case.escalate(GUARD, move.id, f"denied earlier{because}")
    return False


def what_changed(case: Case, request: Request) -> Shortfall | None:
    """Say how the call is no longer the one that people were shown, if it is not."""
    move_id = case.move.id if case.move else None
    rules = case.at.program.digest_of(move_id) if move_id and request.rules else None
    if (request.move, request.rules) != (move_id, rules):
        return Shortfall(Cause.RULES_CHANGED, "was asked for under other rules")
    if request.args != digest_of_args(case.args):
        return Shortfall(Cause.ARGUMENTS_CHANGED, "is for other arguments")
    if request.reasons is not None and not set(_reasons(case)) <= set(request.reasons):
        return Shortfall(Cause.NEW_REASON, "was asked for before there was a new reason to ask")
    return None


def wrong_person(case: Case, person: Person | None) -> Shortfall | None:
    """Say why this person may not approve the case's move, if they may not."""
    move, actor, person = case.move, case.at.memory.actor, person or Person()
    if move is None:
        return None
    if move.authorizer_roles and case.at.implied_by(person.roles).isdisjoint(move.authorizer_roles):
        who = f"someone with the role {' or '.join(move.authorizer_roles)}"
    elif not move.self_approval and not (person.id and actor):
        who = "someone other than the actor, so both must be identified"
    elif not move.self_approval and person.id == actor:
        who = "someone other than the actor"
    else:
        return None
    return Shortfall(Cause.WRONG_PERSON, f"must come from {who}")


def _reasons(case: Case) -> tuple[str, ...]:
    return tuple(sorted({f"{reason.guard}:{reason.rule}" for reason in case.escalations}))


def _shortfall(case: Case, move: Move, request: Request) -> Shortfall | None:
    if request.no:
        return Shortfall(Cause.SAID_NO, f"a person said no: {quoted(request.no.message)}")
    if not request.votes:
        return Shortfall(Cause.UNANSWERED, "it was put to a person, who has not answered")
    flaws = (wrong_person(case, vote.by) for vote in request.votes)
    return what_changed(case, request) or next(filter(None, flaws), None)


def _find_speech_act(case: Case, move: Move) -> bool:
    """Find a speech act that covers the move, or say what is wrong with each that does not."""
    for act_id, act in sorted(case.at.memory.speech_acts.items()):
        if act.value["move"] == move.id:
            flaw = _flaw_of_speech_act(case, move, act)
            if flaw is None:
                case.approval = act_id
                return True
            case.escalate(GUARD, move.id, f"approval {quoted(act_id)} {flaw}")
    return False


def _flaw_of_speech_act(case: Case, move: Move, act: Record) -> str | None:
    if act.problem:
        return act.problem
    if OPERATIONAL.freshness(act, case.at) != CURRENT:
        return "has expired"
    shortfall = _shortfall(case, move, request_in(act))
    return shortfall.text if shortfall else None


def request_in(act: Record) -> Request:
    """A speech act is a request that comes already answered."""
    approver = Person(act.value["approver"], tuple(act.value["roles"]))
    return Request(
        move=act.value["move"],
        args=digest(act.value["args"]),
        asked_at=act.time,
        votes=(Vote(type="approve", by=approver, time=act.time),),
    )
