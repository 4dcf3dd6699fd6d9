"""Calls that outlast their turn: for the user's own yes, or for a review in the background.

Such a call is answered at once with the news that it has not run, and the conversation goes on. Its
record stays. A later call *takes it up* by pointing to that record, so it runs once however often
the yes is given, and under every rule that holds for any other call.

So that no yes is lost, two more kinds are taken up by the same call, until the user writes: one
that is *stranded*, as a crash or a rival run has lost its pause, and one that had a yes and was
refused only because a lookup failed. A call that only repeats one which the model has not seen
succeed points to that one's record in the same way.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping

from fpf_core import OutcomeKind
from fpf_core._seam import Verdict, objection
from fpf_langgraph._ledger.records import STARTED, CallRecord, Deferred
from fpf_langgraph._runtime import outstanding, repeats, reporting, wording
from fpf_langgraph._runtime.calls import Call
from fpf_langgraph._runtime.judging import Judging
from fpf_langgraph._runtime.repeats import is_by_code
from fpf_langgraph._runtime.snapshot import Report

_ID_CHARS = 6

_SENT_ALREADY = objection("in_review", "it has been sent for review already, and is not done yet")
_NO_LONGER_WAITS = objection("withdrawn", "its review has ended")


def waits_for_the_user(judging: Judging, call: Call, verdict: Verdict) -> bool:
    """No reviewer is asked about any call of a turn until the user has confirmed what they must."""
    if verdict.kind is not OutcomeKind.ESCALATE:
        return False
    admitted = judging.draft.progress.admitted or {}
    is_unasked = judging.record(call).request is None and call in judging.facts.calls
    return bool(verdict.confirmation) or (
        is_unasked and any(each.is_open and each.confirmation for each in admitted.values())
    )


def is_for_the_background(judging: Judging, verdict: Verdict) -> bool:
    """Only the outermost agent can be woken later. Any other pauses for its review."""
    tiers = verdict.move.tiers if verdict.move and not judging.facts.place.agent else ()
    may_be = judging.facts.has_the_user and any(tier.background for tier in tiers)
    return may_be and judging.turn().ask(verdict).background


def deferred(judging: Judging, call: Call) -> Deferred:
    """What a later call needs in order to take this one up."""
    prepared = call.prepare(call.name, call.args, None)
    storable = call.accept_edit({"name": call.name, "args": call.args}, prepared)
    return judging.record(call).deferred or Deferred(
        call_id=call.id,
        name=call.name,
        args=storable["args"],
        fingerprint=repeats.fingerprint_of(prepared),
    )


def put_to_the_user(judging: Judging, call: Call, verdict: Verdict) -> None:
    record, prepared = judging.record(call), judging.prepared(call)
    record = judging.write(
        record,
        "unconfirmed",
        tool=prepared.proposal.tool,
        args=prepared.shown,
        shown=None,
        confirmed="",
        deferred=deferred(judging, call),
    )
    judging.draft.events.append(reporting.confirmation_event(record, prepared, verdict))


def tie_to_earlier_calls(judging: Judging) -> None:
    """Have each call that only carries on or repeats an earlier one share that one's record."""
    for call in judging.facts.calls:
        _take_up(judging, call)
        _forget_if_replayed(judging, call)
        _answer_from_an_earlier_call(judging, call)
    if judging.makes_a_move:
        _withdraw_stranded(judging)


def _forget_if_replayed(judging: Judging, call: Call) -> None:
    """A replay asks anew what got no yes, and makes a read anew."""
    record, run = judging.find(call), judging.facts.run
    if record and run.is_replay and record.run != run.id:
        if record.status in ("rejected", "expired"):
            judging.write(record.then("refused").unasked())
        elif record.status == "done" and record.is_a_read and not judging.makes_a_move:
            judging.write(record.again())


