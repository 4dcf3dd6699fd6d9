"""Arguments that a JSON Schema describes, as an MCP tool's are."""

import re
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cache, lru_cache
from typing import Any

from jsonschema import Draft202012Validator, ValidationError
from jsonschema.validators import extend, validator_for
from referencing import Registry
from referencing.jsonschema import DRAFT202012
from regress import Regex, RegressError

from fpf_core._seam.sensitive import Secret
from fpf_core._seam.values import plain

Json = dict[str, Any]
_Errors = Iterator[ValidationError]


class Schema:
    def __init__(self, schema: Json) -> None:
        draft = _as_specified(validator_for(schema, Draft202012Validator))
        # With `$schema` left in, a reference to the root would go back to the library's keywords.
        self._root = {key: value for key, value in schema.items() if key != "$schema"}
        # An empty registry, so that a $ref in a server's schema is never fetched.
        self._validator = draft(self._root, registry=Registry())
        self._resolver = Registry[Any]().resolver_with_root(DRAFT202012.create_resource(self._root))

    def errors(self, value: Any) -> list[ValidationError]:
        return list(self._validator.iter_errors(value))

    def allows(self, value: Any, schema: Json) -> bool:
        return bool(self._validator.evolve(schema=schema).is_valid(value))

    def without_default_nulls(self, given: Json) -> Json:
        """A null, where the schema calls null the default, says no more than an omission."""
        properties = _properties(self._root)
        nulls = {name for name, schema in properties.items() if schema.get("default", ...) is None}
        nulls -= set(self._root.get("required", ()))
        return {k: value for k, value in given.items() if value is not None or k not in nulls}

    def with_defaults(self, given: Json, wanted: Callable[[Json], bool]) -> Json:
        """Fill in the default of each omitted property whose schema is `wanted`."""

        def fill(value: Any, schema: Json) -> Any:
            if not isinstance(value, dict):
                return value
            return value | {
                name: described["default"]
                for name, described in _properties(schema).items()
                if "default" in described and name not in value and wanted(described)
            }

        return dict(self._changed(given, self._root, fill))

    def with_secrets(self, given: Json) -> Json:
        def hide(value: Any, schema: Json) -> Any:
            is_secret = type(value) in (str, int, float) and schema.get("format") == "password"
            return Secret(plain(value)) if is_secret else value

        return dict(self._changed(given, self._root, hide))

    def _changed(self, value: Any, schema: Any, change: Callable[[Any, Json], Any]) -> Any:
        """Apply `change` to each part of a value, under each schema that is sure to describe it."""
        if not isinstance(schema, dict):
            return value
        if schema.get("$ref", "").startswith("#"):
            value = self._changed(value, self._resolver.lookup(schema["$ref"]).contents, change)
        # `X | None` is the one choice of schemas in which it is certain which applies.
        choices = [choice for choice in schema.get("anyOf", ()) if choice != {"type": "null"}]
        for part in [*schema.get("allOf", ()), *(choices if len(choices) == 1 else ())]:
            value = self._changed(value, part, change)
        if isinstance(value, list):
            value = [self._changed(item, schema.get("items"), change) for item in value]
        elif isinstance(value, dict):
            properties = _properties(schema)
            value = {k: self._changed(v, properties.get(k), change) for k, v in value.items()}
        return change(value, schema)


def _properties(schema: Json) -> dict[str, Json]:
    return {k: p for k, p in schema.get("properties", {}).items() if isinstance(p, dict)}


@cache
def _as_specified(draft: Any) -> Any:
    """The library divides in binary, where 19.99 is no multiple of 0.01, and uses Python's `re`."""

    def additional_properties(validator: Any, allowed: Any, value: Any, schema: Json) -> Any:
        if isinstance(value, dict):
            patterns = schema.get("patternProperties", ())
            value = {k: v for k, v in value.items() if not any(_finds(p, k) for p in patterns)}
        named = {"properties": schema.get("properties", {})}
        return draft.VALIDATORS["additionalProperties"](validator, allowed, value, named)

    keywords = {
        "multipleOf": _multiple_of,
        "pattern": _pattern,
        "patternProperties": _pattern_properties,
        "additionalProperties": additional_properties,
    }
    return extend(draft, keywords)  # type: ignore[no-untyped-call]


def _multiple_of(validator: Any, step: float, value: Any, schema: Json) -> _Errors:
    if validator.is_type(value, "number") and Fraction(str(value)) % Fraction(str(step)):
        yield ValidationError(f"{value!r} is not a multiple of {step}")


def _pattern(validator: Any, pattern: str, value: Any, schema: Json) -> _Errors:
    if isinstance(value, str) and not _finds(pattern, value):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def _pattern_properties(validator: Any, patterns: Json, value: Any, schema: Json) -> _Errors:
    for name in value if isinstance(value, dict) else ():
        for pattern, described in patterns.items():
            if _finds(pattern, name):
                yield from validator.descend(value[name], described, path=name)


def _finds(pattern: str, text: str) -> bool:
    return _search(pattern)(text) is not None


@lru_cache(maxsize=256)
def _search(pattern: str) -> Callable[[str], object]:
    try:
        return Regex(pattern, "u").find
    except RegressError:  # servers written in Python publish their patterns in its dialect
        return re.compile(pattern).search
