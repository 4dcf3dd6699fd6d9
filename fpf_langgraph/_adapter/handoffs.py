"""A handoff takes its siblings' results along.

A tool hands off by returning a `Command` for the parent graph. LangGraph then drops all else that
the step did, and the tool has copied the conversation from before its siblings were answered.
"""

from collections import OrderedDict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from threading import Lock
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    ToolCall,
    ToolMessage,
    convert_to_messages,
)
from langgraph.errors import ParentCommand
from langgraph.runtime import Runtime
from langgraph.types import Command, Send

from fpf_langgraph._adapter.messages import ModelTurn, error_message
from fpf_langgraph._adapter.results import Output, answer, answer_in, recalled
from fpf_langgraph._adapter.task import GraphTask
from fpf_langgraph._adapter.turn import GuardedTurn
from fpf_langgraph._runtime.repeats import original_of

OVERTAKEN = "Not handed over: another handoff of this turn came first."
_HANDED_OVER = "Handed over."
_MOST_TURNS = 1024

Handoffs = Mapping[str, Command[Any]]  # by the id of the call


def handoff_in(output: Output) -> Command[Any] | None:
    parts = output if isinstance(output, list) else [output]
    return next((p for p in parts if isinstance(p, Command) and p.graph == Command.PARENT), None)


def as_one_handoff(
    outputs: Mapping[str, Output], proposal: AIMessage, messages_key: str
) -> Command[Any] | None:
    """If any of a turn's outputs, by the id of its call, is a handoff: what they all come to."""
    found = {call_id: handoff_in(output) for call_id, output in outputs.items()}
    handoffs = {call_id: handoff for call_id, handoff in found.items() if handoff}
    if not handoffs:
        return None
    answers = (answer_in(output, call_id, messages_key) for call_id, output in outputs.items())
    return with_siblings(handoffs, proposal, filter(None, answers), messages_key)


def with_siblings(
    handoffs: Handoffs, proposal: AIMessage, answers: Iterable[ToolMessage], messages_key: str
) -> Command[Any]:
    """The one command that a turn's handoffs come to, with the answers to its other calls."""
    calls = [call for call in proposal.tool_calls if (call["id"] or "") in handoffs]
    commands = [handoffs[call["id"] or ""] for call in calls]
    others = [answer for answer in answers if answer.tool_call_id not in handoffs]
    command = commands[0]
    if all(map(_sends_of, commands)):  # these go side by side, as they do from a `ToolNode`
        command = replace(command, goto=[send for each in commands for send in _sends_of(each)])
    else:
        others += [error_message(call, OVERTAKEN) for call in calls[1:]]
    return _Siblings(proposal, others, messages_key).added_to(command) if others else command


def _sends_of(command: Command[Any]) -> list[Send]:
    targets = command.goto if isinstance(command.goto, list | tuple) else [command.goto]
    sends = [target for target in targets if isinstance(target, Send)]
    return sends if len(sends) == len(targets) else []


