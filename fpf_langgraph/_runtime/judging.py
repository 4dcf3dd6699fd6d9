"""Puts a turn's calls to the engine, and gets what its verdicts still want."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import UTC
from decimal import Decimal

from fpf_core import OutcomeKind
from fpf_core._seam import (
    Fetched,
    Footprint,
    Memory,
    Proposal,
    Shared,
    Total,
    Turn,
    Verdict,
    footprint_of,
    objection,
    replan,
)
from fpf_core._seam.values import quoted
from fpf_langgraph._ledger.base import OverBudget
from fpf_langgraph._ledger.records import STARTED, CallRecord
from fpf_langgraph._runtime import wording
from fpf_langgraph._runtime.calls import Call
from fpf_langgraph._runtime.charges import account_of
from fpf_langgraph._runtime.draft import Draft, copied
from fpf_langgraph._runtime.fetching import LookupsFirst
from fpf_langgraph._runtime.notes import NUDGE_FROM_TURN
from fpf_langgraph._runtime.policy import Policy
from fpf_langgraph._runtime.sharing import SharedEvidence
from fpf_langgraph._runtime.thread import Thread

_Totals = dict[Total, Decimal | None]

_HAS_STARTED = objection("started", "it has been started already")
_WITHDRAWN = objection("withdrawn", "a person has written since it was proposed")


class Judging:
    def __init__(self, policy: Policy, calls: Sequence[Call], thread: Thread) -> None:
        self._policy, self._calls, self._thread = policy, calls, thread
        self.place = thread.place
        self.engine = policy.judge  # with this turn's constants, once the host has given them
        self.host_fault: str | None = None
        self.is_offline = False
        self.is_withdrawn = False
        # A total may go stale. A start then fails in the ledger, which gives the true one.
        self.totals: _Totals = {}
        self.fetched: Fetched | None = None  # None if the guard makes no lookups
        self.fetched_after: str | None = None  # the notes' `live_move` as those lookups began
        self.awaits_lookups = False  # the calls must be admitted again, once those are made
        self.shared = SharedEvidence(policy, calls) if policy.shared_evidence else None

    def turn(self, memory: Memory, totals: _Totals | None = None) -> Turn:
        """The engine's turn, which has been counted already."""
        policy = self._policy
        known = (self.totals if totals is None else totals) if policy.enforcing else None
        return Turn(
            self.engine,
            memory,
            policy.clock,
            step=memory.step - 1,
            totals=known,
            fetched=self.fetched,
            shared=self.shared.for_the_judge if self.shared else None,
        )

    def is_overtaken(self, draft: Draft, verdict: Verdict) -> bool:
        """Whether a move has ended, and so may have changed live evidence, since it was fetched."""
        has_moved = draft.notes.live_move != self.fetched_after
        return bool(
            has_moved and self.fetched and self.fetched.calls and footprint_of(verdict).live
        )

    def give_up_on_lost_calls(self, draft: Draft, *, has_moved_on: bool = False) -> None:
        """Forget the calls that no longer run. This turn's own are recalled instead.

        One whose tool paused halfway is lost once the conversation `has_moved_on` to a new turn.
        """
        for key, footprint in list(draft.notes.running.items()):
            record = draft.records.get(key)
            if record and (record.status == "running" or self.is_of_this_turn(key)):
                continue
            is_halfway = record and record.receipt and record.status not in STARTED
            if is_halfway and not has_moved_on:
                continue
            del draft.notes.running[key]
            if record and (record.is_lost or is_halfway):
                self.turn(draft.memory).give_up_on(Footprint(*footprint))

    def is_of_this_turn(self, key: str) -> bool:
        return any(call.key == key for call in self._calls)

    def record(self, draft: Draft, call: Call) -> CallRecord:
        """The call's record, which is `new` if none has been written."""
        return draft.records.get(call.key) or self.blank(call)

    def blank(self, call: Call) -> CallRecord:
        thread_id, life = self.place.thread_id, self.place.life
        return CallRecord(key=call.key, thread_id=thread_id, life=life, tool=call.name, args=None)

    def get_facts_for(self, draft: Draft, proposal: Proposal) -> None:
        """Get all that the engine will want when it judges this. Raises `LookupsFirst`."""
        turn = self.turn(draft.memory)
        self._unless_it_fetches(*self._with_totals(lambda: [turn.judge(proposal)], self.totals))

    def correct(self, over: OverBudget) -> None:
        for budget_id, budget in self._policy.program.budgets.items():
            if budget.scope == "shared" and account_of(budget) == over.reservation.budget_id:
                self.totals[Total(budget_id, over.reservation.key)] = over.spent

    def admit(self, draft: Draft) -> None:
        """Give every call its first verdict. Those that are refused now stay refused."""
        records = [draft.records.get(call.key) for call in self._calls]
        proposals = []
        for call, record in zip(self._calls, records, strict=True):
            call.ready(record)
            proposal = self._proposal(call, record)
            begun = record and (record.status in STARTED or record.receipt)
            proposals.append(replace(proposal, objection=_HAS_STARTED) if begun else proposal)
        turn = self.turn(draft.memory)
        verdicts = self._with_totals(lambda: turn.admit(proposals), self.totals)
        started = [r.footprint for r in records if r and r.footprint and r.receipt]
        for call, record, verdict in zip(self._calls, records, verdicts, strict=True):
            if record and record.status in STARTED:
                call.verdict = turn.as_run(verdict.proposal)
            elif record and record.receipt:
                call.verdict = self._judge(draft, call)
            else:
                call.verdict = _beside(verdict, started)
        self.awaits_lookups = bool(self.fetched) and any(c.verdict.fetches for c in self._calls)
        if not self.awaits_lookups:
            self._nudge_if_stuck(draft)

    def admit_after_lookups(self, draft: Draft) -> None:
        """Only with their evidence can it be told which calls conflict. Raises `LookupsFirst`."""
        if self.awaits_lookups:
            self.admit(draft)
        if self.awaits_lookups:
            raise LookupsFirst([call.verdict for call in self._calls])

    def judge(self, draft: Draft, call: Call) -> Verdict:
        """Judge one call now. Raises `LookupsFirst`."""
        return self._unless_it_fetches(self._judge(draft, call))

    def _unless_it_fetches(self, verdict: Verdict) -> Verdict:
        if self.fetched and verdict.fetches and not self.is_offline:
            raise LookupsFirst([verdict])
        return verdict

    def _judge(self, draft: Draft, call: Call) -> Verdict:
        """If the call was started before, that does not count against it."""
        record = draft.records.get(call.key)
        proposal = self._proposal(call, record)
        if record is None or not record.owner:
            turn = self.turn(draft.memory)
            return self._with_totals(lambda: [turn.judge(proposal)], self.totals)[0]
        totals: _Totals = {}
        again = self.turn(copied(draft.memory), totals)
        if record.receipt:
            again.take_back(record.receipt)
        return self._with_totals(lambda: [again.judge(proposal)], totals, excluding=call.key)[0]

    def judge_changed(self, draft: Draft, call: Call) -> Verdict:
        """Judge a call that is no longer the one admitted. It must fit in with the others."""
        others = [other for other in self._calls if other is not call]
        records = [draft.records.get(other.key) for other in others]
        footprints = [
            record.footprint if record and record.footprint else footprint_of(other.verdict)
            for other, record in zip(others, records, strict=True)
            if other.verdict.is_open or (record and record.footprint)
        ]
        return _beside(self.judge(draft, call), footprints)

    def _proposal(self, call: Call, record: CallRecord | None) -> Proposal:
        proposal = call.prepared.proposal
        if record and record.request:
            proposal = replace(proposal, request=record.request)
        if self.is_withdrawn:
            return replace(proposal, objection=_WITHDRAWN)
        for tool, reason in self._thread.stops.items():
            if tool == proposal.tool or (tool is None and self._policy.is_move(proposal.tool)):
                why = f"an operator has stopped {tool or 'every move'}"
                stop = objection("stopped", f"{why}: {quoted(reason, 300)}" if reason else why)
                return replace(proposal, objection=stop)
        if self.host_fault and self._policy.needs_the_host(proposal.tool):
            return replace(proposal, objection=objection("host", self.host_fault))
        return proposal

    def _with_totals(
        self, ask: Callable[[], list[Verdict]], totals: _Totals, excluding: str = ""
    ) -> list[Verdict]:
        while True:
            verdicts = ask()
            wanted = {want for verdict in verdicts for want in verdict.wants}
            if not wanted:
                return verdicts
            for want in wanted:
                if isinstance(want, Shared):
                    assert self.shared
                    self.shared.learn(want)
                else:
                    totals[want] = None if self.is_offline else self._spent(want, excluding)

    def _spent(self, total: Total, excluding: str) -> Decimal:
        policy = self._policy
        budget = policy.program.budgets[total.budget_id]
        since = policy.clock().astimezone(UTC) - budget.window if budget.window else None
        return policy.ledger_in_use._spent(account_of(budget), total.key, since, excluding)

    def _nudge_if_stuck(self, draft: Draft) -> None:
        if draft.notes.refused_before + 1 < NUDGE_FROM_TURN or not self._policy.enforcing:
            return
        if not any(call.verdict.is_open or call.key in draft.records for call in self._calls):
            for call in self._calls:
                call.verdict = call.verdict.refused(replan("stuck", wording.STUCK))


def needs_a_person(verdict: Verdict) -> bool:
    return verdict.kind is OutcomeKind.ESCALATE or verdict.question is not None


def _beside(verdict: Verdict, others: Iterable[Footprint]) -> Verdict:
    clash = footprint_of(verdict).clash(others) if others and verdict.is_open else None
    if clash is None:
        return verdict
    return verdict.refused(replan("same_turn", f"{clash}. Call it in a turn of its own"))
