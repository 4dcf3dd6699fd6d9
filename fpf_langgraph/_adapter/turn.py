"""One turn of a graph's conversation, opened for the driver. The node and the middleware share it.

It turns a graph's state into what the lifecycle decides on, and what became of the calls back into
messages and an update.
"""

import warnings
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from uuid import uuid4

from langchain_core.messages import AnyMessage, ToolMessage
from langchain_core.tools import BaseTool
from langgraph.checkpoint.memory import InMemorySaver

from fpf_core._seam import Situation, attributes_read
from fpf_core._seam.sensitive import Vault, fingerprints_keyed_by
from fpf_core._seam.values import GuardWarning
from fpf_langgraph._adapter import results
from fpf_langgraph._adapter.channel import (
    Pointer,
    pointer_in,
    refused_turns,
    stored_outcome,
    turn_update,
)
from fpf_langgraph._adapter.default_ledger import CANNOT_TELL, DefaultLedger
from fpf_langgraph._adapter.guard import Guard
from fpf_langgraph._adapter.internals import when_the_thread_goes
from fpf_langgraph._adapter.messages import (
    ModelTurn,
    changes_told,
    has_earlier_results,
    interval_since,
    note_on,
)
from fpf_langgraph._adapter.preparing import Preparer
from fpf_langgraph._adapter.results import Output, answer_in
from fpf_langgraph._adapter.task import GraphTask
from fpf_langgraph._ledger import Ledger, LedgerError, MemoryLedger
from fpf_langgraph._runtime import migrations, wording
from fpf_langgraph._runtime.advice import advice_on
from fpf_langgraph._runtime.approvals import Resume
from fpf_langgraph._runtime.calls import Call, Lookup, Prepared, call_key
from fpf_langgraph._runtime.decisions import NOT_RUN, Decision
from fpf_langgraph._runtime.driver import Driver
from fpf_langgraph._runtime.host import HostFault, Identity
from fpf_langgraph._runtime.io import IO
from fpf_langgraph._runtime.lifecycle import Action, Event
from fpf_langgraph._runtime.opening import edited
from fpf_langgraph._runtime.reporting import logger, report
from fpf_langgraph._runtime.resumption import settings_of
from fpf_langgraph._runtime.run import blocking, persistently, read_state
from fpf_langgraph._runtime.secrets import Secrets
from fpf_langgraph._runtime.snapshot import Draft, Report, TurnFacts
from fpf_langgraph._runtime.state import (
    NOTES,
    NOTES_FORMAT,
    Json,
    Place,
    ThreadState,
    copied,
    document_of,
)

_SECRETS = "secrets"  # the name under which they are saved
_NO_RESUME = Resume()
_STATE_LOST = (
    "this conversation has tool results but the guard's state is empty, so earlier evidence is"
    " forgotten; give the graph a checkpointer (in a subgraph, checkpointer=True), or the guard"
    " shared_state=True"
)
_CACHED = (
    "the guard's node has a cache_policy, so one thread would be given what was decided and"
    " approved in another: cache inside the tools instead"
)
_SEVERAL_LEDGERS = (
    "this map shares a budget or evidence between threads, and the guard has met checkpointers in"
    " two databases, which would each count their own: give the guard one ledger="
)


@dataclass(frozen=True, slots=True)
class _Worker:
    """One task, as the driver needs it."""

    turn: "GuardedTurn"
    task: GraphTask
    io: IO
    fetch: Callable[[Sequence[Lookup]], Awaitable[None]]

    def emit(self, decision: Decision) -> None:
        self.task.emit(decision)

    async def trace(self, decision: Decision) -> None:
        await self.task.trace(decision)

    async def is_superseded(self) -> bool:
        self.turn.later_checkpoint = await self.task.later_checkpoint()
        return self.turn.later_checkpoint is not None

    async def after_commit(self, draft: Draft) -> None:
        task, secrets = self.task, self.turn.secrets
        if self.io is not task.io:  # the checkpointer is out of reach here; the next step saves
            return
        task.run.answered.update(draft.heard)
        unsaved = secrets.unsaved() if secrets and task.saver else None
        if unsaved:
            await task.save(_SECRETS, unsaved)
        if None in draft.heard:
            await task.discard_answer_with_no_id()


