"""Takes over a task that paused under format 1, which kept its notes among the task's answers."""

from dataclasses import replace

from fpf_core._seam import Person, Request, Vote
from fpf_langgraph._ledger.records import STARTED, CallRecord
from fpf_langgraph._runtime.calls import Call
from fpf_langgraph._runtime.changes import Json
from fpf_langgraph._runtime.draft import Draft
from fpf_langgraph._runtime.judging import Judging


def take_over(judging: Judging, notes: Json, message_id: str, call: Call, draft: Draft) -> None:
    """Write a call's part of the notes as its record, unless that has been done."""
    before = judging.record(draft, call)
    if before.status in STARTED or before.task or before.request_id:
        return
    record = _with_facts(judging, notes, call, draft, before)
    review = notes["reviews"].get(str(call.position))
    if review and record.status != "waiting":
        record = _with_review(judging, notes, review, call, draft, record)
    elif review and review["verdict"]:  # a question came after it
        reviewed = _with_review(judging, notes, review, call, draft, record)
        record = replace(
            reviewed, status="waiting", shown=record.shown, request_id=record.request_id
        )
    if record is not before:
        draft.records[call.key] = record
        draft.notes.waiting[call.key] = [message_id, call.position]
    call.ready(record)
    call.verdict = judging.judge(draft, call)


def _with_facts(
    judging: Judging, notes: Json, call: Call, draft: Draft, record: CallRecord
) -> CallRecord:
    for fact in notes["facts"]:
        if fact["position"] != call.position:
            continue
        if fact["time"] is not None:
            turn = judging.turn(draft.memory)
            turn.answer(fact["evidence_id"], fact["key"], fact["value"], fact["time"])
        elif fact["declined"] is not None:
            no = Vote(type="reject", time=0, message=fact["declined"])
            declined = Request(move=None, args="", asked_at=0, votes=(no,))
            record = replace(record, status="answered", request=declined)
        elif notes["waiting"]:
            shown = notes["waiting"]
            record = record.then("waiting", shown=shown, request_id=shown["fpf"]["request_id"])
    return record


def _with_review(
    judging: Judging, notes: Json, review: Json, call: Call, draft: Draft, record: CallRecord
) -> CallRecord:
    verdict = review["verdict"]
    edit = verdict and verdict.get("edited_action")
    name, args = (edit["name"], edit["args"]) if edit else (call.name, review["args"])
    prepared = call.prepare(name, args, None)
    turn = judging.turn(draft.memory)
    proposal = prepared.proposal
    if not edit and proposal.move is None:  # they were stored as the tool receives them
        proposal = replace(proposal, args=args, objection=None)
    request = replace(
        turn.ask(turn.judge(proposal)), reasons=None if edit else tuple(review["reasons"])
    )
    if review["map"] != judging.engine.program.bearings.digest_in_format_1():
        request = replace(request, rules="another map's")
    if verdict:
        by = review["approver"] and Person(
            review["approver"]["id"], tuple(review["approver"]["roles"])
        )
        vote = Vote(
            type=verdict["type"], by=by, time=request.asked_at, message=verdict.get("message") or ""
        )
        request = replace(request, votes=(vote,))
    stage = record.status if record.status == "suspended" else "answered" if verdict else "waiting"
    return replace(
        record,
        status=stage,
        tool=name,
        args=prepared.shown if edit else args,
        shown=None if verdict else _part_about(notes["waiting"], call),
        request=request,
        request_id=review["request_id"],
        edit=edit or None,
    )


def _part_about(request: Json | None, call: Call) -> Json | None:
    for at, about in enumerate(request["fpf"].get("calls", ()) if request else ()):
        if request and about["call_id"] == call.id:
            lists = {name: [request[name][at]] for name in ("action_requests", "review_configs")}
            return lists | {"fpf": request["fpf"] | {"calls": [about]}}
    return None
