"""Works out a call's arguments as its tool will receive them, because those are what is judged."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass
from functools import cached_property
from typing import Any, NamedTuple

from langchain_core.tools import BaseTool, Tool
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import (
    AliasChoices,
    BaseModel,
    PydanticUserError,
    RootModel,
    ValidationError,
    create_model,
    v1,
)

from fpf_core._seam.sensitive import MASK, STARS, Secret, revealed, secrets_in
from fpf_core._seam.values import MAX_DEPTH, cut, in_order, plain, quoted
from fpf_langgraph._adapter.internals import injected_arguments
from fpf_langgraph._adapter.json_schema import Schema
from fpf_langgraph._runtime.state import Json

TEXT = "__arg1"  # LangChain's name for the one argument of a free-text tool

_MOST_PROBLEMS_NAMED = 5
_FREE_TEXT = {
    "type": "object",
    "properties": {TEXT: {"type": "string"}},
    "required": [TEXT],
    "additionalProperties": False,
}
Model = BaseModel | v1.BaseModel
Path = tuple[str | int, ...]  # into some arguments


class BadArguments(ValueError):
    """The message is for the model."""


class Arguments(NamedTuple):
    sent: Json  # what LangChain is given
    received: Json  # what the tool then gets, as plain JSON
    defaults: Sequence[Path] = ()  # the paths of those that are only defaults


_Parse = Callable[[Json], Arguments]


class Signature:
    """What one tool accepts."""

    def __init__(self, tool: BaseTool) -> None:
        schema = tool.args_schema
        self._tool, self._injected = tool, injected_arguments(tool)
        if isinstance(schema, type) and issubclass(schema, BaseModel):
            injected = self._injected & schema.model_fields.keys()
            self._parse = _by_model(tool, schema, injected)
        elif isinstance(schema, type):
            self._parse = _by_v1_model(schema)
        else:
            self._parse = _by_json_schema(tool)

    @property
    def first(self) -> str:
        """The argument that a bare text stands for."""
        return TEXT if takes_free_text(self._tool) else next(iter(self._tool.args), TEXT)

    def own(self, args: Mapping[str, Any]) -> Json:
        """The arguments that are the caller's to give."""
        return {name: value for name, value in args.items() if name not in self._injected}

    def bind(self, proposed: Mapping[str, Any], shown: Json | None = None) -> Arguments:
        """Raises `BadArguments`. A default that is made afresh each time is fixed at one value.

        That value is the one in `shown`, if a person has been shown this call.
        """
        given, made_up = self.own(proposed), list[Path]()
        try:
            arguments = self._parse(given)
            made_up += arguments.defaults
            if arguments.received != given:
                again = self._parse(given).received
                made_up += _differences(arguments.received, again)
                shown = again if shown is None else shown
            if shown is not None and shown != arguments.received:
                arguments = self._parse(_pinned(given, shown, arguments.received))
        except BadArguments:
            raise
        except Exception as error:  # a validator's own bug, or a $ref that leads nowhere
            raise BadArguments(f"they cannot be checked: {quoted(str(error))}") from error
        secrets = secrets_in(arguments.received).values() if Secret.in_use else ()
        if any(MASK.fullmatch(str(secret)) for secret in secrets):
            raise BadArguments("the stars that stand for a secret were given as its value")
        declared, received = self._declared_defaults, arguments.received
        fixed = [(name,) for name in declared if received.get(name, ...) == declared[name]]
        return arguments._replace(defaults=made_up + fixed) if made_up or fixed else arguments

    @cached_property
    def _declared_defaults(self) -> Json:
        schema = self._tool.args_schema
        if isinstance(schema, type) and issubclass(schema, BaseModel):
            return {
                name: f.default for name, f in schema.model_fields.items() if not f.is_required()
            }
        described = argument_schema(self._tool).get("properties", {}).items()
        return {
            name: f["default"] for name, f in described if isinstance(f, dict) and "default" in f
        }


def takes_free_text(tool: BaseTool) -> bool:
    return isinstance(tool, Tool) and not tool.args_schema


def argument_schema(tool: BaseTool) -> Mapping[str, Any]:
    """A JSON Schema. Where none can be made it is empty, and so admits anything."""
    schema = tool.args_schema
    if takes_free_text(tool):
        return _FREE_TEXT
    if isinstance(schema, dict):
        return schema
    if not (isinstance(schema, type) and issubclass(schema, BaseModel)):
        return {}
    try:
        own = tool.tool_call_schema
        assert isinstance(own, type) and issubclass(own, BaseModel)
        by_name = own.model_json_schema(by_alias=False)
    except PydanticUserError:  # a field of a type that JSON Schema cannot describe
        return {}
    takes_more = schema.model_config.get("extra") == "allow" or "kwargs" in schema.model_fields
    # A field may be left out of the schema, and still reach the tool.
    properties = {name: by_name.get("properties", {}).get(name, {}) for name in own.model_fields}
    return by_name | {"properties": properties, "additionalProperties": takes_more}


