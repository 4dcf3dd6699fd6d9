"""The first commit of a turn: it counts the turn, binds the host, and tidies what came before."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from fpf_core._seam import Said, Situation, Turn, merged
from fpf_core._seam.values import GuardWarning
from fpf_langgraph._ledger.records import CallRecord
from fpf_langgraph._runtime.calls import Call
from fpf_langgraph._runtime.draft import Draft
from fpf_langgraph._runtime.host import HostFault, Pin
from fpf_langgraph._runtime.judging import Judging
from fpf_langgraph._runtime.notes import NOTES_FORMAT
from fpf_langgraph._runtime.policy import Policy
from fpf_langgraph._runtime.reporting import logger
from fpf_langgraph._runtime.task import Interval, ModelMessage, Task

_STATE_LOST = (
    "this conversation has tool results but the guard's state is empty, so earlier evidence is"
    " forgotten; give the graph a checkpointer (in a subgraph, checkpointer=True), or the guard"
    " shared_state=True"
)


@dataclass(slots=True, kw_only=True)
class Opening:
    policy: Policy
    judging: Judging
    task: Task
    message: ModelMessage
    calls: Sequence[Call]
    interval: Interval
    spares: Sequence[CallRecord]

    resumed: bool = False  # the run carries on an earlier one, so its caller may not be the actor
    withdrawn: list[CallRecord] = field(default_factory=list)
    _pin: Pin | None = None  # what the host said of the actor, if this run may be someone else's
    _said: Pin | HostFault | None = None
    _heard: Said | None = None  # what the user has written, if this turn is the one to take it in

    async def prepare(self, now: Draft, *, is_first: bool) -> None:
        """Find out what the commit needs and cannot wait for."""
        task, notes = self.task, now.notes
        forgotten = is_first and notes.message is None and not self.policy.shares_state
        if forgotten and self.interval.has_results:
            warnings.warn(_STATE_LOST, GuardWarning, stacklevel=2)
        is_new = notes.message != self.message.id
        user_wrote = is_new and self.interval.person_wrote
        # Nobody writes during a run, but an inner agent cannot always tell two runs apart.
        if self.message.said_since and (
            notes.heard_in != task.run.id or (user_wrote and task.agent)
        ):
            self._heard = await self.message.said_since(notes.heard_at)
        if user_wrote and notes.pinned_at and notes.resumed and notes.run == task.run.id:
            # A node or middleware may add a human message, which must not end the actor's run.
            user_wrote = await task.has_had_input_since(notes.pinned_at)
        if task.version_1_notes:
            self.resumed = True
        elif notes.pin is None or user_wrote:
            self.resumed = task.is_resumed
        elif notes.run == task.run.id:
            self.resumed = notes.resumed or task.is_resumed  # runs may share a `RunControl`
        else:
            since = notes.pinned_at
            self.resumed = task.is_resumed or not (since and await task.has_had_input_since(since))
        if self.policy.host.says_anything:
            await self._ask_the_host(now, user_wrote=user_wrote)

    async def _ask_the_host(self, now: Draft, *, user_wrote: bool) -> None:
        """Read the host's settings, as the actor even if this run is an approver's."""
        task, is_new = self.task, now.notes.message != self.message.id
        if is_new and task.version_1_notes:
            self._pin = task.version_1_notes["pin"]
        elif self.resumed and not user_wrote:
            self._pin = now.notes.pin
        at = Situation(self.policy.program, now.memory, self.policy.clock)
        await self._share_the_pin(at)
        try:
            self._said = await self.policy.host.read(task.io, at, task.runtime, self._pin)
        except HostFault as fault:
            self._said = fault

    async def _share_the_pin(self, at: Situation) -> None:
        """An agent that begins in a resumed run works for the actor of the one that paused."""
        task, run = self.task, self.task.run
        if self._pin:
            run.pin = self._pin, task.checkpoint
        elif not task.agent:  # the outermost agent sees for itself when a person writes
            run.pin = None
        elif run.pin:
            pin, checkpoint = run.pin
            if not (task.can_pause and await task.has_had_input_since(checkpoint)):
                self._pin, self.resumed = self.policy.host.inherited(pin, at), True

    def __call__(self, draft: Draft) -> None:
        take_over_spares(draft, self.spares)
        for call in self.calls:
            self._forget_another_lifes(draft, call)
        notes = draft.notes
        seen = notes.message == self.message.id
        if not seen:
            notes.refused_before = 0 if self.interval.person_wrote else notes.refused_turns
            notes.format, notes.message, notes.outcomes = NOTES_FORMAT, self.message.id, {}
            notes.asker, notes.set_aside = None, {}
            if self.interval.person_wrote:
                notes.rejections = {}
        if self.task.only_asks:
            notes.asker = self.task.id
        if not seen and not any(self._was_counted(draft, call) for call in self.calls):
            Turn(self.policy.judge, draft.memory, self.policy.clock).begin()
        if self._heard is not None:
            draft.memory.said = merged(draft.memory.said, self._heard)
            notes.heard_in, notes.heard_at = self.task.run.id, self.task.checkpoint
        self._bind_host(draft)
        self._tidy_requests(draft)
        self.judging.give_up_on_lost_calls(draft, has_moved_on=not seen)
        self.judging.admit(draft)

    def _was_counted(self, draft: Draft, call: Call) -> bool:
        """Format 1 counted a turn only as it ended, and its records name no task."""
        return call.key in draft.records and draft.records[call.key].task is not None

    def _forget_another_lifes(self, draft: Draft, call: Call) -> None:
        """A deleted thread's id may be used again, and a cached model then says the same."""
        record = draft.records.get(call.key)
        if record and record.life not in (None, self.judging.place.life):
            draft.records[call.key] = replace(self.judging.blank(call), revision=record.revision)

    def _bind_host(self, draft: Draft) -> None:
        host, notes, said = self.policy.host, draft.notes, self._said
        notes.pin = None
        try:
            if isinstance(said, HostFault):
                raise said
            if said:
                host.bind(self.judging.turn(draft.memory).situation(), said)
                self.judging.engine = self.policy.judge_under(said)
                notes.pin = said if host.reads_the_runtime else None
        except HostFault as fault:
            logger.warning("Every move is blocked: %s", fault, exc_info=fault.__cause__)
            self.judging.host_fault, notes.pin = str(fault), self._pin
        if notes.pin:
            notes.pinned_at, notes.run = self.task.checkpoint, self.task.run.id
            notes.resumed = self.resumed

    def _tidy_requests(self, draft: Draft) -> None:
        """Withdraw what an earlier turn left waiting. Follow a call that the host has rewritten."""
        self.withdrawn = []
        at_position = {call.position: call for call in self.calls}
        for key, (message_id, position) in list(draft.notes.waiting.items()):
            ours = message_id == self.message.id
            heir = at_position.get(position) if ours else None
            if heir and heir.key == key:
                continue
            # Agents that run in parallel may share these notes, and wait for answers of their own.
            if (
                not ours
                and message_id not in self.interval.passed
                and not self.interval.person_wrote
            ):
                continue
            record = withdraw(draft, key)
            if record is None:
                continue
            if heir and heir.key not in draft.records:
                draft.records[heir.key] = replace(record, key=heir.key, args=None, revision=0)
                draft.notes.waiting[heir.key] = [message_id, position]
            elif record.shown:
                self.withdrawn.append(record)


def take_over_spares(draft: Draft, spares: Sequence[CallRecord]) -> None:
    for spare in spares:
        held = draft.records.get(spare.key)
        if held is None or held.revision < spare.revision:
            revision = held.revision if held else spare.revision - 1
            draft.records[spare.key] = replace(spare, revision=revision)


def withdraw(draft: Draft, key: str) -> CallRecord | None:
    """End the wait of a call. Gives its record as it was, if it still waited."""
    del draft.notes.waiting[key]
    record = draft.records.get(key)
    if record is None or record.status not in ("waiting", "answered"):
        return None
    draft.records[key] = record.then("withdrawn").unasked()
    return record
