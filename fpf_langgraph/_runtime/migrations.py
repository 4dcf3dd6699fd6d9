"""All that reads what earlier releases left in a thread's checkpoints.

Format 1 and 2 kept a copy of the whole state under `fpf`. A task that paused in format 1 kept its
notes among its answers. One that paused in format 2, with a ledger in memory, saved a recovery
snapshot of its changes and its calls' records. Each is turned here into edits and records, which a
thread's next turn writes to the ledger.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pydantic import TypeAdapter

from fpf_core._seam import Person, Request, Vote
from fpf_core._seam.sensitive import STARS, Masker, Secret, with_leaves
from fpf_core._seam.values import digest, plain
from fpf_langgraph._ledger.records import STARTED, CallRecord
from fpf_langgraph._runtime.approvals import no_to
from fpf_langgraph._runtime.calls import Call
from fpf_langgraph._runtime.judging import Judging
from fpf_langgraph._runtime.repeats import fingerprint_of
from fpf_langgraph._runtime.state import NOTES, NOTES_FORMAT, Change, Json, changed, value_at

LARGE_EVIDENCE = "fpf_evidence"  # the key under which format 2 kept records that were large

_PLACE = "ledger"  # where a copy stood against the ledger
_ELSEWHERE = f"is kept under {LARGE_EVIDENCE}, and was not found there"
_RECORDS = TypeAdapter(list[CallRecord])


def pointer_for(copy: Json) -> Json:
    """A pointer that carries a copy of the state, for a ledger that lacks it."""
    if copy["format"] != 1:
        raise ValueError(
            f"this release reads guard state format {NOTES_FORMAT}, not {copy['format']}"
        )
    notes, place = copy.get(NOTES, {}), copy.get(_PLACE, {})
    document = {"id": "copy", "document": {k: v for k, v in copy.items() if k != "edits"}}
    pointer = {
        name: notes[name] for name in ("message", "outcomes", "refused_before") if name in notes
    }
    pointer |= {"generation": place["life"]} if "life" in place else {}
    edits = [document, *place.get("edits", ()), *copy.get("edits", ())]
    return pointer | {"is_legacy": True, "edits": edits}


def with_old_write(held: Json, write: Json) -> Json:
    """Take in what a task returned that finished before its siblings paused.

    In format 2 its changes are also in the ledger or the recovery snapshot. In format 1 they are
    only here, so they become an edit.
    """
    if "updates" in write:
        changes = (Change(tuple(path), value, gone) for _, path, value, gone in write["updates"])
        return held if held.get("format") == NOTES_FORMAT else changed(held, changes)
    steps = [[path, value, action] for action, path, value in write["changes"] if path[0] != NOTES]
    edit = {
        "id": write.get("id") or digest([write["state"], write["changes"]]),
        "changes": [
            [path, value, how == "delete"] for path, value, how in steps if how != "extend"
        ],
        "additions": [[path, value] for path, value, how in steps if how == "extend"],
    }
    held = held if held and write["changes"] else held | write["state"]
    return held | {"edits": [*held.get("edits", ()), edit]}


def finished_tasks(writes: Iterable[Json]) -> tuple[list[Json], set[int]]:
    """The edits of format 1's tasks that finished before a pause, and their calls' positions."""
    old = [write for write in writes if "changes" in write]
    paths = (path for write in old for _, path, _ in write["changes"])
    positions = {int(path[2]) for path in paths if [*path[:2]] == [NOTES, "outcomes"] and path[2:]}
    return [with_old_write({}, write)["edits"][-1] for write in old], positions


def recovery_name(agent: str) -> str:
    return f"spare-{digest(agent)[:16]}"


def with_recovery(edits: Sequence[Json], saved: Json) -> tuple[list[Json], list[CallRecord]]:
    """The pointer's edits with a paused task's changes laid over its copy, and its records."""
    if saved["format"] != 1:
        raise ValueError(f"this release reads recovery format 1, not {saved['format']}")
    copy: Json = next((edit["document"] for edit in edits if "document" in edit), {})
    if saved["seen"] > copy.get(_PLACE, {}).get("seen", 0):
        copy = changed(copy, (Change(tuple(path), *rest) for path, *rest in saved["changes"]))
    later = [edit for edit in edits if "document" not in edit]
    first = [{"id": "copy", "document": copy}] if "format" in copy else []
    return [*first, *later], _RECORDS.validate_python(saved["records"])


def lacks_large_evidence(edits: Sequence[Json]) -> bool:
    return any(_placeholders(edit["document"]) for edit in edits if "document" in edit)


def with_large_evidence(edits: Sequence[Json], saved: Iterable[Any]) -> list[Json]:
    """`saved` is each snapshot of that key, and each write to it, in the thread's checkpoints."""
    found: dict[tuple[Any, ...], Any] = {}
    for each in saved:
        for path, record in _large_records(getattr(each, "value", each)):
            found[(*path, *record[1:3])] = record

    def whole(document: Json) -> Json:
        held = ((path, value_at(document, path)) for path in _placeholders(document))
        return changed(document, [Change(p, found.get((*p[1:], *r[1:3]), r)) for p, r in held])

    return [e | {"document": whole(e["document"])} if "document" in e else e for e in edits]