def unmasked(edited: Json, proposed: Arguments) -> Json:
    """A person sees stars for a secret. Where an edit leaves them, the secret stays as proposed."""
    return dict(revealed(edited, secrets_in(proposed.received)))


def with_secrets_hidden(tool: BaseTool, refused: Json) -> Json:
    """Arguments that are not valid are recorded as written, and may still hold a secret."""
    try:
        return Schema(dict(argument_schema(tool))).with_secrets(refused)
    except Exception:  # a schema that cannot be followed, which is why they were refused
        return refused


def _differences(one: Any, other: Any, at: Path = ()) -> Iterator[Path]:
    kinds = {type(one), type(other)}
    if kinds == {dict} and one.keys() == other.keys():
        yield from (
            path for name in one for path in _differences(one[name], other[name], (*at, name))
        )
    elif kinds == {list} and len(one) == len(other):
        yield from (
            p
            for i, pair in enumerate(zip(one, other, strict=True))
            for p in _differences(*pair, at=(*at, i))
        )
    elif one != other:
        yield at


def _pinned(given: Any, shown: Any, fresh: Any) -> Any:
    """Spell out each default that came out differently in `shown` and in `fresh`."""
    kinds = {type(given), type(shown), type(fresh)}
    if kinds == {list} and len(given) == len(shown) == len(fresh):
        return list(map(_pinned, given, shown, fresh))
    if kinds != {dict}:
        return given
    return given | {
        name: _pinned(given[name], value, fresh[name]) if name in given else _real(value)
        for name, value in shown.items()
        if fresh.get(name, value) != value
    }


def _real(value: Any) -> Any:
    return revealed(value, secrets_in(value))


def _by_model(tool: BaseTool, schema: type[BaseModel], injected: set[str]) -> _Parse:
    if injected:
        optional: Json = dict.fromkeys(injected, (Any, None))
        schema = create_model(schema.__name__, __base__=schema, **optional)
    described = repr(schema.__pydantic_core_schema__)
    has_aliases, has_factories = "validation_alias" in described, "default_factory" in described
    # LangChain does not pass on an excluded field, so the function's own default applies.
    excluded = {name for name, field in schema.model_fields.items() if field.exclude} - injected
    own_defaults = _defaults_of(tool, excluded) if excluded else {}
    not_passed, nulls = injected | excluded, _null_defaults(schema.model_fields)

    def parse(given: Json) -> Arguments:
        try:
            if has_aliases:
                given = _by_alias(given, schema.model_validate(given, by_name=True))
            model = schema.model_validate(given)
        except ValidationError as error:
            raise _bad((detail["loc"], detail["msg"]) for detail in error.errors()) from None
        values = {name: value for name, value in model if name not in not_passed}
        received = plain(_without(nulls, values | own_defaults, depth=0))
        return Arguments(given, received, [*_made_by_factories(model)] if has_factories else ())

    return parse


def _defaults_of(tool: BaseTool, names: set[str]) -> Json:
    function = getattr(tool, "func", None) or getattr(tool, "coroutine", None) or tool._run
    parameters = inspect.signature(function).parameters.values()
    return {p.name: p.default for p in parameters if p.name in names and p.default is not p.empty}


def _by_v1_model(schema: Any) -> _Parse:
    nulls = _null_defaults(schema.__fields__)

    def parse(given: Json) -> Arguments:
        model = schema.parse_obj(given)
        return Arguments(given, plain(_without(nulls, dict(model), depth=0)))

    return parse


def _by_json_schema(tool: BaseTool) -> _Parse:
    """LangChain passes these through unchecked, so the guard checks them and fills in defaults.

    A default is only a note: sending it makes it true. One that the schema forbids is not sent.
    """
    described = tool.args_schema
    if (tool.metadata or {}).get("type") == "custom_tool" and takes_free_text(tool):
        described = _FREE_TEXT
    elif not isinstance(described, dict):
        described = convert_to_openai_tool(tool)["function"]["parameters"]
    schema = Schema(described)

    def is_sent(described: Json) -> bool:
        return described["default"] is not None and schema.allows(described["default"], described)

    def parse(given: Json) -> Arguments:
        given = schema.without_default_nulls(given)
        errors = schema.errors(given)
        if errors:
            secrets = secrets_in(schema.with_secrets(given)).values()
            raise _bad((error.absolute_path, _starred(error.message, secrets)) for error in errors)
        sent = schema.with_defaults(given, is_sent)
        if sent != given and schema.errors(sent):  # the defaults do not go together
            sent = given
        return Arguments(sent, plain(schema.with_secrets(sent)))

    return parse


