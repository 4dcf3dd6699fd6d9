"""Finds a thread: its generation, the ledger that it is kept in, and its state there."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from itertools import product
from threading import RLock
from typing import Any, NoReturn
from weakref import WeakKeyDictionary, WeakSet

from langchain_core.messages import AnyMessage
from langgraph.checkpoint.memory import InMemorySaver

from fpf_core._seam.sensitive import Masker, fingerprints_keyed_by
from fpf_core._seam.values import GuardWarning
from fpf_langgraph._adapter.channel import KEY, Pointer, pointer_in
from fpf_langgraph._adapter.checkpointers import (
    is_in_a_sessions_schema,
    ledger_for,
    why_there_is_no_ledger,
)
from fpf_langgraph._adapter.internals import (
    checkpointers_of,
    identity_of,
    when_the_thread_goes,
)
from fpf_langgraph._adapter.messages import tools_that_ran_earlier, unanswered_calls
from fpf_langgraph._adapter.task import Generation, GraphTask, task_now
from fpf_langgraph._ledger import Ledger, LedgerError, MemoryLedger
from fpf_langgraph._ledger.records import turn_of
from fpf_langgraph._runtime import migrations
from fpf_langgraph._runtime.calls import Call
from fpf_langgraph._runtime.driver import (
    STATE_IS_GONE,
    Driver,
    Subagent,
    blocking,
    persistently,
    read_state,
)
from fpf_langgraph._runtime.io import IO, SYNC
from fpf_langgraph._runtime.lifecycle import preview
from fpf_langgraph._runtime.policy import Policy
from fpf_langgraph._runtime.repeats import is_in_doubt, node_of
from fpf_langgraph._runtime.reporting import logger
from fpf_langgraph._runtime.snapshot import Draft, Progress, RunFacts, Snapshot, TurnFacts
from fpf_langgraph._runtime.state import (
    NOTES,
    NOTES_FORMAT,
    Json,
    Notes,
    Place,
    ThreadState,
    document_of,
)

_SEVERAL_LEDGERS = (
    "this map shares a budget or evidence between threads, and the guard has met checkpointers in"
    " two databases, which would each count their own: give the guard one ledger="
)
_COPIED_IN_DOUBT = (
    "this thread is a copy of one with a move whose outcome is unknown, and could make it again:"
    " first settle {keys} with `fpf ledger settle`"
)
_NOT_VISIBLE = (
    "the guard's state is not visible here: annotate this node's parameter as `state: GuardState`,"
    " or with a subclass of GuardState. Give create_react_agent such a subclass as its state_schema"
)
_RAN_EARLIER = "ran earlier"
_STATE_LOST = (
    "this conversation has tool results but the guard's state is empty, so earlier evidence is"
    " forgotten; give the graph a checkpointer (in a subgraph, checkpointer=True), or the guard"
    " shared_state=True"
)
_SPENDING_LOST = (
    "{tool} cannot be judged: this conversation shows that {earlier} has run, and with no"
    " checkpointer the guard has forgotten what that spent or where it led. Compile the graph with"
    " a checkpointer, and pass a thread_id"
)
_NOWHERE = (
    "this guard is in no graph yet, so it cannot tell where its ledger is: build the graph first,"
    " or pass ledger= to the guard"
)
# An empty ledger would answer these as if there were nothing to do. The queue uses `_prepare`.
_ABOUT_THREADS = {
    *("pending", "unknown", "settle", "open_commitments", "dismiss_commitment"),
    *("prune", "forget_thread", "trail", "_prepare"),
}
_WHICH_ONE = (
    "this guard has not run yet, and the graphs of this process keep their checkpoints in several"
    " places, so it cannot tell where its ledger is: pass ledger= to the guard"
)

_of_checkpointers: WeakKeyDictionary[Any, Ledger] = WeakKeyDictionary()
_all_met: WeakSet[Ledger] = WeakSet()
_lock = RLock()


@Ledger.register
class DefaultLedger:
    """The ledger of a guard that is given none: that of the checkpointer which it has met last."""

    def __init__(self) -> None:
        self._own = MemoryLedger()  # for runs with no checkpointer; it also keeps every stop
        self._met: list[Ledger] = []
        self._hints: dict[str, Callable[[], list[Any]]] = {}  # the latest of each kind
        self._lacks_stops: list[Ledger] = []
        self._is_in_a_graph = False
        self._may_be_in_any_graph = False  # it has wrapped a tool, which any code may call

    def __getattr__(self, name: str) -> Any:
        is_lost = name in _ABOUT_THREADS and self._is_nowhere
        return _refuse_to_guess if is_lost else getattr(self._current, name)

    @property
    def _is_nowhere(self) -> bool:
        return not (self._met or self._is_in_a_graph or self._may_be_in_any_graph)

    def stop(self, tool: str | None = None, *, reason: str = "", by: str | None = None) -> None:
        self._own.stop(tool, reason=reason, by=by)  # so it holds here, even if the rest raises
        for ledger in dict.fromkeys([self._current, *self._met]).keys() - {self._own}:
            ledger.stop(tool, reason=reason, by=by)
        if self._is_nowhere:
            logger.warning("No other worker has this stop yet: %s", _NOWHERE)

    def lift_stop(self, tool: str | None = None, *, by: str | None = None) -> None:
        self._current.lift_stop(tool, by=by)
        for ledger in [*self._met, self._own]:
            with suppress(ValueError):
                ledger.lift_stop(tool, by=by)

    def _now(self) -> datetime:
        return (self._met[-1] if self._met else self._own)._now()

    def _expect(self, checkpointer: Any = None, *, part: object = None) -> None:
        """Note where runs will come from, for a host that uses the ledger before there is one."""
        if not isinstance(checkpointer, bool | None):
            self._hints["checkpointer"] = lambda: [checkpointer]
        elif part is not None:
            self._hints["part"] = lambda: checkpointers_of(part)
        self._is_in_a_graph = True

    def _beside(self, checkpointer: Any) -> Ledger | None:
        """The ledger for this checkpointer's threads, or None if it is unknown."""
        if checkpointer is None:
            return self._met[-1] if self._met else self._meet(self._own)
        with _lock:
            identity = identity_of(checkpointer)
            ledger = _of_checkpointers.get(identity) or ledger_for(checkpointer, self._own)
            if ledger is not None:
                _of_checkpointers[identity] = self._meet(ledger)
            return ledger

    def _meet(self, ledger: Ledger) -> Ledger:
        if ledger not in self._met[-1:]:
            if ledger not in self._met and ledger is not self._own and self._own.stops():
                self._lacks_stops.append(ledger)
            self._met, self._hints = [*(e for e in self._met if e is not ledger), ledger], {}
            _all_met.add(ledger)
        return ledger

    def _carry_stops(self) -> None:
        """A stop that was made before the guard knew its ledger holds there too. It blocks."""
        while self._lacks_stops:
            for tool, reason in self._own.stops().items():
                self._lacks_stops[0].stop(tool, reason=reason)
            del self._lacks_stops[0]

    def _candidates(self) -> list[Ledger]:
        """Where a thread may be that this guard has not run, the likeliest first."""
        in_memory = [each for each in _all_met if not each._durable]
        return list(dict.fromkeys([*self._likeliest(), *reversed(self._met), *in_memory]))

    @property
    def _current(self) -> Ledger:
        ledger, *others = self._likeliest()
        if others:
            raise LedgerError(_WHICH_ONE)
        return ledger

    def _likeliest(self) -> list[Ledger]:
        """One ledger, unless all that the guard can go by is which graphs there are."""
        for hint in [*self._hints.values()]:
            for checkpointer in hint():
                self._beside(checkpointer)
        self._carry_stops()
        if self._met or not self._may_be_in_any_graph:
            return self._met[-1:] or [self._own]
        found = (ledger_for(saver, self._own) for saver in checkpointers_of(None))
        return list(dict.fromkeys(filter(None, found))) or [self._own]