class GuardedTurn:
    """Make one with `open`."""

    driver: Driver

    def __init__(self, guard: Guard, tools: Mapping[str, BaseTool], *, has_all_tools: bool) -> None:
        self.guard, self.tools = guard, tools
        self.calls: list[Call] = []
        self.secrets: Secrets | None = None
        self.later_checkpoint: Any = None  # of another run, if one has overtaken this
        self._preparer = Preparer(
            guard.toolbox, guard.policy.program, tools, complete=has_all_tools
        )
        self._old_answers: Json = {}

    @classmethod
    async def open(
        cls,
        guard: Guard,
        task: GraphTask,
        state: Any,
        proposals: Sequence[tuple[str, int, Mapping[str, Any]]],
        tools: Mapping[str, BaseTool],
        *,
        latest: ModelTurn | None = None,
        has_all_tools: bool = False,
    ) -> "GuardedTurn":
        """Each proposal is a tool call after its message's id and its position there.

        With no `latest` message to play, the calls are old ones that are only to be looked into.
        """
        if task.internals.is_cached(task.id) and latest:
            raise ValueError(_CACHED)
        turn = cls(guard, tools, has_all_tools=has_all_tools)
        pointer = turn._pointer = pointer_in(state) or Pointer()
        old_notes = turn._notes_of_format_1(task)
        generation = await task.generation(
            pointer, is_legacy=bool(pointer.get("is_legacy") or old_notes)
        )
        turn._generation = generation
        turn._place = Place(
            task.thread_id or "", generation.name, task.agent, guard.policy.shares_state
        )
        home = await turn._home(task, [proposed["name"] for _, _, proposed in proposals if latest])
        with turn.keyed():
            await turn._open(task, state, proposals, latest, home, old_notes)
        return turn

    def keyed(self) -> AbstractContextManager[None]:
        """In here fingerprints have the thread's own key, if a ledger would keep them."""
        return fingerprints_keyed_by(self._generation.salt) if self._has_own_key else nullcontext()

    async def _home(self, task: GraphTask, tools: Sequence[str]) -> Ledger | None:
        """The ledger that holds the thread, or None if the guard cannot tell which should."""
        given, policy = self.guard.ledger, self.guard.policy
        ledger: Ledger | None = given
        if isinstance(given, DefaultLedger):
            ledger = given._beside(task.saver)
            if ledger and given._lacks_stops:
                await blocking(ledger, task.io, given._carry_stops)
            if policy.shares_between_threads and len(given._met) > 1:
                raise LedgerError(_SEVERAL_LEDGERS)
        if ledger is None and policy.enforcing and any(map(policy.needs_a_ledger, tools)):
            raise LedgerError(CANNOT_TELL.format(kind=type(task.saver).__name__))
        is_stored = ledger is None or ledger._durable
        self._has_own_key = is_stored and not self._generation.is_legacy
        self._is_carried = ledger is None or not policy.enforcing
        return ledger

    async def _open(
        self,
        task: GraphTask,
        state: Any,
        proposals: Sequence[tuple[str, int, Mapping[str, Any]]],
        latest: ModelTurn | None,
        home: Ledger | None,
        old_notes: Sequence[Json],
    ) -> None:
        guard, policy, pointer, place = self.guard, self.guard.policy, self._pointer, self._place
        ledger = task.run.scratch if self._is_carried or home is None else home
        self._bound_memory(task, ledger)
        if policy.program.sensitive:
            saved = await task.load_all(_SECRETS) if task.saver else ()
            self.secrets = Secrets(
                policy.program.sensitive, Vault() if task.saver else task.run.vault, saved
            )
        self.calls = [self._call(*proposal) for proposal in proposals]
        self._edits, old_turn = await self._inheritance(task, home, old_notes)
        known = await self._known_state(
            task, ledger, proposals, old_turn, is_only_a_look=not latest
        )
        messages = guard.messages_of(state)
        since = partial(interval_since, messages)
        facts = TurnFacts(
            policy=policy,
            place=place,
            run=task.facts,
            agent_name=task.agent_name,
            calls=self.calls,
            can_pause=task.can_pause,
            since=since,
            edits=self._edits,
            old_turn=old_turn,
            vault=self.secrets and self.secrets.vault,
            run_settings=partial(self._run_settings, task),
        )
        if latest:
            facts = await self._of_the_latest(task, state, latest, facts, known, old_notes)
        else:
            facts = replace(facts, message=guard.message_under_way(state))
        is_ours = pointer.get("thread_id") == place.thread_id and not self._is_carried
        may_forget = isinstance(guard.ledger, MemoryLedger)  # the host has chosen that
        least = pointer.get("version", 0) if is_ours and task.saver and not may_forget else 0
        self.driver = Driver(
            ledger,
            task.run,
            facts,
            known,
            task.io,
            least_version=least,
            has_own_key=self._has_own_key,
        )

    def _bound_memory(self, task: GraphTask, ledger: Ledger) -> None:
        """A ledger in memory lets go of a thread when its checkpoints are gone."""
        thread = self._place.thread
        if task.saver is None:
            task.run.unsaved.add((ledger, thread))
        elif self._generation.is_new and isinstance(task.saver, InMemorySaver):
            is_first = task.run.shared.setdefault(("watched", ledger), self) is self
            if is_first and not ledger._durable and not self._is_carried:
                when_the_thread_goes(
                    task.saver, self._place.thread_id, partial(ledger._discard, thread)
                )

    def _call(self, message_id: str, position: int, proposed: Mapping[str, Any]) -> Call:
        name, call_id = proposed["name"] or "", proposed["id"] or ""
        key = call_key(self._generation.salt, message_id, position, call_id, name, proposed["args"])
        call = self._preparer.call(key, position, proposed)
        return self.secrets.hiding(call) if self.secrets else call

    async def _known_state(
        self,
        task: GraphTask,
        ledger: Ledger,
        proposals: Sequence[tuple[str, int, Mapping[str, Any]]],
        old_turn: migrations.OldTurn | None,
        *,
        is_only_a_look: bool,
    ) -> ThreadState:
        """What was last known of the thread will do, since the first commit checks it.

        A resumed run reads it first if it needs the actor, or its siblings' records, beforehand.
        """
        policy, place, generation = self.guard.policy, self._place, self._generation
        is_resumed = not task.facts.has_input
        may_be_old = (is_resumed or is_only_a_look) and (generation.is_legacy or generation.is_new)
        known = task.run.last_state(ledger, place)
        if known is None and generation.is_new:
            known = ThreadState.blank(policy.fresh_state())
        needs_it_now = (
            is_resumed
            and task.is_resumed_here
            and (policy.host.reads_the_runtime or len(self.calls) > 1)
        )
        if known and not (may_be_old or needs_it_now):
            return known
        masker = self.secrets and self.secrets.masker
        former = [
            migrations.former_keys(place.thread_id, message_id, call, masker) if may_be_old else []
            for (message_id, _, _), call in zip(proposals, self.calls, strict=True)
        ]
        keys = [*(call.key for call in self.calls), *(key for each in former for key in each)]
        known = await self._read(task, ledger, place, keys)
        held = {*(r.key for r in known.records.values() if r.life in (None, place.generation))}
        held |= {record.key for record in old_turn.recovered} if old_turn else set()
        for at, candidates in enumerate(former):
            key = next(filter(held.__contains__, candidates), None)
            if key:
                self.calls[at] = self._under_key(self.calls[at], key)
        return known

    def _under_key(self, call: Call, key: str) -> Call:
        proposed = {"name": call.name, "args": call.args, "id": call.id}
        same = self._preparer.call(key, call.position, proposed)
        return self.secrets.hiding(same) if self.secrets else same

    async def _read(
        self, task: GraphTask, ledger: Ledger, place: Place, keys: Sequence[str] = ()
    ) -> ThreadState:
        fresh = self.guard.policy.fresh_state
        return await blocking(
            ledger, task.io, persistently, ledger, read_state, ledger, place, fresh, keys
        )

    async def _inheritance(
        self, task: GraphTask, home: Ledger | None, old_notes: Sequence[Json]
    ) -> tuple[list[Json], migrations.OldTurn | None]:
        """What the thread has that its ledger may lack: from the host, a copy, or an old release."""
        pointer, place = self._pointer, self._place
        edits, recovered = list(pointer.get("edits", ())), []
        is_a_copy = pointer.get("thread_id", place.thread_id) != place.thread_id
        has_a_source = pointer.get("version") and pointer.get("generation") == place.generation
        is_carried_already = any("document" in edit for edit in edits)
        if home and has_a_source and (is_a_copy or self._is_carried) and not is_carried_already:
            source = place._replace(thread_id=pointer["thread_id"])
            with suppress(LedgerError) if self._is_carried else nullcontext():
                held = await self._read(task, home, source)
                edits.insert(0, _as_an_edit(held, grants={}))
        if self._generation.is_legacy and "salt" not in pointer and task.saver:
            for saved in await task.load_all(migrations.recovery_name(task.agent), limit=1):
                edits, recovered = migrations.with_recovery(edits, saved)
            if migrations.lacks_large_evidence(edits):
                edits = migrations.with_large_evidence(edits, await _large_evidence(task))
        may_be_old = self._generation.is_legacy or (
            self._generation.is_new and not task.facts.has_input
        )
        return edits, migrations.OldTurn(recovered, old_notes) if may_be_old else None

    def _notes_of_format_1(self, task: GraphTask) -> list[Json]:
        notes = []
        for answers in task.internals.answers_of_each_task() if task.is_resumed_here else ():
            found = migrations.notes_of_a_paused_task(answers)
            if found:
                notes.append(found[0])
                if (
                    answers[found[1] :] and found[0]["shown"]
                ):  # under LangGraph's id, not the guard's
                    self._old_answers[found[0]["shown"]] = answers[found[1]]
        return notes

    async def _of_the_latest(
        self,
        task: GraphTask,
        state: Any,
        latest: ModelTurn,
        facts: TurnFacts,
        known: ThreadState,
        old_notes: Sequence[Json],
    ) -> TurnFacts:
        """Add what the conversation and the host say of the turn that is to be played."""
        policy, pointer, calls = self.guard.policy, self._pointer, self.calls
        memory, notes = known.memory, known.notes
        if facts.edits:
            memory, notes = edited(copied(memory), copied(notes), facts.edits, is_new=known.is_new)
        is_forgotten = not pointer and notes.message is None and not policy.shares_state
        if is_forgotten and has_earlier_results(self.guard.messages_of(state), policy.program):
            warnings.warn(_STATE_LOST, GuardWarning, stacklevel=2)
        refused_before = pointer.get("refused_before", 0)
        if pointer.get("message") != latest.id:
            refused_before = refused_turns(pointer)
            if refused_before and facts.since(pointer.get("message")).person_wrote:
                refused_before = 0
        heard = None
        if policy.program.hears_the_user:
            # Nobody writes during a run, but an inner agent is given a task of its own each time.
            is_a_new_task = task.agent and facts.since(notes.message).person_wrote
            if notes.heard_in != task.run.id or is_a_new_task:
                heard = await task.said_since(notes.heard_at, state, self.guard.messages_key)
        identity: Identity | HostFault | None = None
        if policy.host.says_anything:
            is_new = notes.message != latest.id
            user_wrote = is_new and bool(notes.pin) and facts.since(notes.message).person_wrote
            at = Situation(policy.program, memory, policy.clock)
            pin = (
                old_notes[0]["pin"]
                if old_notes and is_new
                else self._pin(task, notes, at, user_wrote)
            )
            identity = await self._identity(task, at, pin)
        return replace(
            facts,
            message=latest.id,
            is_withdrawn=policy.enforcing and latest.person_wrote_after,
            refused_before=refused_before,
            # A lone read may simply be made again, and has nobody to conflict with.
            is_recorded=policy.enforcing
            and (
                len(calls) > 1
                or policy.shares_state
                or any(policy.needs_a_ledger(c.name) for c in calls)
            ),
            identity=identity,
            heard=heard,
        )

    def _pin(self, task: GraphTask, notes: Any, at: Situation, user_wrote: bool) -> Identity | None:
        """The actor's saved identity, if this run only carries on theirs and may be an approver's."""
        run = task.run
        if task.facts.has_input:
            return None
        if notes.pin and (notes.run == run.id or not user_wrote):
            run.pin = notes.pin
            return run.pin
        if task.agent and run.pin:  # an agent that begins here works for the one that paused
            return self.guard.policy.host.inherited(run.pin, at)
        return None

    async def _identity(
        self, task: GraphTask, at: Situation, pin: Identity | None
    ) -> Identity | HostFault:
        try:
            return await self.guard.policy.host.read(task.io, at, task.runtime, pin)
        except HostFault as fault:
            logger.warning("Every move is blocked: %s", fault, exc_info=fault.__cause__)
            return fault

    def _run_settings(self, task: GraphTask) -> Json:
        hide = self.secrets.masker.shown if self.secrets else lambda value: value
        return settings_of(*task.internals.settings(), task.internals.durability, hide)

    # While it is played.

    async def handle(
        self,
        task: GraphTask,
        event: Event,
        fetch: Callable[[Sequence[Lookup]], Awaitable[None]],
        io: IO | None = None,
    ) -> Action:
        return await self.driver.handle(_Worker(self, task, io or task.io, fetch), event)

    async def resume(self, task: GraphTask) -> Resume:
        """The answers that this run has brought and that no turn has applied, and who gave them."""
        internals, answered = task.internals, task.run.answered
        if not internals.has_an_answer:
            if task.is_resumed_here:
                internals.take_answer_with_no_id()  # an earlier run's, which no tool may take either
            return _NO_RESUME
        given = internals.answers_by_id
        by_id = {} if given is None else given | self._old_answers
        by_id = {name: value for name, value in by_id.items() if name not in answered}
        with_no_id = None if None in answered else internals.answer_with_no_id
        if not by_id and with_no_id is None:
            return _NO_RESUME
        policy = self.guard.policy
        try:
            wanted = attributes_read(policy.program.moves.values())
            return Resume(
                by_id, with_no_id, await policy.host.approver(task.io, task.runtime, wanted)
            )
        except HostFault as fault:
            return Resume(by_id, with_no_id, fault)

    def call_for(self, lookup: Lookup) -> Call:
        """Its id is new each time, so that no earlier answer is ever given in its place."""

        def make(args: Json) -> Call:
            proposed = {"name": lookup.fetch.tool, "args": args, "id": f"lookup_{uuid4().hex}"}
            return replace(self._preparer.call(uuid4().hex, 0, proposed), lookup=lookup)

        args = lookup.fetch.args
        return self.secrets.hiding_lookup(args, make) if self.secrets else make(args)

    def as_changed(
        self, call: Call | None, proposed: Mapping[str, Any], tool: BaseTool | None
    ) -> Call:
        """A call as middleware has made it: changed, or with no `call`, not the model's at all."""
        position = call.position if call else max((c.position for c in self.calls), default=0) + 1
        key = call.key if call else self._call(self.driver.facts.message, position, proposed).key
        changed = self._preparer.with_tool(proposed["name"], tool).call(key, position, proposed)
        return self.secrets.hiding(changed) if self.secrets else changed

    def prepare_changed(self, tool: BaseTool, args: Json, call_id: str) -> Prepared:
        prepared = self._preparer.prepare(tool, tool.name, args, call_id)
        return self.secrets.hidden(prepared) if self.secrets else prepared

    async def report(self, task: GraphTask, reports: Sequence[Report | None]) -> None:
        for each in filter(None, reports):
            await report(task, self.driver.facts, each, self.driver.progress.view)

    # Afterwards.

    @property
    def has_a_refusal(self) -> bool:
        return any(
            not verdict.is_open for verdict in (self.driver.progress.admitted or {}).values()
        )

    def annotate(
        self, messages: Sequence[AnyMessage], ended: Sequence[tuple[Report | None, Output]]
    ) -> None:
        """Give each refusal its advice and, once the turn is over, the last answer the news."""
        guard, driver, last = self.guard, self.driver, None
        policy = guard.policy
        for about, output in ended if policy.enforcing else ():
            own = answer_in(output, about.call.id, guard.messages_key) if about else None
            if about and own and own.status == "error" and about.status in NOT_RUN:
                note_on(
                    own, policy.sha256, refusal=own.text, advice=advice_on(about.verdict, own.text)
                )
            last = own or last
        if last and driver.progress.is_over:
            self._add_news(messages, last)

    def _add_news(self, messages: Sequence[AnyMessage], answer: ToolMessage) -> None:
        guard, driver = self.guard, self.driver
        author, key = guard.policy.sha256, guard.messages_key
        late = [wording.late_text(r.tool, results.gist_of(r, key)) for r in driver.progress.late]
        if late:
            note_on(answer, author, news=late)
        if guard.tells_changes:
            program, earlier = driver.progress.judge.program, driver.first_state.memory
            news = guard.notifier.news(
                driver.state.memory, changes_told(messages, author), earlier, program
            )
            if news.changes:
                note_on(answer, author, changes=news.changes, news=news.sentences)

    def update(self, reports: Sequence[Report | None]) -> Json:
        """The guard's part of a task's update, with the outcomes of the calls that it has ended."""
        driver, place, generation = self.driver, self._place, self._generation
        pointer = Pointer(
            format=NOTES_FORMAT,
            thread_id=place.thread_id,
            generation=generation.name,
            salt=generation.salt,
            agent=place.agent,
            version=driver.state.version,
            message=driver.facts.message,
            outcomes={
                str(r.call.position): stored_outcome(r.outcome) for r in filter(None, reports)
            },
        )
        if generation.is_legacy:
            pointer["is_legacy"] = True
        if driver.facts.refused_before:
            pointer["refused_before"] = driver.facts.refused_before
        if self._is_carried:  # the ledger has not seen this turn
            pointer["version"] = self._pointer.get("version", 0)
        if self._is_carried or not driver.facts.run.is_saved:  # or will forget it with the run
            pointer["edits"] = [_as_an_edit(driver.state)]
        return turn_update(pointer, self._edits if driver.progress.is_open else ())


def _as_an_edit(state: ThreadState, **changes: Any) -> Json:
    notes = {name: value for name, value in vars(state.notes).items() if value}
    document = document_of(state.memory) | {NOTES: notes} | changes
    return {"id": "copy", "version": state.version, "document": document}


async def _large_evidence(task: GraphTask) -> list[Any]:
    name, saved = migrations.LARGE_EVIDENCE, []
    for each in await task.history():
        saved += [value for _, key, value in each.pending_writes or () if key == name]
        saved += filter(None, [each.checkpoint["channel_values"].get(name)])
    return saved
