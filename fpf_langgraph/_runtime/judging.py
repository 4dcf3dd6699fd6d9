"""Puts a turn to the engine: it begins the turn, and has each call judged as its record stands.

The engine knows the map. Here it is also told what only the runtime knows: who acts, an operator's
stops, the host's faults, other threads' spending, and calls whose outcome is unknown.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

from fpf_core import OutcomeKind
from fpf_core._seam import (
    Debt,
    Fetched,
    Footprint,
    Memory,
    Proposal,
    Receipt,
    Result,
    Shared,
    Total,
    Turn,
    Unsettled,
    Verdict,
    objection,
)
from fpf_core._seam.values import compact, quoted
from fpf_langgraph._ledger.records import STARTED, CallRecord, Stage, turn_of
from fpf_langgraph._runtime import repeats, wording
from fpf_langgraph._runtime.calls import Call, Prepared
from fpf_langgraph._runtime.host import HostFault
from fpf_langgraph._runtime.policy import Policy
from fpf_langgraph._runtime.sharing import SharedEvidence
from fpf_langgraph._runtime.snapshot import Draft, Needs, Progress, Snapshot, Unread
from fpf_langgraph._runtime.state import NOTES_FORMAT, copied

NUDGE_FROM_TURN = 3
MAX_ARGUMENT_BYTES = 4 * 2**20  # of a move, whose record must hold them

_NEW = CallRecord(key="", thread_id="", tool="", args=None)
_DENIALS_BEFORE_SILENCE = 2
_TASKS_REMEMBERED = 16
_HAS_STARTED = objection("started", "it has been started already")
_WITHDRAWN = objection("withdrawn", "a person has written since it was proposed")
_SAID_NO = objection("rejected", "a person said no")
_NO_USER = objection(
    "confirm",
    "it needs the user's own yes, which only the agent that talks to them can ask for, by making"
    " the call itself",
)
_TOO_LARGE = objection("arguments", f"the arguments are over {MAX_ARGUMENT_BYTES:,} bytes")
DENIED_TWICE = objection(
    "denied_twice", "a person has said no to this call twice", "speech_act_validity"
)


class Judging:
    """For one step, with the draft that it writes in. Whatever judges may raise `Unread`."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self.draft, self.facts = snapshot, _draft_of(snapshot), snapshot.turn
        self.policy = snapshot.turn.policy
        self.shared = SharedEvidence(snapshot, self.draft) if self.policy.shared_evidence else None
        self._prepared: dict[Call, tuple[CallRecord | None, Prepared]] = {}

    # Records.

    def find(self, call: Call) -> CallRecord | None:
        """The call's record or, if it only repeats an earlier call, that one's."""
        record = self.draft.records.get(call.key)
        earlier = repeats.original_of(record) if record else None
        if earlier is None:
            return record
        self.require([earlier])
        return self.draft.records.get(earlier, record)

    def require_a_fresh_snapshot(self) -> None:
        if not self.snapshot.is_fresh:
            raise Unread(Needs())

    def require(self, keys: Iterable[str]) -> None:
        """Raise `Unread` unless the draft has each of these records that exists."""
        records, read = self.draft.records, self.snapshot.keys_read
        if unread := [key for key in keys if key not in records and key not in read]:
            raise Unread(Needs(keys=unread))

    def record(self, call: Call) -> CallRecord:
        """Like `find`, but `new` if none has been written."""
        thread_id = self.facts.place.thread_id
        return self.find(call) or _NEW.but(key=call.key, thread_id=thread_id)

    def has_started(self, call: Call) -> bool:
        record = self.find(call)
        return record is not None and record.status in STARTED

    def write(self, record: CallRecord, status: Stage | None = None, **changes: Any) -> CallRecord:
        """Put down the record of one of this turn's calls, at its next `status` if it has one."""
        place, facts = self.facts.place, self.facts
        changes.update(life=place.generation, agent=place.agent, message=facts.message)
        changes["run"] = facts.run.id
        record = record.then(status, **changes) if status else record.but(**changes)
        self.draft.records[record.key] = record
        return record

    def point(self, call: Call, *, to: CallRecord) -> None:
        """Have another call's record stand for this call from now on."""
        record = self.record(call).but(status="done")
        self.write(record, tool=to.tool, applied=True, result=repeats.pointing_to(to))

    def prepared(self, call: Call) -> Prepared:
        """The call as it now stands: with a person's edit, and the defaults that were shown."""
        record, known = self.find(call), self._prepared.get(call)
        if known is None or known[0] is not record:
            edit = record.edit if record else None
            name, args = (edit["name"], edit["args"]) if edit else (call.name, call.args)
            was_shown = record and (record.request or record.receipt or record.deferred)
            fixed = record.args if record and was_shown else None
            known = self._prepared[call] = record, call.prepare(name, args, fixed)
        return known[1]

    @property
    def has_outstanding(self) -> bool:
        """Whether the checkpoint brings something to take in, or some call is not done with."""
        is_active = (record.is_active for record in self.draft.records.values())
        return bool(self.facts.edits or self.facts.old_turn or any(is_active))

    @property
    def is_any_running(self) -> bool:
        return any(record.status == "running" for record in self.draft.records.values())

    def has_loose_ends(self) -> bool:
        """Whether any earlier call may bear on this turn's. For most turns, none does."""
        draft, keys = self.draft, [call.key for call in self.facts.calls]
        if self.policy.has_a_conversation or draft.notes.unspent or repeats.lost_in(draft.notes):
            return True
        return any(record.is_active or key in keys for key, record in draft.records.items())

    def unseen_twin(self, prepared: Prepared) -> CallRecord | None:
        """An earlier call like this one, which the model has not seen succeed or taken up."""
        if prepared.proposal.objection or prepared.proposal.tool not in self.policy.move_tools:
            return None
        self.require(repeats.lost_like(self.draft, prepared))
        twins = repeats.unseen_twins(self.facts, self.draft, prepared)
        return next((record for record in twins if record.key not in self._taken_up()), None)

    def _taken_up(self) -> set[str]:
        """The keys of the earlier calls that this turn's are answered by, or try again."""
        return repeats.originals_of((call.key for call in self.facts.calls), self.draft.records)

    def is_safe_to_retry(self, record: CallRecord) -> bool:
        move = self.policy.program.moves.get((record.footprint and record.footprint.move) or "")
        return record.status == "unknown" and move is not None and move.idempotent

    @property
    def makes_a_move(self) -> bool:
        return any(call.name in self.policy.move_tools for call in self.facts.calls)

    def keys_of_the_turn(self) -> set[str]:
        """Those of its calls, and of the records that stand for them."""
        return {call.key for call in self.facts.calls} | self._taken_up()

    def is_ours(self, record: CallRecord) -> bool:
        """Whether it acts on this agent's position and evidence."""
        place = self.facts.place
        return place.shares_state or record.agent in (None, place.agent)

    # The turn.

    def begin(self) -> None:
        """Count the turn, and take in what the user has written and what the host says."""
        draft, facts = self.draft, self.facts
        if (
            self._note_the_task()
            if facts.code and facts.code.is_a_turn
            else self._note_the_message()
        ):
            Turn(draft.progress.judge, draft.memory, lambda: self.snapshot.now).begin()
        if facts.heard is not None:
            draft.memory.hear(facts.heard)
            draft.notes.heard_in, draft.notes.heard_at = facts.run.id, facts.run.checkpoint
        self._bind_the_host()

    def _note_the_task(self) -> bool:
        """Note the task whose code makes this turn's calls. True if it counts as a new turn."""
        notes, task = self.draft.notes, turn_of(self.facts.message)
        if task in notes.tasks:
            return False
        notes.format, notes.tasks = NOTES_FORMAT, [*notes.tasks, task][-_TASKS_REMEMBERED:]
        if self.facts.run.has_input:
            notes.rejections = {}
        return True

    def _note_the_message(self) -> bool:
        """Note the model's message. True if it counts as a new turn, and so ages the evidence.

        A replay does not, nor do the calls to which the user has just said yes.
        """
        facts, notes, records = self.facts, self.draft.notes, self.draft.records
        last, message = notes.message, turn_of(facts.message)
        if last == message:
            return False
        if (notes.rejections or notes.unspent) and (since := facts.since(last)).person_wrote:
            notes.rejections = {}
            if facts.run.has_input or since.is_found:  # or else the last turn was a rival run's
                notes.unspent = {}
        notes.format, notes.message, notes.asker = NOTES_FORMAT, message, None
        confirmed = filter(None, map(records.get, facts.confirmed))
        own = filter(None, (records.get(call.key) for call in facts.calls))
        only_goes_on = any(last in (None, record.message) for record in confirmed)
        return not (only_goes_on or any(record.run or record.task for record in own))

    def _bind_the_host(self) -> None:
        policy, facts, notes = self.policy, self.facts, self.draft.notes
        try:
            if isinstance(facts.identity, HostFault):
                raise facts.identity
            identity = facts.identity and facts.identity.copy()
            if identity:
                policy.host.bind(self.turn().situation(), identity)
                self.draft.progress.judge = policy.judge_under(identity)
            notes.pin = identity if policy.host.reads_the_runtime else None
        except HostFault as fault:
            self.draft.progress.host_fault = str(fault)
            notes.pin = None if facts.run.has_input else notes.pin
        if notes.pin:
            notes.run = facts.run.id

    def debts(self) -> dict[str, Debt]:
        """All that the agent owes now, by id."""
        return {each.id: each for each in self.turn().debts()} if self.draft.memory.debts else {}

    # Verdicts.

    def turn(
        self,
        *judged: Prepared,
        memory: Memory | None = None,
        totals: Mapping[Total, Decimal] | None = None,
        apart_from: str | None = None,
    ) -> Turn:
        """The engine's turn, which has been counted already, for judging these calls."""
        turn = self.turn_beyond_doubt(memory, totals)
        if repeats.has_unseen(self.draft):
            in_doubt = filter(repeats.is_in_doubt, self.draft.records.values())
            ours = (r for r in in_doubt if self.is_ours(r) and r.key != apart_from)
            own = self.draft.records.get(apart_from or "")
            taken = filter(None, map(self.draft.records.get, self._taken_up()))
            others = {apart_from, *(record.key for record in taken if record.has_run)}
            may_repeat = () if own and self.is_safe_to_retry(own) else judged  # under its own key
            repeated = (repeats.repeat_in(self.draft, each, others) for each in may_repeat)
            turn.unsettled, turn.repeats = [*map(unsettled_of, ours)], [*filter(None, repeated)]
        return turn

    def turn_beyond_doubt(
        self, memory: Memory | None = None, totals: Mapping[Total, Decimal] | None = None
    ) -> Turn:
        """The same, as if every earlier call had been seen to end."""
        memory, progress, now = memory or self.draft.memory, self.draft.progress, self.snapshot.now
        return Turn(
            progress.judge,
            memory,
            lambda: now,
            step=memory.step - 1,
            totals=(totals or self.snapshot.totals) if self.policy.enforcing else None,
            fetched=progress.fetched,
            shared=self.shared.for_the_judge() if self.shared else None,
        )

    def admit(self) -> dict[str, Verdict]:
        """Judge all the turn's calls at one instant. Of two that conflict, the later is refused."""
        calls = self.facts.calls
        proposals, fresh, begun, started, has_records = [], [], [], [], False
        for call in calls:
            record, prepared = self.find(call), self.prepared(call)
            has_records |= record is not None
            if record and (record.status in STARTED or record.receipt):
                proposals.append(replace(prepared.proposal, objection=_HAS_STARTED))
                begun.append(call)
                started += [record.footprint] if record.footprint and record.receipt else []
            else:
                proposals.append(self.proposal(prepared, record))
                fresh.append(prepared)
        verdicts = self._complete(self.turn(*fresh).admit(proposals))
        admitted = {
            call.key: self.judge(call) if call in begun else verdict.beside(started)
            for call, verdict in zip(calls, verdicts, strict=True)
        }
        is_stuck = self.policy.enforcing and self.facts.refused_before + 1 >= NUDGE_FROM_TURN
        if is_stuck and not has_records and not any(map(_may_yet_run, admitted.values())):
            return {k: v.replanned("stuck", wording.STUCK) for k, v in admitted.items()}
        return admitted

    def judge(
        self, call: Call, prepared: Prepared | None = None, *, unasked: bool = False
    ) -> Verdict:
        """Judge one call now. If it was started before, that does not count against it."""
        record, prepared = self.find(call), prepared or self.prepared(call)
        if record and record.status == "done":
            return Verdict(prepared.proposal, self.turn().as_run(prepared.proposal).case)
        memory = totals = None
        if record and record.receipt:
            memory, totals = copied(self.draft.memory), self._totals_without(record.receipt)
            self.take_back(record, memory)
        key = record.key if record else None
        turn = self.turn(prepared, memory=memory, totals=totals, apart_from=key)
        proposal = self.proposal(prepared, None if unasked else record)
        return self._complete([turn.judge(proposal)])[0]

    def judge_beside_the_others(
        self, call: Call, prepared: Prepared | None = None, *, unasked: bool = False
    ) -> Verdict:
        """Judge a call that is no longer the one admitted. It must still fit in with its turn."""
        admitted, footprints = self.draft.progress.admitted or {}, []
        for other in self.facts.calls:
            record, verdict = self.find(other), admitted.get(other.key)
            if other.key != call.key and record and record.footprint:
                footprints.append(record.footprint)
            elif other.key != call.key and verdict and verdict.is_open:
                footprints.append(verdict.footprint())
        return self.judge(call, prepared, unasked=unasked).beside(footprints)

    def as_run(self, call: Call) -> Verdict:
        """What to record of a call that has run, whatever the verdict on it would be."""
        return self._complete([self.turn().as_run(self.prepared(call).proposal)])[0]

    def succeeds(self, verdict: Verdict, result: Result | None) -> bool:
        """Whether the map takes this result for a success. It changes nothing."""
        return self.turn_beyond_doubt(copied(self.draft.memory)).finish(verdict, result)

    def with_lookups(self, *verdicts: Verdict) -> None:
        """Raise `Unread` if these verdicts do not count until the guard has made some lookups."""
        if self.draft.progress.fetched and any(verdict.fetches for verdict in verdicts):
            raise Unread(Needs(lookups_of=verdicts))

    def unless_denied_twice(self, call: Call, verdict: Verdict) -> Verdict:
        if verdict.kind is not OutcomeKind.ESCALATE or verdict.proposal.request:
            return verdict
        noes = self.draft.notes.rejections.get(repeats.fingerprint_of(self.prepared(call)), ())
        return verdict.refused(DENIED_TWICE) if len(noes) >= _DENIALS_BEFORE_SILENCE else verdict

    def take_back(self, record: CallRecord, memory: Memory) -> None:
        """Undo a call's start in this memory. One in doubt gets back all that it dropped."""
        assert record.receipt
        receipt = record.receipt
        if record.status == "unknown":
            receipt = replace(receipt, step=memory.step)
        self.turn_beyond_doubt(memory).take_back(receipt)

    def proposal(self, prepared: Prepared, record: CallRecord | None) -> Proposal:
        """The call with its request, and any reason against it that the map does not know of."""
        proposal, policy = prepared.proposal, self.policy
        if record and record.request:
            # An answer counts from when it was queued, so the deadline waits until it is applied.
            request = replace(record.request, expires_at=None) if record.posted else record.request
            proposal = replace(proposal, request=request)
        if record and record.confirmed:
            proposal = replace(proposal, confirmed=record.confirmed)
        if self.facts.is_withdrawn:
            return replace(proposal, objection=_WITHDRAWN)
        if proposal.request and proposal.request.no and proposal.tool not in policy.move_tools:
            return replace(proposal, objection=_SAID_NO)  # under a map that has since freed it
        for tool, reason in self.snapshot.state.stops.items():
            if tool == proposal.tool or (tool is None and proposal.tool in policy.move_tools):
                why = f"an operator has stopped {tool or 'every move'}"
                stop = objection("stopped", f"{why}: {quoted(reason, 300)}" if reason else why)
                return replace(proposal, objection=stop)
        if proposal.tool in policy.barred:
            return replace(proposal, objection=objection("host", policy.barred[proposal.tool]))
        host_fault = self.draft.progress.host_fault
        if host_fault and policy.needs_the_host(proposal.tool):
            return replace(proposal, objection=objection("host", host_fault))
        is_stored = proposal.tool in policy.move_tools and not proposal.objection
        if is_stored and len(compact(prepared.shown).encode(errors="replace")) > MAX_ARGUMENT_BYTES:
            return replace(proposal, objection=_TOO_LARGE)
        return proposal

    def _totals_without(self, receipt: Receipt) -> dict[Total, Decimal]:
        totals, now = dict(self.snapshot.totals), self.snapshot.now.timestamp()
        for budget_id, key, time, amount in receipt.charges:
            if Total(budget_id, key) in totals:
                span = self.policy.program.budgets[budget_id].span
                if span is None or time > now - span.total_seconds():
                    totals[Total(budget_id, key)] -= Decimal(amount)
        return totals

    def _complete(self, verdicts: Sequence[Verdict]) -> Sequence[Verdict]:
        wanted: set[Total | Shared] = {want for verdict in verdicts for want in verdict.wants}
        if wanted:
            raise Unread(Needs(facts=wanted))
        if self.facts.has_the_user or not self.policy.enforcing:
            return verdicts
        return [v.refused(_NO_USER) if v.is_open and v.confirmation else v for v in verdicts]