def _refuse_to_guess(*args: Any, **kwargs: Any) -> NoReturn:
    raise LedgerError(_NOWHERE)


@dataclass(kw_only=True)
class Thread:
    """Make one with `find`.

    In shadow mode, and where the guard cannot tell which ledger to use, turns are played on a
    scratch ledger and the state is *carried* in the checkpoint, until a turn can store it.
    """

    policy: Policy
    pointer: Pointer
    generation: Generation
    place: Place
    home: Ledger | None  # where it belongs
    ledger: Ledger  # on which turns are played
    least_version: int
    edits: list[Json]
    old_turn: migrations.OldTurn | None = None
    old_answers: Json = field(default_factory=dict)  # given to format 1, by the request's id

    @classmethod
    async def find(
        cls,
        policy: Policy,
        given: Ledger,
        task: GraphTask,
        state: Any,
        *,
        runs_several: bool = False,
    ) -> "Thread":
        """`given` is the guard's ledger. With `runs_several`, this task runs more than one call."""
        pointer = pointer_in(state) or Pointer()
        old_notes, old_answers = (
            migrations.paused_tasks(task.internals.answers_of_each_task())
            if task.is_resumed_here
            else ([], {})
        )
        generation = await task.generation(
            pointer, is_legacy="is_legacy" in pointer or bool(old_notes)
        )
        place = Place(task.thread_id or "", generation.name, task.agent, policy.shares_state)
        home = await _home(policy, given, task)
        ledger = home if home and policy.enforcing else task.run.scratch
        may_forget = isinstance(given, MemoryLedger) or not task.saver  # the host's choice
        is_known = pointer.get("thread_id") == place.thread_id and ledger is home and not may_forget
        thread = cls(
            policy=policy,
            pointer=pointer,
            generation=generation,
            place=place,
            home=home,
            ledger=ledger,
            least_version=pointer["version"] if is_known else 0,
            edits=list(pointer.get("edits", ())),
            old_answers=old_answers,
        )
        thread._bound_memory(task)
        if pointer.get("thread_id") != place.thread_id or ledger is not home:
            await thread._take_along_its_source(given, task)
        if generation.is_legacy or (generation.is_new and not task.facts.has_input):
            await thread._take_along_an_old_release(task, old_notes, runs_several)
        return thread

    @property
    def saved_version(self) -> int:
        is_its_own = self.pointer.get("thread_id") == self.place.thread_id
        return self.pointer["version"] if is_its_own else 0

    @property
    def has_own_key(self) -> bool:
        """Whether its fingerprints are keyed by its salt, as when a database may get them."""
        return (self.home is None or self.home._durable) and not self.generation.is_legacy

    def keyed(self) -> AbstractContextManager[None]:
        return fingerprints_keyed_by(self.generation.salt) if self.has_own_key else nullcontext()

    def require_a_ledger(self, task: GraphTask, tools: Sequence[str]) -> None:
        if self.home is None and self.policy.enforcing and self.policy.recorded_tools & {*tools}:
            raise LedgerError(why_there_is_no_ledger(task.saver))

    def check_what_is_forgotten(
        self,
        task: GraphTask,
        tools: Sequence[str],
        messages: Sequence[AnyMessage],
        known: ThreadState,
    ) -> None:
        """Forgotten evidence is got again, but a forgotten charge would let a move repeat."""
        policy, shared = self.policy, task.run.shared
        if task.saver is None and policy.enforcing:
            if _RAN_EARLIER not in shared:
                shared[_RAN_EARLIER] = sorted(tools_that_ran_earlier(messages))
            for tool, earlier in product(tools, shared[_RAN_EARLIER]):
                if policy.depends_on(tool, earlier):
                    raise RuntimeError(_SPENDING_LOST.format(tool=tool, earlier=earlier))
        if self.pointer or self.edits or known.notes.message is not None or policy.shares_state:
            return
        for tool in tools_that_ran_earlier(messages):
            if tool in policy.move_tools or tool in policy.program.sources_by_tool:
                warnings.warn(_STATE_LOST, GuardWarning, stacklevel=2)
                return

    async def known_state(self, task: GraphTask, calls: Sequence[Call]) -> ThreadState:
        """What was last known will do, since the first commit checks it.

        But a resumed run may need the actor, or its siblings' records, before it commits.
        """
        known = task.run.last_state(self.ledger, self.place)
        is_untouched = self.generation.is_new and not task.run.holds(self.ledger, self.place.thread)
        if known is None and is_untouched:
            known = ThreadState.blank(self.policy.fresh_state())
        is_needed_now = self.policy.host.reads_the_runtime or len(calls) > 1
        if known and not (task.is_resumed_here and is_needed_now):
            return known
        return await self.read(task, [call.key for call in calls])

    def driver(self, task: GraphTask, facts: TurnFacts, known: ThreadState) -> Driver:
        driver = Driver(
            self.ledger,
            task.run,
            facts,
            known,
            task.io,
            least_version=self.least_version,
            has_own_key=self.has_own_key,
        )
        is_a_visit = node_of(task.agent) != task.agent  # with checkpointer=True, its messages stay
        if is_a_visit and facts.is_recorded and task.agent not in task.run.subagents:
            subagent = Subagent(task.internals.attempts, self.ledger, driver.abandon)
            task.internals.when_a_subgraph_ends(subagent.end)
            task.run.subagents[task.agent] = subagent
        return driver

    async def read(self, task: GraphTask, keys: Sequence[str]) -> ThreadState:
        return await self._read(task, self.ledger, self.place, keys)

    async def former_keys(
        self, task: GraphTask, calls: Sequence[Call], askers: Sequence[str], masker: Masker | None
    ) -> list[str | None]:
        """For each call, the key under which an earlier release has recorded it, if one has."""
        assert self.old_turn
        pairs = zip(askers, calls, strict=True)
        former = [migrations.former_keys(self.place.thread_id, *pair, masker) for pair in pairs]
        read = await self._read(
            task, self.ledger, self.place, [key for keys in former for key in keys]
        )
        task.run.remember(self.ledger, self.place, read)
        held = {key for key, r in read.records.items() if r.life in (None, self.place.generation)}
        held |= {record.key for record in self.old_turn.recovered}
        return [next(filter(held.__contains__, keys), None) for keys in former]

    def pointer_to(self, state: ThreadState, *, is_saved: bool) -> Pointer:
        place, is_carried = self.place, self.ledger is not self.home
        pointer = Pointer(
            format=NOTES_FORMAT,
            thread_id=place.thread_id,
            generation=place.generation,
            salt=self.generation.salt,
            agent=place.agent,
            version=self.pointer.get("version", 0) if is_carried else state.version,
        )
        if self.generation.is_legacy:
            pointer["is_legacy"] = True
        if is_carried or not is_saved:  # the ledger has not seen it, or forgets it with the run
            pointer["edits"] = [_as_an_edit(state)]
        return pointer

    def _bound_memory(self, task: GraphTask) -> None:
        """A ledger in memory lets go of a thread when its checkpoints are gone."""
        ledger, name = self.ledger, self.place.thread
        if task.saver is None:
            task.run.unsaved.add((ledger, name))
        elif self.generation.is_new and isinstance(task.saver, InMemorySaver):
            is_first = task.run.shared.setdefault(("watched", ledger), self) is self
            if is_first and ledger is self.home and not ledger._durable:
                when_the_thread_goes(
                    task.saver, self.place.thread_id, partial(ledger._discard, name)
                )

    async def _take_along_its_source(self, given: Ledger, task: GraphTask) -> None:
        """A thread that was copied, or that goes into shadow mode, begins with the state it had."""
        pointer, place, is_carried = self.pointer, self.place, self.ledger is not self.home
        if not (self.home and pointer.get("version") and pointer["generation"] == place.generation):
            return
        is_a_copy = pointer["thread_id"] != place.thread_id
        if (is_a_copy or is_carried) and not any("document" in edit for edit in self.edits):
            with suppress(LedgerError) if is_carried else nullcontext():
                held = await self._read(
                    task, self.home, place._replace(thread_id=pointer["thread_id"])
                )
                if is_a_copy and not is_carried:
                    held = await self._as_settled(given, task, held)
                # A remembered yes is for the thread in which it was given.
                self.edits.insert(0, _as_an_edit(held, **{"grants": {}} if is_a_copy else {}))

    async def _as_settled(self, given: Ledger, task: GraphTask, held: ThreadState) -> ThreadState:
        """The state of the thread that this one is a copy of. Its calls' records stay with it."""
        if in_doubt := [key for key, record in held.records.items() if is_in_doubt(record)]:
            raise LedgerError(_COPIED_IN_DOUBT.format(keys=", ".join(in_doubt)))
        if not held.records:
            return held
        source = await preview_thread(self.policy, given, task.io, self.pointer, (), task)
        return held._replace(memory=source.memory, notes=source.notes)

    async def take_along_its_last_visit(
        self, task: GraphTask, messages: Sequence[AnyMessage], known: ThreadState
    ) -> None:
        """A subgraph gets a new namespace at each visit, but must not make its moves again.

        So one whose conversation shows a move of an earlier visit goes on from where that ended.
        """
        if self.edits or self.policy.shares_state:
            return
        shown, node = {message.id for message in messages}, node_of(task.agent)
        moves = [
            move
            for move in known.notes.moves.values()
            if turn_of(move.message) in shown and node_of(move.agent) == node
        ]
        if moves:
            last = self.place._replace(agent=max(moves, key=lambda move: move.version).agent)
            self.edits.append(_as_an_edit(await self._read(task, self.ledger, last)))

    async def _take_along_an_old_release(
        self, task: GraphTask, old_notes: Sequence[Json], runs_several: bool
    ) -> None:
        written = task.internals.written_in_this_step(KEY) if task.is_resumed_here else ()
        edits, finished = migrations.finished_tasks(written)
        self.edits += edits
        by_a_tool = (
            runs_several
            and self.policy.enforcing
            and task.internals.has_paused(task.id)
            and not any(notes["waiting"] for notes in old_notes)
        )
        self.old_turn = migrations.OldTurn((), old_notes, finished, by_a_tool)
        if not (self.generation.is_legacy and task.saver) or "salt" in self.pointer:
            return
        for saved in await task.load_all(migrations.recovery_name(task.agent), limit=1):
            self.edits, recovered = migrations.with_recovery(self.edits, saved)
            self.old_turn = replace(self.old_turn, recovered=recovered)
        if migrations.lacks_large_evidence(self.edits):
            key, history = migrations.LARGE_EVIDENCE, await task.history()
            written = [
                v for each in history for _, its, v in each.pending_writes or () if its == key
            ]
            kept = filter(None, (each.checkpoint["channel_values"].get(key) for each in history))
            self.edits = migrations.with_large_evidence(self.edits, [*written, *kept])

    async def _read(
        self, task: GraphTask, ledger: Ledger, place: Place, keys: Sequence[str] = ()
    ) -> ThreadState:
        read = partial(read_state, ledger, place, self.policy.fresh_state, keys)
        return await blocking(ledger, task.io, persistently, ledger, read)


