"""Looks into JSON objects that other programs wrote, whose shape is never certain."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from pydantic.alias_generators import to_snake

from fpf_core._seam.values import plain, quoted

Fields = Mapping[str, Any]

snake_case = lru_cache(maxsize=1024)(to_snake)


def fields_of(value: Any) -> Fields:
    """An object's keys in snake case, without the nulls that SDKs write for what is absent."""
    if not isinstance(value, dict):
        return {}
    return {snake_case(key): item for key, item in value.items() if item is not None}


def nested(fields: Fields, *path: str) -> Fields:
    for key in path:
        fields = fields_of(fields.get(key))
    return fields


def listed(fields: Fields, key: str) -> list[Any]:
    found = fields.get(key) or []
    if not isinstance(found, list):
        raise ValueError(f"{key} must be a list, not {quoted(found)}")
    return found


def first(fields: Fields, *keys: str) -> Any:
    return next((fields[key] for key in keys if key in fields), None)


def first_text(fields: Fields, *keys: str) -> str:
    found = first(fields, *keys)
    return "" if found is None else plain(str(found))
