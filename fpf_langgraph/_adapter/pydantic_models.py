"""Arguments that a pydantic model describes, read as the tool's own code will see them."""

from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from pydantic import AliasChoices, BaseModel, RootModel, v1

from fpf_core._seam.values import MAX_DEPTH, in_order, plain

Model = BaseModel | v1.BaseModel


def read_arguments(model: Model, values: Mapping[str, Any]) -> dict[str, Any]:
    """Return these fields of a model as plain JSON, less each null that is only a default.

    It takes models apart by attribute, since a dump leaves fields out, renames and rewrites them.
    """
    nulls = {name for name, field in _fields_of(model).items() if _defaults_to_null(field)}
    return dict(plain(_without(nulls, values, depth=0)))


def _read(value: Any, depth: int) -> Any:
    if depth > MAX_DEPTH:
        raise ValueError(f"nested more than {MAX_DEPTH} deep")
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


def _attributes(model: Model) -> Iterator[tuple[str, Any]]:
    yield from model
    if isinstance(model, BaseModel):
        yield from ((name, getattr(model, name)) for name in type(model).model_computed_fields)


def by_alias(given: Any, parsed: Any) -> Any:
    """Rename fields to what their models accept. A person edits them under the names shown."""
    if isinstance(parsed, RootModel):
        return by_alias(given, parsed.root)
    if isinstance(given, list) and isinstance(parsed, list | tuple) and len(given) == len(parsed):
        return list(map(by_alias, given, parsed))
    if not isinstance(given, dict):
        return given
    if isinstance(parsed, dict):
        return {key: by_alias(value, parsed.get(key)) for key, value in given.items()}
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
            renamed[accepted[0]] = by_alias(given[spellings[0]], getattr(parsed, name))
    return renamed


def _fields_of(model: Model) -> Mapping[str, Any]:
    return type(model).model_fields if isinstance(model, BaseModel) else model.__fields__


def _given_to(model: Model) -> set[str]:
    return model.model_fields_set if isinstance(model, BaseModel) else model.__fields_set__


def _defaults_to_null(field: Any) -> bool:
    required = getattr(field, "required", False)  # pydantic 1 gives a required field that default
    return field.default is None and field.default_factory is None and not required
