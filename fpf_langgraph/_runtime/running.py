"""Writes down a call's start before its tool runs, and how it ended."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum, auto
from uuid import uuid4

from fpf_core import Outcome, OutcomeKind
from fpf_core._seam import Footprint, Proposal, Result, Verdict, footprint_of, objection, replan
from fpf_core._seam.values import canonical
from fpf_langgraph._ledger.records import STARTED, CallRecord, Stage
from fpf_langgraph._runtime import wording
from fpf_langgraph._runtime.asking import alternatives_to, has_expired
from fpf_langgraph._runtime.calls import Call
from fpf_langgraph._runtime.changes import Json
from fpf_langgraph._runtime.charges import release, reserve
from fpf_langgraph._runtime.draft import Draft
from fpf_langgraph._runtime.events import conclusion, expiry
from fpf_langgraph._runtime.judging import Judging
from fpf_langgraph._runtime.policy import Policy

_BEGUN_OTHERWISE = objection("changed", "this call was already begun with other arguments")
_CHANGED = objection("changed", "middleware changed the call after it was cleared")


class Start(Enum):
    STARTED = auto()
    UNDECIDED = auto()  # it no longer fires, or another worker has got to it
    BLOCKED = auto()  # by a call that is still running
    OVERTAKEN = auto()  # its live evidence must be fetched again


@dataclass(frozen=True, slots=True, kw_only=True)
class Ending:
    """How an attempt at a started call ended."""

    stage: Stage = "done"
    result: Result | None = None  # None for a move that has no tool
    stored: Json | None = None  # what a replay gives back
    bookmark: Json | None = None


class Running:
    """With `recorded` false, the turn only looks things up, and its calls need no records."""

    def __init__(self, policy: Policy, judging: Judging, *, recorded: bool) -> None:
        self._policy, self._judging, self._recorded = policy, judging, recorded
        self._shared = judging.shared

    def start(self, draft: Draft, call: Call, task_id: str, company: Collection[str]) -> Start:
        """Judge the call at this moment and, if it fires, take all that it costs."""
        call.owner = uuid4().hex
        if not self._policy.enforcing:
            call.outcome = call.verdict.outcome()
            turn = self._judging.turn(draft.memory)
            call.verdict = (
                call.verdict if call.verdict.fires else turn.as_run(call.prepared.proposal)
            )
            turn.start(call.verdict, call.key)
            return Start.STARTED
        record = self._judging.record(draft, call)
        if record.status in STARTED:
            return Start.UNDECIDED
        self._judging.give_up_on_lost_calls(draft)  # it may have waited for one
        call.verdict = self._judging.judge(draft, call)
        if record.receipt and call.verdict.fires and not _is_as_begun(call, record):
            call.verdict = call.verdict.refused(_BEGUN_OTHERWISE)
        if not call.verdict.fires:
            return Start.UNDECIDED
        if self.clash(draft, call, company):
            return Start.BLOCKED
        if self._judging.is_overtaken(draft, call.verdict):
            return Start.OVERTAKEN
        self._take(draft, call, record, company, task_id)
        return Start.STARTED

    def restart(self, draft: Draft, call: Call, company: Collection[str], *, has_run: bool) -> bool:
        """Judge a started call again, as middleware retries or changes it. False if it may not run.

        If its tool has never run, a refusal gives back all that the start took.
        """
        record = self._judging.record(draft, call)
        if self._recorded and (record.status != "running" or record.owner != call.owner):
            return False
        has_run |= record.in_doubt
        verdict = self._judging.judge_changed(draft, call)
        changed = self._recorded and not _is_as_begun(call, record)
        if changed and (record.request or verdict.is_open) and not verdict.fires:
            verdict = verdict.refused(_CHANGED)
        elif changed and has_run and verdict.move:
            verdict = verdict.refused(_BEGUN_OTHERWISE)
        if verdict.fires:
            call.verdict = verdict
            self._take(draft, call, record, company, record.task)
            return True
        call.told = wording.refusal_text(verdict.outcome())
        if not has_run:
            call.verdict, call.owner = verdict, ""
            self._take_back(draft, record)
            if self._recorded:
                draft.records[call.key] = record.then("refused", receipt=None).unasked()
        return False

    def finish(self, draft: Draft, call: Call, ending: Ending) -> None:
        record, result = draft.records.get(call.key), ending.result
        if result and record and record.in_doubt:
            result = result._replace(in_doubt=True)
        if record and record.footprint and record.footprint.live:
            draft.notes.live_move = call.owner
        if ending.stage != "suspended":
            draft.notes.running.pop(call.key, None)
            if self._shared:
                self._shared.finish(draft, call.key, footprint_of(call.verdict))
            turn = self._judging.turn(draft.memory)
            succeeded = turn.finish(call.verdict, result, call.key, call.fetch)
            call.status = "ran" if succeeded else "failed"
            outcome = None if self._policy.enforcing else call.outcome
            self._conclude(draft, call, outcome or call.verdict.outcome(), result)
        if record is None or record.owner != call.owner:
            return
        if record.status == "running" or (record.status, ending.stage) == ("unknown", "done"):
            given_back = release(draft, call, None if ending.stage == "suspended" else result)
            draft.records[call.key] = record.then(
                ending.stage,
                result=ending.stored,
                bookmark=ending.bookmark,
                receipt=record.receipt and record.receipt.without(given_back),
                in_doubt=bool(result and result.in_doubt),
                applied=True,
            )
        elif record.status == "done":  # the host settled it meanwhile, which is final
            draft.records[call.key] = record.then("done", applied=True)

    def recall(self, draft: Draft, call: Call) -> None:
        """Conclude a call that another attempt has run, or has started and lost."""
        record, turn = draft.records[call.key], self._judging.turn(draft.memory)
        call.ready(record)
        call.verdict = turn.as_run(_proposal_of(call, record))
        call.status = "replayed" if record.status == "done" else "unknown"
        draft.notes.running.pop(call.key, None)
        if not record.applied:
            receipt = record.receipt or turn.start(call.verdict, call.key)
            applied = record.status == "done"
            if self._shared and applied:
                self._shared.finish(draft, call.key, footprint_of(call.verdict))
            turn.finish(call.verdict, _result_in(record, call.verdict), call.key)
            if self._shared and not applied:
                self._shared.disregard(draft)
            draft.records[call.key] = record.then(record.status, receipt=receipt, applied=applied)
        move = call.verdict.move  # it was legal when it was started
        kind = OutcomeKind.PUBLISH if move and move.publication else OutcomeKind.CONTINUE
        self._conclude(draft, call, Outcome(kind, move=move.id if move else None))

    def refuse(self, draft: Draft, call: Call, task_id: str) -> bool:
        """Conclude a call that does not run. False if another worker has started it after all."""
        record = draft.records.get(call.key)
        if record and record.status in STARTED:
            return False
        no = record.request.no if record and record.request else None
        call.status = "rejected" if no else "refused"
        if record and no:
            ways = (
                alternatives_to(self._policy, call)
                if record.request and record.request.move
                else []
            )
            said = wording.rejection_text(no.message, ways)
            call.told = no.message if no.type == "respond" else said
            if record.status != "rejected":
                asker = _asker(draft, task_id)
                draft.records[call.key] = record.then("rejected", task=asker, shown=None)
                if no.type == "reject" and record.request and record.request.move:
                    earlier = draft.notes.rejections.get(call.fingerprint, [])
                    draft.notes.rejections[call.fingerprint] = [*earlier, no.message]
        elif self._judging.is_withdrawn:
            call.told = wording.WITHDRAWN
        elif record and has_expired(record, call.verdict.at.time):
            self._expire(draft, call, record, task_id)
            return True
        if record and not no and record.status not in ("new", "refused"):
            draft.records[call.key] = record.then("refused").unasked()
        outcome = call.verdict.outcome()
        call.told = call.told or wording.refusal_text(outcome)
        self._conclude(draft, call, outcome)
        return True

    def end_the_wait(self, draft: Draft, call: Call, task_id: str) -> None:
        """Take a call that can no longer run out of its request, before any task refuses it."""
        record = draft.records.get(call.key)
        if record is None or call.verdict.is_open or record.status not in ("waiting", "answered"):
            return
        if has_expired(record, call.verdict.at.time):
            _mark_expired(draft, call, record, task_id)
        elif record.status == "waiting":
            draft.records[call.key] = record.then("refused").unasked()

    def _expire(self, draft: Draft, call: Call, record: CallRecord, task_id: str) -> None:
        outcome = call.verdict.outcome()
        if record.status != "expired":
            _mark_expired(draft, call, record, task_id)
        if outcome.kind is OutcomeKind.COLLECT_EVIDENCE:  # which the model can put right
            call.status, call.told = "refused", wording.refusal_text(outcome)
        else:
            ways = alternatives_to(self._policy, call)
            call.status, call.told = "expired", wording.expiry_text(outcome.reason, ways)
        self._conclude(draft, call, outcome)

    def forget_if_replayed(self, draft: Draft, call: Call, task_id: str, repeatable: bool) -> None:
        """A replay asks anew what got no yes, and looks up anew in a turn that makes no move."""
        record = draft.records[call.key]
        replayed = record.task != task_id
        if record.status in ("rejected", "expired") and record.task != _asker(draft, task_id):
            record = record.then("refused").unasked()
        elif repeatable and (record.status == "unknown" or (record.status == "done" and replayed)):
            record = record.again()
        else:
            return
        draft.records[call.key] = record
        call.ready(record)
        call.verdict = self._judging.judge(draft, call)

    def clash(self, draft: Draft, call: Call, company: Collection[str]) -> str | None:
        """Say why the call must wait for one that another agent or run has under way."""
        running = {
            key: Footprint(*footprint)
            for key, footprint in draft.notes.running.items()
            if key != call.key and key in draft.records and draft.records[key].status == "running"
        }
        if not running:
            return None
        others = [footprint for key, footprint in running.items() if key not in company]
        # A lookup may be made for a sibling that is running, so it never waits for one.
        siblings = [] if call.is_lookup else filter(self._judging.is_of_this_turn, running)
        own = footprint_of(call.verdict)
        return own.clash(others) or own.race([*others, *(running[key] for key in siblings)])

    def give_up_waiting(self, draft: Draft, call: Call, company: Collection[str]) -> None:
        clash = self.clash(draft, call, company)
        if clash:
            call.verdict = call.verdict.refused(replan("running", f"{clash}. Call it again later"))

    def _take(
        self,
        draft: Draft,
        call: Call,
        record: CallRecord,
        company: Collection[str],
        task_id: str | None,
    ) -> None:
        self._take_back(draft, record)
        if self._shared and self._recorded:
            self._shared.start(draft, call, footprint_of(call.verdict), company)
        receipt = self._judging.turn(draft.memory).start(call.verdict, call.key)
        if not self._recorded:
            return
        footprint, request = footprint_of(call.verdict), call.verdict.request
        sensitive = self._policy.program.sensitive
        voter = request.votes[-1].by if request and request.votes else None
        draft.records[call.key] = record.then(
            "running",
            task=task_id,
            tool=call.prepared.proposal.tool,
            args=call.prepared.shown,
            owner=call.owner,
            shown=None,
            request_id=draft.notes.set_aside.pop(call.key, record.request_id),
            approver=voter.id if voter else None,
            grant=call.verdict.grant,
            receipt=receipt,
            footprint=footprint,
            sensitive=sensitive and sensitive.declared,
            applied=False,
        )
        reserve(draft, call)
        draft.notes.waiting.pop(call.key, None)
        if footprint.move or footprint.gains or footprint.refreshes:
            draft.notes.running[call.key] = list(footprint)

    def _take_back(self, draft: Draft, record: CallRecord) -> None:
        draft.notes.running.pop(record.key, None)
        if self._shared and record.footprint:
            self._shared.finish(draft, record.key, record.footprint)
        if record.receipt:
            self._judging.turn(draft.memory).take_back(record.receipt)
        if record.owner:
            draft.refunds.append(record.key)

    def _conclude(
        self, draft: Draft, call: Call, outcome: Outcome, result: Result | None = None
    ) -> None:
        call.outcome, call.result = outcome, result
        if call.status != "expired":  # that has an event of its own
            draft.events.append(conclusion(call, result))
        draft.notes.waiting.pop(call.key, None)
        if not call.is_lookup:
            draft.notes.remember(call.position, outcome)


def _asker(draft: Draft, task_id: str) -> str:
    """Workers that resume one pause share the task that asked, and none that comes after it."""
    return draft.notes.asker or task_id


def _mark_expired(draft: Draft, call: Call, record: CallRecord, task_id: str) -> None:
    """The record keeps its request, so the call stays expired however often it is resumed."""
    draft.records[call.key] = record.then("expired", task=_asker(draft, task_id), shown=None)
    draft.events.append(expiry(call, record))


def _is_as_begun(call: Call, record: CallRecord) -> bool:
    now = (call.prepared.proposal.tool, canonical(call.prepared.shown))
    return now == (record.tool, canonical(record.args))


def _proposal_of(call: Call, record: CallRecord) -> Proposal:
    """The call as it was run. The record has no sensitive values, so the call's own are better."""
    if not call.prepared.proposal.objection and _is_as_begun(call, record):
        return call.prepared.proposal
    if record.tool == wording.MOVE_TOOL:
        return Proposal.of_move_tool(record.args)
    return Proposal(record.tool, record.args)


def _result_in(record: CallRecord, verdict: Verdict) -> Result | None:
    """A result that the state has yet to take in: the host's word, or one of ledger version 1."""
    stored = record.result or {}
    if not stored or stored.get("failed") or stored.get("ran") is False:
        return Result(failed=True, in_doubt=not stored)
    if verdict.proposal.move is not None:
        return None
    if stored.get("settled"):
        return Result.of(stored["result"])
    return Result(stored["value"], stored["artifact"])