async def _home(policy: Policy, given: Ledger, task: GraphTask) -> Ledger | None:
    if not isinstance(given, DefaultLedger):
        return given
    ledger = given._beside(task.saver)
    if ledger and ledger._durable and await is_in_a_sessions_schema(task.saver, task.io):
        return None
    if ledger and given._lacks_stops:
        await blocking(ledger, task.io, given._carry_stops)
    if policy.shares_between_threads and len(given._met) > 1:
        raise LedgerError(_SEVERAL_LEDGERS)
    return ledger


def _as_an_edit(state: ThreadState, **changes: Any) -> Json:
    document = (
        document_of(state.memory) | {NOTES: Notes().with_an_agents(state.notes).to_json()} | changes
    )
    return {"id": "copy", "version": state.version, "document": document}


# Outside a turn.


def visible_pointer(state: Any) -> Pointer:
    """The pointer in a state that the host has passed. Raises `ValueError` if that hides it."""
    pointer = pointer_in(state)
    if pointer is not None:
        return pointer
    task = task_now(SYNC)
    if task and task.internals.is_functional:  # it has no state, so the run keeps the pointer
        return task.run.shared.get(("pointer", task.agent), Pointer())  # type: ignore[no-any-return]
    raise ValueError(_NOT_VISIBLE)


