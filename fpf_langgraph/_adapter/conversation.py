"""The guard's own part in a conversation, before a model is called and after it has replied.

Before, it may speak in the model's place: to put a question to the user, or to make a call that
they have confirmed, that is owed, or whose review is over. Such a call is an ordinary turn, and is
judged like any other. After, it sends a reply back while a call is owed, or adds its receipts.
"""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any, NamedTuple
from uuid import uuid4

from langchain_core.messages import (
    AIMessage,
    AIMessageChunk,
    AnyMessage,
    RemoveMessage,
    ToolCall,
)
from langgraph.graph.message import push_message

from fpf_core._seam import Debt, open_debts
from fpf_core._seam.sensitive import STARS
from fpf_core._seam.values import compact, digest
from fpf_langgraph._adapter.channel import Unsaid, said_update
from fpf_langgraph._adapter.guard import Guard, task_now
from fpf_langgraph._adapter.messages import (
    ModelTurn,
    followed_by,
    interval_since,
    note_in,
    note_on,
    times_sent_back,
    turns_backwards,
)
from fpf_langgraph._adapter.model_calls import missed_receipts
from fpf_langgraph._adapter.task import GraphTask
from fpf_langgraph._adapter.turn import GuardedTurn
from fpf_langgraph._adapter.users_yes import confirmed_calls
from fpf_langgraph._ledger.records import CallRecord
from fpf_langgraph._runtime import wording
from fpf_langgraph._runtime.io import IO
from fpf_langgraph._runtime.lifecycle import CatchUp, Leave
from fpf_langgraph._runtime.policy import MOST_SENT_BACK, between_turns
from fpf_langgraph._runtime.state import Json


class OwnTurn(NamedTuple):
    """What the guard says in a model's place. With no message, the run simply ends."""

    message: AIMessage | None
    update: Json  # for the graph's state, beside the message


class Conversation:
    """As it stands at one call of the model. Make one with `at`."""

    def __init__(self, guard: Guard, task: GraphTask, state: Any) -> None:
        self._guard, self._task, self._state = guard, task, state
        self._messages = guard.messages_of(state)
        self._unsaid: dict[str, Unsaid] = dict(guard.pointer_in(state).get("unsaid", {}))
        self._unsaid |= {key: Unsaid(text=text) for key, text in missed_receipts(task).items()}
        self._debts: Sequence[Debt] = ()
        self._times_sent_back = 0

    @classmethod
    async def at(cls, guard: Guard, io: IO, state: Any) -> "Conversation | None":
        """None if the map has no rules for a conversation, or this is outside any run."""
        policy = guard.policy
        task = task_now(io) if policy.has_a_conversation else None
        if task is None:
            return None
        this = cls(guard, task, state)
        if policy.program.obligations:
            memory = (await guard.thread(io, state, task)).memory
            this._debts = open_debts(between_turns(policy.program, memory, policy.clock))
            this._times_sent_back = times_sent_back(this._messages) if this._debts else 0
        return this

    # Before the model.

    async def own_turn(self) -> OwnTurn | None:
        """None if it is the model's turn."""
        call = await self._confirmed() or self._owed() or await self._reviewed()
        if call:
            return OwnTurn(call, {})
        return self._question() or self._silence()

    async def _confirmed(self) -> AIMessage | None:
        confirmed = await confirmed_calls(self._guard, self._task, self._messages, is_final=False)
        if not confirmed:
            return None
        return self._calling(uuid4().hex, [(each["name"], each["args"]) for each in confirmed])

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
        if not (self._task.is_woken and self._guard.policy.has_background_reviews):
            return None
        turn = await self._look(CatchUp())
        now = self._guard.policy.now(turn.driver.ledger).timestamp()
        for record in turn.driver.state.records.values():
            name = digest([record.key, record.revision])[:24]
            if record.deferred and _is_due(record, now) and not self._has_said(name):
                call = record.deferred.name, self._as_shown(record.deferred.args)
                return self._calling(name, [call], review=record.key)
        return None

    def _question(self) -> OwnTurn | None:
        calls = [each["call"] for each in self._unsaid.values() if self._is_to_be_asked(each)]
        if not calls:
            return None
        asking = (each["text"] for each in self._unsaid.values() if self._is_to_be_asked(each))
        text = "\n".join(filter(None, [*self._receipts, *asking]))
        return OwnTurn(self._saying(uuid4().hex, text, asks=calls), self._said())

    def _is_to_be_asked(self, unsaid: Unsaid) -> bool:
        """A question is dropped if the user has written before it could be put."""
        since = interval_since(self._messages, unsaid.get("message")) if "call" in unsaid else None
        return since is not None and not since.person_wrote

    def _silence(self) -> OwnTurn | None:
        """A run of the queue's that decides nothing, as at the first of two votes, says nothing."""
        if not self._task.is_woken:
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
        return bool(self._debts) and self._times_sent_back < MOST_SENT_BACK

    @property
    def has_the_last_word(self) -> bool:
        """Whether a final reply needs anything of the guard."""
        return bool(self._debts or self._receipts)

    def send_back(self, reply: AIMessage, after: AnyMessage) -> AnyMessage:
        """A copy of the message before the reply, with a note by which the model will read both."""
        self._times_sent_back += 1
        said = str(reply.text) or compact([call["args"] for call in reply.tool_calls])
        exchange = [said, wording.sent_back_text(debt.text for debt in self._debts)]
        noted = after.model_copy()
        earlier = note_in(after).get("sent_back", [])
        note_on(noted, self._guard.policy.sha256, sent_back=[*earlier, exchange])
        return noted

    async def finish(self, reply: AIMessage | None, *, was_streamed: bool) -> OwnTurn:
        """Let the run end. Its message replaces `reply`, which is None if a program reads that."""
        if self._debts:
            await self._look(Leave())
        text = "\n".join(self._receipts)
        if not (text and reply):
            return OwnTurn(self._saying(uuid4().hex, text) if text else reply, self._said())
        text = f"\n\n{text}" if reply.text else text
        if was_streamed and self._task.internals.streams_events:  # which take no chunk
            push_message(self._saying(uuid4().hex, text), state_key=None)
        elif was_streamed and reply.id:
            push_message(AIMessageChunk(content=text, id=reply.id), state_key=None)
        return OwnTurn(followed_by(reply, text), self._said())

    @property
    def _receipts(self) -> list[str]:
        return [each["text"] for each in self._unsaid.values() if "call" not in each]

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
        policy = self._guard.policy
        memory = policy.engine.build_active_state()._memory
        return dict(between_turns(policy.program, memory, policy.clock).displayed(args))

    async def _look(self, event: CatchUp | Leave) -> GuardedTurn:
        turn = await GuardedTurn.open(self._guard, self._task, self._state, [], {})
        with turn.keyed():
            await turn.handle(self._task, event)
        return turn


def _is_due(record: CallRecord, now: float) -> bool:
    has_expired = record.request is not None and record.request.is_expired(now)
    has_news = has_expired or bool(record.posted) or record.status == "answered"
    return record.is_in_review and has_news


def _is_still_in_review(turn: ModelTurn) -> bool:
    answers = turn.answers.values()
    return "review" in note_in(turn.message) and any(note_in(a).get("is_waiting") for a in answers)
