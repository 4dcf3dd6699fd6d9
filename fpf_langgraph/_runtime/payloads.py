"""What a person is shown. The outer keys are those of LangChain's `HumanInTheLoopMiddleware`."""

from typing import Any

from fpf_core import OutcomeKind
from fpf_core._seam import MAX_DENIAL_CHARS, NO_KEY, Request, Verdict, named
from fpf_core._seam.values import canonical, iso_time, parsed, quoted, spelled_duration
from fpf_langgraph._runtime.calls import Prepared
from fpf_langgraph._runtime.decisions import votes_on
from fpf_langgraph._runtime.state import Json

REQUEST_FORMAT = 1
A_YES = ("", "")  # the subject of a request that asks for no evidence

_MAX_ARGUMENT_CHARS = 2000
_MAX_EVIDENCE_CHARS = 300
_MOST_RECORDS_SHOWN = 20


def request_about(
    prepared: Prepared, verdict: Verdict, request: Request | None, request_id: str, map_sha256: str
) -> Json:
    """One call's part of a request: for a yes, or an ASK for a person, or an AWAIT for an event."""
    tool, args = prepared.proposal.tool, prepared.shown
    assert verdict.move
    header = {
        "format": REQUEST_FORMAT,
        "kind": verdict.kind.value if verdict.question else "authorize",
        "request_id": request_id,
        "map": map_sha256,
        "actor": verdict.at.memory.actor,
    }
    if verdict.question:
        evidence, key = verdict.question
        return {
            "question" if verdict.kind is OutcomeKind.ASK else "event": evidence.prompt,
            "fpf": header
            | {"evidence": evidence.id, "key": parsed(key or NO_KEY), "move": verdict.move.id}
            | {"call_id": verdict.proposal.id, "tool": tool, "args": args},
        }
    assert request
    about, allowed = verdict.at.displayed(_details(verdict, request)), _on_offer(verdict, request)
    description = _description(prepared, verdict, request, about)
    return {
        "action_requests": [{"name": tool, "args": args, "description": description}],
        "review_configs": [{"action_name": tool, "allowed_decisions": allowed}],
        "fpf": header | {"deadline": about["deadline"], "calls": [about]},
    }


def subject_of(request: Json) -> tuple[str, str]:
    """The evidence and key that a request asks for, or `A_YES`."""
    header = request["fpf"]
    return (header["evidence"], canonical(header["key"])) if "evidence" in header else A_YES


def call_in(request: Json) -> Json:
    """What a request says of its first call: at least its `call_id` and `move`."""
    header: Json = request["fpf"]
    return header["calls"][0] if "calls" in header else header


def needed_by(request: Request) -> list[Json]:
    """For each tier that has yet to be met, how many more must say yes, and who may."""
    return [
        {"roles": list(quorum.roles), "count": quorum.missing, "approver_if": quorum.approver_if}
        for quorum in request.needed
    ]


def _on_offer(verdict: Verdict, request: Request) -> list[str]:
    """A reply in the tool's place is taken unless `allow` forbids it, and offered if it says so."""
    is_chosen = any(tier.allow for tier in verdict.case.tiers)
    return [answer for answer in request.allow if is_chosen or answer != "respond"]


def _details(verdict: Verdict, request: Request) -> Json:
    move = verdict.move
    assert move
    records = {
        (evidence.id, key): (evidence, record) for evidence, key, record in verdict.relied_on
    }
    basis = [
        {
            "id": evidence_id,
            "key": parsed(key),
            "summary": _summary(evidence_id, key, verdict.at.displayed(record.value)),
            "deadline": iso_time(evidence.lapse_of(record, verdict.at)),
        }
        for (evidence_id, key), (evidence, record) in records.items()
    ]
    denial = verdict.at.memory.denials.get(move.id)
    return {
        "call_id": verdict.proposal.id,
        "move": move.id,
        "reasons": [reason.message for reason in verdict.reasons_to_ask],
        **verdict.citations,
        "evidence": basis,
        "deadline": iso_time(request.expires_at),
        "votes": votes_on(request),
        "needed": needed_by(request),
        "may_remember": request.may_remember,
        "remembered": _likeness(verdict) if request.may_remember else None,
        "alternatives": list(move.alternatives),
        "denials": [] if denial is None else [denial],
        "authorizer_roles": list(move.authorizer_roles or ()),
        "warnings": verdict.outcome().warnings,
    }


def _summary(evidence_id: str, key: str, value: Any) -> str:
    name = named(evidence_id, key)
    return name if value is None else f"{name}: {quoted(value, _MAX_EVIDENCE_CHARS)}"


def _description(prepared: Prepared, verdict: Verdict, request: Request, about: Json) -> str:
    """Plain text, one fact a line. Outside data is quoted, so it cannot add a line of its own."""
    assert verdict.move
    basis = [record["summary"] for record in about["evidence"]]
    hidden = len(basis) - _MOST_RECORDS_SHOWN
    if hidden > 0:
        basis[_MOST_RECORDS_SHOWN:] = [f"{hidden} more records"]
    facts = {
        "Will run": [f"{prepared.proposal.tool} {quoted(prepared.shown, _MAX_ARGUMENT_CHARS)}"],
        "Why you are asked": about["reasons"],
        "Evidence": basis,
        "Answer before": [iso_time(request.expires_at, "seconds")],
        "Warning": about["warnings"],
        "Denied earlier": [quoted(denial, MAX_DENIAL_CHARS) for denial in about["denials"]],
        **_progress(request),
        "May be remembered": [about["remembered"]],
        "Safe alternatives": [", ".join(about["alternatives"])],
    }
    lines = [f"{topic}: {fact}" for topic, each in facts.items() for fact in each if fact]
    return "\n".join([" ".join(verdict.move.label.split()) or about["move"], *lines])


def _progress(request: Request) -> dict[str, list[str]]:
    first, *others = request.quorums
    if not (others or request.votes or first.count > 1 or first.approver_if):
        return {"Who may approve": [" or ".join(first.roles)]}
    voters = [vote.by.id if vote.by else None for vote in request.votes]
    return {
        "Has a yes from": [quoted(name) if name else "someone" for name in voters],
        "Needs a yes from": list(dict.fromkeys(q.described(q.missing) for q in request.needed)),
    }


def _likeness(verdict: Verdict) -> str:
    """What a person agrees to, if they ask for their yes to be remembered."""
    tiers = verdict.case.tiers
    keys = dict.fromkeys(tier.remember_key.source for tier in tiers if tier.remember_key)
    calls = f"calls with the same {' and '.join(keys)}" if keys else "any call of this move"
    spans = [tier.remember_for for tier in tiers if tier.remember_for]
    span = f", for {spelled_duration(min(spans))}" if spans else ""
    return f"for {calls} in this thread{span}"
