"""Reads a conversation's messages. They say what was proposed, and are never evidence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, ToolCall, ToolMessage

from fpf_core._seam import Program
from fpf_langgraph._runtime.task import Interval
from fpf_langgraph._runtime.wording import MALFORMED, WITHDRAWN

_OWN_NAME = "fpf_name"


@dataclass(slots=True)
class ModelTurn:
    """A model's message, and what follows it up to the next."""

    id: str
    index: int
    message: AIMessage
    answers: dict[str, ToolMessage] = field(default_factory=dict)
    person_wrote_after: bool = False

    def unanswered(self, *, malformed_too: bool = False) -> dict[int, Any]:
        """The calls that have no answer yet, by their position in the message."""
        malformed = self.message.invalid_tool_calls if malformed_too else ()
        proposed: list[Any] = [*self.message.tool_calls, *malformed]
        return {at: call for at, call in enumerate(proposed) if call["id"] not in self.answers}


def turns_backwards(messages: Sequence[AnyMessage]) -> Iterator[ModelTurn]:
    answers: dict[str, ToolMessage] = {}
    person_wrote = False
    for index in reversed(range(len(messages))):
        message = messages[index]
        if isinstance(message, AIMessage):
            yield ModelTurn(message.id or f"#{index}", index, message, answers, person_wrote)
            answers, person_wrote = {}, False
        elif isinstance(message, ToolMessage):
            answers[message.tool_call_id] = message
        elif is_from_a_person(message):
            person_wrote = True


def interval_since(messages: Sequence[AnyMessage], program: Program, seen: str | None) -> Interval:
    """What was said from the model's message `seen` on, or in all of them if it is gone."""
    turns = []
    for turn in turns_backwards(messages):
        turns.append(turn)
        if turn.id == seen:
            break
    # Trimming may have taken that turn away, and left the person's message first.
    trimmed = not turns or turns[-1].id != seen
    person_wrote = any(turn.person_wrote_after for turn in turns) or (
        trimmed and any(map(is_from_a_person, messages))
    )
    answered = [
        call["name"]
        for turn in _of_earlier_runs(turns)
        for call in turn.message.tool_calls
        if call["id"] in turn.answers and turn.answers[call["id"]].status != "error"
    ]
    return Interval(
        person_wrote=person_wrote,
        passed=[turn.id for turn in turns[1:]],
        has_results=any(
            t in program.moves_by_tool or t in program.sources_by_tool for t in answered
        ),
    )


def _of_earlier_runs(latest_first: Sequence[ModelTurn]) -> Sequence[ModelTurn]:
    """A run loses no state. If the guard has not seen one of its results, middleware made it."""
    for index, turn in enumerate(latest_first[1:], start=1):
        is_anothers = turn.message.name != latest_first[0].message.name
        if turn.person_wrote_after or is_anothers or not turn.message.tool_calls:
            return latest_first[index:]
    return ()


def is_from_a_person(message: AnyMessage) -> bool:
    # LangChain's summaries are human messages too, and say so under this key.
    return isinstance(message, HumanMessage) and "lc_source" not in message.additional_kwargs


def mark_as_a_tools(message: object) -> None:
    """A tool may add a human message, say to show an image. That is no person writing."""
    if isinstance(message, HumanMessage):
        message.additional_kwargs.setdefault("lc_source", "tool")


def error_message(call: ToolCall | dict[str, Any], text: str) -> ToolMessage:
    return ToolMessage(text, tool_call_id=call["id"] or "", name=call["name"], status="error")


def under_another_name(message: ToolMessage, name: str) -> ToolMessage:
    """It gets its own name back on its way to the model."""
    metadata = message.response_metadata | {_OWN_NAME: message.name}
    return message.model_copy(update={"name": name, "response_metadata": metadata})


def with_every_call_answered(messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    """Providers reject a request unless each call is directly followed by its answer."""
    mended: list[AnyMessage] = []
    waiting: list[Any] = []  # not by id, as some providers leave every id empty
    held_back: list[AnyMessage] = []

    def close_turn() -> None:
        mended.extend([*map(_answer_in_place_of_none, waiting), *held_back])
        waiting.clear()
        held_back.clear()

    for message in messages:
        if isinstance(message, ToolMessage):
            for index, call in enumerate(waiting):
                if (call["id"] or "") == message.tool_call_id:
                    del waiting[index]
                    break
            name = message.response_metadata.get(_OWN_NAME)
            mended.append(message.model_copy(update={"name": name}) if name else message)
        elif isinstance(message, AIMessage):
            if waiting or held_back:
                close_turn()
            mended.append(message)
            waiting += message.tool_calls
            waiting += message.invalid_tool_calls
        else:
            (held_back if waiting or held_back else mended).append(message)
    close_turn()
    return mended


def _answer_in_place_of_none(call: dict[str, Any]) -> ToolMessage:
    return error_message(call, WITHDRAWN if isinstance(call.get("args"), dict) else MALFORMED)
