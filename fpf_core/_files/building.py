"""Builds declared classes from a file's data, and notes every fault on the way.

It carries on as a compiler does: a misspelt key is read as the key that was meant, and a value of
the wrong type is left out, so that one slip neither hides other faults nor causes false ones.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, replace
from functools import cache
from typing import Any, NamedTuple, TypeVar, get_args, get_origin, get_type_hints

from pydantic import ValidationError
from pydantic.dataclasses import is_pydantic_dataclass
from pydantic_core import ErrorDetails

from fpf_core._base.errors import MOST_FAULTS_SHOWN, Fault, KeyPath, MapError, nearest, unknown
from fpf_core._base.fields import TIME_ADVICE
from fpf_core._base.json import parsed
from fpf_core._files.yaml import Document

_T = TypeVar("_T")

MAY_BE_BLANK = ("label", "description", "title", "note", "message", "to_state")
# Nested entries that a file keys by id, with the field that holds the id.
KEYED = {"checks": "check_id"}

_FORMAT_KEYS = {"map": "fpf", "scenario": "fpf_scenario"}
# Without one of these the rest of an entry would be misjudged.
_INDISPENSABLE = {
    *("context_id", "from_state", "required_gate_id", "checks"),
    *("required_evidence", "optional_evidence"),
}
_EXPECTED = {
    "missing": "this key is required",
    "dict_type": "expected a mapping",
    "tuple_type": "expected a list",
    "string_type": "expected text; put it in quotes",
    "string_too_short": "it is empty",
    "int_type": "expected a whole number",
    "float_type": "expected a number",
    "float_parsing": "expected a number",
    "bool_type": "expected true or false",
    "bool_parsing": "expected true or false",
    "timezone_aware": TIME_ADVICE,
}
_NUMBER = re.compile(r"\d+(\.\d\d?)?", re.ASCII)  # in quotes; "1.000" is ambiguous
_BLANK = "this key has no value"


class _Shape(NamedTuple):
    nested: Any  # the declared class that spells out the value, if one does
    is_text: bool
    is_data: bool  # any JSON, which is the user's own and is left as it is
    may_be_blank: bool


@cache
def shapes_of(cls: Any) -> dict[str, _Shape]:
    hints, shapes = get_type_hints(cls), {}
    for field in fields(cls):
        leaves = set(_leaves(hints[field.name]))
        nested = next((leaf for leaf in leaves if is_pydantic_dataclass(leaf)), None)
        is_number = any(issubclass(leaf, int | float) and leaf is not bool for leaf in leaves)
        shapes[field.name] = _Shape(
            nested,
            is_text=not is_number and leaves != {bool},
            is_data=Any in leaves,
            may_be_blank=field.name in MAY_BE_BLANK or hints[field.name] is Any,
        )
    return shapes


def _leaves(hint: Any) -> Iterator[type[Any]]:
    if get_origin(hint) is None and isinstance(hint, type):
        yield hint
    elif get_origin(hint) is not Callable:
        for argument in get_args(hint):
            yield from _leaves(argument)


class Builder:
    def __init__(self, document: Document) -> None:
        self.faults = list(document.faults)
        self.format_number = 0  # known once `top` has been read
        self._document = document
        self._unread = {fault.path for fault in document.faults}
        self._faulty: set[KeyPath] = set()
        self._guesses: dict[KeyPath, str] = {}  # the misspelling that was read as each of these
        self._classes: dict[KeyPath, Any] = {}  # what each entry is read as

    def top(self, noun: str, newest: int) -> dict[str, Any]:
        """The file's keys, less its format number. Raises if there is no sense in reading on."""
        format_key = _FORMAT_KEYS[noun]
        data, header = self._document.data, f"`{format_key}: {newest}`"
        if not isinstance(data, dict):
            problem = "the file is empty" if data is None else "this is not a mapping of keys"
            self.fault((), f"{problem}; a {noun} begins with {header}")
            raise self.error()
        if format_key not in data:
            for other, key in _FORMAT_KEYS.items():
                if key in data:
                    problem = (
                        f"this is a {other}, where a {noun} was expected (one begins with {header})"
                    )
                    raise self._document.error([Fault((key,), problem)])
            self.fault((), f"the format number is missing; a {noun} begins with {header}")
        given, numbers = data.get(format_key, newest), range(1, newest + 1)
        if given is True or given not in [*numbers, *map(str, numbers)]:
            problem = f"this release reads format {' or '.join(map(str, numbers))}"
            raise self._document.error([Fault((format_key,), f"{problem}, not {given!r:.40}")])
        self.format_number = int(given)
        return {key: value for key, value in data.items() if key != format_key}

    def error(self) -> MapError:
        faults = [replace(fault, path=self._as_spelled(fault.path)) for fault in self.faults]
        return self._document.error(faults)

    def _as_spelled(self, path: KeyPath) -> KeyPath:
        return tuple(self._guesses.get(path[:depth], step) for depth, step in enumerate(path, 1))

    def fault(self, path: KeyPath, message: str) -> None:
        if not path or path not in self._unread:  # what YAML could not read is reported already
            self.faults.append(Fault(path, message))
            self._faulty.add(path)

    def mapping(self, value: Any, path: KeyPath) -> dict[str, Any]:
        if value is not None and not isinstance(value, dict):
            self.fault(path, "expected a mapping, with a name before each colon")
        return value if isinstance(value, dict) else {}

    def known(
        self, body: Mapping[str, Any], valid: list[str], path: KeyPath, cls: Any = None
    ) -> dict[str, Any]:
        """Report unknown keys, and read each as the missing key that is nearest to it."""
        kept = {key: value for key, value in body.items() if key in valid}
        for key in [key for key in body if key not in valid]:
            home = cls and self._home_of(key, cls, path)
            if home:
                self.fault((*path, key), f"unknown key {key!r} here; it goes {home}")
                continue
            # Nobody reads the advice on the thousandth fault, and finding it takes time.
            advised = valid if len(self.faults) < MOST_FAULTS_SHOWN else []
            self.fault((*path, key), unknown("key", key, advised))
            meant = nearest(key, advised)
            if meant and meant not in kept:
                kept[meant] = body[key]
                self._guesses[*path, meant] = key
        return kept

    def _home_of(self, key: str, cls: Any, path: KeyPath) -> str | None:
        """Where a key belongs that is one level too far out or in."""
        inner = {name: shape.nested for name, shape in shapes_of(cls).items() if shape.nested}
        homes = [f"`{name}`" for name, nested in inner.items() if key in shapes_of(nested)]
        if homes:
            return f"in an entry of {' or '.join(homes)}"
        for depth in reversed(range(len(path))):
            if path[:depth] in self._classes:
                is_outside = key in shapes_of(self._classes[path[:depth]])
                return f"further out, beside `{path[depth]}`" if is_outside else None
        return None

    def build(
        self, cls: type[_T], body: Any, path: KeyPath, **given: Any
    ) -> tuple[_T | None, set[str]]:
        """Returns what could be built, and the keys that had to be left out of it."""
        keys, left_out = self._keys_in(cls, body, path, given)
        try:
            built: _T | None = cls(**given, **keys)
        except ValidationError as error:
            left_out |= self._drop_invalid(error, cls, keys, body, path)
            try:
                built = cls(**given, **keys)
            except ValidationError:  # a required key was left out
                built = None
        return None if left_out & _INDISPENSABLE else built, left_out

    def _usable(self, cls: Any, body: Any, path: KeyPath, **given: Any) -> dict[str, Any]:
        """The keys of a nested entry, less the faulty, for the entry around it to build it from."""
        keys, _ = self._keys_in(cls, body, path, given)
        try:
            cls(**given, **keys)
        except ValidationError as error:
            self._drop_invalid(error, cls, keys, body, path)
        return keys

    def _keys_in(
        self, cls: Any, body: Any, path: KeyPath, given: Mapping[str, Any]
    ) -> tuple[dict[str, Any], set[str]]:
        """The keys that have a value, and those that were wrongly left blank."""
        shapes, keys, blank = shapes_of(cls), {}, set()
        valid = [key for key in shapes if key not in given]
        self._classes[path] = cls
        for key, value in self.known(self.mapping(body, path), valid, path, cls).items():
            if value is not None:
                keys[key] = self._value(shapes[key], value, (*path, key))
            elif not shapes[key].may_be_blank:
                self.fault((*path, key), _BLANK)  # it must not quietly mean "no restriction"
                blank.add(key)
        return keys, blank

    def _drop_invalid(
        self, error: ValidationError, cls: Any, keys: dict[str, Any], body: Any, path: KeyPath
    ) -> set[str]:
        """Report each fault, take its key out of `keys`, and say which those were."""
        invalid = set()
        for detail in error.errors():
            key, where = str(detail["loc"][0]), (*path, *_where(keys, detail))
            invalid.add(key)
            if where not in self._faulty and isinstance(body, dict | None):
                self.fault(where, _cause(detail, shapes_of(cls)[key]))
        for key in invalid:
            keys.pop(key, None)
        return invalid

    def _value(self, shape: _Shape, value: Any, path: KeyPath) -> Any:
        if shape.is_data:
            return value
        if isinstance(value, list):
            return [self._value(shape, item, (*path, at)) for at, item in enumerate(value)]
        if isinstance(value, str) and not shape.is_text and _NUMBER.fullmatch(value):
            return parsed(value)
        if not isinstance(value, dict):
            return self._document.spellings.get(path, value) if shape.is_text else value
        if shape.nested is None:
            return {key: self._value(shape, item, (*path, key)) for key, item in value.items()}
        id_field = KEYED.get(str(path[-1]))
        if id_field:
            return {
                key: self._usable(shape.nested, item, (*path, key), **{id_field: key})
                if isinstance(item, dict)
                else item
                for key, item in value.items()
            }
        return self._usable(shape.nested, value, path)


def _where(keys: Mapping[str, Any], detail: ErrorDetails) -> KeyPath:
    """Pydantic's path as the file spells it, without the lists that short spellings stand for."""
    key, *rest = [step for step in detail["loc"] if step != "[key]"]
    value = keys.get(str(key))
    if rest and isinstance(rest[0], int) and not isinstance(value, list):
        keyed = key in KEYED and isinstance(value, dict)
        rest[:1] = [list(keys[str(key)])[rest[0]]] if keyed else []
    return (key, *rest)


def _cause(detail: ErrorDetails, shape: _Shape) -> str:
    if detail["input"] is None:
        return _BLANK
    if detail["type"] == "dataclass_type":
        return f"expected a mapping, with keys among {', '.join(shapes_of(shape.nested))}"
    message = detail["msg"].removeprefix("Value error, ").replace("Input should be", "expected")
    message = message.replace("greater than or equal to", "at least")
    message = message.replace("less than or equal to", "at most")
    return _EXPECTED.get(detail["type"], message)
