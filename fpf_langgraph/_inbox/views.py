"""Calls as the page shows them. It is sent each value as text too, which it shows as it is."""

import json
from collections.abc import Sequence
from typing import Any

from fpf_core._seam import MAX_DENIAL_CHARS, Person, Request
from fpf_core._seam.values import iso_time
from fpf_langgraph._inbox.forms import is_masked
from fpf_langgraph._inbox.session import ReviewerSession
from fpf_langgraph._ledger import OpenCommitment
from fpf_langgraph._ledger.queue import is_open
from fpf_langgraph._ledger.records import CallRecord, Event
from fpf_langgraph._runtime.payloads import call_in
from fpf_langgraph._runtime.state import Json

_SAID = ("error", "message", "confirmation", "reason", "result", "value")  # the first that it has
OWED = "owed-"  # begins the id of a commitment, which no call's key does

_LISTS_OF_A_CALL = (
    *("quorums", "votes", "reasons", "cites", "evidence"),
    *("warnings", "denials", "alternatives", "events"),
)
_NEW_GROUNDS = ("asked", "edited", "started")


def summary(record: CallRecord, terms: Request | None, now: float) -> Json:
    """One line of a list. A call that has lost its request is shown with the `terms` it had."""
    terms = record.request or terms
    shown = record.shown or {}
    return {
        "id": f"{record.key}.{record.request_digest}",
        "thread_id": record.thread_id,
        "title": record.paused.label or record.tool,
        "tool": record.tool,
        "fields": _fields(record.args),
        "question": shown.get("question") if is_open(record) else None,
        "status": _status(record, terms, now),
        "actor": terms.actor if terms else record.paused.actor,
        "asked_at": iso_time(record.paused.asked_at),
        "expires_at": iso_time(terms.expires_at) if terms else None,
        "votes": _votes(record, terms),
        "quorums": [
            {"who": quorum.described(quorum.count), "count": quorum.count, "given": quorum.given}
            for quorum in (terms.quorums if terms else ())
        ],
    }


def details(session: ReviewerSession, record: CallRecord, terms: Request | None) -> Json:
    """All that a person needs to decide, and what they may do."""
    events = session.events_of(record)
    # What was asked before an edit is no ground for the call that it has become.
    grounds = next((e for e in reversed(events) if e["event"] in _NEW_GROUNDS), {})
    about = (
        call_in(record.shown) if record.shown and is_open(record) and record.up_for_a_vote else {}
    )
    may = {kind: session.may(kind, record) for kind in ("approve", "edit", "reject", "answer")}
    mine = [e for e in events if session.reviewer.goes_by((e.get("by") or {}).get("id"))]
    job = session.trouble_with(record)
    view = summary(record, terms, session.clock().timestamp())
    return view | {
        "reasons": about.get("reasons") or grounds.get("reasons", []),
        "cites": about.get("cites") or grounds.get("cites", []),
        "evidence": _evidence(grounds.get("evidence", []), about.get("evidence", [])),
        "warnings": about.get("warnings", []),
        "denials": about.get("denials", []),
        "alternatives": about.get("alternatives", []),
        "remembered": about.get("remembered"),
        "events": [_event(event) for event in events],
        "has_answered": session.reviewer.has_answered(record),
        "problem": mine[-1]["reason"] if mine and mine[-1]["event"] == "void" else None,
        "error": record.error,
        "is_in_review": record.is_in_review,
        "stuck": job and {"problem": job.problem, "is_parked": job.is_parked},
        "longest_message": MAX_DENIAL_CHARS,
        "may": may
        | {
            "remember": may["approve"] and bool(record.request and record.request.may_remember),
            "settle": record.status == "unknown" and session.may_settle(terms),
            "retry": job is not None and session.is_operator,
        },
    }


def commitment(owed: OpenCommitment) -> Json:
    """An open commitment, as a line of a list and as its details, in the shape of a call's."""
    return {name: [] for name in _LISTS_OF_A_CALL} | {
        "id": f"{OWED}{owed.id}",
        "thread_id": owed.thread_id,
        "title": owed.description,
        "tool": owed.commitment,
        "fields": _fields(None if owed.key is None else {"key": owed.key}),
        "status": "owed",
        "actor": owed.actor,
        "asked_at": owed.left_at.isoformat(),
        "may": {"dismiss": True},
    }


def _status(record: CallRecord, terms: Request | None, now: float) -> str:
    if record.status == "waiting" and record.posted:  # which counts from when it was taken
        return "delivering"
    if record.status == "waiting" and terms and terms.is_expired(now):
        return "overdue"
    if record.status == "answered" and terms and terms.no:
        return "rejected"
    if record.status == "done":
        result = record.result or {}
        if result.get("settled"):
            return "ran" if result["ran"] else "did_not_run"
        return "failed" if record.error or result.get("failed") else "ran"
    return record.status


def _votes(record: CallRecord, terms: Request | None) -> list[Json]:
    return [
        {
            "by": _name(vote.by),
            "type": vote.type,
            "time": iso_time(vote.time),
            "message": vote.message,
        }
        for vote in (terms.votes if terms else ())
    ] + [
        {"by": _name(posted.by), "type": posted.choice["type"], "time": None, "message": ""}
        for posted in record.posted
        if posted.choice["type"] != "answer"
    ]


def _evidence(told: Sequence[Json], shown: Sequence[Json]) -> list[Json]:
    """The trail has each record's value, and the request only a line about it."""
    if not told:
        return [{"id": each["id"], "fields": _fields(each["summary"])} for each in shown]
    return [
        {
            "id": each["id"],
            "key": None if each["key"] is None else _text(each["key"]),
            "learned": each["learned"],
            "fields": _fields(each["value"]),
        }
        for each in told
    ]


def _event(event: Event) -> Json:
    by = event.get("by") or {}
    said = next((event[name] for name in _SAID if event.get(name) not in (None, "")), None)
    return {
        "event": event["event"],
        "time": event["time"],
        "by": by.get("id"),
        "vote": event.get("vote"),
        "ran": event.get("ran"),
        "confirmed": event.get("confirmed", False),
        "fields": _fields(event.get("args")) if event["event"] in ("asked", "edited") else [],
        "text": None if said is None else _text(said),
    }


def _fields(value: Any) -> list[Json]:
    named = value if isinstance(value, dict) else {} if value is None else {"": value}
    return [
        {
            "name": name,
            "text": _text(each),
            "kind": "json" if isinstance(each, dict | list) else "plain",
            "is_masked": is_masked(each),
        }
        for name, each in named.items()
    ]


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)


def _name(person: Person | None) -> str | None:
    return person.id if person else None
