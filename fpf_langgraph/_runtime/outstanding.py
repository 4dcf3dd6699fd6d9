"""Takes in what earlier turns have left outstanding: edits, settlements and calls left behind."""

import json
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from math import inf
from typing import Any

from fpf_core._seam import SECRETS, Footprint, Memory, Result
from fpf_core._seam.sensitive import Secret
from fpf_langgraph._ledger.records import LEFT, PAUSED, RECEIPT, CallRecord, turn_of
from fpf_langgraph._runtime import repeats, reporting
from fpf_langgraph._runtime.judging import Judging, may_have_an_effect, unsettled_of
from fpf_langgraph._runtime.repeats import is_by_code
from fpf_langgraph._runtime.state import Change, Json, Notes, changed, document_of, value_at

_EDITS_REMEMBERED = 16


def catch_up(judging: Judging, *, leaves_its_calls: bool = False) -> None:
    """Take in the checkpoint's imports and any settled calls, and withdraw what was left behind."""
    facts, draft = judging.facts, judging.draft
    if facts.edits:
        is_new = judging.snapshot.state.is_new
        owed = judging.debts()
        draft.memory, draft.notes = edited(draft.memory, draft.notes, facts.edits, is_new=is_new)
        draft.events += reporting.debt_events("forgiven", owed, apart_from=judging.debts())
    if facts.old_turn:
        facts.old_turn.take_in_records(judging)
    own = judging.keys_of_the_turn()
    if leaves_its_calls:
        own = {key for key, record in draft.records.items() if record.message == facts.message}
    for record in list(draft.records.values()):
        if record.status in PAUSED and record.key not in own and not record.is_in_review:
            _withdraw_if_left_behind(judging, record)
    take_in_outcomes(judging)


def edited(
    memory: Memory, notes: Notes, edits: Sequence[Json], *, is_new: bool
) -> tuple[Memory, Notes]:
    """The state with a checkpoint's edits made. It may change the notes that it is given.

    An edit with `changes` is the host's, and is made once. One with a whole `document` comes from a
    thread that had no ledger, as in shadow mode, and counts if it is ahead of the ledger's.
    """
    if not is_new and all(e.get("document", {}).get("step", inf) <= memory.step for e in edits):
        return memory, notes
    vault, document = memory.vault, document_of(memory)
    for edit in edits:
        if "document" in edit and (
            is_new or edit["document"].get("step", 0) > document.get("step", 0)
        ):
            spent = _greater(document.get("spent", {}), edit["document"].get("spent", {}))
            document = edit["document"] | {"spent": spent}
            notes = notes.with_an_agents(Notes.of(document))
        elif "changes" in edit and edit["id"] not in notes.edits:
            notes.edits = [*notes.edits, edit["id"]][-_EDITS_REMEMBERED:]
            changes = _keyed_for_this_thread(edit)
            document = changed(document, (Change(tuple(path), *rest) for path, *rest in changes))
            for path, rows in edit.get("additions", ()):
                whole = [*value_at(document, path, []), *rows]
                document = changed(document, [Change(tuple(path), whole)])
    vault.take_in(document.get(SECRETS, {}))
    memory = Memory.from_json(document)
    memory.vault = vault
    return memory, notes


def _greater(ours: Json, theirs: Json) -> Json:
    """Of each budget and key, the charges that come to more. A fork gives nothing back."""

    def total(charges: Sequence[Sequence[Any]]) -> Decimal:
        return sum((Decimal(amount) for _, amount in charges), Decimal(0))

    return {
        budget: {
            key: max((side.get(budget, {}).get(key, []) for side in (ours, theirs)), key=total)
            for key in ours.get(budget, {}) | theirs.get(budget, {})
        }
        for budget in ours | theirs
    }


def _keyed_for_this_thread(edit: Json) -> list[Any]:
    """The host makes an edit outside any turn, so its masks may lack the thread's own key."""
    held = [
        (path[1], value) for path, value, gone in edit["changes"] if path[0] == SECRETS and not gone
    ]
    text = json.dumps(edit["changes"])
    for mask, (value, shown) in held:
        text = text.replace(mask, Secret.of(value, shown, echo=Secret.under(mask, value).is_echo))
    return json.loads(text)  # type: ignore[no-any-return]


def take_in_outcomes(judging: Judging) -> None:
    """Take in what has become of calls whose workers did not say."""
    draft = judging.draft
    note_departure(judging)  # by the host's edit
    for record in draft.records.values():  # each as the settlements before it have left it
        if record.status == "unknown" and record.is_a_read:
            draft.records[record.key] = record.then("failed")
        elif record.status == "unknown":  # what its result might drop is judged both ways instead
            draft.memory.doubts.pop(record.key, None)
        elif record.status == "done" and not record.applied and record.life:
            apply_settlement(judging, record)


