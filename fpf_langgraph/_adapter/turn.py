"""One turn of a graph's conversation, opened for the driver. The node and the middleware share it.

It turns a graph's state into what the lifecycle decides on, and what became of the calls back into
messages and an update.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from uuid import uuid4

from langchain_core.messages import AnyMessage, ToolMessage
from langchain_core.tools import BaseTool

from fpf_core._seam import Debt, Turn, Unsettled, objection
from fpf_langgraph._adapter.channel import (
    Pointer,
    Unsaid,
    refused_turns,
    stored_outcome,
    turn_update,
)
from fpf_langgraph._adapter.checkpointers import location_of
from fpf_langgraph._adapter.guard import Guard
from fpf_langgraph._adapter.messages import (
    Asked,
    ModelTurn,
    already_told,
    interval_since,
    last_prompt,
    latest_turn,
    mark_values,
    note_in,
    note_on,
    open_prompts,
)
from fpf_langgraph._adapter.participants import with_the_participants
from fpf_langgraph._adapter.results import Output, answer_in, messages_in
from fpf_langgraph._adapter.task import SECRETS, GraphTask
from fpf_langgraph._adapter.thread import Thread
from fpf_langgraph._adapter.toolbox import Preparer
from fpf_langgraph._ledger.records import RECEIPT, CallRecord
from fpf_langgraph._runtime import wording
from fpf_langgraph._runtime.approvals import Resume
from fpf_langgraph._runtime.calls import Call, Code, Lookup, Prepared
from fpf_langgraph._runtime.decisions import NOT_RUN
from fpf_langgraph._runtime.deferral import review_receipts
from fpf_langgraph._runtime.driver import Driver
from fpf_langgraph._runtime.events import Action, Event
from fpf_langgraph._runtime.guidance import advice_on
from fpf_langgraph._runtime.host import HostFault
from fpf_langgraph._runtime.io import IO
from fpf_langgraph._runtime.judging import unsettled_among
from fpf_langgraph._runtime.repeats import call_key, message_of_code, original_of
from fpf_langgraph._runtime.reporting import for_a_stream, report, report_step
from fpf_langgraph._runtime.resumption import settings_of
from fpf_langgraph._runtime.secrets import Secrets
from fpf_langgraph._runtime.snapshot import Draft, Report, TurnFacts
from fpf_langgraph._runtime.state import Json, NotedMove, ThreadState, copied

_NO_RESUME = Resume()
_NO_LONGER_DUE = objection("withdrawn", "the guard has no such call to make")
_CACHED = (
    "the guard's node has a cache_policy, so one thread would be given what was decided and"
    " approved in another: cache inside the tools instead"
)


@dataclass(slots=True)
class _Worker:
    """One task, as the driver needs it."""

    turn: "GuardedTurn"
    task: GraphTask
    io: IO
    look_up: Callable[[Sequence[Lookup]], Awaitable[None]] | None  # if it judges any call

    async def fetch(self, lookups: Sequence[Lookup]) -> None:
        assert self.look_up
        await self.look_up(lookups)

    async def is_superseded(self) -> bool:
        self.turn.later_checkpoint = await self.task.later_checkpoint()
        return self.turn.later_checkpoint is not None

    async def has_dropped(self, move: NotedMove) -> bool:
        return await self.task.has_dropped(move.steps[0], move.checkpoint)

    async def after_commit(self, draft: Draft) -> None:
        task, secrets = self.task, self.turn.secrets
        if self.io is task.io:  # or else the checkpointer is out of reach, and the next step saves
            task.run.answered.update(draft.heard)
            unsaved = secrets.unsaved() if secrets and task.saver else None
            if unsaved:
                await task.save(SECRETS, unsaved)
            if None in draft.heard:
                await task.discard_answer_with_no_id()
        if draft.withdrawn or draft.reports:
            await report_step(task, self.turn.driver.facts, draft)


class GuardedTurn:
    """Make one with `open`."""

    driver: Driver

    def __init__(
        self, guard: Guard, thread: Thread, tools: Mapping[str, BaseTool], *, has_all_tools: bool
    ) -> None:
        self.guard, self.tools, self._thread, self.keyed = guard, tools, thread, thread.keyed
        self.calls: list[Call] = []
        self.gained_by_code: list[Any] = []
        self.secrets: Secrets | None = None
        self.later_checkpoint: Any = None  # of another run, if one has overtaken this
        self._preparer = Preparer(
            guard.toolbox,
            guard.policy.program,
            tools,
            thread.generation.salt,
            complete=has_all_tools,
        )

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
        if latest and task.internals.is_cached(task.id):
            raise ValueError(_CACHED)
        policy, messages = guard.policy, guard.messages_of(state)
        runs_several = has_all_tools and len(proposals) > 1
        thread = await Thread.find(policy, guard.ledger, task, state, runs_several=runs_several)
        names = [proposed["name"] for _, _, proposed in proposals]
        if latest:
            thread.require_a_ledger(task, names)
        turn = cls(guard, thread, tools, has_all_tools=has_all_tools)
        with turn.keyed():
            await turn._identify(task, proposals, may_be_old=not (latest and task.facts.has_input))
            known = await thread.known_state(task, turn.calls)
            if latest and task.agent and known.is_new:
                await thread.take_along_its_last_visit(task, messages, known)
            if latest:
                thread.check_what_is_forgotten(task, names, messages, known)
            if latest and policy.has_a_conversation:
                known = await turn._take_over_the_guards_call(task, latest, known)
            # A lone read may simply be made again, and has nobody to conflict with.
            is_a_lone_read = len(names) < 2 and policy.recorded_tools.isdisjoint(names)
            facts = TurnFacts(
                policy=policy,
                place=thread.place,
                run=task.facts,
                agent_name=task.agent_name,
                message=latest.id if latest else guard.message_under_way(state),
                calls=turn.calls,
                can_pause=task.can_pause,
                is_withdrawn=bool(latest and latest.person_wrote_after and policy.enforcing),
                since=partial(interval_since, messages),
                prompt=partial(last_prompt, messages),
                open_prompts=partial(open_prompts, messages),
                refused_before=_refused_before(thread.pointer, latest, messages) if latest else 0,
                saved_version=thread.saved_version,
                failed_agents=task.run.failed_agents(task.internals.attempts),
                is_recorded=not latest
                or (policy.enforcing and (policy.shares_state or not is_a_lone_read)),
                edits=thread.edits,
                old_turn=thread.old_turn,
                vault=turn.secrets.vault if turn.secrets else None,
                run_settings=partial(_run_settings, task, turn.secrets),
            )
            if latest and policy.reads_the_participants:
                facts = await with_the_participants(guard, task, state, latest, facts, known)
        turn.driver = thread.driver(task, facts, known)
        return turn

    def for_code(
        self, task: GraphTask, code: Code, key: str, proposed: Mapping[str, Any], tool: BaseTool
    ) -> "GuardedTurn":
        """This turn as it is for one call that code makes in it."""
        thread, turn, outer = self._thread, copy(self), self.driver.facts
        thread.require_a_ledger(task, [tool.name])
        turn.tools = {**self.guard.toolbox.wrapped, **self.tools, tool.name: tool}
        turn._preparer = Preparer(
            self.guard.toolbox,
            self.guard.policy.program,
            turn.tools,
            thread.generation.salt,
            complete=True,
        )
        turn.calls = [turn._call(key, 0, proposed)]
        facts = outer._replace(
            message=message_of_code(code, outer.message),
            calls=turn.calls,
            code=code,
            refused_before=0,
            is_recorded=outer.policy.enforcing,
            old_turn=None,
            has_the_user=False,
            confirmed={},
        )
        known = task.run.last_state(thread.ledger, thread.place) or self.driver.state
        turn.driver = thread.driver(task, facts, known)
        return turn

    async def _identify(
        self,
        task: GraphTask,
        proposals: Sequence[tuple[str, int, Mapping[str, Any]]],
        *,
        may_be_old: bool,
    ) -> None:
        sensitive = self.guard.policy.program.sensitive
        if sensitive:
            saved = await task.load_all(SECRETS) if task.saver else ()
            self.secrets = Secrets(sensitive, task.run.vault, saved)
        self.calls = [self._call(self.key_of(*each), *each[1:]) for each in proposals]
        if may_be_old and self._thread.old_turn:
            askers = [each[0] for each in proposals]
            masker = self.secrets.masker if self.secrets else None
            former = await self._thread.former_keys(task, self.calls, askers, masker)
            self.calls = [
                self._call(key, *each[1:]) if key else call
                for key, each, call in zip(former, proposals, self.calls, strict=True)
            ]

    def key_of(self, message_id: str, position: int, proposed: Mapping[str, Any]) -> str:
        named = proposed["id"] or "", proposed["name"] or "", proposed["args"]
        return call_key(self._thread.generation.salt, message_id, position, *named)

    def _call(
        self, key: str, position: int, proposed: Mapping[str, Any], preparer: Preparer | None = None
    ) -> Call:
        call = (preparer or self._preparer).call(key, position, proposed)
        return self.secrets.hiding(call) if self.secrets else call

    async def _take_over_the_guards_call(
        self, task: GraphTask, latest: ModelTurn, known: ThreadState
    ) -> ThreadState:
        """Its message only names a debt or a review. The ledger has the arguments."""
        note, policy = note_in(latest.message), self.guard.policy
        if not ({"debt", "review"} & note.keys() and len(self.calls) == 1):
            return known
        known = await self._thread.read(task, [self.calls[0].key, note.get("review", "")])
        (call,), args, is_hidden = self.calls, None, False
        record = known.records.get(note.get("review", ""))
        if record and record.deferred:
            args = record.deferred.args
        memory = copied(known.memory)
        memory.vault = self.secrets.vault if self.secrets else memory.vault
        for debt in Turn.upcoming(policy.judge, memory, policy.clock).debts():
            if debt.call and debt.id == note.get("debt"):
                args = debt.call.args
                is_hidden = policy.program.obligations[debt.commitment].hides_keys
        real = self._call_with(call.key, call.name, call.id, args or {})

        def prepare(name: str, given: Any, shown: Json | None) -> Prepared:
            prepared = real.prepare(name, real.args if given is call.args else given, shown)
            is_gone = replace(prepared.proposal, objection=_NO_LONGER_DUE)
            return prepared._replace(proposal=is_gone) if args is None else prepared

        self.calls = [
            replace(call, prepare=prepare, review=note.get("review"), is_hidden=is_hidden)
        ]
        return known

    # While it is played.

    @property
    def is_old(self) -> bool:
        """Whether an earlier release may have begun it."""
        return self._thread.old_turn is not None

    def calls_to_ask_about(self, task: GraphTask) -> Sequence[Call]:
        """All but those whose tasks have finished. Those do not run again, whoever says yes."""
        if not task.is_resumed_here:
            return self.calls
        written = task.internals.written_in_this_step(self.guard.messages_key)
        messages = [m for each in written for m in (each if isinstance(each, list) else [each])]
        answered = {m.tool_call_id for m in messages if isinstance(m, ToolMessage)}
        return [call for call in self.calls if call.id not in answered]

    def handle(
        self,
        task: GraphTask,
        event: Event,
        fetch: Callable[[Sequence[Lookup]], Awaitable[None]] | None = None,
        io: IO | None = None,
    ) -> Awaitable[Action]:
        return self.driver.handle(_Worker(self, task, io or task.io, fetch), event)

    async def resume(self, task: GraphTask) -> Resume:
        """The answers that this run has brought and that no turn has applied, and who gave them."""
        internals, answered = task.internals, task.run.answered
        if not internals.has_an_answer:
            if task.is_resumed_here:
                internals.take_answer_with_no_id()  # an earlier run's: no tool may take it
            return _NO_RESUME
        given = internals.answers_by_id
        by_id = {} if given is None else given | self._thread.old_answers
        by_id = {name: value for name, value in by_id.items() if name not in answered}
        with_no_id = None if None in answered else internals.answer_with_no_id
        if not by_id and with_no_id is None:
            return _NO_RESUME
        policy = self.guard.policy
        is_bare = not (by_id or task.facts.addressed) and policy.require_request_id is None
        resume = Resume(by_id, with_no_id, None, is_bare and await task.have_others_asked())
        try:
            wanted = policy.program.approver_attributes()
            return replace(resume, by=await policy.host.approver(task.io, task.runtime, wanted))
        except HostFault as fault:
            return replace(resume, by=fault)

    def call_for(self, lookup: Lookup) -> Call:
        """Its id is new each time, so that no earlier answer is ever given in its place."""
        tool, args = lookup.fetch.tool, lookup.fetch.args
        call = self._call_with(uuid4().hex, tool, f"lookup_{uuid4().hex}", args)
        return replace(call, lookup=lookup)

    def _call_with(self, key: str, tool: str, call_id: str, stored_args: Json) -> Call:
        """A call of the guard's own, whose arguments may be the masks of secrets."""

        def make(args: Json) -> Call:
            return self._preparer.call(key, 0, {"name": tool, "args": args, "id": call_id})

        return self.secrets.hiding_stored(stored_args, make) if self.secrets else make(stored_args)

    @property
    def records(self) -> dict[str, CallRecord]:
        """By the key of each call that has one, the record that stands for it."""
        old = self._thread.old_turn.recovered if self._thread.old_turn else ()
        held = {**{record.key: record for record in old}, **self.driver.state.records}
        own = ((call.key, held[call.key]) for call in self.calls if call.key in held)
        standing = {key: held.get(original_of(record) or key) for key, record in own}
        return {key: record for key, record in standing.items() if record}

    def engine_turn(self) -> Turn:
        """The engine's view of the turn as it now stands, to read and not to change."""
        memory, policy = self.driver.state.memory, self.guard.policy
        return Turn(self.driver.progress.judge, memory, policy.clock, step=memory.step - 1)

    @property
    def unsettled(self) -> list[Unsettled]:
        """The moves in doubt that bear on this agent's position and evidence."""
        place, records = self._thread.place, self.driver.state.records
        return unsettled_among(records, None if place.shares_state else place.agent)

    @property
    def debts(self) -> list[Debt]:
        policy, state = self.guard.policy, self.driver.state
        if not (policy.enforcing and state.memory.debts):
            return []
        turn = self.engine_turn()
        turn.unsettled = unsettled_among(state.records)
        return policy.owed_by(self.tools, turn.debts())

    def as_changed(
        self, call: Call | None, proposed: Mapping[str, Any], tool: BaseTool | None
    ) -> Call:
        """A call as middleware has made it: changed, or with no `call`, not the model's at all."""
        position = call.position if call else max((c.position for c in self.calls), default=0) + 1
        key = call.key if call else self.key_of(self.driver.facts.message, position, proposed)
        return self._call(key, position, proposed, self._preparer.with_tool(proposed["name"], tool))

    def prepare_changed(self, tool: BaseTool, args: Json, call_id: str) -> Prepared:
        prepared = self._preparer.prepare(tool, tool.name, args, call_id)
        return self.secrets.hidden(prepared) if self.secrets else prepared

    async def report(self, task: GraphTask, reports: Sequence[Report | None]) -> None:
        for each in filter(None, reports):
            if each.record and each.receipt:
                task.run.receipts[each.record.key] = each.receipt
            await report(task, self.driver.facts, each, self.driver.progress.view)

    # Afterwards.

    @property
    def has_a_refusal(self) -> bool:
        return any(
            not verdict.is_open for verdict in (self.driver.progress.admitted or {}).values()
        )

    def unsaid(self, task: GraphTask, reports: Sequence[Report | None]) -> dict[str, Unsaid]:
        """These calls' receipts and questions, and the receipts of late or other agents' calls."""
        pooled = dict(task.run.receipts) if task.has_the_user else {}
        others = [(key, text) for key, text in pooled.items() if key not in task.run.said_by]
        late = [(r.key, (r.result or {}).get(RECEIPT)) for r in self.driver.progress.late]
        ended = [(r.record.key, r.receipt) for r in reports if r and r.record]
        due = (*others, *late, *ended)
        unsaid = {key: Unsaid(text=text, visit=task.visit) for key, text in due if text}
        records, earlier = self.driver.state.records, self._thread.pointer.get("unsaid", {})
        on_reviews = review_receipts(filter(None, reports), records, earlier)
        unsaid |= {key: Unsaid(text=text) for key, text in on_reviews.items()}
        for about in reports:
            if about and about.record and about.record.status == "unconfirmed":
                sentence, token = about.verdict.confirmation or ("", "")
                call, key = about.call, about.record.key
                asked = Asked(record=key, token=token, name=call.name, args=call.args)
                unsaid[key] = Unsaid(text=sentence, call=asked, message=self.driver.facts.message)
        return unsaid

    def update_of_code(self, task: GraphTask) -> Json:
        """The update of a node whose code has made a call. The model's last turn stays the last."""
        driver, earlier = self.driver, self._thread.pointer
        pointer = self._thread.pointer_to(driver.state, is_saved=driver.facts.run.is_saved)
        pointer["message"], pointer["outcomes"] = earlier.get("message", ""), {}
        pointer["unsaid"] = self.unsaid(task, [])
        if "refused_before" in earlier:
            pointer["refused_before"] = earlier["refused_before"]
        return turn_update(pointer, driver.facts.edits if driver.progress.is_open else ())

    def update(self, task: GraphTask, reports: Sequence[Report | None]) -> Json:
        """The guard's part of a task's update, with the outcomes of the calls that it has ended."""
        driver, facts = self.driver, self.driver.facts
        pointer = self._thread.pointer_to(driver.state, is_saved=facts.run.is_saved)
        pointer["message"] = facts.message
        pointer["outcomes"] = {
            str(r.call.position): for_a_stream(
                facts.policy, stored_outcome(r.outcome, r.status == "asked")
            )
            for r in reports
            if r
        }
        if self.guard.policy.has_a_conversation:
            pointer["unsaid"] = self.unsaid(task, reports)
        if facts.refused_before:
            pointer["refused_before"] = facts.refused_before
        return turn_update(pointer, facts.edits if driver.progress.is_open else ())


