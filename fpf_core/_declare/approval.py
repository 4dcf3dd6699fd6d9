"""The types of an approval tier's fields. Each takes the short spellings that people write."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, get_args

from pydantic import ConfigDict, Field, PlainValidator, TypeAdapter, with_config
from typing_extensions import TypedDict

from fpf_core._base.errors import unknown
from fpf_core._base.fields import Duration, Expression, listed, parse_duration

Answer = Literal["approve", "edit", "reject", "respond"]
ANSWERS: tuple[Answer, ...] = get_args(Answer)
MAX_COUNT = 100

# `for` is a keyword, so this cannot be written as a class.
Remember = TypedDict(
    "Remember",
    {
        "key": Annotated[Expression, Field(description="Calls are alike if this is the same.")],
        "for": Annotated[Duration, Field(description="How long the yes lasts, such as 1h.")],
    },
    total=False,
)
with_config(ConfigDict(extra="forbid"))(Remember)
_FLAG = TypeAdapter(bool)


def _remember(terms: Any) -> Any:
    if terms in (True, False, "yes", "no"):
        return _FLAG.validate_python(terms)
    if not isinstance(terms, Mapping):
        raise ValueError("expected true, or terms like {key: args.account, for: 1h}")
    for name, value in terms.items():
        if name not in Remember.__annotations__:
            raise ValueError(unknown("key", str(name), Remember.__annotations__))
        if value is None:
            raise ValueError(f"`{name}` has no value")
    if "key" in terms and not (isinstance(terms["key"], str) or callable(terms["key"])):
        raise ValueError("`key` is a CEL expression; quote one that starts with { or [")
    read = {name: parse_duration(v) if name == "for" else v for name, v in terms.items()}
    return read or True


def _answers(answers: Any) -> tuple[Answer, ...]:
    given = listed(answers)
    if not isinstance(given, list | tuple | set | frozenset):
        raise ValueError("expected a list, like [approve, reject]")
    words = [str(answer).lower() for answer in given]
    for word in words:
        if word not in ANSWERS:
            raise ValueError(unknown("answer", word, ANSWERS))
    if "approve" not in words:
        raise ValueError("it lacks `approve`, so nobody could say yes")
    return tuple(answer for answer in ANSWERS if answer in words)


Answers = Annotated[
    tuple[Answer, ...], PlainValidator(_answers, json_schema_input_type=Answer | list[Answer])
]
Count = Annotated[int, Field(ge=1, le=MAX_COUNT, strict=True)]
Remembering = Annotated[
    bool | Mapping[str, Any],
    PlainValidator(_remember, json_schema_input_type=bool | Literal["yes", "no"] | Remember),
]
