"""What a JSON Schema says that a value can be. Whatever is not understood can be anything."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

_Schema = Mapping[str, Any]
_COMBINED = ("anyOf", "oneOf", "allOf")
_OWN = ("properties", "items", "enum", "const")
_NOT_UNDERSTOOD = ("patternProperties", "prefixItems", "if", "dependentSchemas")
_TYPES = {
    bool: {"boolean"},
    int: {"integer", "number"},
    float: {"integer", "number"},
    str: {"string"},
}


@dataclass(frozen=True, slots=True)
class Shape:
    """A value that fits one of some schemas, each with the root that its references lead into."""

    _options: tuple[tuple[_Schema, _Schema], ...]

    @classmethod
    def of(cls, schemas: Iterable[_Schema]) -> "Shape":
        return cls(tuple((option, root) for root in schemas for option in _options(root, root)))

    def within(self, step: str | None) -> "Shape | None":
        """The shape of a field or, with None, of a list's items. None if there can be none."""
        inner = tuple(
            (option, root)
            for schema, root in self._options
            for part in _parts(schema, step)
            for option in _options(part, root)
        )
        return Shape(inner) if inner else None

    def names(self) -> list[str]:
        return [name for schema, _ in self._options for name in schema.get("properties", ())]

    def choices(self) -> list[Any]:
        return [choice for schema, _ in self._options for choice in _choices(schema) or ()]

    def describe(self) -> str:
        types = sorted({name for schema, _ in self._options for name in _types(schema)})
        return f"of type {' or '.join(types)}" if types else f"one of {self.choices()}"

    def may_be(self, value: str | float) -> bool:
        return any(_admits(schema, value) for schema, _ in self._options)

    def may_have_the_type_of(self, value: str | float) -> bool:
        kinds = [_types(schema) for schema, _ in self._options]
        return any(not types or not _TYPES[type(value)].isdisjoint(types) for types in kinds)


def _options(schema: Any, root: _Schema) -> Iterator[_Schema]:
    waiting = [schema]
    for current in waiting:
        if not isinstance(current, Mapping):
            yield {}
            continue
        others = [part for key in _COMBINED for part in current.get(key, ())]
        if "$ref" in current:
            others.append(_referred_to(current["$ref"], root))
        waiting += [other for other in others if not any(other is seen for seen in waiting)]
        if any(key in current for key in _NOT_UNDERSTOOD):
            yield {}
        elif not others or any(key in current for key in _OWN):
            yield current


def _referred_to(reference: Any, root: _Schema) -> Any:
    first, *steps = str(reference).split("/")
    found: Any = root if first == "#" else None
    for step in steps:
        found = found.get(step) if isinstance(found, Mapping) else None
    return found


def _parts(schema: _Schema, step: str | None) -> Iterator[Any]:
    types = _types(schema)
    if step is None:
        if not types or "array" in types:
            yield schema.get("items", {})
        if "object" in types:  # a loop over a map gives its keys
            yield {}
    elif not types or "object" in types:
        properties = schema.get("properties")
        if properties and step in properties:
            yield properties[step]
        # A tool is not told of arguments that its schema omits, unless that says it takes more.
        elif schema.get("additionalProperties", not properties) is not False:
            yield schema.get("additionalProperties", {})


def _types(schema: _Schema) -> list[str]:
    types = schema.get("type", [])
    return [types] if isinstance(types, str) else list(types)


def _choices(schema: _Schema) -> list[Any] | None:
    return [schema["const"]] if "const" in schema else schema.get("enum")


def _admits(schema: _Schema, value: str | float) -> bool:
    choices, types = _choices(schema), _types(schema)
    if value == schema.get("default"):
        return True
    if choices is not None:
        return value in choices
    return not types or not _TYPES[type(value)].isdisjoint(types)