def _starred(message: str, secrets: Iterable[str]) -> str:
    for secret in filter(None, secrets):
        message = message.replace(repr(secret)[1:-1], STARS)
    return message


def _bad(problems: Iterable[tuple[Iterable[Any], str]]) -> BadArguments:
    named = [
        ": ".join(filter(None, [cut(".".join(map(str, path))), quoted(message, 200)]))
        for path, message in problems
    ]
    return BadArguments(", ".join(named[:_MOST_PROBLEMS_NAMED]))


# Pydantic models, read as the tool's own code will see them.


def _read(value: Any, depth: int) -> Any:
    """Take models apart by attribute, since a dump leaves fields out, renames and rewrites them."""
    if depth > MAX_DEPTH:
        raise ValueError(f"nested more than {MAX_DEPTH} deep")
    if type(value) in (str, int, float):
        return value
    if isinstance(value, RootModel):
        return _read(value.root, depth + 1)
    if isinstance(value, Model):
        # A model does know which fields were given, so a null that was given stays.
        unset = _fields_of(value).keys() - _given_to(value)
        return _without(unset, dict(_attributes(value)), depth)
    if is_dataclass(value):
        nulls = {field.name for field in fields(value) if field.default is None}
        attributes = {field.name: getattr(value, field.name) for field in fields(value)}
        return _without(nulls, attributes, depth)
    if isinstance(value, Mapping):
        return _without(set(), value, depth)
    if isinstance(value, list | tuple):
        return [_read(item, depth + 1) for item in value]
    if isinstance(value, set | frozenset):
        return in_order(_read(item, depth + 1) for item in value)
    return value


def _without(nulls: set[str], values: Mapping[str, Any], depth: int) -> dict[str, Any]:
    """Leave out each of `nulls` that is null."""
    return {
        name: _read(value, depth + 1)
        for name, value in values.items()
        if value is not None or name not in nulls
    }


def _made_by_factories(value: Any, at: Path = ()) -> Iterator[Path]:
    """The paths of the single values that a factory has given, or would. It may read a clock."""
    if isinstance(value, BaseModel):
        for name, field in type(value).model_fields.items():
            held, inside = getattr(value, name), at if isinstance(value, RootModel) else (*at, name)
            if isinstance(held, BaseModel | dict | list | set | tuple):
                yield from _made_by_factories(held, inside)
            elif field.default_factory and (
                name not in value.model_fields_set
                or held == field.get_default(call_default_factory=True, validated_data=vars(value))
            ):
                yield inside
    elif isinstance(value, dict | list | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _made_by_factories(item, (*at, key))


def _attributes(model: Model) -> Iterator[tuple[str, Any]]:
    yield from model
    if isinstance(model, BaseModel):
        yield from ((name, getattr(model, name)) for name in type(model).model_computed_fields)


def _by_alias(given: Any, parsed: Any) -> Any:
    """Rename fields to what their models accept. A person edits them under the names shown."""
    if isinstance(parsed, RootModel):
        return _by_alias(given, parsed.root)
    if isinstance(given, list) and isinstance(parsed, list | tuple) and len(given) == len(parsed):
        return list(map(_by_alias, given, parsed))
    if not isinstance(given, dict):
        return given
    if isinstance(parsed, dict):
        return {key: _by_alias(value, parsed.get(key)) for key, value in given.items()}
    renamed = dict(given)
    for name, field in getattr(type(parsed), "__pydantic_fields__", {}).items():
        alias = field.validation_alias or name
        aliases = alias.choices if isinstance(alias, AliasChoices) else [alias]
        accepted = [alias for alias in aliases if isinstance(alias, str)] or [name]
        spellings = [key for key in dict.fromkeys([*accepted, name]) if key in given]
        if any(given[key] != given[spellings[0]] for key in spellings):
            raise ValueError(f"{' and '.join(spellings)} are one field, with different values")
        for key in spellings:
            del renamed[key]
        if spellings:
            renamed[accepted[0]] = _by_alias(given[spellings[0]], getattr(parsed, name))
    return renamed


def _fields_of(model: Model) -> Mapping[str, Any]:
    return type(model).model_fields if isinstance(model, BaseModel) else model.__fields__


def _given_to(model: Model) -> set[str]:
    return model.model_fields_set if isinstance(model, BaseModel) else model.__fields_set__


def _null_defaults(declared: Mapping[str, Any]) -> set[str]:
    """The fields whose default is null. Pydantic 1 gives a required field that default too."""
    return {
        name
        for name, field in declared.items()
        if field.default is None and not (field.default_factory or getattr(field, "required", None))
    }
