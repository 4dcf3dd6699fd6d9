"""A turn with its record: the engine's one turn, with each step committed to the ledger.

    open ──> clear ──> start ──> (the tool) ──> finish
               │         └─────> refuse, or recall what another attempt did
               └─> Pause

A task that pauses starts again from `open`. It keeps nothing in mind: what was asked, answered and
started is in the record. The tasks that run one turn's calls side by side share one of these.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from time import monotonic
from typing import TypeVar

from fpf_core._seam import Program, attributes_read, objection, replan
from fpf_langgraph._ledger import LedgerError
from fpf_langgraph._ledger.base import OverBudget
from fpf_langgraph._ledger.records import STARTED, CallRecord
from fpf_langgraph._ledger.sharing import InUse
from fpf_langgraph._pending import joined
from fpf_langgraph._runtime import payloads, upgrading
from fpf_langgraph._runtime.asking import Asking, Next, Reply, waits_for
from fpf_langgraph._runtime.calls import Call
from fpf_langgraph._runtime.changes import Json
from fpf_langgraph._runtime.draft import Draft, copied
from fpf_langgraph._runtime.events import complete_events
from fpf_langgraph._runtime.fetching import Fetching, LookupsFirst
from fpf_langgraph._runtime.host import HostFault
from fpf_langgraph._runtime.judging import Judging, needs_a_person
from fpf_langgraph._runtime.opening import Opening, take_over_spares, withdraw
from fpf_langgraph._runtime.policy import Policy
from fpf_langgraph._runtime.posting import first_with_posted, note_the_pause, take_posted
from fpf_langgraph._runtime.reporting import Reporter, logger
from fpf_langgraph._runtime.running import Ending, Running, Start
from fpf_langgraph._runtime.secrets import Secrets
from fpf_langgraph._runtime.spare import life_of, load_spare, save_spare
from fpf_langgraph._runtime.task import ModelMessage, Pause, Task
from fpf_langgraph._runtime.thread import Place, Thread

_T = TypeVar("_T")

MAX_WAIT_SECONDS = 60  # for a call that conflicts with this one
_SHORT_WAIT_SECONDS = 2  # for a change to shared evidence, which is likely to end in a refusal
_POLL_SECONDS = 0.05
_FINISH_ATTEMPTS = 3
_OFFLINE = objection("ledger", "the ledger cannot be reached; try again later")
_NO_CHECKPOINTER = (
    "the move {move} has to pause and wait for an answer, and a graph cannot resume without a"
    " checkpointer: compile it with checkpointer=InMemorySaver() or a durable one, and pass a"
    " thread_id"
)

# The calls whose tools this code runs inside, as a subagent does. It must not wait for them.
_enclosing: ContextVar[tuple[str, ...]] = ContextVar("enclosing", default=())


class RecordedTurn:
    """Make one with `open`."""

    def __init__(
        self, policy: Policy, thread: Thread, message: ModelMessage, calls: list[Call]
    ) -> None:
        self.policy, self.thread, self.message, self.calls = policy, thread, message, calls
        self.makes_a_move = any(policy.is_move(call.name) for call in calls)
        # A lone lookup may simply be made again, and has nobody to conflict with.
        self.is_recorded = policy.enforcing and (
            self.makes_a_move
            or len(calls) > 1
            or policy.shares_state
            or any(policy.gives_shared_evidence(call.name) for call in calls)
        )
        self.has_a_spare = False
        self.secrets: Secrets | None = None
        self._judging = Judging(policy, calls, thread)
        self.memory_at_opening = thread.now.memory
        self._asking = Asking(policy, self._judging, message.id)
        self._running = Running(policy, self._judging, recorded=self.is_recorded)
        self._reporter = Reporter(policy)
        self._spares: Sequence[CallRecord] = ()
        self._fetching: Fetching | None = None

    @classmethod
    async def open(
        cls, policy: Policy, task: Task, copy: Json, message: ModelMessage, calls: list[Call]
    ) -> "RecordedTurn":
        """`copy` is the guard's state as the checkpoint has it."""
        turn = await cls._unopened(policy, task, copy, message, calls)
        if policy.fetches:
            turn._fetching = Fetching(task.io, policy.clock, turn._look_up)
            earlier = task.run.lookups.pop((task.agent, message.id), None)
            if earlier:
                turn._fetching.take_over(earlier)
                turn._judging.fetched_after = earlier.after
            turn._judging.fetched = turn._fetching.fetched
        for call in calls:
            turn._identify(task, call)
        await turn._open(task, is_first=not copy)
        return turn

    @classmethod
    async def withdraw(cls, policy: Policy, task: Task, copy: Json, message: ModelMessage) -> None:
        """End what this message left waiting, and change nothing else."""
        turn = await cls._unopened(policy, task, copy, message, [])

        def work(draft: Draft) -> list[CallRecord | None]:
            take_over_spares(draft, turn._spares)
            waiting = list(draft.notes.waiting.items())
            return [withdraw(draft, key) for key, (asker, _) in waiting if asker == message.id]

        await turn._read(task)
        if turn.thread.now.notes.waiting:
            await turn._report_withdrawn(task, await turn._commit(task, work))

    @classmethod
    async def _unopened(
        cls, policy: Policy, task: Task, copy: Json, message: ModelMessage, calls: list[Call]
    ) -> "RecordedTurn":
        turn = cls(policy, await _thread_of(policy, task, copy), message, calls)
        if policy.program.sensitive:
            turn.secrets = await Secrets.of(policy.program.sensitive, task)
            turn.thread.use_vault(turn.secrets.vault)
        return turn

    async def adopt(self, task: Task, call: Call) -> None:
        """Take a call as middleware has made it: changed, or not the model's at all."""
        if call not in self.calls:
            self._identify(task, call)
            self.calls.append(call)
            await self._refresh(task)
        elif self.secrets:
            self.secrets.watch_over(call)

        def judge(draft: Draft) -> None:
            call.ready(draft.records.get(call.key))
            call.verdict = self._judging.judge_changed(draft, call)

        await self._commit_or_keep(task, judge, call)

    @property
    def is_over(self) -> bool:
        return len(self.thread.now.notes.outcomes) >= len(self.calls)

    @property
    def program(self) -> Program:
        """With the constants that the host gave for this turn."""
        return self._judging.engine.program

    def record_of(self, call: Call) -> CallRecord | None:
        return self.thread.now.records.get(call.key)

    async def clear(self, task: Task, calls: Sequence[Call]) -> None:
        """Return once none of these calls waits for anyone. Raises `Pause`."""
        if not self.is_recorded:
            return
        try:
            if self._judging.is_offline:
                raise LedgerError
            await self._catch_up_with(task, calls)
            undecided = [call for call in calls if not self._is_started(call)]
            was_asked = any(waits_for(self.thread.now, call) for call in undecided)
            if self._judging.awaits_lookups and not was_asked:  # else the answer is heard first
                await self._commit(task, self._judging.admit_after_lookups)
            if was_asked or any(needs_a_person(call.verdict) for call in undecided):
                await self._ask(task, undecided)
        except LedgerError as error:
            self._go_offline(error)
            await self._ask_again_later(task, calls)

    async def start(self, task: Task, call: Call) -> bool:
        """True if the call has been cleared, paid for and recorded, so that its tool must run now.

        Otherwise it has been concluded, with `told` or, if it has run before, its record's result.
        """
        call.status = call.outcome = None
        deadline = monotonic() + MAX_WAIT_SECONDS
        may_be_behind = True  # only once, or a slow lookup would be made for ever
        while True:
            if not call.is_lookup:  # which is new, and waits for nobody
                await self.clear(task, [call])
            if self._is_started(call) and not self._judging.is_offline:
                await self._commit_or_keep(task, partial(self._running.recall, call=call), call)
                return False
            if may_be_behind and self._fetching and self._fetching.is_behind_for(call.verdict):
                await self._fetching.start_afresh()
            may_be_behind = False
            could_run = call.verdict.is_open or call.verdict.fetches
            if self.is_recorded and self._judging.is_offline and could_run:
                call.verdict = call.verdict.refused(_OFFLINE)
            if self.policy.enforcing and not call.verdict.fires:
                refuse = partial(self._running.refuse, call=call, task_id=task.id)
                if await self._commit_or_keep(task, refuse, call) or self._judging.is_offline:
                    return False
            elif await self._try_to_start(task, call, deadline):
                return True

    async def restart(self, task: Task, call: Call, *, has_run: bool) -> bool:
        """Judge a started call again, as it is retried or changed. False if it may not run."""
        restart = partial(
            self._running.restart, call=call, company=self._company(), has_run=has_run
        )
        await self._time_has_passed_for(call)
        try:
            commit = self._commit if self.is_recorded else self._commit_or_keep
            return await commit(task, restart, call)
        except LedgerError as error:
            self._go_offline(error)
            call.told = _OFFLINE.message
        except InUse as clash:
            call.told = _in_use(clash)
        return False

    @contextmanager
    def running(self, call: Call) -> Iterator[None]:
        """Hold the call's lease. If this is left with no `finish`, its outcome becomes unknown."""
        if not self.is_recorded:
            yield
            return
        token = _enclosing.set((*_enclosing.get(), call.key))
        try:
            with self.policy.leases.holding(call.key, call.owner):
                yield
        finally:
            _enclosing.reset(token)

    async def finish(self, task: Task, call: Call, ending: Ending) -> None:
        """Never raises `LedgerError`: the tool has run, so its result must reach the model."""
        if not call.owner:  # it was refused on its way to the tool
            refuse = partial(self._running.refuse, call=call, task_id=task.id)
            await self._commit_or_keep(task, refuse, call)
            return
        finish = partial(self._running.finish, call=call, ending=ending)
        await self._commit_or_keep(task, finish, call, attempts=_FINISH_ATTEMPTS)

    async def report(self, task: Task, calls: Sequence[Call]) -> None:
        for call in calls:
            if call.status:
                decision = self._reporter.about(task, call, self.record_of(call), call.status)
                await self._reporter.report(task, decision)

    def hand_on_lookups(self, task: Task) -> None:
        """Call this when the task has only asked, so that those which run the calls repeat none."""
        if self._fetching:
            lookups = self._fetching.to_hand_on(self._judging.fetched_after)
            task.run.lookups[task.agent, self.message.id] = lookups

    async def keep_a_spare(self, task: Task) -> None:
        """Call this when the task ends without handing the checkpoint its update."""
        if task.can_pause and self.policy.enforcing and not self._judging.is_offline:
            self.has_a_spare = True
            await save_spare(task, self.thread)

    def _identify(self, task: Task, call: Call) -> None:
        # With no checkpointer nothing can be replayed, so no two runs are the same.
        thread_key = (task.can_pause and task.thread_id) or task.run.id
        if self.secrets:
            self.thread.watch(self.secrets.identify(call, thread_key, self.message.id))
        else:
            call.key = call.key_in(thread_key, self.message.id)
            self.thread.watch([call.key])

    async def _read(self, task: Task) -> None:
        await self._refresh(task)
        thread, policy = self.thread, self.policy
        never_ran = thread.place.life == task.checkpoint and not task.is_resumed
        lost = thread.is_new_to_the_ledger and not never_ran
        may_have_asked = task.is_resumed or thread.now.notes.waiting
        if lost or (may_have_asked and not policy.ledger_in_use._durable):
            await self._take_over_spare(task)

    async def _open(self, task: Task, *, is_first: bool) -> None:
        await self._read(task)
        thread, policy = self.thread, self.policy
        self._judging.is_withdrawn = policy.enforcing and self.message.person_wrote_after
        opening = Opening(
            policy=policy,
            judging=self._judging,
            task=task,
            message=self.message,
            calls=self.calls,
            interval=self.message.interval_since(thread.now.notes.message),
            spares=self._spares,
        )
        await opening.prepare(thread.now, is_first=is_first)
        await self._commit_or_keep(task, opening)
        await self._report_withdrawn(task, opening.withdrawn)

    async def _report_withdrawn(self, task: Task, records: Sequence[CallRecord | None]) -> None:
        self._look()
        for record in records:
            if record and record.shown:
                await self._reporter.report(task, self._reporter.about_withdrawn(task, record))

    async def _take_over_spare(self, task: Task) -> None:
        spare = await load_spare(task)
        if spare:
            self.thread.restore(spare.changes, spare.seen)
            if not self.policy.ledger_in_use._durable:
                self._spares = spare.records
                self.has_a_spare = any(r.key == c.key for r in spare.records for c in self.calls)
            self.thread.watch(record.key for record in self._spares)
            await self._refresh(task)

    async def _catch_up_with(self, task: Task, calls: Sequence[Call]) -> None:
        """Wait for any other worker that is running these, and see what this task inherits."""
        while any(self._stage(call) == "running" for call in calls):
            await task.io.sleep(_POLL_SECONDS)
            await self._in_ledger(task, self.thread.read)
        for call in calls:
            if task.version_1_notes:
                inherit = partial(
                    upgrading.take_over, self._judging, task.version_1_notes, self.message.id, call
                )
                await self._commit(task, inherit, call)
            if self.record_of(call):
                replay = partial(self._running.forget_if_replayed, call=call, task_id=task.id)
                await self._commit(task, partial(replay, repeatable=not self.makes_a_move), call)

    async def _ask(self, task: Task, calls: Sequence[Call]) -> None:
        """Hear what was posted to the ledger and then what the run brings, one a commit."""
        brought = await self._listen(task, calls)
        while True:
            step = await self._hear_one(task, calls, brought)
            if step.reply is brought:
                brought = None
            if not (brought or first_with_posted(self.thread.now, calls)):
                break
        if step.request:
            self.policy.warn_if_the_ledger_is_weaker(task)
            raise Pause(step.request)

    async def _hear_one(self, task: Task, calls: Sequence[Call], brought: Reply | None) -> Next:
        def decide(draft: Draft) -> Next:
            reply = take_posted(draft, calls) or brought
            step = self._asking.decide(draft, calls, reply)
            if step.request and not task.can_pause:
                raise RuntimeError(
                    _NO_CHECKPOINTER.format(move=payloads.call_in(step.request)["move"])
                )
            for call in calls if step.request or task.only_asks else ():
                self._running.end_the_wait(draft, call, task.id)
            note_the_pause(draft, calls, task, attributes_read(self.policy.program.moves.values()))
            return step

        step = await self._commit(task, decide, calls[0] if len(calls) == 1 else None)
        reply, reporter = step.reply, self._reporter
        if reply:
            self._look()
        for call in step.void:
            assert reply and step.problem
            await reporter.report(task, reporter.about_void(task, call, reply, step.problem))
        for call in step.voted:
            await reporter.report(task, reporter.about(task, call, self.record_of(call), "voted"))
        for call in step.newly_asked:
            await reporter.report(task, reporter.about(task, call, self.record_of(call), "asked"))
        return step

    async def _listen(self, task: Task, calls: Sequence[Call]) -> Reply | None:
        now = self.thread.now
        waiting = [now.records[call.key] for call in calls if waits_for(now, call)]
        # In the order in which they are asked, since an answer with no id is for the one shown.
        waiting.sort(key=lambda record: (record.status != "waiting", bool(record.up_for_a_vote)))
        for request_id in dict.fromkeys(str(record.request_id) for record in waiting):
            answer = await task.take_answer(request_id)
            if answer is not None:
                try:
                    wanted = attributes_read(self.policy.program.moves.values())
                    by = await self.policy.host.approver(task.io, task.runtime, wanted)
                    return Reply(request_id, answer, by)
                except HostFault as fault:
                    return Reply(request_id, answer, fault)
        return None

    async def _ask_again_later(self, task: Task, calls: Sequence[Call]) -> None:
        """With the ledger down, a call that was put to a person is asked again, and not refused."""
        spare = await load_spare(task)
        known = {record.key: record for record in spare.records} if spare else {}
        known |= self.thread.now.records
        asked = [known[call.key] for call in calls if call.key in known]
        asked = [record for record in asked if record.status == "waiting"]
        parts = [r.shown for r in asked if r.shown and r.request_id == asked[0].request_id]
        if parts:
            await task.take_answer(str(asked[0].request_id))
            raise Pause(joined(parts, "The ledger could not be reached, so nothing ran."))

    async def _try_to_start(self, task: Task, call: Call, deadline: float) -> bool:
        company = self._company()
        start = partial(self._running.start, call=call, task_id=task.id, company=company)
        try:
            commit = self._commit if self.is_recorded else self._commit_or_keep
            try:
                result = await commit(task, start, call)
            except InUse as clash:
                await self._wait_for_another_thread(task, call, clash, deadline)
                return False
            if result is Start.BLOCKED and monotonic() > deadline:
                self._running.give_up_waiting(self.thread.now, call, company)
            elif result is Start.BLOCKED:
                await task.io.sleep(_POLL_SECONDS)
                await self._in_ledger(task, self.thread.read)
                if not self._running.clash(self.thread.now, call, company):
                    await self._time_has_passed_for(call)
            elif result is Start.OVERTAKEN:
                await self._time_has_passed_for(call)
        except LedgerError as error:
            self._go_offline(error)
            return False
        if result is Start.STARTED and (call.verdict.request or self._shares_anything(task, call)):
            self.policy.warn_if_the_ledger_is_weaker(task)
        return result is Start.STARTED

    async def _wait_for_another_thread(
        self, task: Task, call: Call, clash: InUse, deadline: float
    ) -> None:
        if clash.wanted.use == "reads" and not call.verdict.request:  # no yes would be lost
            deadline -= MAX_WAIT_SECONDS - _SHORT_WAIT_SECONDS
        while monotonic() < deadline:
            await task.io.sleep(_POLL_SECONDS)
            if not await self._in_ledger(task, self.policy.ledger._is_running, clash.held.call):
                await self._time_has_passed_for(call)
                return
        call.verdict = call.verdict.refused(replan("running", _in_use(clash)))

    async def _look_up(self, task: Task, lookups: list[Call]) -> None:
        assert task.fetcher and self._fetching
        if not self._fetching.fetched.calls:
            self._judging.fetched_after = self.thread.now.notes.live_move
        for call in lookups:
            self._identify(task, call)
            call.ready(None)
            call.verdict = self._judging.judge(self.thread.now, call)
        await task.fetcher.run(lookups)
        await self.report(task, lookups)
        self._look()

    async def _time_has_passed_for(self, call: Call) -> None:
        if self._fetching and call.verdict.move:
            await self._fetching.start_afresh()

    def _end_if_over(self, draft: Draft) -> None:
        """The commit that concludes a turn's last call also ends the turn."""
        outcomes = draft.notes.outcomes
        if len(outcomes) >= len(self.calls) and outcomes != self.thread.now.notes.outcomes:
            draft.before_expiry = copied(draft.memory)
            self._judging.turn(draft.memory).end()

    def _look(self) -> None:
        self._reporter.look(self._judging.turn(self.thread.now.memory, {}).situation())

    async def _commit(self, task: Task, work: Callable[[Draft], _T], by: Call | None = None) -> _T:
        def with_events(draft: Draft) -> _T:
            shared = self._judging.shared
            if shared:
                with shared.serving(draft):
                    result = work(draft)
            else:
                result = work(draft)
            calls = [*self.calls, *self._fetching.calls] if self._fetching else self.calls
            complete_events(self.policy, task, calls, self.thread.now, draft)
            self._end_if_over(draft)
            return result

        while True:
            try:
                result: _T = await self._in_ledger(
                    task, self.thread.commit, with_events, _author(by)
                )
            except OverBudget as over:
                self._judging.correct(over)
            except LookupsFirst as first:
                assert self._fetching
                await self._fetching.make(task, first.verdicts)
            else:
                if self.secrets:
                    await self.secrets.save(task)
                return result

    async def _commit_or_keep(
        self, task: Task, work: Callable[[Draft], _T], by: Call | None = None, attempts: int = 0
    ) -> _T:
        """For work that may go on without the ledger. `attempts` are made even if it is down."""
        for _ in range(max(attempts, not self._judging.is_offline)):
            try:
                return await self._commit(task, work, by)
            except LedgerError as error:
                self._go_offline(error)
        result = self.thread.keep(work, _author(by))
        if self.secrets:
            await self.secrets.save(task)
        return result

    async def _refresh(self, task: Task) -> None:
        try:
            await self._in_ledger(task, self.thread.read)
        except LedgerError as error:
            self._go_offline(error)
        if self.secrets:
            self.secrets.recognise(self.thread.now.records)

    async def _in_ledger(self, task: Task, work: Callable[..., _T], *args: object) -> _T:
        if self.policy.ledger_in_use._durable:
            return await task.io.call(work, *args)
        return work(*args)

    def _go_offline(self, error: LedgerError) -> None:
        if not self._judging.is_offline:
            logger.warning(
                "The ledger cannot be reached, so no move of this turn starts: %s", error
            )
        self._judging.is_offline = True

    def _stage(self, call: Call) -> str:
        record = self.record_of(call)
        return record.status if record else "new"

    def _is_started(self, call: Call) -> bool:
        return self._stage(call) in STARTED

    def _company(self) -> set[str]:
        """A call's siblings were admitted beside it, and the calls around it are waiting for it."""
        return {*_enclosing.get(), *(call.key for call in self.calls)}

    def _shares_anything(self, task: Task, call: Call) -> bool:
        """With other threads or, from inside another graph, with agents that hold no copy of it."""
        if self.policy.gives_shared_evidence(call.name):
            return True
        if task.agent and (call.verdict.charges or self.policy.shares_state):
            return True
        return any(charge.cap.budget.scope == "shared" for charge in call.verdict.charges)


async def _thread_of(policy: Policy, task: Task, copy: Json) -> Thread:
    place = Place(task.thread_id or "", await life_of(task, copy), task.agent, policy.shares_state)
    return Thread(policy.ledger_in_use, place, copy, policy.fresh_state)


def _author(call: Call | None) -> str | None:
    """Whose task hands a change to the checkpoint. A lookup has none, so it is the whole turn's."""
    return call.key if call and not call.is_lookup else None


def _in_use(clash: InUse) -> str:
    doing = "relies on" if clash.held.use == "reads" else "may change"
    return f"a call that {doing} {clash.held.evidence_id} is still running. Call it again later"