def _placeholders(document: Json) -> list[tuple[str, ...]]:
    held = document.get("evidence", {}).items()
    return [
        ("evidence", name, k) for name, rs in held for k, r in rs.items() if r[3:] == [_ELSEWHERE]
    ]


def _large_records(saved: Json) -> Iterator[tuple[Sequence[str], Any]]:
    if "seal" in saved:
        return ((path, record) for path, record, is_gone in saved["changes"] if not is_gone)
    return (((name, key), record) for name, held in saved.items() for key, record in held.items())


def former_keys(thread_id: str, message_id: str, call: Call, masker: Masker | None) -> list[str]:
    """What formats 1 and 2 called this call: by its arguments, or with stars for secrets."""
    try:
        spellings = [plain(call.args)]
    except ValueError:  # too deep to judge, so it never ran
        return []
    if masker:
        hidden = masker.concealed(spellings[0])
        spellings.append(with_leaves(hidden, lambda v: STARS if isinstance(v, Secret) else v))
    named = [thread_id, message_id, call.position, call.id, call.name]
    return [digest([*named, args])[:40] for args in spellings]


def notes_of_a_paused_task(answers: Sequence[Any]) -> tuple[Json, int] | None:
    """Format 1's notes, and how many of the task's answers were the guard's."""
    entry = next((a for a in answers if isinstance(a, dict) and "fpf_notes" in a), None)
    return (entry["fpf_notes"], entry["end"]) if entry else None


def paused_tasks(answers_of_each: Iterable[Sequence[Any]]) -> tuple[list[Json], Json]:
    """The notes of a step's tasks, and any answers that came under LangGraph's ids for them."""
    found = [(answers, notes_of_a_paused_task(answers)) for answers in answers_of_each]
    paused = [(its[0], answers[its[1] :]) for answers, its in found if its]
    answered = {notes["shown"]: later[0] for notes, later in paused if later and notes["shown"]}
    return [notes for notes, _ in paused], answered


@dataclass(frozen=True, slots=True)
class OldTurn:
    """Writes what an earlier release knew of a turn's calls as their records, once it is open."""

    recovered: Sequence[CallRecord] = ()
    notes: Sequence[Json] = ()  # of each task that paused in format 1
    finished: Collection[int] = ()  # the positions of calls whose tasks have written their charges
    was_paused_by_a_tool: bool = False  # while one task ran all its calls

    def take_in_records(self, judging: Judging) -> None:
        judging.require(record.key for record in self.recovered)  # a run may have stored them
        for record in self.recovered:
            if record.key not in judging.draft.records:
                judging.draft.records[record.key] = record.but(revision=0)

    def convert(self, judging: Judging) -> None:
        calls = judging.facts.calls
        has_left_no_trace = self.was_paused_by_a_tool and not any(map(judging.find, calls))
        for call in calls:
            for notes in self.notes:
                _take_over(judging, notes, call)
            record = judging.find(call)
            if has_left_no_trace and call.name in judging.policy.move_tools:
                _put_in_doubt(judging, call)
            elif record and record.owner and not record.footprint and not record.applied:
                if call.position not in self.finished:
                    _charge_a_claim(judging, call, record)
            elif record and record.status == "failed" and record.in_doubt:
                judging.write(record, status="unknown")
            elif record and record.request and record.status not in STARTED:
                _forget_omitted_arguments(judging, call, record, record.request)