def annotate(
    turn: GuardedTurn, messages: Sequence[AnyMessage], ended: Sequence[tuple[Report | None, Output]]
) -> None:
    """Give each refusal its advice and, once the turn is over, the last answer the news."""
    guard, driver, last = turn.guard, turn.driver, None
    policy = guard.policy
    if not policy.enforcing:
        return
    for about, output in ended:
        own = answer_in(output, about.call.id, guard.messages_key) if about else None
        if about and own and about.record and about.status == "asked":
            note_on(own, policy.sha256, waits_as=about.record.key)
        elif about and own and own.status == "error" and about.status in NOT_RUN:
            note_on(own, policy.sha256, refusal=own.text, advice=advice_on(about.verdict, own.text))
        last = own or last
    if last and driver.progress.is_over:
        _note_the_news(turn, messages, last)
    for _, output in ended:
        for each in messages_in(output, guard.messages_key):
            if isinstance(each, ToolMessage) and "news" in note_in(each):
                mark_values(each, (driver.first_state.memory, driver.state.memory), policy)


def _note_the_news(turn: GuardedTurn, messages: Sequence[AnyMessage], answer: ToolMessage) -> None:
    guard, driver = turn.guard, turn.driver
    author = guard.policy.sha256
    late = [wording.late_text(r.tool, has_run=r.has_run) for r in driver.progress.late]
    if late:
        note_on(answer, author, news=late)
    debts = turn.debts
    if not (guard.tells_changes or debts):
        return
    (changes, told), unsettled = already_told(messages, author), turn.unsettled
    if guard.tells_changes:
        judge, earlier = driver.progress.judge, driver.first_state.memory
        news = guard.notifier.news(driver.state.memory, changes, earlier, judge, unsettled)
        if news.changes:
            note_on(answer, author, changes=news.changes, news=news.sentences)
    engine, now_told = turn.engine_turn(), dict(told)
    engine.unsettled = unsettled
    gained = (*turn.gained_by_code, *driver.progress.gained)
    engine.gained = dict.fromkeys(gained if guard.tells_changes else ())
    was_refused = len(turn.calls) == 1 and turn.has_a_refusal
    sentences = engine.notes(now_told, warns=not was_refused).splitlines()
    tried = note_in(latest_turn(messages).message).get("debt") if debts else None
    debts = [d for d in debts if d.id not in told and (not d.call or d.id == tried)]
    if debts:
        sentences.append(wording.debts_text(debt.text for debt in debts))
        now_told |= {debt.id: [] for debt in debts}
    if sentences:
        new = {name: ids for name, ids in now_told.items() if told.get(name) != ids}
        note_on(answer, author, told=new, news=sentences)


def _refused_before(pointer: Pointer, latest: ModelTurn, messages: Sequence[AnyMessage]) -> int:
    """How many turns in a row have had every call refused, since a person last wrote."""
    if pointer.get("message") == latest.id:
        return pointer.get("refused_before", 0)
    refused = refused_turns(pointer)
    return 0 if refused and interval_since(messages, pointer["message"]).person_wrote else refused


def _run_settings(task: GraphTask, secrets: Secrets | None) -> Json:
    hide = secrets.masker.shown if secrets else lambda value: value
    settings = settings_of(*task.internals.settings(), task.internals.durability, hide)
    # By these the queue tells a deleted thread from one that is elsewhere, or is another graph's.
    place = location_of(task.internals.checkpointer)
    return settings | {"checkpointer": place, "graph": task.internals.graph_name}
