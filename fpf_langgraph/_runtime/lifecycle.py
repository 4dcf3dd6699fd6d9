"""The life of a tool call, as one pure function: `step(snapshot, event)`.

Theory of operation
-------------------
A *turn* is one model message with its calls. The driver tells this module an *event*, and gets back
a draft to commit and an *action* to take. Nothing here does I/O or reads a clock.

    event      what it says                            actions that may follow
    Propose    a call wants to run                     Run, Refuse, Replay, Ask, Fetch, Wait
    Recheck    it was held up, changed or is retried   Run, Refuse, Fetch
    Finish     its tool has ended, or never will       Done
    CatchUp    a person has written past some calls    Done, Wait
    Leave      the run ends, with debts or receipts    Done
    Abandon    a subagent that made moves has failed   Done

Any event may also get `Read` or `Verify`: the snapshot lacks something, so the driver fetches that
and tells the same event again. So does it after `Fetch` and `Wait`, and if the commit finds that
the thread has changed. A step therefore never depends on being run only once.

A call that code makes has a driver of its own, and the same life: see `calls.py`.

Four rules make "a move never repeats" true:

1. Start before run. `Run` comes only with a commit that holds the call's record, its charges, the
   yes that it spends and the thread's lease. A call that has a record is answered from it.
2. Doubt blocks. A move that gives no answer of its own is `unknown`. It is not made again, and
   other moves must be legal whether it ran or not, until its result comes or the host settles it.
3. One run holds a thread. Another waits for it, and makes no move on a history that it has missed.
4. No verdict without the ledger. What was decided on an old snapshot counts only once a commit or
   a new reading has shown that snapshot to be true.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal

from fpf_core import Outcome, OutcomeKind
from fpf_core._seam import Fetched, Verdict, failure_of_lookup, next_lookups, objection
from fpf_langgraph._ledger.records import LEFT, OVER, RECEIPT, STARTED, CallRecord
from fpf_langgraph._runtime import contention, deferral, outstanding, repeats, reporting, wording
from fpf_langgraph._runtime.approvals import Approvals, has_expired, is_asked, no_to
from fpf_langgraph._runtime.calls import DIVERGED, REORDERING_SECONDS, Call, Lookup, Prepared
from fpf_langgraph._runtime.decisions import Status, facts_of_the_turn, held_evidence
from fpf_langgraph._runtime.events import (
    OVERTAKEN,
    Abandon,
    Action,
    Ask,
    CatchUp,
    Done,
    Event,
    Fetch,
    Finish,
    Leave,
    Propose,
    Read,
    Recheck,
    Refuse,
    Replay,
    Run,
    Step,
    ThreadBusyError,
    Verify,
    Wait,
)
from fpf_langgraph._runtime.judging import DENIED_TWICE, Judging, may_have_an_effect, needs_a_person
from fpf_langgraph._runtime.payloads import call_in
from fpf_langgraph._runtime.sharing import reservations_for
from fpf_langgraph._runtime.snapshot import Draft, Needs, Report, Snapshot, Unread
from fpf_langgraph._runtime.state import Json

_ENDED = OVER - {"unconfirmed"} | {"unknown"}

_BEGUN_OTHERWISE = objection("changed", "this call was already begun with other arguments")
_CHANGED = objection("changed", "middleware changed the call after it was cleared")
_NO_CHECKPOINTER = (
    "the move {move} has to pause and wait for an answer, and a graph cannot resume without a"
    " checkpointer: compile it with checkpointer=InMemorySaver() or a durable one, and pass a"
    " thread_id"
)

_JUST_NOW_SECONDS = 1  # for so long, live evidence counts as fetched just before a call
_HELD = (
    f"another run has held this thread for {contention.MAX_WAIT_SECONDS} seconds; try again when"
    " it ends. A stream that another process has stopped reading ends only when it is closed"
)


def step(snapshot: Snapshot, event: Event) -> Step:
    """Decide what an event does. Raises `ThreadBusyError`."""
    judging = Judging(snapshot)
    try:
        return _Transition(judging, event).make()
    except Unread as unread:
        needs = unread.needs
    return _fetch(snapshot, needs) if needs.lookups_of or needs.afresh else Step(Read(needs))


def preview(snapshot: Snapshot) -> Draft:
    """The state as the next turn will find it, with the host's edits and settlements taken in."""
    judging = Judging(snapshot)
    with suppress(Unread):  # of shared evidence, which is no part of it
        outstanding.catch_up(judging)
    return judging.draft