def _answer_from_an_earlier_call(judging: Judging, call: Call) -> None:
    """Point a call that only repeats one which the model has not seen succeed to that one."""
    record = judging.find(call)
    if record and not (record.key == call.key and record.status in ("waiting", "answered")):
        return
    twin = judging.unseen_twin(judging.prepared(call))
    if record:  # people are asked about a retry, and the first attempt may turn out to have run
        if not (twin and twin.untold and twin.has_run):
            return
        outstanding.withdraw(judging, record)
    # A person who approved the call is asked again, and told that it has run.
    # But nobody is asked about one that a rival run has made on this call's own unspent yes.
    needs_a_yes = twin and twin.request and twin.key not in judging.draft.notes.unspent
    has_run = twin and twin.has_run and (twin.untold or not needs_a_yes)
    has_lapsed = twin and twin.request and twin.request.is_expired(judging.snapshot.now.timestamp())
    if twin and (has_run or (judging.is_safe_to_retry(twin) and not has_lapsed)):
        judging.point(call, to=twin)


def _take_up(judging: Judging, call: Call) -> None:
    """Point a call to the one that it carries on, if there is one."""
    unspent = judging.draft.notes.unspent
    judging.require([*judging.facts.confirmed, *filter(None, [call.review]), *unspent])
    record = None if judging.find(call) else next(_carried_on_by(judging, call), None)
    if record:
        judging.point(call, to=record)
        if record.status == "unconfirmed":
            judging.write(record, confirmed=judging.facts.confirmed[record.key])


def _carried_on_by(judging: Judging, call: Call) -> Iterator[CallRecord]:
    records, facts = judging.draft.records, judging.facts
    named = records.get(call.review or "")
    if named and (named.is_in_review or named.is_reviewed or named.status in STARTED):
        yield named
    taken = judging.keys_of_the_turn()
    for record in map(records.get, facts.confirmed):
        if record and record.key not in taken and _is_the_same(judging, call, record):
            yield record
    for record in (*_stranded(judging), *_unspent(judging)):
        prepared = judging.prepared(call)
        was_edited_from = record.edit and record.edit.get("instead_of") == repeats.fingerprint_of(
            prepared
        )
        if record.key not in taken and (was_edited_from or repeats.is_like(record, prepared)):
            yield record


def _stranded(judging: Judging) -> Iterator[CallRecord]:
    """The calls that wait in no conversation. Those that one has left behind are withdrawn by now.

    Another agent's are stranded once the outermost graph has left the step in which that one ran.
    """
    facts = judging.facts
    for record in () if facts.code else judging.draft.records.values():
        if record.status not in ("waiting", "answered") or record.is_in_review:
            continue
        is_own = record.agent == facts.place.agent
        is_elsewhere = is_own or record.paused.checkpoint not in ("", facts.run.checkpoint)
        is_a_models = record.agent is not None and not is_by_code(record.message)
        if is_elsewhere and is_a_models and record.key not in judging.keys_of_the_turn():
            yield record


def _unspent(judging: Judging) -> Iterator[CallRecord]:
    run, records = judging.facts.run, judging.draft.records
    keys = [k for k, said in judging.draft.notes.unspent.items() if said == judging.facts.prompt()]
    for record in filter(None, map(records.get, keys)):
        is_current = record.run == run.id or not (run.has_input or run.is_replay)
        if is_current and record.status == "refused" and record.request:
            yield record


def _withdraw_stranded(judging: Judging) -> None:
    """End the agent's stranded calls, as it has now chosen other moves.

    One that paused at a later checkpoint is a rival run's, and may yet be the thread's own.
    """
    facts = judging.facts
    for record in list(_stranded(judging)):
        if record.agent == facts.place.agent and record.paused.checkpoint < facts.run.checkpoint:
            outstanding.withdraw(judging, record, reason="its pause was lost")