def note_departure(judging: Judging, *, is_placed: bool = False) -> None:
    """Keep the moves in doubt from leading anywhere, even if the thread comes back to their start.

    A later move that `is_placed` has set the position, if only to what it was.
    """
    draft = judging.draft
    here = draft.memory.context, draft.memory.state
    for record in draft.records.values():
        is_open = record.status == "unknown" or (record.status == "done" and not record.applied)
        may_lead = is_open and record.started_in not in (None, LEFT) and judging.is_ours(record)
        if may_lead and (is_placed or record.started_in != here):
            draft.records[record.key] = record.but(started_in=LEFT)


def keep_dropped_for_good(judging: Judging, footprint: Footprint) -> None:
    """What this move drops must not come back if one in doubt turns out not to have run."""
    records = judging.draft.records
    for record in records.values():
        if record.status == "unknown" and record.receipt and judging.is_ours(record):
            dropped = tuple(
                (name, key, held)
                for name, key, held in record.receipt.dropped
                if (name, key) not in footprint.drops and (name, None) not in footprint.drops
            )
            if dropped != record.receipt.dropped:
                records[record.key] = record.but(receipt=replace(record.receipt, dropped=dropped))


def apply_settlement(judging: Judging, record: CallRecord) -> None:
    """Bring position, evidence and budgets into line with the host's word on a call."""
    draft, call, stored = judging.draft, unsettled_of(record), record.result or {}
    ran = stored.get("ran") is not False and not stored.get("failed")
    has_no_place = not (call.footprint.leaves or call.footprint.gains or call.receipt.dropped)
    if not (judging.is_ours(record) or has_no_place):  # only its budgets are this agent's too
        if not ran and call.receipt.charges:
            judging.turn().take_back(replace(call.receipt, step=-1))
            draft.records[record.key] = record.but(receipt=replace(call.receipt, charges=()))
        return
    if judging.shared:
        judging.shared.finish(record.key, call.footprint)
    owed = judging.debts()
    said = judging.turn_beyond_doubt().settle(call, _result_in(stored), ran=ran)
    draft.events += reporting.debt_events("met", owed, apart_from=judging.debts())
    draft.events += reporting.debt_events("owed", judging.debts(), apart_from=owed)
    stored = stored | ({RECEIPT: said} if said else {})
    if stored.get("settled"):  # the host could mask only the fields that have sensitive names
        stored = stored | {"result": judging.turn().situation().shown(stored["result"])}
    record = record.but(result=stored) if stored else record
    repeats.note_receipt(draft.notes, record.key, said)
    if stored.get("settled") and record.tool in judging.policy.program.withholding:
        record = record.but(result=stored | {"is_withheld": True})
    receipt = record.receipt if ran else None
    draft.records[record.key] = record.then("done", applied=True, untold=True, receipt=receipt)
    note_departure(judging)


def _result_in(stored: dict[str, object]) -> Result | None:
    if stored.get("settled"):
        return None if stored["result"] is None else Result.of(stored["result"])
    return Result(stored["value"], stored["artifact"]) if "value" in stored else None


def _withdraw_if_left_behind(judging: Judging, record: CallRecord) -> None:
    """Agents that run in parallel wait for answers of their own, so not every request is."""
    facts = judging.facts
    is_own, message = record.agent == facts.place.agent, turn_of(record.message)
    is_of_this_turn = is_own and message == turn_of(facts.message)
    if is_of_this_turn and (facts.code or is_by_code(record.message)):
        return
    if is_own and record.message == facts.message and record.status != "suspended":
        _follow_a_rewritten_call(judging, record)
    elif not ((facts.run.has_input or facts.run.is_replay) and record.run != facts.run.id):
        interval = facts.since(message) if is_own else None
        if not (interval and interval.is_found and not is_of_this_turn):
            return
    if record.status == "suspended":
        leave_halfway(judging, record)
    else:
        withdraw(judging, record)


def withdraw(judging: Judging, record: CallRecord, **for_the_trail: str) -> None:
    """End a call that waits, with its request."""
    draft = judging.draft
    draft.records[record.key] = record.then("withdrawn").unasked()
    draft.events.append(reporting.call_event(record, "withdrawn") | for_the_trail)
    draft.withdrawn += [record] if record.shown else []


def _follow_a_rewritten_call(judging: Judging, record: CallRecord) -> None:
    """The host has changed a waiting call's arguments. A no to it must still stand."""
    for call in judging.facts.calls:
        if call.position == record.paused.position and call.key not in judging.draft.records:
            judging.write(record, key=call.key, args=None, revision=0)


def leave_halfway(judging: Judging, record: CallRecord) -> None:
    """End a call whose tool has paused and will not go on. A move may have had its effect."""
    footprint = record.footprint
    has_effect = footprint and may_have_an_effect(judging.policy, footprint.tool, footprint.move)
    left = record.then("unknown", in_doubt=True) if has_effect else record.then("withdrawn")
    judging.draft.records[record.key] = left
    judging.draft.events.append(reporting.call_event(record, left.status))
