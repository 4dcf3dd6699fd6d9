"""The guard's own part in a conversation, before a model is called and after it has replied.

Before, it may speak in the model's place: to put a question to the user, or to make a call that
they have confirmed, that is owed, or whose review is over. Such a call is an ordinary turn, and is
judged like any other. After, it sends a reply back while a call is owed, or adds its receipts.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import takewhile
from typing import Any, NamedTuple
from uuid import uuid4

from langchain_core.messages import AIMessage, AIMessageChunk, AnyMessage, RemoveMessage, ToolCall
from langchain_core.tools import BaseTool
from langgraph.graph.message import push_message

from fpf_core._seam import Debt, Turn
from fpf_core._seam.sensitive import STARS
from fpf_core._seam.values import digest
from fpf_langgraph._adapter.channel import KEY, Unsaid, question_update, said_update
from fpf_langgraph._adapter.guard import Guard
from fpf_langgraph._adapter.handover import frontend_tools
from fpf_langgraph._adapter.messages import (
    ModelTurn,
    Question,
    followed_by,
    gives_an_unseen,
    interval_since,
    note_in,
    note_on,
    redacted_notes,
    times_sent_back,
    turns_backwards,
)
from fpf_langgraph._adapter.receipts import Receipts, pool_those_left_unsaid, read_thread
from fpf_langgraph._adapter.task import GraphTask, task_now
from fpf_langgraph._adapter.thread import visible_pointer
from fpf_langgraph._adapter.turn import GuardedTurn
from fpf_langgraph._adapter.users_yes import as_the_user_saw_them, question_confirmed
from fpf_langgraph._ledger.records import OVER, CallRecord
from fpf_langgraph._runtime import wording
from fpf_langgraph._runtime.events import CatchUp, Leave
from fpf_langgraph._runtime.io import IO
from fpf_langgraph._runtime.judging import unsettled_among
from fpf_langgraph._runtime.policy import MOST_SENT_BACK
from fpf_langgraph._runtime.resumption import settings_digest
from fpf_langgraph._runtime.state import Json

_SENT_BACK = "sent back"  # in what a run's tasks share
_Tools = Callable[[GraphTask], Mapping[str, BaseTool]]  # those that the agent has


class OwnTurn(NamedTuple):
    """What the guard says in a model's place. With no message, the run simply ends."""

    message: AIMessage | None
    update: Json  # for the graph's state, beside the message


