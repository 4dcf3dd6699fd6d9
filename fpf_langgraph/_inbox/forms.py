"""What a reviewer may send, from the page or from code, and the choice that each makes."""

import json
from collections.abc import Sequence
from typing import Annotated, Any, Literal, NoReturn, TypeVar

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from fpf_core._seam import MAX_DENIAL_CHARS
from fpf_core._seam.sensitive import STARS
from fpf_core._seam.values import canonical, plain, quoted
from fpf_langgraph._inbox.answers import AnswerError, Choice
from fpf_langgraph._ledger.queue import is_open
from fpf_langgraph._ledger.records import CallRecord
from fpf_langgraph._runtime.answers import VoidAnswer, choices_in, evidence_in

_T = TypeVar("_T")
_KINDS: dict[type, str] = {str: "text", list: "a JSON list", dict: "a JSON object"}


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class Approve(_Strict):
    type: Literal["approve"]
    remember: bool = False


class Edit(_Strict):
    """The arguments to change, as they were `typed`, since JavaScript would round a number."""

    type: Literal["edit"]
    typed: dict[str, str]


class Reject(_Strict):
    type: Literal["reject"]
    message: str = ""


class Answer(_Strict):
    """The answer to a question. It is text, unless the person says that it is JSON."""

    type: Literal["answer"]
    value: str
    is_json: bool = False


class Settlement(_Strict):
    ran: bool
    note: str = Field("", max_length=MAX_DENIAL_CHARS)


Form = Approve | Edit | Reject | Answer

ANSWER: TypeAdapter[Form] = TypeAdapter(Annotated[Form, Field(discriminator="type")])
SETTLEMENT = TypeAdapter(Settlement)


def read(kind: TypeAdapter[_T], body: bytes) -> _T:
    try:
        return kind.validate_json(body)
    except ValidationError as error:
        first = error.errors()[0]
        where = f"{first['loc'][-1]}: " if first["loc"] else ""
        raise AnswerError(f"This was not understood: {where}{first['msg']}.") from None


def choice_in(form: Form, record: CallRecord) -> Choice:
    """Return the page's answer as a resume would give it."""
    if isinstance(form, Edit):
        action = {"name": record.tool, "args": _edited(record.args, form)}
        return {"type": "edit", "edited_action": action}
    if not isinstance(form, Answer):
        return form.model_dump()
    try:
        value = json.loads(form.value, parse_constant=_refuse) if form.is_json else form.value
    except (ValueError, RecursionError):
        raise AnswerError("This is not JSON, such as 42 or true.") from None
    [(_, choice)] = choices_for({"answer": value, "request_id": record.request_id}, [record])
    return choice


def choices_for(answer: Any, records: Sequence[CallRecord]) -> list[tuple[CallRecord, Choice]]:
    """Pair a request's calls with their choices, from what `Pending` gives to resume with.

    A person may have been shown all its calls, or only those that still wait.
    """
    request_id, waiting = str(records[0].request_id), list(filter(is_open, records)) or records
    try:
        if isinstance(answer, dict) and "decisions" in answer:
            choices = choices_in(answer, request_id, len(waiting), False, len(records))
            shown = waiting if len(choices) == len(waiting) else records
            return list(zip(shown, map(plain, choices), strict=True))
        return [(waiting[0], {"type": "answer", "value": evidence_in(answer, request_id, False)})]
    except (VoidAnswer, ValueError) as error:
        raise AnswerError(str(error)) from None


def is_masked(value: Any) -> bool:
    return STARS in json.dumps(value)


def _edited(args: dict[str, Any], form: Edit) -> dict[str, Any]:
    """The arguments in full. What is masked cannot change, as the new value would be stored."""
    if not form.typed:
        raise AnswerError("Nothing has been changed. Change something, or cancel and approve.")
    typed = {name: _value_of(name, text, args.get(name)) for name, text in form.typed.items()}
    try:
        changes = plain(typed)
    except ValueError as error:
        raise AnswerError(f"The arguments are {error}.") from None
    for name, value in changes.items():
        if name not in args:
            raise AnswerError(f"This call has no argument {quoted(name)}.")
        if canonical(value) != canonical(args[name]) and is_masked([value, args[name]]):
            raise AnswerError(f"{quoted(name)} is sensitive, and cannot be edited here.")
        if _kind_of(args[name]) not in (None, _kind_of(value)) and value is not None:
            raise AnswerError(f"{quoted(name)} must be {_kind_of(args[name])}.")
    return {**args, **changes}


def _value_of(name: str, text: str, before: Any) -> Any:
    if isinstance(before, str):
        return text
    try:
        return json.loads(text, parse_constant=_refuse)
    except (ValueError, RecursionError):
        if before is None:
            return text
        raise AnswerError(f"{quoted(name)} must be {_kind_of(before)}.") from None


def _kind_of(value: Any) -> str | None:
    if isinstance(value, bool):
        return "true or false"
    if isinstance(value, int | float):
        return "a number, with no separator of thousands"
    return _KINDS.get(type(value))


def _refuse(constant: str) -> NoReturn:
    raise ValueError(constant)
