"""What a person may answer. Anything else is void: it runs nothing, and it is no denial."""

import re
from typing import Annotated, Any, Literal, NotRequired

from pydantic import Field, StrictBool, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from fpf_core._seam.values import plain
from fpf_langgraph._runtime import screens


class EditedAction(TypedDict):
    name: str
    args: dict[str, Any]


class Approve(TypedDict):
    type: Literal["approve"]
    remember: NotRequired[StrictBool]


class Edit(TypedDict):
    type: Literal["edit"]
    edited_action: EditedAction


class Reject(TypedDict):
    type: Literal["reject"]
    message: NotRequired[str | None]


class Respond(TypedDict):
    """A reply in the tool's place."""

    type: Literal["respond"]
    message: str


Choice = Annotated[Approve | Edit | Reject | Respond, Field(discriminator="type")]


class _Answer(TypedDict):
    decisions: list[Choice]
    request_id: NotRequired[str | None]


class VoidAnswer(Exception):
    """The message tells the person why they are being asked again."""


_ANSWER = TypeAdapter(_Answer)
_INTERRUPT_ID = re.compile("[0-9a-f]{16}")


def choices_in(
    answer: Any, request_id: str, expected: int, require_request_id: bool, at_first: int = 0
) -> list[Choice]:
    """One decision for each action that the request has, or had `at_first`. Raises `VoidAnswer`."""
    answer = _unless_cancelled(screens.as_review(answer, request_id))
    try:
        read = _ANSWER.validate_python(answer)
    except ValidationError:
        example = '{"decisions": [{"type": "approve"}]}'
        raise VoidAnswer(f"The answer was not understood. One looks like {example}.") from None
    _check_addressee(read.get("request_id"), request_id, require_request_id)
    if len(read["decisions"]) not in (expected, at_first or expected):
        raise VoidAnswer(f"The answer had {len(read['decisions'])} decisions, not {expected}.")
    return read["decisions"]


def has_decisions(answer: Any, request_id: str) -> bool:
    """Whether it approves, edits or rejects, in whatever form a screen sent that."""
    return _is_review(screens.as_fact(answer, request_id))


def _is_review(answer: Any) -> bool:
    return isinstance(answer, dict) and "decisions" in answer


def _unless_cancelled(answer: Any) -> Any:
    if answer is screens.CANCELLED:
        raise VoidAnswer("It was cancelled, which is no answer. To say no, reject it.")
    return answer


def _check_addressee(named: Any, request_id: str, required: bool) -> None:
    if named is None and required:
        raise VoidAnswer("The answer must carry this request's request_id.")
    if named not in (None, request_id):
        raise VoidAnswer("The answer was for another request.")


def _is_wrapped(answer: Any) -> bool:
    return isinstance(answer, dict) and answer.keys() == {"answer", "request_id"}


def evidence_in(answer: Any, request_id: str, require_request_id: bool) -> Any:
    """The answer to a question, or an event's payload, bare or wrapped. Raises `VoidAnswer`."""
    answer, named = _unless_cancelled(screens.as_fact(answer, request_id)), None
    if answer is None:
        raise VoidAnswer("The answer was empty.")
    if _is_wrapped(answer):
        answer, named = answer["answer"], answer["request_id"]
    elif isinstance(answer, dict) and any(
        _INTERRUPT_ID.search(str(key)) or _is_review(value) or _is_wrapped(value)
        for key, value in answer.items()
    ):  # LangGraph delivers the whole map of ids to answers when an id in it is mistyped
        raise VoidAnswer("The answer was addressed to an interrupt id that is not waiting.")
    _check_addressee(named, request_id, require_request_id)
    if isinstance(answer, str) and not answer.strip():
        raise VoidAnswer("The answer was empty.")
    try:
        return plain(answer)
    except ValueError as error:
        raise VoidAnswer(f"The answer is {error}.") from None
