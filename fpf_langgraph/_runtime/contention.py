"""What a call must wait for: another run, an earlier attempt, a conflicting call or a new reading.

It changes nothing. The lifecycle asks, and the driver does the waiting.
"""

from collections.abc import Collection, Sequence

from fpf_core._seam import Verdict
from fpf_langgraph._ledger.records import OVER, STARTED, CallRecord
from fpf_langgraph._runtime import opening, repeats
from fpf_langgraph._runtime.calls import Call, Prepared
from fpf_langgraph._runtime.events import Action, Event, Propose, Recheck, Verify, Wait
from fpf_langgraph._runtime.judging import Judging

MAX_WAIT_SECONDS = 60  # for the thread, or for a call that conflicts with this one
_SHORT_WAIT_SECONDS = 2  # for a change to shared evidence, which is likely to end in a refusal
_JUST_NOW_SECONDS = 1  # for so long, live evidence counts as fetched just before a call
_HELD = (
    f"another run has held this thread for {MAX_WAIT_SECONDS} seconds; try again when it ends."
    " A stream that another process has stopped reading ends only when it is closed"
)
OVERTAKEN = (
    "another run has moved this thread on since this one began, so this one stops here. Read the"
    " thread's state, and send this run's message again if it had one"
)


class ThreadBusyError(RuntimeError):
    """Another run has the thread, or has had it since this one began. This one made no move."""


class Contention:
    """For one step, on the draft of its `judging`."""

    def __init__(self, judging: Judging, event: Event) -> None:
        self._judging, self._event = judging, event
        self._snapshot, self._draft, self._facts = judging.snapshot, judging.draft, judging.facts
        self._progress = judging.draft.progress

    def before_a_turn(self, calls: Sequence[Call]) -> Action | None:
        """What to do first, if anything, before these calls may be looked at."""
        return self._await_the_thread() or self._await_earlier_attempts(calls)

    def _await_the_thread(self) -> Action | None:
        """Wait while another run has the thread. Raise if this one is then out of date."""
        snapshot, run = self._snapshot, self._facts.run
        if snapshot.state.holder not in (None, run.id):
            self._judging.require_a_fresh_snapshot()
            if self._event.waited > MAX_WAIT_SECONDS:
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

    def _await_earlier_attempts(self, calls: Sequence[Call]) -> Wait | None:
        """Wait for the result of any of these calls, or of one just like it, that is running."""
        judging = self._judging
        for call in calls if self._is_any_running and self._event.waited < MAX_WAIT_SECONDS else ():
            record = judging.find(call)
            if record is None and isinstance(self._event, Propose):
                record = repeats.unseen_twin(self._snapshot, self._draft, judging.prepared(call))
            if record and record.status == "running" and not self._is_a_team_mates(record, call):
                return Wait()
        return None

    def obstacle_to(
        self, call: Call, prepared: Prepared, verdict: Verdict, callers: Collection[str]
    ) -> tuple[str | None, float]:
        """Say which running call this one must wait for, and for how long it may."""
        judging = self._judging
        if not (judging.shared or self._is_any_running):
            return None, 0
        own, key = verdict.footprint(), judging.record(call).key
        exempt = self.exempt_call_keys(callers)
        for record in self._draft.records.values():
            if record.status != "running" or not record.footprint or record.key == key:
                continue
            other, is_apart = record.footprint, record.key not in exempt
            # A lookup may be made for a sibling that is running, so it never waits for one.
            is_a_sibling = not is_apart and record.key not in callers and not call.lookup
            why = own.clash([other]) if is_apart and judging.is_ours(record) else None
            why = why or (own.race([other]) if is_apart or is_a_sibling else None)
            if not why and is_apart and own.move and repeats.is_like(record, prepared):
                why = None if self._is_a_team_mates(record, call) else "it is running already"
            if why:
                return why, MAX_WAIT_SECONDS
        clash = judging.shared and judging.shared.obstacle(key, own, exempt)
        if not clash:
            return None, 0
        wanted, held = clash
        doing = "relies on" if held.use == "reads" else "may change"
        loses_no_yes = wanted.use == "reads" and not verdict.request
        why = f"a call that {doing} {held.evidence_id} is still running"
        return why, _SHORT_WAIT_SECONDS if loses_no_yes else MAX_WAIT_SECONDS

    @property
    def _is_any_running(self) -> bool:
        return any(record.status == "running" for record in self._draft.records.values())

    def exempt_call_keys(self, callers: Collection[str]) -> set[str]:
        """Return the calls that this one must not wait for: its siblings and its callers."""
        return {*callers, *opening.keys_of_the_turn(self._judging)}

    def _is_a_team_mates(self, record: CallRecord, call: Call) -> bool:
        """Agents of one run may each make the same call, and only the map says if they can."""
        is_anothers = record.key != call.key and record.agent != self._facts.place.agent
        return is_anothers and record.run == self._facts.run.id

    def has_old_readings(self, verdict: Verdict) -> bool:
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
