"""What a reviewer may send, and how typed text becomes a call's arguments."""

import json
from typing import Annotated, Any, Literal, NoReturn, TypeVar

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from fpf_core._seam import MAX_DENIAL_CHARS
from fpf_core._seam.sensitive import STARS
from fpf_core._seam.values import canonical, plain, quoted

_T = TypeVar("_T")
_KINDS: dict[type, str] = {str: "text", list: "a JSON list", dict: "a JSON object"}


class BadForm(Exception):
    """The message says what to put right."""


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
    message: str = Field("", max_length=MAX_DENIAL_CHARS)


class Settlement(_Strict):
    ran: bool
    note: str = Field("", max_length=MAX_DENIAL_CHARS)


Form = Approve | Edit | Reject

ANSWER: TypeAdapter[Form] = TypeAdapter(Annotated[Form, Field(discriminator="type")])
SETTLEMENT = TypeAdapter(Settlement)


def read(kind: TypeAdapter[_T], body: bytes) -> _T:
    try:
        return kind.validate_json(body)
    except ValidationError as error:
        first = error.errors()[0]
        where = f"{first['loc'][-1]}: " if first["loc"] else ""
        raise BadForm(f"This was not understood: {where}{first['msg']}.") from None


def is_masked(value: Any) -> bool:
    return STARS in json.dumps(value)


def edited(args: dict[str, Any], form: Edit) -> dict[str, Any]:
    """The arguments in full. What is masked cannot change, as the new value would be stored."""
    if not form.typed:
        raise BadForm("Nothing has been changed. Change something, or cancel and approve.")
    typed = {name: _value_of(name, text, args.get(name)) for name, text in form.typed.items()}
    try:
        changes = plain(typed)
    except ValueError as error:
        raise BadForm(f"The arguments are {error}.") from None
    for name, value in changes.items():
        if name not in args:
            raise BadForm(f"This call has no argument {quoted(name)}.")
        if canonical(value) != canonical(args[name]) and is_masked([value, args[name]]):
            raise BadForm(f"{quoted(name)} is sensitive, and cannot be edited here.")
        if _kind_of(args[name]) not in (None, _kind_of(value)) and value is not None:
            raise BadForm(f"{quoted(name)} must be {_kind_of(args[name])}.")
    return {**args, **changes}


def _value_of(name: str, text: str, before: Any) -> Any:
    if isinstance(before, str):
        return text
    try:
        return json.loads(text, parse_constant=_refuse)
    except (ValueError, RecursionError):
        if before is None:
            return text
        raise BadForm(f"{quoted(name)} must be {_kind_of(before)}.") from None


def _kind_of(value: Any) -> str | None:
    if isinstance(value, bool):
        return "true or false"
    if isinstance(value, int | float):
        return "a number, such as 1250.50"
    return _KINDS.get(type(value))


def _refuse(constant: str) -> NoReturn:
    raise ValueError(constant)