class Conversation:
    """As it stands at one call of the model. Make one with `at`."""

    def __init__(self, guard: Guard, task: GraphTask, state: Any, tools: _Tools) -> None:
        self._guard, self._task, self._state, self._tools = guard, task, state, tools
        self._messages = guard.messages_of(state)
        self._unsaid: dict[str, Unsaid] = dict(visible_pointer(state).get("unsaid", {}))
        self._receipts = Receipts(task, self._messages, self._unsaid)
        self._is_anything_owed = False  # by this agent, or by another of its team
        self._debts: Sequence[Debt] = ()
        self.owed_tools: Sequence[BaseTool] = ()  # that would meet its debts

    @classmethod
    async def at(cls, guard: Guard, io: IO, state: Any, tools: _Tools) -> "Conversation | None":
        """None if the map has no rules for a conversation, or this is outside any run."""
        policy = guard.policy
        task = task_now(io) if policy.has_a_conversation else None
        if task is None:
            return None
        read = await pool_those_left_unsaid(guard, task, state)
        this = cls(guard, task, state, tools)
        if policy.program.obligations:
            pointer = visible_pointer(state)
            # The state has no pointer yet if its first turn crashed, or a team mate's came first.
            if "version" not in pointer and this._messages[1:] and task.saver:
                found, held = read or await read_thread(guard, task, state)
                state = {KEY: found.pointer_to(held, is_saved=True) | pointer}
            thread = await guard.thread(io, state, task)
            unsettled = unsettled_among(thread.records)
            debts = Turn.upcoming(policy.judge, thread.memory, policy.clock, unsettled).debts()
            at_hand, obligations = tools(task) if debts else {}, policy.program.obligations
            this._is_anything_owed, this._debts = bool(debts), policy.owed_by(at_hand, debts)
            owed = {name for debt in this._debts for name in obligations[debt.commitment].tools}
            this.owed_tools = [tool for name, tool in at_hand.items() if name in owed]
        return this

    # Before the model.

    async def own_turn(self) -> OwnTurn | None:
        """None if it is the model's turn."""
        call = await self._confirmed() or await self._made_unseen()
        call = call or self._owed() or await self._reviewed()
        if call:
            return OwnTurn(call, {})
        own = await self._question() or self._silence()
        if own is None and visible_pointer(self._state).get("question"):
            self._task.internals.send([*question_update(None).items()])  # no later yes is to it
        return own

    async def _confirmed(self) -> AIMessage | None:
        guard, task = self._guard, self._task
        question = await question_confirmed(
            guard, task, self._state, self._messages, is_final=False
        )
        if question is None:
            return None
        calls = [(each["name"], each["args"]) for each in question["calls"]]
        if not self._has_tools(name for name, _ in calls):
            return None  # another agent has asked
        return self._calling(uuid4().hex, calls, **question["origin"])

    async def _made_unseen(self) -> AIMessage | None:
        """Take up a call that these messages show as waiting, though it has been made.

        A fork or a crash has lost the part in which it was, so the answer comes from its record.
        """
        guard, task = self._guard, self._task
        may_be_told = task.saver and task.has_the_user and not task.woken_for
        asked, waiting = self._left_waiting() if may_be_told else ((), ())
        if not (asked or waiting):
            return None
        _, held = await read_thread(guard, task, self._state, [*asked, *waiting])
        for record in filter(None, map(held.records.get, [*asked, *waiting])):
            call, move = record.deferred, record.footprint and record.footprint.move
            declared = guard.policy.program.moves.get(move or "")
            # To take up an idempotent move that is in doubt would be to try it again.
            is_stuck = record.status == "unknown" and declared and not declared.idempotent
            is_over = record.status == "done" or is_stuck
            is_unseen = is_over and (record.key in asked or record.is_reviewed)
            if call and is_unseen and self._has_tools([call.name]):
                calls = [(call.name, self._as_shown(call.args))]
                return self._calling(uuid4().hex, calls, review=record.key)
        return None

    def _left_waiting(self) -> tuple[Sequence[str], Sequence[str]]:
        """If the user has just written: the calls of the last question, and any that wait."""
        guard, pointer, taken_up = self._guard, visible_pointer(self._state), set()
        for turn in turns_backwards(as_the_user_saw_them(guard, self._task, self._messages)):
            note = note_in(turn.message)
            if turn.person_wrote_after:
                is_a_reply = not turn.message.tool_calls  # whose notes a client may have dropped
                question = note.get("asks") or (is_a_reply and pointer.get("question"))
                asked = [each["record"] for each in question["calls"]] if question else []
                has_reviews = guard.policy.has_background_reviews
                waiting = sorted(_still_waiting_in(self._messages)) if has_reviews else []
                return [key for key in asked if key not in taken_up], waiting
            if "review" not in note:
                break
            taken_up.add(note["review"])
        return (), ()

    def _has_tools(self, names: Iterable[str]) -> bool:
        task = self._task
        return {*names} <= {
            wording.MOVE_TOOL,
            *self._tools(task),
            *frontend_tools(task, self._state),
        }

    def _owed(self) -> AIMessage | None:
        """The guard tries once. After that the call is the model's to make."""
        for debt in self._debts:
            owed = self._guard.policy.program.obligations[debt.commitment]
            if owed.call and not self._has_said(debt.id):
                # Arguments that are made of a secret are known only once its turn has the vault.
                names = owed.call.parameters
                args: Json = dict.fromkeys([names] if isinstance(names, str) else names, STARS)
                args = self._as_shown(debt.call.args) if debt.call and not owed.hides_keys else args
                return self._calling(debt.id, [(owed.call.tool, args)], debt=debt.id)
        return None

    async def _reviewed(self) -> AIMessage | None:
        """Only in the queue's run: in the user's, the model must first read what they wrote."""
        task = self._task
        if not (task.woken_for and task.has_the_user and self._guard.policy.has_background_reviews):
            return None
        unheard = _still_waiting_in(self._messages)
        turn = await self._look(CatchUp(keys=unheard))
        now = turn.driver.now().timestamp()
        # If the user has written past the guard's call, it must make that call anew.
        written = sum(each.person_wrote_after for each in turns_backwards(self._messages))
        for record in turn.driver.state.records.values():
            name = digest([record.key, record.revision, written])[:24]
            # A run that ended the review may have died before its messages were saved.
            has_news = _is_due(record, now) or (record.key in unheard and record.is_reviewed)
            # One that may yet run waits for a run with the settings of that which asked.
            settings = record.paused.settings
            is_here = record.status in OVER or settings_digest(settings) == task.woken_for
            if record.deferred and has_news and is_here and not self._has_said(name):
                call = record.deferred.name, self._as_shown(record.deferred.args)
                return self._calling(name, [call], review=record.key)
        return None

    async def _question(self) -> OwnTurn | None:
        due = list(filter(self._is_to_be_asked, self._unsaid.values()))
        if not due:
            return None
        receipts, task = await self._leave(), self._task
        text = "\n".join(filter(None, [*receipts.values(), *(each["text"] for each in due)]))
        message = self._saying(uuid4().hex, text, receipts=[*receipts])
        askers = {each["message"] for each in due}  # the guard may have made an owed call since
        proposal: Any = next((note_in(m) for m in self._messages if askers == {m.id}), {})
        question = Question(
            id=str(message.id),
            text=text,
            calls=[each["call"] for each in due],
            origin={key: proposal[key] for key in ("debt", "review") if key in proposal},
            run=task.run.id,
            checkpoint=task.facts.checkpoint,
        )
        note_on(message, self._guard.policy.sha256, asks=question)
        await task.stream_as_a_model(AIMessageChunk(content=text, id=message.id))
        return OwnTurn(message, question_update(question))

    def _is_to_be_asked(self, unsaid: Unsaid) -> bool:
        """A question is dropped if the user has written before it could be put."""
        since = interval_since(self._messages, unsaid.get("message")) if "call" in unsaid else None
        return since is not None and not since.person_wrote

    def _silence(self) -> OwnTurn | None:
        """A run of the queue's that decides nothing, as at the first of two votes, says nothing."""
        if not self._task.woken_for:
            return None
        turns = list(takewhile(_is_still_in_review, turns_backwards(self._messages)))
        idle = self._messages[turns[-1].index :] if turns else ()
        earlier = self._messages[: len(self._messages) - len(idle)]
        last = earlier[-1] if earlier else None
        is_at_rest = isinstance(last, AIMessage) and not last.tool_calls
        if not (is_at_rest and (idle or self._task.facts.has_input)):
            return None
        removed = [RemoveMessage(str(message.id)) for message in idle]
        return OwnTurn(None, {self._guard.messages_key: removed} if removed else {})

    # After it.

    @property
    def sends_back(self) -> bool:
        """Whether a final reply, now, would not reach the user."""
        return bool(self._debts) and may_send_back(self._task, self._messages)

    @property
    def has_the_last_word(self) -> bool:
        """Whether a final reply needs anything of the guard."""
        return self._is_anything_owed or bool(self._receipts)

    def send_back(self, after: AnyMessage) -> AnyMessage:
        """A copy of the message before a reply, with a note by which the model hears what it owes.

        The reply's own words are dropped, since no middleware would redact them in a note.
        """
        count_as_sent_back(self._task, self._messages)
        exchange = [wording.SENT_BACK, wording.sent_back_text(map(self._reminder_of, self._debts))]
        redacted = redacted_notes([*self._messages[:-1], after])
        noted = next((each for each in redacted if each.id == after.id), after).model_copy()
        earlier = note_in(after).get("sent_back", [])
        note_on(noted, self._guard.policy.sha256, sent_back=[*earlier, exchange])
        return noted

    def _reminder_of(self, debt: Debt) -> str:
        """Without its key, if middleware may have kept that from the model."""
        may_be_redacted = self._task.internals.hooks_before_the_model
        if may_be_redacted and gives_an_unseen(debt.text, debt.key, self._messages):
            tools = self._guard.policy.program.obligations[debt.commitment].tools
            return f"call {wording.either(tools)}"
        return debt.text

    async def finish(self, reply: AIMessage | None, *, was_streamed: bool) -> OwnTurn:
        """Let the run end. Its message replaces `reply`, which is None if a program reads that."""
        receipts = await self._leave()
        text = "\n".join(receipts.values())
        if not text:
            return OwnTurn(reply, self._said())
        if reply is None:
            return OwnTurn(self._saying(uuid4().hex, text, receipts=[*receipts]), self._said())
        text = f"\n\n{text}" if reply.text else text
        if was_streamed and self._task.internals.streams_events:  # which take no chunk
            push_message(self._saying(uuid4().hex, text), state_key=None)
        elif was_streamed and reply.id:
            push_message(AIMessageChunk(content=text, id=reply.id), state_key=None)
        if was_streamed:
            await self._task.stream_as_a_model(AIMessageChunk(content=text, id=reply.id))
        reply = followed_by(reply, text)
        note_on(reply, self._guard.policy.sha256, receipts=[*receipts])
        return OwnTurn(reply, self._said())

    async def _leave(self) -> dict[str, str]:
        """Tell the ledger that the run ends. Return the receipts for its last message."""
        receipts, has_the_user = self._receipts.take(), self._task.has_the_user
        if self._debts or (has_the_user and (receipts or self._is_anything_owed)):
            await self._look(Leave(said=receipts if has_the_user else ()))
        return receipts

    def _said(self) -> Json:
        return said_update() if self._unsaid else {}

    # The guard's messages.

    def _calling(self, name: str, calls: Sequence[tuple[str, Json]], **note: Any) -> AIMessage:
        message = self._saying(name, "", **note)
        message.tool_calls = [
            ToolCall(name=tool, args=args, id=digest([name, at])[:9], type="tool_call")
            for at, (tool, args) in enumerate(calls)  # Mistral takes no other length of id
        ]
        return message

    def _saying(self, name: str, text: str, **note: Any) -> AIMessage:
        author = self._task.config.get("metadata", {}).get("lc_agent_name")
        message = AIMessage(text, id=f"fpf-{name}", name=author)
        note_on(message, self._guard.policy.sha256, is_the_guards=True, **note)
        return message

    def _has_said(self, name: str) -> bool:
        return any(message.id == f"fpf-{name}" for message in reversed(self._messages))

    def _as_shown(self, args: Any) -> Json:
        """The tool gets the real values, from the ledger: see `GuardedTurn`."""
        return dict(self._guard.policy.engine.build_active_state()._at().displayed(args))

    async def _look(self, event: CatchUp | Leave) -> GuardedTurn:
        turn = await GuardedTurn.open(self._guard, self._task, self._state, [], {})
        with turn.keyed():
            await turn.handle(self._task, event)
        return turn