def _fetch(snapshot: Snapshot, needs: Needs) -> Step:
    progress = Judging(snapshot).draft.progress
    assert progress.fetched
    if needs.afresh:
        progress.round, progress.fetched = progress.round + 1, Fetched()
        progress.fetched_at = progress.fetched_after = None
    fetches = next_lookups(progress.fetched, needs.lookups_of)
    if fetches and progress.fetched_after is None:
        progress.fetched_after = (snapshot.state.notes.live_move,)
    lookups = [Lookup(fetch, progress.round) for fetch in fetches]
    return Step(Fetch(lookups, needs.afresh), progress=progress)


class _Transition:
    """One step. It works on a draft, which is dropped if the step needs anything first."""

    def __init__(self, judging: Judging, event: Event) -> None:
        self._judging, self._event = judging, event
        self._snapshot, self._draft, self._facts = judging.snapshot, judging.draft, judging.facts
        self._policy, self._progress = judging.policy, judging.draft.progress
        self._judged_now: dict[Call, tuple[CallRecord | None, Verdict]] = {}

    def make(self) -> Step:
        event, draft = self._event, self._draft
        match event:
            case Propose() if self._progress.request and len(event.together) > 1:
                return Step(self._carried(event.call, self._progress.request))
            case Propose():
                action = self._propose(event)
            case Finish():
                action = self._finish(event)
            case Recheck():
                action = self._recheck(event)
            case CatchUp():
                action = self._catch_up(event)
            case Abandon():
                repeats.lose_moves_of(draft.notes, [self._facts.place.agent])
                action = Done()
            case _:
                assert isinstance(event, Leave)
                action = self._leave(event)
        if isinstance(action, Wait | Verify):
            return Step(action)
        if self._judging.shared:
            self._judging.shared.collect()
        if not draft.events and self._is_only_a_look(action):
            self._judging.require_a_fresh_snapshot()
            return Step(action)  # whatever it has taken in, the next commit takes in again
        draft.events = (
            reporting.events_in_context(self._snapshot, draft) if self._policy.enforcing else []
        )
        return Step(action, draft)

    def _is_only_a_look(self, action: Action) -> bool:
        """Whether the step has started a lone read or has caught up, and found nothing to keep."""
        state, draft = self._snapshot.state, self._draft
        if isinstance(action, Run) and self._policy.enforcing and action.record is None:
            # A subagent that the tool starts must know of a lost move.
            has_same_moves = repeats.lost_in(draft.notes) <= repeats.lost_in(state.notes)
        else:
            is_catching_up = isinstance(self._event, CatchUp) and not self._event.cuts_in
            has_same_moves = is_catching_up and draft.notes.moves == state.notes.moves
        return has_same_moves and draft.records == state.records

    # Before a call starts.

    def _propose(self, event: Propose) -> Action:
        """Wait for whatever is in the way, open the turn, ask whoever must be asked, and start."""
        judging, call = self._judging, event.call
        calls = self._yet_to_clear(event)
        if held_up := self._await_the_others(calls):
            return held_up
        if call and event.waited < REORDERING_SECONDS and self._has_diverged(call):
            return Wait()
        if self._progress.is_open:
            outstanding.take_in_outcomes(judging)
            repeats.find_lost_moves(self._draft.notes, self._facts)  # of a run that came between
        else:
            self._open_the_turn()
        if call and not self._policy.enforcing:
            return self._only_watch(call, event)
        if call and call.lookup:
            return self._start(call, judging.judge(call), event)
        if self._progress.admitted is None and (unsure := self._tie_to_earlier_calls()):
            return unsure
        if request := self._await_approval(calls, event):
            return self._pause(call, request, is_joint=len(calls) > 1)
        if call is None:
            return Done()
        if call.name == wording.WITHDRAW_TOOL and self._policy.has_background_reviews:
            return self._withdraw_a_review(call)
        if judging.has_started(call):
            record = judging.record(call)
            if not (judging.is_safe_to_retry(record) and self._verdict(call).fires):
                return self._replay(call, record)
        return self._start(call, self._verdict(call), event)

    def _await_the_others(self, calls: Sequence[Call]) -> Action | None:
        """What to do first, if another run has the thread or one of these calls is running."""
        held_up = self._await_the_thread()
        if held_up is None and self._judging.is_any_running:
            return contention.await_earlier_attempts(self._judging, calls, self._event)
        return held_up

    def _await_the_thread(self) -> Action | None:
        """Wait while another run has the thread. Raise if this one is then out of date."""
        snapshot, run = self._snapshot, self._facts.run
        if snapshot.state.holder not in (None, run.id):
            self._judging.require_a_fresh_snapshot()
            if self._event.waited > contention.MAX_WAIT_SECONDS:
                raise ThreadBusyError(_HELD)
            return Wait(snapshot.state.holder)
        if run.is_replay or not run.is_saved:
            return None
        # Its lookups open a turn, and another run may go past it before its calls are admitted.
        if self._progress.is_open and (self._progress.admitted or not self._lacks_the_last_turn()):
            return None
        records = (self._draft.records.get(call.key) for call in self._facts.calls)
        is_contested = self._event.was_held_up or any(
            r and r.run != run.id and r.status in STARTED | OVER for r in records
        )
        if snapshot.is_superseded is None and (is_contested or self._lacks_the_last_turn()):
            return Verify()
        has_missed_turns = run.has_input or not (
            self._facts.code or self._draft.notes.message == self._facts.message
        )
        if snapshot.is_superseded and has_missed_turns and isinstance(self._event, Propose):
            raise ThreadBusyError(OVERTAKEN)
        return None

    def _lacks_the_last_turn(self) -> bool:
        """Whether the ledger has a turn that this conversation lacks: lost, or another run's."""
        facts, last = self._facts, self._draft.notes.message
        rival, step = self._draft.notes.cut_in or (facts.run.id, 0)
        if rival != facts.run.id and step >= facts.run.first_steps[0]:
            return True
        is_ahead = self._snapshot.state.version > facts.saved_version
        is_anothers = is_ahead and not facts.code and last not in (None, facts.message)
        return is_anothers and not facts.since(last).is_found

    def _open_the_turn(self) -> None:
        judging, facts = self._judging, self._facts
        judging.require(facts.confirmed)
        if judging.has_outstanding:
            outstanding.catch_up(judging)
        if self._draft.notes.moves:
            repeats.find_moves_cut_off(self._draft.notes, facts)
        judging.begin()
        repeats.find_lost_moves(self._draft.notes, facts)
        if facts.old_turn:
            facts.old_turn.convert(judging)
        self._progress.is_open = True

    def _yet_to_clear(self, event: Propose) -> list[Call]:
        """The calls that may have to wait for someone, with the proposed one as it now is."""
        calls = {
            each.key: each for each in event.together if each.key not in self._progress.cleared
        }
        if event.call:
            calls[event.call.key] = event.call
        return [*calls.values()]

    def _tie_to_earlier_calls(self) -> Verify | None:
        """Find the earlier calls that these repeat or carry on, if the checkpoints have told."""
        judging, calls, notes = self._judging, self._facts.calls, self._draft.notes
        for call in calls if notes.moves else ():
            if call.name in self._policy.move_tools:
                fingerprint = repeats.fingerprint_of(judging.prepared(call))
                if unsure := repeats.find_lost_twins(self._snapshot, notes, fingerprint):
                    return Verify(unsure)
        if judging.has_loose_ends():
            deferral.tie_to_earlier_calls(judging)
        return None

    def _has_diverged(self, call: Call) -> bool:
        code = self._facts.code
        if code is None or self._judging.find(call):
            return False
        return code.has_skipped_a_move(call.key, self._draft.notes.moves)

    def _await_approval(self, calls: Sequence[Call], event: Propose) -> Json | None:
        """Apply any answers. Return the request to pause at, unless none of these calls waits."""
        judging = self._judging
        undecided = [call for call in calls if not judging.has_started(call)]
        records, request = filter(None, map(judging.find, undecided)), None
        if any(map(is_asked, records)) or any(
            map(needs_a_person, [*map(self._verdict, undecided)])
        ):
            resume = event.resume.without(self._progress.heard)
            request = Approvals(judging, undecided, self._verdict).decide(resume)
            self._progress.heard |= {*self._draft.heard}
            self._look()
        if request and not self._facts.can_pause:
            raise RuntimeError(_NO_CHECKPOINTER.format(move=call_in(request)["move"]))
        if request and self._snapshot.has_lost:
            raise ThreadBusyError(OVERTAKEN)
        for call in undecided if request or event.call is None else ():
            self._leave_the_request(call)
        if not request:
            self._progress.cleared |= {call.key for call in calls}
            if not self._facts.code:
                self._draft.notes.asker = None
        return request

    def _leave_the_request(self, call: Call) -> None:
        """Take a call that can no longer run out of the queue, though it is answered only later."""
        record, verdict = self._judging.record(call), self._verdict(call)
        if not verdict.is_open and record.status in ("waiting", "answered"):
            if has_expired(record, verdict.at.time):
                self._expire(call, record, verdict)
            elif record.status == "waiting":
                deferral.refuse(self._judging, call, verdict)

    def _pause(self, call: Call | None, request: Json, *, is_joint: bool) -> Ask:
        if is_joint:
            self._progress.request = request
            return self._carried(call, request)
        if not self._facts.code:
            self._draft.notes.asker = call.key if call else None
        return Ask(request)

    def _carried(self, call: Call | None, request: Json) -> Ask:
        """A turn has one interrupt, and the same task raises it each time."""
        notes = self._draft.notes
        if call and notes.asker is None:
            notes.asker = call.key
        return Ask(request if call is None or notes.asker == call.key else None)

    def _verdict(self, call: Call) -> Verdict:
        """The call's verdict now. One that was refused as its turn was admitted stays refused."""
        judging, progress = self._judging, self._progress
        if progress.admitted is None:
            admitted = judging.admit()
            if self._policy.enforcing:
                judging.with_lookups(*admitted.values())
            progress.admitted = admitted
            self._judged_now = {c: (judging.find(c), admitted[c.key]) for c in self._facts.calls}
            self._look()
        record, known = judging.find(call), self._judged_now.get(call)
        verdict = progress.admitted.get(call.key) if call in self._facts.calls else None
        if known and known[0] is record and not self._draft.heard:
            verdict = known[1]
        elif verdict is None or (record and record.edit):
            verdict = judging.judge_beside_the_others(call)
        elif verdict.is_open and self._policy.enforcing:
            verdict = judging.judge(call)
        judging.with_lookups(verdict)
        if self._draft.notes.rejections:
            verdict = judging.unless_denied_twice(call, verdict)
        if self._has_diverged(call) and verdict.is_open and verdict.has_effect:
            verdict = verdict.refused(DIVERGED)
        if self._policy.has_background_reviews:
            verdict = deferral.unless_in_review(judging, call, verdict)
        self._judged_now[call] = record, verdict
        if not verdict.is_open or (record and record.edit):
            progress.admitted = {**progress.admitted, call.key: verdict}
        return verdict

    def _look(self) -> None:
        """Note for `on_decision` what the calls are judged on, before their results change it."""
        policy = self._policy
        if policy.on_decision:
            turn = self._judging.turn()
            turn.totals = {} if policy.enforcing else None
            at = turn.situation()
            view = {"evidence": at.displayed(held_evidence(at))}
            view["slice"] = turn.slice()
            if not policy.enforcing:
                view["facts"] = facts_of_the_turn(at, policy.program)
            self._progress.view = view

    # Starting a call.

    def _only_watch(self, call: Call, event: Propose) -> Run:
        """Shadow mode: the call runs whatever its verdict, and the state follows what ran."""
        prepared, judged = self._judging.prepared(call), self._verdict(call)
        turn = self._judging.turn()
        verdict = judged if judged.fires else turn.as_run(prepared.proposal)
        turn.start(verdict, call.key)
        return Run(call, prepared, verdict, judged.outcome(), event.attempt, self._snapshot.instant)

    def _start(self, call: Call, verdict: Verdict, event: Propose) -> Action:
        record, prepared = self._judging.record(call), self._judging.prepared(call)
        if verdict.fires and record.receipt and not repeats.is_like(record, prepared):
            verdict = verdict.refused(_BEGUN_OTHERWISE)
        is_contended = self._judging.shared or self._judging.is_any_running
        if verdict.fires and self._facts.is_recorded and is_contended:
            obstacle = contention.obstacle_to(self._judging, call, prepared, verdict, event.callers)
            if obstacle and event.waited < obstacle.patience:
                return Wait()
            if obstacle:
                verdict = verdict.replanned("running", f"{obstacle.why}. Call it again later")
        if not verdict.fires and record.status in STARTED:
            return self._replay(call, record)
        if not verdict.fires:
            return self._defer(call, verdict) or self._refuse(call, verdict)
        if self._has_old_readings(verdict):
            raise Unread(Needs(afresh=True))
        run = Run(call, prepared, verdict, verdict.outcome(), event.attempt, self._snapshot.instant)
        if not self._facts.is_recorded:
            return run
        return self._take(run, record, event.task, event.callers)

    def _has_old_readings(self, verdict: Verdict) -> bool:
        """Whether live evidence may have changed since it was fetched, by a move or with time."""
        progress = self._progress
        if not (progress.fetched and progress.fetched_at and verdict.move):
            return False
        live = verdict.footprint().live
        if live and progress.fetched_after != (self._draft.notes.live_move,):
            return True
        times = [record.time for held, record in progress.fetched.records.items() if held in live]
        age = self._snapshot.now.timestamp() - max(times, default=progress.fetched_at)
        has_waited = self._event.waited or isinstance(self._event, Recheck)
        return (
            bool(live and (has_waited or age > _JUST_NOW_SECONDS)) and not self._event.has_refreshed
        )

    def _defer(self, call: Call, verdict: Verdict) -> Refuse | None:
        """Answer a call that must wait for the user's yes, or for a review in the background."""
        judging, record = self._judging, self._judging.record(call)
        is_in_review = verdict.is_open and record.is_in_review and not verdict.confirmation
        if no_to(record) or not (
            is_in_review or deferral.waits_for_the_user(judging, call, verdict)
        ):
            return None
        if not self._facts.run.is_saved:
            raise RuntimeError(_NO_CHECKPOINTER.format(move=verdict.outcome().move))
        if is_in_review:
            told = wording.in_review_text(deferral.review_id(record))
            return Refuse(self._conclude("asked", call, verdict, told=told, is_reported=True))
        deferral.put_to_the_user(judging, call, verdict)
        self._progress.asks_the_user = True
        return Refuse(self._conclude("asked", call, verdict, told=wording.UNCONFIRMED))

    def _withdraw_a_review(self, call: Call) -> Refuse:
        if self._facts.is_withdrawn:
            return self._refuse(call, self._verdict(call))
        has_ended, told = deferral.withdraw(self._judging, call)
        verdict = self._judging.as_run(call)
        outcome = Outcome(OutcomeKind.CONTINUE if has_ended else OutcomeKind.ABSTAIN)
        status: Status = "ran" if has_ended else "failed"
        return Refuse(self._conclude(status, call, verdict, outcome=outcome, told=told))

    def _take(
        self, run: Run, record: CallRecord, task: str | None, callers: Collection[str]
    ) -> Run:
        """Take all that the call costs, and write down that it has started."""
        judging, draft, verdict, prepared = self._judging, self._draft, run.verdict, run.prepared
        footprint, memory = verdict.footprint(), self._draft.memory
        has_effect = may_have_an_effect(self._policy, footprint.tool, footprint.move)
        if has_effect and self._snapshot.has_lost:
            raise ThreadBusyError(OVERTAKEN)
        twin = judging.unseen_twin(prepared) if has_effect else None
        if twin and twin.status == "running":
            twin = None if contention.is_a_team_mates(judging, twin, run.call) else twin
        self._take_back(record)
        if judging.shared:
            judging.shared.start(
                record.key, footprint, contention.exempt_call_keys(judging, callers)
            )
        if footprint.drops and judging.has_outstanding:
            outstanding.keep_dropped_for_good(judging, footprint)
        voter = verdict.request.votes[-1].by if verdict.request and verdict.request.votes else None
        sensitive = self._policy.program.sensitive
        began = None if record.started_in == LEFT else record.started_in
        record = judging.write(
            record,
            "running",
            task=task,
            tool=prepared.proposal.tool,
            args=prepared.shown if footprint.move else reporting.abridged(prepared.shown),
            owner=run.attempt,
            shown=None,
            request_id=record.set_aside or record.request_id,
            set_aside=None,
            approver=voter.id if voter else None,
            grant=verdict.grant,
            fingerprint=repeats.fingerprint_of(prepared),
            idempotency_key=record.idempotency_key
            or (twin and twin.idempotency_key)
            or repeats.idempotency_key_of(record.key),
            started_in=began or (memory.context, memory.state),
            receipt=judging.turn().start(verdict, record.key),
            footprint=footprint,
            sensitive=sensitive and sensitive.declared,
            is_a_read=not has_effect
            and bool(footprint.move or run.call.lookup or not judging.makes_a_move),
            in_doubt=record.in_doubt or record.status == "unknown",
            applied=False,
        )
        if self._policy.shares_between_threads:
            charges = verdict.charges
            draft.reservations += reservations_for(record.key, verdict, charges, must_fit=True)
        draft.events.append(reporting.start_event(record, run.call, prepared, verdict))
        if has_effect:
            if twin and twin.status == "done":
                draft.notes.moves.pop(twin.key, None)
            repeats.note_move(self._snapshot, draft.notes, record, callers, run.call.id)
        if has_effect and self._facts.run.is_saved:
            draft.takes_the_thread, draft.notes.holder = True, self._facts.run.id
        return run._replace(record=record)

    def _take_back(self, record: CallRecord) -> None:
        if self._judging.shared and record.footprint:
            self._judging.shared.finish(record.key, record.footprint)
        if record.receipt:
            self._judging.take_back(record, self._draft.memory)
        if record.owner:
            self._draft.refunds.append(record.key)

    def _recheck(self, event: Recheck) -> Action:
        """Judge a started call again. If it has never run, a refusal gives back all it took."""
        self._judging.require_a_fresh_snapshot()
        judging, prepared = self._judging, event.prepared
        run = event.run._replace(judged_at=self._snapshot.instant)
        if not self._progress.is_open:
            self._open_the_turn()
        record = judging.record(run.call)
        if run.record and (record.owner != run.attempt or record.status == "done"):
            return self._replay(run.call, record)
        if event.has_run:  # a subagent that the tool starts again has seen none of this
            repeats.lose_moves_inside(self._draft.notes, record.key)
        verdict = judging.judge_beside_the_others(run.call, prepared)
        if not event.may_fetch and verdict.fetches:
            return run
        if event.may_fetch and verdict.fires and self._has_old_readings(verdict):
            raise Unread(Needs(afresh=True))
        judging.with_lookups(verdict)
        has_run = event.has_run or record.in_doubt
        is_changed = bool(run.record) and not repeats.is_like(record, prepared)
        if is_changed and (record.request or verdict.is_open) and not verdict.fires:
            verdict = verdict.refused(_CHANGED)
        elif is_changed and has_run and verdict.move:
            verdict = verdict.refused(_BEGUN_OTHERWISE)
        elif is_changed and verdict.fires:
            obstacle = contention.obstacle_to(judging, run.call, prepared, verdict, event.callers)
            verdict = verdict.replanned("running", obstacle.why) if obstacle else verdict
        elif not run.record and verdict.move:  # a move runs only on a record of its own
            verdict = verdict.refused(_CHANGED)
        if verdict.fires:
            run = run._replace(prepared=prepared, verdict=verdict, outcome=verdict.outcome())
            must_be_written = run.record and (is_changed or record.status != "running")
            if must_be_written:  # a lease that has only lapsed leaves no doubt in its own worker
                record = record.but(status="running")
                return self._take(run, record, record.task, event.callers)
            return run
        if has_run:
            told = wording.refusal_text(verdict.outcome())
            return Refuse(self._report("refused", run.call, verdict, told=told))
        if run.record:
            self._unstart(record)
        return self._refuse(run.call, verdict, prepared)

    def _unstart(self, record: CallRecord) -> CallRecord:
        self._take_back(record)
        self._draft.notes.moves.pop(record.key, None)
        self._draft.memory.doubts.pop(record.key, None)
        stage: Literal["answered", "refused"] = "answered" if record.request else "refused"
        return self._judging.write(record, stage, receipt=None, owner="", footprint=None)

    # Ending a call.

    def _finish(self, event: Finish) -> Action:
        judging, run = self._judging, event.run
        if not self._progress.is_open:
            self._open_the_turn()
            self._look()
        record = self._draft.records.get(run.record.key) if run.record else None
        if run.record and not (record and record.owner == run.attempt):
            return Done()  # another attempt has taken it over, and answers for it
        if record and record.footprint and record.footprint.live:
            self._draft.notes.live_move = run.attempt
        if record and record.status == "done":
            return self._finish_after_settlement(event, record)
        if record and (event.stage == "unknown" or self._stays_in_doubt(event, record)):
            record = judging.write(record, "unknown", in_doubt=True, error=event.error)
            self._draft.memory.doubts.pop(record.key, None)
            return Done(self._conclude("unknown", run.call, run.verdict, run=run))
        if event.stage == "unstarted":
            if record:
                self._draft.events.append(reporting.call_event(self._unstart(record), "released"))
            return Done()
        if event.stage == "suspended":
            if record:
                record = judging.write(record, "suspended", bookmark=event.bookmark)
                self._draft.events.append(reporting.call_event(record, "suspended"))
            self._note_lookup(run.call, failure_of_lookup(event.error))
            return Done()
        return self._take_in_result(event, record)

    def _stays_in_doubt(self, event: Finish, record: CallRecord) -> bool:
        """Only a success clears the doubt about an earlier attempt."""
        if not (record.in_doubt or event.follows_a_doubt) or event.stage == "suspended":
            return False
        return event.stage != "done" or not self._judging.succeeds(event.run.verdict, event.result)

    def _finish_after_settlement(self, event: Finish, record: CallRecord) -> Action:
        """The host has said what became of the call, and then its worker says so too."""
        run, draft = event.run, self._draft
        has_run = event.stage == "done" and self._judging.succeeds(run.verdict, event.result)
        if not has_run or (record.applied and record.has_run):
            status: Status = "ran" if has_run else "failed"
            return Done(self._conclude(status, run.call, run.verdict, run=run, result=event.result))
        if not record.has_run:  # the host was wrong, so it costs what it did before
            charges = run.verdict.charges
            draft.reservations += reservations_for(record.key, run.verdict, charges, must_fit=False)
            if record.receipt is None:
                record = record.but(receipt=self._judging.turn().start(run.verdict))
        return self._take_in_result(event, record)

    def _take_in_result(self, event: Finish, record: CallRecord | None) -> Action:
        judging, draft, run, result = self._judging, self._draft, event.run, event.result
        verdict, key, lookup = run.verdict, record.key if record else run.call.key, run.call.lookup
        if judging.shared:
            judging.shared.finish(key, verdict.footprint())
        fetch = lookup.fetch if lookup and lookup.round == self._progress.round else None
        turn, owed = judging.turn(), judging.debts()
        if record and record.started_in == LEFT and verdict.move:  # its result is late
            staying = replace(verdict.move, branches=(), bridge=None)
            verdict = replace(verdict, case=replace(verdict.case, move=staying))
        succeeded = turn.finish(verdict, result, key, fetch)
        receipt = verdict.receipt(result) if succeeded and self._policy.enforcing else None
        if receipt:
            repeats.note_receipt(draft.notes, key, receipt)
        elif not succeeded:
            repeats.note_failure(draft.notes, key)
        self._progress.gained += tuple(turn.gained)
        self._note_lookup(run.call, None if succeeded else failure_of_lookup(event.error))
        if record:
            given_back = verdict.released(result) if result else []
            if any(charge.cap.budget.scope == "shared" for charge in given_back):
                kept = [charge for charge in verdict.charges if charge not in given_back]
                draft.refunds.append(key)  # which is of all its charges, so take the rest again
                draft.reservations += reservations_for(key, verdict, kept, must_fit=False)
            judging.write(
                record,
                "done" if event.stage == "done" else "failed",
                result=event.stored and event.stored | ({RECEIPT: receipt} if receipt else {}),
                error=None if succeeded else event.error or "it failed",
                bookmark=event.bookmark,
                receipt=record.receipt and record.receipt.without(given_back),
                in_doubt=False,
                applied=True,
                untold=event.is_late and not record.is_a_read,
            )
        if succeeded and verdict.move and (verdict.move.branches or verdict.move.bridge):
            always_leads = any(when is None for when, _ in verdict.move.branches)
            outstanding.note_departure(judging, is_placed=always_leads and not event.is_late)
        status: Status = "ran" if succeeded else "failed"
        report = self._conclude(status, run.call, verdict, run=run, result=result, receipt=receipt)
        if owed or draft.memory.debts:
            now_owed = judging.debts()
            draft.events += reporting.debt_events("met", owed, apart_from=now_owed)
            draft.events += reporting.debt_events("owed", now_owed, apart_from=owed)
        return Done(report)

    def _note_lookup(self, call: Call, failure: str | None) -> None:
        progress = self._progress
        if call.lookup and call.lookup.round == progress.round and progress.fetched:
            progress.fetched.calls[call.lookup.fetch] = failure
            progress.fetched_at = self._snapshot.now.timestamp()
            self._look()

    def _replay(self, call: Call, record: CallRecord) -> Replay:
        judging = self._judging
        if record.status == "done" and not record.applied:  # its record has just been converted
            outstanding.apply_settlement(judging, record)
        record = judging.record(call)
        if record.untold:
            record = self._draft.records[record.key] = record.but(untold=False)
        if record.key in self._draft.notes.moves:
            repeats.note_move(
                self._snapshot, self._draft.notes, record, self._event.callers, call.id
            )
        verdict = judging.turn().as_run(judging.prepared(call).proposal)
        move = verdict.move  # it was legal when it was started
        kind = OutcomeKind.PUBLISH if move and move.publication else OutcomeKind.CONTINUE
        status: Status = "replayed" if record.status == "done" else "unknown"
        outcome = Outcome(kind, move=move.id if move else None)
        receipt = (record.result or {}).get(RECEIPT)
        return Replay(self._conclude(status, call, verdict, outcome=outcome, receipt=receipt))

    def _refuse(self, call: Call, verdict: Verdict, prepared: Prepared | None = None) -> Refuse:
        judging, outcome = self._judging, verdict.outcome()
        record, prepared = judging.record(call), prepared or judging.prepared(call)
        ways = deferral.alternatives_to(judging, verdict)
        no, told = no_to(record), wording.refusal_text(outcome)
        status: Status = "refused"
        if record.status == "suspended":
            outstanding.leave_halfway(judging, record)
        elif no and record.request:
            said = wording.rejection_text(no.message, ways if record.request.move else [])
            status, told = "rejected", no.message if no.type == "respond" else said
            if record.status != "rejected":
                judging.write(record, "rejected", shown=None)
                if no.type == "reject" and record.request.move:
                    noes = self._draft.notes.rejections
                    noes[repeats.fingerprint_of(prepared)] = [
                        *noes.get(repeats.fingerprint_of(prepared), ()),
                        no.message,
                    ]
        elif has_expired(record, verdict.at.time) and not self._facts.is_withdrawn:
            if record.status not in ("expired", "refused"):
                self._expire(call, record, verdict)
            if outcome.kind is not OutcomeKind.COLLECT_EVIDENCE:  # which the model can put right
                status, told = "expired", wording.expiry_text(outcome.reason, ways)
        elif record.request or record.status not in ("new", "refused"):
            deferral.refuse(judging, call, verdict)
        if self._facts.is_withdrawn and not no:
            told = wording.WITHDRAWN
        elif any(blocker.rule == DENIED_TWICE.rule for blocker in outcome.blockers):
            last = self._draft.notes.rejections[repeats.fingerprint_of(prepared)][-1]
            told = wording.rejection_text(last, ways, final=True)
        if told != wording.WITHDRAWN and not (no and no.type == "respond"):
            told = deferral.with_the_earlier_call(judging, call, told)
        self._note_lookup(call, f"could not be called: {outcome.explanation}")
        return Refuse(self._conclude(status, call, verdict, told=told, prepared=prepared))

    def _expire(self, call: Call, record: CallRecord, verdict: Verdict) -> None:
        """The record keeps its request, so the call stays expired however often it is resumed."""
        self._judging.write(record, "expired", shown=None)
        self._draft.events.append(
            reporting.expiry_event(record, self._judging.prepared(call), verdict)
        )

    def _report(
        self,
        status: Status,
        call: Call,
        verdict: Verdict,
        *,
        run: Run | None = None,
        prepared: Prepared | None = None,
        outcome: Outcome | None = None,
        **more: Any,
    ) -> Report:
        return Report(
            status=status,
            call=call,
            prepared=run.prepared if run else prepared or self._judging.prepared(call),
            verdict=verdict,
            outcome=run.outcome if run else outcome or verdict.outcome(),
            record=self._judging.find(call),
            **more,
        )

    def _conclude(self, status: Status, call: Call, verdict: Verdict, **about: Any) -> Report:
        """Report how a call has ended. The step that ends a turn's last call ends the turn."""
        report, progress = self._report(status, call, verdict, **about), self._progress
        key = report.record.key if report.record else call.key
        if status not in ("expired", "asked"):  # those have events of their own
            self._draft.events.append(reporting.end_event(key, report))
        is_late = isinstance(self._event, Finish) and self._event.is_late
        is_unheard = is_late or not (status == "ran" or repeats.has_answered(report.record))
        if is_unheard and not self._snapshot.has_lost:  # or else the run that has won hears of them
            repeats.lose_moves_inside(self._draft.notes, key)
        if call.lookup or is_late:
            return report
        if self._facts.code:  # its turn goes on, and no model is there to hear of late results
            if self._facts.code.is_a_turn:
                self._judging.turn().end()
            return report
        progress.concluded |= {call.key}
        if all(map(self._has_ended, self._facts.calls)):
            if not progress.asks_the_user:  # or else it goes on at their yes
                self._judging.turn().end()
            late = [record for record in self._draft.records.values() if record.untold]
            self._tell_of(late, with_results=False)
            progress.is_over, progress.late = True, (*progress.late, *late)
        return report

    def _tell_of(self, late: Sequence[CallRecord], *, with_results: bool) -> None:
        """The model hears that these calls have ended."""
        for record in late:
            self._draft.records[record.key] = record.but(untold=False)
            if record.has_run:
                repeats.note_unseen(
                    self._snapshot, self._draft.notes, record, is_shown=with_results
                )

    def _has_ended(self, call: Call) -> bool:
        """A sibling may have ended in an earlier run, or be refused by a task yet to come."""
        if call.key in self._progress.concluded:
            return True
        record, verdict = self._judging.find(call), (self._progress.admitted or {}).get(call.key)
        return record.status in _ENDED if record else not (verdict and verdict.is_open)

    # After the conversation has moved on.

    def _catch_up(self, event: CatchUp) -> Action:
        self._judging.require(event.keys)
        if held_up := self._await_the_others(self._facts.calls):
            return held_up
        outstanding.catch_up(self._judging, leaves_its_calls=True)
        if event.cuts_in:
            self._draft.notes.cut_in = [self._facts.run.id, self._facts.run.steps[0]]
        for call in self._facts.calls:
            repeats.lose_moves_inside(self._draft.notes, call.key)
            if self._judging.find(call) is None and call.name in self._policy.move_tools:
                # A run that is still at this call must find that the model has been told so.
                unmade = self._judging.record(call).but(status="withdrawn")
                self._judging.write(unmade, tool=call.name, args={})
        unshown = {key for key, move in self._draft.notes.moves.items() if not move.message}
        records = filter(None, map(self._judging.find, event.tells))
        self._tell_of([r for r in records if r.untold or r.key in unshown], with_results=True)
        return Done()

    def _leave(self, event: Leave) -> Done:
        outstanding.catch_up(self._judging, leaves_its_calls=True)
        for key in event.said:
            repeats.note_receipt(self._draft.notes, key, None)
        self._draft.events += reporting.debt_events("left_open", self._judging.debts())
        return Done()