def _forget_omitted_arguments(
    judging: Judging, call: Call, record: CallRecord, request: Request
) -> None:
    """A map of format 1 read them as null. It is the same call, so its votes still count."""
    prepared = judging.prepared(call)
    args = prepared.proposal.args
    as_asked = _with_nulls_of(record.args, args)
    if prepared.proposal.objection or as_asked == args or not request.is_for(as_asked):
        return
    now = record.but(request=request.for_args(args))
    posted = tuple(
        replace(each, stamp=now.request_digest) if each.stamp == record.request_digest else each
        for each in record.posted
    )
    judging.write(now, args=prepared.shown, posted=posted)


def _with_nulls_of(shown: Any, args: Any) -> Any:
    """The arguments, with each null that they lack and that was shown."""
    if isinstance(shown, list) and isinstance(args, list) and len(shown) == len(args):
        return list(map(_with_nulls_of, shown, args))
    if not (isinstance(shown, dict) and isinstance(args, dict)):
        return args
    nulls = {name: None for name, value in shown.items() if value is None}
    return nulls | {name: _with_nulls_of(shown.get(name), value) for name, value in args.items()}


def _charge_a_claim(judging: Judging, call: Call, record: CallRecord) -> None:
    """Format 1 charged the thread for a call only as it ended, and in the checkpoint alone."""
    verdict = judging.as_run(call)
    receipt = judging.turn().start(verdict, record.key)
    claimed = record.but(receipt=receipt, footprint=verdict.footprint())
    judging.draft.records[record.key] = replace(claimed, life=judging.facts.place.generation)


def _put_in_doubt(judging: Judging, call: Call) -> None:
    """With no ledger, format 1 did not note which moves had run beside a tool that paused."""
    record, prepared = judging.record(call), judging.prepared(call)
    if not (prepared.proposal.objection or no_to(record)):
        started = record.but(status="unknown", in_doubt=True, fingerprint=fingerprint_of(prepared))
        _charge_a_claim(judging, call, judging.write(started, tool=call.name, args=prepared.shown))


def _take_over(judging: Judging, notes: Json, call: Call) -> None:
    """Write a call's part of the notes as its record, unless that has been done."""
    before = judging.record(call)
    if before.status in STARTED or before.run or before.request_id:
        return
    record = _with_facts(judging, notes, call, replace(before, tool=call.name))
    review = notes["reviews"].get(str(call.position))
    if review and record.status != "waiting":
        record = _with_review(judging, notes, review, call, record)
    elif review and review["verdict"]:  # a question came after it
        reviewed = _with_review(judging, notes, review, call, record)
        record = replace(
            reviewed, status="waiting", shown=record.shown, request_id=record.request_id
        )
    if record.request or record.shown:
        judging.write(record)


def _with_facts(judging: Judging, notes: Json, call: Call, record: CallRecord) -> CallRecord:
    for fact in notes["facts"]:
        if fact["position"] != call.position:
            continue
        if fact["time"] is not None:
            turn = judging.turn()
            turn.supply(fact["evidence_id"], fact["key"], fact["value"], fact["time"])
        elif fact["declined"] is not None:
            no = Vote(type="reject", time=0, message=fact["declined"])
            declined = Request(move=None, args="", asked_at=0, votes=(no,))
            record = record.but(status="answered", request=declined)
        elif notes["waiting"]:
            shown = notes["waiting"]
            record = record.then("waiting", shown=shown, request_id=shown["fpf"]["request_id"])
    return record


def _with_review(
    judging: Judging, notes: Json, review: Json, call: Call, record: CallRecord
) -> CallRecord:
    verdict = review["verdict"]
    edit = verdict and verdict.get("edited_action")
    name, args = (edit["name"], edit["args"]) if edit else (call.name, review["args"])
    prepared = call.prepare(name, args, None)
    turn = judging.turn()
    proposal = prepared.proposal
    if not edit and proposal.move is None:  # they were stored as the tool receives them
        proposal = replace(proposal, args=args, objection=None)
    request = replace(
        turn.ask(turn.judge(proposal)), reasons=None if edit else tuple(review["reasons"])
    )
    if review["map"] != judging.policy.program.bearings.digest_in_format_1():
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
