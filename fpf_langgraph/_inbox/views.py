"""Calls as the page shows them. It is sent each value as text too, which it shows as it is."""

import json
from collections.abc import Sequence
from typing import Any

from fpf_core._seam import Person, Request, described
from fpf_langgraph._inbox.desk import Desk
from fpf_langgraph._inbox.forms import is_masked
from fpf_langgraph._ledger.queue import is_open
from fpf_langgraph._ledger.records import CallRecord
from fpf_langgraph._ledger.trail import Event
from fpf_langgraph._runtime.changes import Json
from fpf_langgraph._runtime.payloads import call_in, iso_time

_NEW_GROUNDS = ("asked", "edited", "started")


def summary(record: CallRecord, terms: Request | None, now: float) -> Json:
    """One line of a list. A call that has lost its request is shown with the `terms` it had."""
    terms = record.request or terms
    return {
        "id": f"{record.key}.{record.stamp}",
        "thread_id": record.thread_id,
        "title": record.paused.label or record.tool,
        "tool": record.tool,
        "fields": _fields(record.args),
        "status": _status(record, terms, now),
        "actor": terms.actor if terms else None,
        "asked_at": iso_time(record.paused.asked_at),
        "expires_at": iso_time(terms.expires_at) if terms else None,
        "votes": _votes(record, terms),
        "quorums": [
            {"who": described(quorum, quorum.count), "count": quorum.count, "given": quorum.given}
            for quorum in (terms.quorums if terms else ())
        ],
    }


def details(desk: Desk, record: CallRecord, terms: Request | None) -> Json:
    """All that a person needs to decide, and what they may do."""
    events = desk.events_of(record)
    # What was asked before an edit is no ground for the call that it has become.
    grounds = next((e for e in reversed(events) if e["event"] in _NEW_GROUNDS), {})
    about = call_in(record.shown) if record.shown and is_open(record) else {}
    request = record.request if desk.may_answer(record) else None
    view = summary(record, terms, desk.clock().timestamp())
    return view | {
        "reasons": about.get("reasons") or grounds.get("reasons", []),
        "evidence": _evidence(grounds.get("evidence", []), about.get("evidence", [])),
        "warnings": about.get("warnings", []),
        "denials": about.get("denials", []),
        "alternatives": about.get("alternatives", []),
        "remembered": about.get("remembered"),
        "events": [_event(event) for event in events],
        "is_stuck": view["status"] in ("delivering", "overdue") and desk.is_stuck(record),
        "may": {
            "approve": request is not None,
            "edit": request is not None and "edit" in request.allow,
            "remember": request is not None and request.may_remember,
            "reject": desk.may_reject(record),
            "settle": record.status == "unknown",
        },
    }


def _status(record: CallRecord, terms: Request | None, now: float) -> str:
    if record.status == "waiting" and terms and terms.is_expired(now):
        return "overdue"
    if record.status == "waiting" and record.posted:
        return "delivering"
    if record.status == "answered" and terms and terms.no:
        return "rejected"
    if record.status == "done":
        result = record.result or {}
        if result.get("settled"):
            return "ran" if result["ran"] else "did_not_run"
        return "failed" if result.get("failed") else "ran"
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
    said = event.get("message") or event.get("reason") or event.get("result")
    return {
        "event": event["event"],
        "time": event["time"],
        "by": by.get("id"),
        "vote": event.get("vote"),
        "ran": event.get("ran"),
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