async def preview_thread(
    policy: Policy,
    given: Ledger,
    io: IO,
    pointer: Pointer,
    messages: Sequence[AnyMessage],
    task: GraphTask | None,
) -> Draft:
    """The thread that a pointer leads to, as its next turn will find it."""
    edits, held, task = pointer.get("edits", ()), None, task or task_now(io)
    named = pointer.get("thread_id", ""), pointer.get("generation", ""), pointer.get("agent", "")
    place = Place(*named, policy.shares_state)
    if pointer.get("version") and not any("document" in edit for edit in edits):
        held = await _held(policy, given, io, place, pointer["version"], task)
    elif not pointer and task and _may_have_played(policy, task, messages):
        generation = await task.generation(pointer, is_legacy=False)
        place = Place(task.thread_id or "", generation.name, task.agent, policy.shares_state)
        held = await _held(policy, given, io, place, 0, task)
    facts = TurnFacts(policy=policy, place=place, run=RunFacts("", has_input=False), edits=edits)
    held, progress = held or ThreadState.blank(policy.fresh_state()), Progress(policy.judge, None)
    return preview(Snapshot(turn=facts, state=held, progress=progress, now=policy.clock()))


def _may_have_played(policy: Policy, task: GraphTask, messages: Sequence[AnyMessage]) -> bool:
    """Whether a thread with no pointer may be in the ledger, as after a failed first turn."""
    is_cut_short = policy.enforcing and task.saver and unanswered_calls(messages)
    return task.internals.is_functional or bool(is_cut_short)


async def _held(
    policy: Policy, given: Ledger, io: IO, place: Place, version: int, task: GraphTask | None
) -> ThreadState | None:
    """Inside a run, what it last knew will do if that is no older than the checkpoint."""
    ledgers = [given]
    if isinstance(given, DefaultLedger):
        own = given._beside(task.saver) if task else None
        ledgers = [own] if own else given._candidates()
    for ledger in ledgers:
        held = task and task.run.last_state(ledger, place)
        if not (held and held.version >= version):
            held = await blocking(ledger, io, read_state, ledger, place, policy.fresh_state)
        if held.version >= version:
            return held
    if isinstance(given, MemoryLedger):  # the host has chosen that a restart forgets
        return None
    raise LedgerError(STATE_IS_GONE)
