"""What a person may answer. Anything else is void: it runs nothing, and it is no denial."""

import re
from typing import Annotated, Any, Final, Literal, NotRequired

from pydantic import Field, StrictBool, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from fpf_core._seam.values import parsed, plain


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


_CANCELLED: Final = object()
_AG_UI_CANCELLED, _AG_UI_SEVERAL = "__agui_cancelled__", "__agui_resume_map__"
_INBOX_TYPES = ("accept", "edit", "response", "ignore")
_ANSWER = TypeAdapter(_Answer)
_INTERRUPT_ID = re.compile("[0-9a-f]{16}")


def choices_in(
    answer: Any, request_id: str, expected: int, require_request_id: bool, at_first: int = 0
) -> list[Choice]:
    """One decision for each action that the request has, or had `at_first`. Raises `VoidAnswer`."""
    answer = _unless_cancelled(_as_review(answer, request_id))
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
    return _is_review(_as_fact(answer, request_id))


def _is_review(answer: Any) -> bool:
    return isinstance(answer, dict) and "decisions" in answer


def _unless_cancelled(answer: Any) -> Any:
    if answer is _CANCELLED:
        raise VoidAnswer("It was cancelled, which is no answer. To say no, reject it.")
    return answer


def _check_addressee(named: Any, request_id: str, required: bool) -> None:
    if named is None and required:
        raise VoidAnswer(
            "The answer must carry this request's request_id, since nothing else shows that it was"
            " meant for this request."
        )
    if named not in (None, request_id):
        raise VoidAnswer("The answer was for another request.")


def _is_wrapped(answer: Any) -> bool:
    return isinstance(answer, dict) and answer.keys() == {"answer", "request_id"}


def evidence_in(answer: Any, request_id: str, require_request_id: bool) -> Any:
    """The answer to a question, or an event's payload, bare or wrapped. Raises `VoidAnswer`."""
    answer, named = _unless_cancelled(_as_fact(answer, request_id)), None
    if answer is None:
        raise VoidAnswer("The answer was empty.")
    if _is_wrapped(answer):
        answer, named = answer["answer"], answer["request_id"]
    elif isinstance(answer, dict) and any(
        _INTERRUPT_ID.search(str(key)) or _is_review(value) or _is_wrapped(value)
        for key, value in answer.items()
    ):
        # LangGraph delivers the whole map of ids to answers when an id in it is mistyped.
        raise VoidAnswer("The answer was addressed to an interrupt id that is not waiting.")
    _check_addressee(named, request_id, require_request_id)
    if isinstance(answer, str) and not answer.strip():
        raise VoidAnswer("The answer was empty.")
    try:
        return plain(answer)
    except ValueError as error:
        raise VoidAnswer(f"The answer is {error}.") from None


# What approval screens send, where that is not LangChain's `{"decisions": [...]}`.


def _as_review(sent: Any, request_id: str) -> Any:
    """The answer to a request for a yes, in LangChain's format, or that it was cancelled."""
    answer = _from_ag_ui(sent, request_id)
    if isinstance(answer, str):  # some AG-UI clients can send only text
        return parsed(answer)
    if not _is_agent_inboxs(answer):
        return answer
    if any(response["type"] == "ignore" for response in answer):
        return _CANCELLED
    return {"decisions": [_decision(response["type"], response["args"]) for response in answer]}


def _as_fact(sent: Any, request_id: str) -> Any:
    """The answer to a question without the screen's wrapping, or that it was cancelled."""
    answer = _from_ag_ui(sent, request_id)
    read = parsed(answer) if isinstance(answer, str) else None
    if isinstance(read, dict) and read.keys() & {"decisions", "request_id"}:
        return read
    if not _is_agent_inboxs(answer):
        return answer
    is_reply = [response["type"] for response in answer] == ["response"]
    return answer[0]["args"] if is_reply else _as_review(answer, request_id)


def _from_ag_ui(sent: Any, request_id: str) -> Any:
    if not isinstance(sent, dict):
        return sent
    if _AG_UI_CANCELLED in sent:
        return _CANCELLED
    if _AG_UI_SEVERAL not in sent:
        return sent
    entries = sent[_AG_UI_SEVERAL]
    entry = entries.get(request_id) if isinstance(entries, dict) else None
    is_resolved = isinstance(entry, dict) and entry.get("status") == "resolved"
    return entry.get("payload") if entry and is_resolved else _CANCELLED


def _is_agent_inboxs(answer: Any) -> bool:
    def is_response(item: Any) -> bool:
        has_the_keys = isinstance(item, dict) and item.keys() == {"type", "args"}
        return has_the_keys and item["type"] in _INBOX_TYPES

    return isinstance(answer, list) and bool(answer) and all(map(is_response, answer))


def _decision(kind: str, args: Any) -> dict[str, Any]:
    if kind == "accept":
        return {"type": "approve"}
    if kind == "response":  # it offers this box where `reject` is allowed
        return {"type": "reject", "message": args}
    action = args if isinstance(args, dict) else {}
    edited = {"name": action.get("action"), "args": action.get("args")}
    return {"type": "edit", "edited_action": edited}
