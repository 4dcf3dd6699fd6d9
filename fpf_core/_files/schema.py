"""The JSON Schema of the map file, for editors. The keys and their types are the primitives'."""

from dataclasses import MISSING, fields
from inspect import getdoc
from typing import Any, get_type_hints

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from fpf_core._base.fields import RISK_LEVELS, Floor
from fpf_core._declare.declarations import SECTIONS, Settings
from fpf_core._declare.logic import FACTS, OPERATORS
from fpf_core._declare.primitives import (
    After,
    ApprovalTier,
    CheckBranch,
    Confirm,
    ContextBridge,
    DecisionRule,
    MetBy,
    Start,
)
from fpf_core._files.building import KEYED, MAY_BE_BLANK, shapes_of
from fpf_core._files.including import Include
from fpf_core._files.key_help import help_for
from fpf_core._files.loading import MAP_FORMAT

Schema = dict[str, Any]

_NAME: Schema = {"type": ["string", "number"], "minLength": 1}
_NULL: Schema = {"type": "null"}
_PROPOSITION: Schema = {"$ref": "#/definitions/Proposition"}
_ANY_CASE = ("modality", "kind")


def map_schema() -> Schema:
    definitions: dict[str, Schema] = {"Proposition": _proposition()}
    settings = _object(Settings, definitions)["properties"]
    settings |= _object(Include, definitions)["properties"]
    settings |= {key: _or_blank(settings[key]) for key in settings if key != "failed_if"}
    sections = {
        name: {
            "description": help_for(Settings, name),
            "type": ["object", "null"],
            "additionalProperties": _entry(section.primitive, section.id_field, definitions),
        }
        for name, section in SECTIONS.items()
    }
    formats = range(1, MAP_FORMAT + 1)
    number = {"description": help_for(Settings, "fpf"), "enum": [*formats, *map(str, formats)]}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",  # the draft that editors all read
        "title": f"fpf map, format {MAP_FORMAT}",
        "description": "The rules that guard an agent's tool calls.",
        "type": "object",
        "required": ["fpf"],
        "additionalProperties": False,
        "properties": {**settings, "fpf": number, **sections},
        "definitions": dict(sorted(definitions.items())),
    }


def _entry(cls: type[Any], id_field: str, definitions: dict[str, Schema]) -> Schema:
    schema = _object(cls, definitions, id_field)
    return schema if "required" in schema else schema | {"type": ["object", "null"]}


def _object(cls: type[Any], definitions: dict[str, Schema], id_field: str = "") -> Schema:
    keys = [key for key in fields(cls) if key.name != id_field]
    properties = {}
    for key in keys:
        value = _value(cls, key.name, definitions)
        value = _or_blank(value) if key.name in MAY_BE_BLANK else value
        properties[key.name] = {"description": help_for(cls, key.name), **value}
        if type(key.default) in (bool, float, str) and key.default != "":
            properties[key.name]["default"] = key.default
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    required = [key.name for key in keys if key.default is key.default_factory is MISSING]
    return schema | {"required": required} if required else schema


def _value(cls: Any, key: str, definitions: dict[str, Schema]) -> Schema:
    nested = shapes_of(cls)[key].nested
    if nested:
        return _nested(nested, key, definitions)
    if (cls, key) == (DecisionRule, "condition"):
        return {"allOf": [_PROPOSITION]}
    if key == "floor":
        return {"enum": [spelling for f in Floor for spelling in (f.name.lower(), f.value)]}
    hint = get_type_hints(cls, include_extras=True)[key]
    if hint is bool:
        return {"anyOf": [{"type": "boolean"}, {"enum": ["yes", "no"]}]}
    schema = TypeAdapter(hint).json_schema(schema_generator=_AsWritten)
    if "$defs" in schema:  # a mapping with fixed keys, which is written in place
        (terms,) = schema.pop("$defs").values()
        schema["anyOf"] = [terms if "$ref" in choice else choice for choice in schema["anyOf"]]
    choices = [choice for choice in schema.get("anyOf", ()) if choice != _NULL]
    if choices:
        schema = {"anyOf": choices} if choices[1:] else choices[0]  # left out, but never blank
    if key in _ANY_CASE:
        schema["enum"] += [spell(w) for spell in (str.upper, str.title) for w in schema["enum"]]
    return schema


def _nested(cls: type[Any], key: str, definitions: dict[str, Schema]) -> Schema:
    """One mapping, or a list of them. Most also have a short spelling, which is one value."""
    if cls.__name__ not in definitions:
        definitions[cls.__name__] = {}  # branches nest, so it may be asked for as it is made
        definitions[cls.__name__] = _object(cls, definitions)
    whole = {"$ref": f"#/definitions/{cls.__name__}"}
    if cls is Start:
        return {"allOf": [whole]}
    if cls in (After, Confirm, MetBy):
        return {"anyOf": [whole, _NAME]}
    if key in KEYED:
        definitions[f"{cls.__name__}ById"] = _object(cls, definitions, KEYED[key])
        by_id = {"$ref": f"#/definitions/{cls.__name__}ById"}
        entry = {"anyOf": [by_id, _value(cls, "condition", definitions)]}
        return {"anyOf": [{"type": "object", "additionalProperties": entry}, _list_of(whole)]}
    if cls is CheckBranch:
        return _list_of({"anyOf": [whole, _value(cls, "condition", definitions)]})
    one = [whole] if cls in (ContextBridge, ApprovalTier) else [whole, _NAME]
    return {"anyOf": [*one, _list_of({"anyOf": one})]}


def _proposition() -> Schema:
    choices: dict[str, Schema] = {
        name: {"description": getdoc(fact), **_NAME} for name, fact in FACTS.items()
    }
    levels = [spell(level) for spell in (str.lower, str.upper, str.title) for level in RISK_LEVELS]
    choices["risk_above"]["enum"] = levels
    for name, (arity, _) in OPERATORS.items():
        operands = _list_of(_PROPOSITION) | {"minItems": arity or 1}
        operands |= {"maxItems": arity} if arity else {}
        choices[name] = {
            "description": f"Logical {name.upper()} of {arity or 'one or more'} of these.",
            "anyOf": [operands] if arity > 1 else [operands, _PROPOSITION],
        }
    return {
        "type": ["object", "string", "boolean"],
        "properties": choices,
        "additionalProperties": False,
        "minProperties": 1,
        "maxProperties": 1,
    }


def _list_of(item: Schema) -> Schema:
    return {"type": "array", "items": item}


def _or_blank(schema: Schema) -> Schema:
    described = {key: schema[key] for key in schema if key == "description"}
    rest = {key: schema[key] for key in schema if key != "description"}
    return described | {"anyOf": [*rest.get("anyOf", [rest]), _NULL]}


class _AsWritten(GenerateJsonSchema):
    """In a file, a number can be a name."""

    def str_schema(self, schema: Any) -> Schema:
        types = "string" if "pattern" in schema else ["string", "number"]
        return super().str_schema(schema) | {"type": types}
