"""Yeses that the host records before the call. Together they make a request that is answered."""

from dataclasses import replace

from fpf_core._base.freshness import CURRENT, OPERATIONAL, Record
from fpf_core._base.json import digest, quoted
from fpf_core._compile.program import Move
from fpf_core._judge.case import Case
from fpf_core._judge.requests import Person, Request, Vote, digest_of_args
from fpf_core._judge.tiers import GUARD, UNAPPROVED, counted, on_the_case
from fpf_core._judge.voters import still_needs, unwanted


def spoken(case: Case, move: Move) -> Request | None:
    """Find speech acts that cover the call, or say what is wrong with each that does not count."""
    acts = [pair for pair in case.at.memory.speech_acts.items() if pair[1].value["move"] == move.id]
    if not acts:
        return None
    args = digest_of_args(case.args)
    request = counted(case, Request(move=move.id, args=args, asked_at=case.at.time))
    used = []
    for act_id, act in sorted(acts):
        terms = act.value
        by = Person(terms["approver"], tuple(terms["roles"]), terms.get("attributes", {}))
        flaw = _flaw(case, request, act, by)
        if flaw:
            case.remark(GUARD, move.id, f"approval {quoted(act_id)} {flaw}", UNAPPROVED)
            continue
        used.append(act_id)
        vote = Vote(type="approve", by=by, time=act.time)
        request = counted(case, replace(request, votes=(*request.votes, vote)))
        if not request.needed:
            case.speech_acts = tuple(used)
            return request
    if used:
        case.remark(GUARD, move.id, still_needs(request), UNAPPROVED)
    return None


def _flaw(case: Case, request: Request, act: Record, by: Person) -> str | None:
    if act.problem:
        return act.problem
    is_late = any(tier.expires and case.at.time >= act.time + tier.expires for tier in case.tiers)
    if is_late or OPERATIONAL.freshness(act, case.at) != CURRENT:
        return "has expired"
    if digest(act.value["args"]) != request.args:
        return "is for other arguments"
    shortfall = unwanted(request, by, on_the_case(case))
    return shortfall.text if shortfall else None
