"""Works out a call's arguments as its tool will receive them, because those are what is judged."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from jsonschema import Draft202012Validator
from jsonschema.validators import validator_for
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import BaseModel, ValidationError, create_model
from referencing import Registry
from referencing.jsonschema import DRAFT202012

from fpf_core._base.json import cut, plain, quoted
from fpf_langgraph._adapter.channel import Json
from fpf_langgraph._adapter.langgraph import injected_arguments

_MOST_PROBLEMS_NAMED = 5


class BadArguments(ValueError):
    """The message is for the model."""


class Arguments(NamedTuple):
    sent: Json  # what LangChain is given
    received: Json  # what the tool then gets, as plain JSON


class Signature:
    """What one tool accepts."""

    def __init__(self, tool: BaseTool) -> None:
        schema = tool.args_schema
        self._injected = injected_arguments(tool)
        if isinstance(schema, type) and issubclass(schema, BaseModel):
            self._parse = _by_model(schema, self._injected & schema.model_fields.keys())
        elif isinstance(schema, type):
            self._parse = _by_v1_model(schema)
        else:
            self._parse = _by_json_schema(tool)

    def own(self, args: Mapping[str, Any]) -> Json:
        """The arguments that are the caller's to give."""
        return {name: value for name, value in args.items() if name not in self._injected}

    def bind(self, proposed: Mapping[str, Any], shown: Json | None = None) -> Arguments:
        """Raises `BadArguments`. A default that is made afresh each time is fixed at one value.

        That value is the one in `shown`, if a person has been shown this call.
        """
        given = self.own(proposed)
        try:
            arguments = self._parse(given)
            if shown is None and arguments.received != given:
                shown = self._parse(given).received
            if shown is not None and shown != arguments.received:
                return self._parse(_pinned(given, shown, arguments.received))
        except BadArguments:
            raise
        except Exception as error:  # a validator's own bug, or a $ref that leads nowhere
            raise BadArguments(f"they cannot be checked: {quoted(str(error))}") from error
        return arguments


def _pinned(given: Any, shown: Any, fresh: Any) -> Any:
    """Spell out each default that came out differently in `shown` and in `fresh`."""
    kinds = {type(given), type(shown), type(fresh)}
    if kinds == {list} and len(given) == len(shown) == len(fresh):
        return list(map(_pinned, given, shown, fresh))
    if kinds != {dict}:
        return given
    return given | {
        name: _pinned(given[name], value, fresh[name]) if name in given else value
        for name, value in shown.items()
        if fresh.get(name, value) != value
    }


def _by_model(schema: type[BaseModel], injected: set[str]) -> Callable[[Json], Arguments]:
    if injected:
        optional: Json = dict.fromkeys(injected, (Any, None))
        schema = create_model(schema.__name__, __base__=schema, **optional)

    def parse(given: Json) -> Arguments:
        try:
            model = schema.model_validate(given)
        except ValidationError as error:
            raise _bad((detail["loc"], detail["msg"]) for detail in error.errors()) from None
        return Arguments(given, plain({k: v for k, v in model if k not in injected}))

    return parse


def _by_v1_model(schema: Any) -> Callable[[Json], Arguments]:
    return lambda given: Arguments(given, plain(schema.parse_obj(given).dict()))


def _by_json_schema(tool: BaseTool) -> Callable[[Json], Arguments]:
    """LangChain passes these through unchecked, so the guard checks them and fills in defaults."""
    schema = tool.args_schema
    if not isinstance(schema, dict):
        schema = convert_to_openai_tool(tool)["function"]["parameters"]
    # An empty registry, so that a $ref in a server's schema is never fetched.
    validator = validator_for(schema, Draft202012Validator)(schema, registry=Registry())

    def parse(given: Json) -> Arguments:
        if errors := list(validator.iter_errors(given)):
            raise _bad((error.absolute_path, error.message) for error in errors)
        sent = _with_defaults(given, schema, schema)
        return Arguments(sent, plain(sent))

    return parse


def _with_defaults(value: Any, schema: Any, root: Json) -> Any:
    if not isinstance(schema, dict):
        return value
    if (reference := schema.get("$ref", "")).startswith("#"):
        resolver = Registry[Any]().resolver_with_root(DRAFT202012.create_resource(root))
        value = _with_defaults(value, resolver.lookup(reference).contents, root)
    # `X | None` is the one choice of schemas in which it is certain whose defaults apply.
    choices = [choice for choice in schema.get("anyOf", ()) if choice != {"type": "null"}]
    for part in [*schema.get("allOf", ()), *(choices if len(choices) == 1 else ())]:
        value = _with_defaults(value, part, root)
    if isinstance(value, list):
        return [_with_defaults(item, schema.get("items"), root) for item in value]
    if not isinstance(value, dict):
        return value
    properties = {k: p for k, p in schema.get("properties", {}).items() if isinstance(p, dict)}
    given = {name: _with_defaults(v, properties.get(name), root) for name, v in value.items()}
    defaults = {k: p["default"] for k, p in properties.items() if "default" in p and k not in given}
    return given | defaults


def _bad(problems: Iterable[tuple[Iterable[Any], str]]) -> BadArguments:
    named = [
        ": ".join(filter(None, [cut(".".join(map(str, path))), quoted(message, 200)]))
        for path, message in problems
    ]
    return BadArguments(", ".join(named[:_MOST_PROBLEMS_NAMED]))
