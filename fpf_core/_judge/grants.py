"""Yeses that were given before the call. Each kind makes a request that comes already answered.

A grant is a remembered yes: it stands in for the people who gave it, on like calls of one thread.
A speech act is a yes that the host records.
"""

from dataclasses import asdict, replace

from fpf_core._base.conditions import Undecided, Unevaluable
from fpf_core._base.freshness import CURRENT, OPERATIONAL, Record
from fpf_core._base.json import digest, plain, quoted
from fpf_core._compile.program import Move
from fpf_core._judge.case import Case, Situation
from fpf_core._judge.keys import key_text
from fpf_core._judge.requests import Person, Request, Vote, digest_of_args, still_needs, unwanted
from fpf_core._judge.tiers import GUARD, UNAPPROVED, counted, on_the_case
from fpf_core._state.memory import Memory


def likeness(case: Case) -> dict[str, str] | None:
    """By tier, what a like call has in common with this one. None if no grant could cover it."""
    only_tiers_ask = case.tiers and len(case.tiers) == len(case.reasons_to_ask)
    if not only_tiers_ask or not all(tier.remembers for tier in case.tiers):
        return None
    keys = {}
    try:
        for tier in case.tiers:
            key = tier.remember_key
            keys[tier.id] = digest(key_text(key.evaluate(case.lookup))) if key else ""
    except (Undecided, Unevaluable):
        return None
    return keys


def remember(case: Case, request: Request, memory: Memory) -> None:
    """Keep a grant, if those who asked for one are enough by themselves."""
    votes = tuple(vote for vote in request.votes if vote.grant)
    keys = likeness(case) if votes else None
    if keys is None or counted(case, replace(request, votes=votes)).needed:
        return
    spans = [tier.remember_for for tier in case.tiers if tier.remember_for]
    terms = {
        "id": votes[-1].grant,
        "move": request.move,
        "rules": request.rules,
        "actor": request.actor,
        "keys": keys,
        "until": votes[0].time + min(spans) if spans else None,
        "votes": [{"time": vote.time} | asdict(vote.by or Person()) for vote in votes],
    }
    name = digest([request.move, request.actor, keys])[:16]
    memory.grants[name] = case.at.stamp(plain(terms))


def granted(case: Case) -> Request | None:
    """A grant that covers the call, as a request that comes already answered."""
    keys = likeness(case)
    if keys is None or case.move is None:
        return None
    at, move_id = case.at, case.move.id
    wanted = (move_id, at.program.digest_of(move_id), at.memory.actor)
    for grant in at.memory.grants.values():
        terms = grant.value
        is_like = keys.items() <= terms["keys"].items() and not has_lapsed(grant, at)
        if is_like and (terms["move"], terms["rules"], terms["actor"]) == wanted:
            args = digest_of_args(case.args)
            request = Request(move=move_id, args=args, asked_at=grant.time, votes=_votes(grant))
            request = counted(case, request)  # `approver_if` is put to this call too
            if not request.needed:
                return request
    return None


def has_lapsed(grant: Record, at: Situation) -> bool:
    return grant.value["until"] is not None and at.time >= grant.value["until"]


def revoke(memory: Memory, move_id: str) -> None:
    for name in [name for name, grant in memory.grants.items() if grant.value["move"] == move_id]:
        del memory.grants[name]


def _votes(grant: Record) -> tuple[Vote, ...]:
    return tuple(
        Vote(
            type="approve",
            by=Person(said["id"], tuple(said["roles"]), said["attributes"]),
            time=said["time"],
            grant=grant.value["id"],
        )
        for said in grant.value["votes"]
    )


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