def _draft_of(snapshot: Snapshot) -> Draft:
    state, progress = snapshot.state, Progress(**vars(snapshot.progress))
    if held := progress.fetched:
        found: Any = {source: set(keys) for source, keys in held.found.items()}
        progress.fetched = Fetched({**held.calls}, {**held.records}, found, {*held.absent})
    memory = copied(state.memory)
    if snapshot.turn.vault:
        memory.vault = snapshot.turn.vault
    return Draft(memory, copied(state.notes), dict(state.records), progress)


def unsettled_among(records: Mapping[str, CallRecord], agent: str | None = None) -> list[Unsettled]:
    """The moves in doubt: all, or those that bear on one agent's position and evidence."""
    in_doubt = filter(repeats.is_in_doubt, records.values())
    return [unsettled_of(r) for r in in_doubt if agent is None or r.agent in (None, agent)]


def unsettled_of(record: CallRecord) -> Unsettled:
    """A record of format 1 has neither a receipt nor a footprint."""
    receipt = record.receipt or Receipt(0)
    footprint = record.footprint or Footprint(record.tool, None, False, (), (), None, *[()] * 4)
    return Unsettled(record.key, record.args, receipt, footprint, record.started_in)


def may_have_an_effect(policy: Policy, tool: str, move_id: str | None) -> bool:
    """Whether a call may change the world: a move, an owed call, or an event for all."""
    if move_id is None:
        return tool in policy.other_effects
    move = policy.program.moves.get(move_id)
    return move is None or not move.read_only


def needs_a_person(verdict: Verdict) -> bool:
    return verdict.kind is OutcomeKind.ESCALATE or verdict.question is not None


def _may_yet_run(verdict: Verdict) -> bool:
    return verdict.is_open or bool(verdict.fetches)