class _Siblings:
    def __init__(self, proposal: AIMessage, answers: Sequence[ToolMessage], key: str) -> None:
        self._proposal, self._answers, self._key = proposal, answers, key
        self._ids = {answer.tool_call_id for answer in answers}

    def added_to(self, command: Command[Any]) -> Command[Any]:
        """A handoff that carries no messages has chosen to leave the conversation behind."""
        update, sends = self._in_state(command.update), _sends_of(command)
        if not any(self._has_messages(send.arg) for send in sends):
            return replace(command, update=update)
        if not self._has_messages(update) and isinstance(update, dict | None):
            update = {**(update or {}), self._key: self._as_a_turn()}  # a `Send` skips the parent
        goto = [Send(send.node, self._in_state(send.arg), timeout=send.timeout) for send in sends]
        return replace(command, update=update, goto=goto)

    def _has_messages(self, state: Any) -> bool:
        return isinstance(state, dict) and isinstance(state.get(self._key), list)

    def _in_state(self, state: Any) -> Any:
        if not self._has_messages(state):
            return state
        return state | {self._key: self._in_history(convert_to_messages(state[self._key]))}

    def _in_history(self, messages: list[BaseMessage]) -> list[BaseMessage]:
        """Put each answer where a provider accepts it: straight after the message that calls it."""
        proposed = {call["id"] for call in self._proposal.tool_calls}
        for index, message in reversed(list(enumerate(messages))):
            called = {c["id"] for c in message.tool_calls} if isinstance(message, AIMessage) else ()
            if self._ids.issubset(called):
                return self._answered_from(index + 1, messages)
            if proposed.intersection(called):  # the tool has rewritten it, to hold its call alone
                return [*messages[:index], *self._as_a_turn(), *messages[index:]]
        for index, message in enumerate(messages):  # the parent has the model's message already
            if isinstance(message, ToolMessage) and message.tool_call_id in proposed:
                return self._answered_from(index, messages)
        return [*messages, *self._as_a_turn()]

    def _answered_from(self, index: int, messages: list[BaseMessage]) -> list[BaseMessage]:
        given = {m.tool_call_id for m in messages[index:] if isinstance(m, ToolMessage)}
        lacking = [answer for answer in self._answers if answer.tool_call_id not in given]
        return [*messages[:index], *lacking, *messages[index:]]

    def _as_a_turn(self) -> list[BaseMessage]:
        """Every copy has the same ids, so that they merge again."""
        proposal = self._proposal
        calls = [call for call in proposal.tool_calls if call["id"] in self._ids]
        own = AIMessage("", tool_calls=calls, name=proposal.name, id=f"{proposal.id}-siblings")
        return [
            own,
            *(
                answer.model_copy(update={"id": answer.id or f"{own.id}-{answer.tool_call_id}"})
                for answer in self._answers
            ),
        ]


class HeldHandoffs:
    """Handoffs that a turn's tasks leave for the next model call, which sees the turn whole.

    An agent runs each call in a task of its own. A handoff from one would end the others, their
    questions and results with them, so it is held back until they are all answered. They are held
    in memory. A turn that goes on in another process finds them in its records.
    """

    def __init__(self) -> None:
        self.turns: OrderedDict[tuple[Any, str], dict[str, Command[Any]]] = OrderedDict()
        self._lock = Lock()

    def hold(
        self, task: GraphTask, turn: GuardedTurn, asked: ToolCall, output: Output
    ) -> ToolMessage | None:
        """If the output is a handoff, keep it and give the answer that stands in for it."""
        handoff = handoff_in(output)
        if handoff is None or not turn.guard.policy.enforcing:
            return None
        with self._lock:
            held = self.turns.setdefault(_key(task.runtime, turn.driver.facts.message), {})
            held[asked["id"] or ""] = handoff
            if len(self.turns) > _MOST_TURNS:
                self.turns.popitem(last=False)
        own = answer_in(output, asked["id"] or "", "messages")
        return own.model_copy() if own else answer(asked, _HANDED_OVER)

    def hold_those_done(self, task: GraphTask, turn: GuardedTurn) -> None:
        """LangGraph does not run again a task that finished before its siblings paused."""
        for call in turn.calls:
            record = turn.records.get(call.key)
            if record and record.status == "done" and not original_of(record):
                asked = ToolCall(name=call.name, args=call.args, id=call.id)
                self.hold(task, turn, asked, recalled(record, asked, "messages")[0])

    def let_go(self, runtime: Runtime[Any], latest: ModelTurn | None) -> None:
        """Raises `ParentCommand` if the turn handed off."""
        with self._lock:
            held = self.turns.pop(_key(runtime, latest.id), None) if latest else None
        if held is None or latest is None or latest.person_wrote_after:
            return
        ids = [call["id"] for call in latest.message.tool_calls]
        if held.keys() & ids:
            answers = [latest.answers[each] for each in ids if each in latest.answers]
            raise ParentCommand(with_siblings(held, latest.message, answers, "messages"))


def _key(runtime: Runtime[Any], message_id: str) -> tuple[Any, str]:
    return runtime.execution_info and runtime.execution_info.thread_id, message_id