def may_send_back(task: GraphTask, messages: Sequence[AnyMessage]) -> bool:
    return _times_sent_back(task, messages) < MOST_SENT_BACK


def count_as_sent_back(task: GraphTask, messages: Sequence[AnyMessage]) -> None:
    task.run.shared[_SENT_BACK, task.agent] = _times_sent_back(task, messages) + 1


def _times_sent_back(task: GraphTask, messages: Sequence[AnyMessage]) -> int:
    """The run counts as well as the messages, which a summary may replace."""
    return max(times_sent_back(messages), int(task.run.shared.get((_SENT_BACK, task.agent), 0)))


def _is_due(record: CallRecord, now: float) -> bool:
    has_expired = record.request is not None and record.request.is_expired(now)
    has_news = has_expired or bool(record.posted) or record.status == "answered"
    return record.is_in_review and has_news


def _is_still_in_review(turn: ModelTurn) -> bool:
    answers = turn.answers.values()
    return "review" in note_in(turn.message) and any("waits_as" in note_in(a) for a in answers)


def _still_waiting_in(messages: Sequence[AnyMessage]) -> set[str]:
    """The calls of which the last that the conversation says is that they wait."""
    waiting: set[str] = set()
    for note in map(note_in, messages):
        waiting.discard(note.get("review", ""))
        waiting.update([note["waits_as"]] if "waits_as" in note else ())
    return waiting