def refuse(judging: Judging, call: Call, verdict: Verdict) -> None:
    """End a call that has waited. It keeps its yes if only a lookup that failed is in its way."""
    record = judging.record(call)
    if record.request and record.request.votes and _is_for_want_of_a_lookup(judging, verdict):
        judging.draft.notes.unspent[record.key] = judging.facts.prompt()
        judging.write(record, "refused", shown=None, posted=())
    else:
        judging.write(record.then("refused").unasked())


def alternatives_to(judging: Judging, verdict: Verdict) -> list[str]:
    """What to offer in a refused call's place, without what a move in doubt may have closed."""
    declared = verdict.move.alternatives if verdict.move else ()
    doubtful = judging.turn().doubtful_moves() if declared else ()
    return wording.ways_to_make(judging.policy.program, [m for m in declared if m not in doubtful])


def with_the_earlier_call(judging: Judging, call: Call, refusal: str) -> str:
    """A refusal, with the fact that the same call has run or may have, if the model lacks that."""
    repeat = repeats.repeat_in(judging.draft, judging.prepared(call), [judging.record(call).key])
    if repeat is None or repeat.why in refusal:
        return refusal
    return wording.refused_again_text(refusal, repeat.why)


def _is_for_want_of_a_lookup(judging: Judging, verdict: Verdict) -> bool:
    fetched, evidence = judging.draft.progress.fetched, judging.policy.program.evidence
    has_failed = bool(fetched and any(fetched.calls.values()))
    lacks_evidence = has_failed and verdict.kind is OutcomeKind.COLLECT_EVIDENCE
    return lacks_evidence and all(evidence[e].fetched for e in verdict.outcome().missing_evidence)


def _is_the_same(judging: Judging, call: Call, record: CallRecord) -> bool:
    fingerprint = record.deferred and record.deferred.fingerprint
    return fingerprint == repeats.fingerprint_of(judging.prepared(call))


def unless_in_review(judging: Judging, call: Call, verdict: Verdict) -> Verdict:
    """A model cannot queue a call twice, and the guard cannot revive one."""
    if judging.find(call):
        return verdict
    if call.review:
        return verdict.refused(_NO_LONGER_WAITS)
    is_queued = any(_is_the_same(judging, call, record) for record in _in_review(judging))
    return verdict.refused(_SENT_ALREADY) if is_queued else verdict


def review_receipts(
    reports: Iterable[Report], records: Mapping[str, CallRecord], unsaid: Collection[str]
) -> dict[str, str]:
    """A line for the user on each reviewed call that has not run, keyed by the call and its stage.

    One that is still `unsaid` when its call has left that stage is made blank.
    """

    def key_of(record: CallRecord) -> str:
        return f"{record.key} {'waits' if record.is_in_review else record.status}"

    stages = ((key, records.get(key.partition(" ")[0])) for key in unsaid if " " in key)
    lines = {key: "" for key, record in stages if record and key != key_of(record)}
    for about in reports:
        record, move = about.record, about.verdict.move
        if record and move and record.paused.is_background:
            is_waiting = record.is_in_review
            if is_waiting or about.status in ("refused", "rejected", "expired", "failed"):
                lines[key_of(record)] = wording.review_receipt(move.id, is_waiting=is_waiting)
    return lines


def review_id(record: CallRecord) -> str:
    """What a model calls a review."""
    return record.key[:_ID_CHARS]


def withdraw(judging: Judging, call: Call) -> tuple[bool, str]:
    """End the review that a model's call names. Return whether there was one, and what to say."""
    named = call.args.get("review") if isinstance(call.args, dict) else None
    waiting = {review_id(record): record for record in _in_review(judging)}
    record = waiting.get(named.strip()) if isinstance(named, str) else None
    if record is None:
        return False, wording.no_such_review_text({k: each.tool for k, each in waiting.items()})
    outstanding.withdraw(judging, record, reason="the agent withdrew it")
    return True, wording.review_withdrawn_text(record.tool)


def _in_review(judging: Judging) -> list[CallRecord]:
    return [r for r in judging.draft.records.values() if r.is_in_review and judging.is_ours(r)]
