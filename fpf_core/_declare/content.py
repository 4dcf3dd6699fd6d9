"""What a part of a map says: as JSON to hash, and as the texts in which it names other things."""

from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from datetime import date, time, timedelta, tzinfo
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from functools import partial
from pathlib import PurePath
from re import Pattern
from types import (
    BuiltinFunctionType,
    CodeType,
    FunctionType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any
from uuid import UUID

from pydantic import BaseModel

from fpf_core._base.errors import KeyPath
from fpf_core._base.json import MAX_DEPTH, canonical, plain
from fpf_core._declare.origins import OriginRule

# Fields that are only shown to people. They name nothing, and hold no expression.
_PROSE = (
    *("label", "description", "glossary", "ask", "reason"),
    *("translation_loss", "audience", "cites"),
)
# Values whose `repr` is all there is to them, and is the same in every process.
_SCALARS = (str, bytes, int, float, complex, range, Decimal, Fraction, Enum, PurePath, UUID)
_TIMES = (date, time, timedelta)


class Content:
    """Spells declarations as JSON. Defaults are left out, so a new key changes no old hash.

    So is `cites`: where a rule comes from is no part of the rule.
    A callable is spelled as it was when first seen, since what it holds may change as it is used.
    """

    def __init__(self) -> None:
        self.opaque: set[str] = set()  # the types of what callables hold that could not be read
        self._entered: list[int] = []
        self._callables: dict[int, tuple[Any, Any]] = {}  # kept alive, so that no id is reused

    def of(self, value: Any) -> Any:
        if isinstance(value, str):
            return value
        if isinstance(value, list | tuple):
            return [self.of(item) for item in value]
        if isinstance(value, set) and all(isinstance(item, int | float) for item in value):
            return plain(list(value))  # unsorted, as in the hashes that paused approvals hold
        if isinstance(value, dict):
            return {str(key): self.of(item) for key, item in value.items()}
        if _is_dataclass(value):
            given = {
                name: getattr(value, name)
                for name, field in value.__dataclass_fields__.items()
                if name != "cites" and getattr(value, name) not in (field.default, {})
            }
            if isinstance(value, OriginRule) and given.keys() == {"from_"}:
                return self.of(value.from_)  # which is its short spelling
            return [type(value).__name__, self.of(given)]
        if callable(value):
            if id(value) not in self._callables:
                self._callables[id(value)] = value, self._held_apart(value)
            return self._callables[id(value)][1]
        if isinstance(value, CodeType):
            return [value.co_code.hex(), value.co_names, self.of(value.co_consts)]
        return sorted(map(repr, value)) if isinstance(value, frozenset) else plain(value)

    def _held_apart(self, value: Any) -> Any:
        """With a stack of its own, as threads may share this object."""
        reader = Content()
        reader.opaque = self.opaque
        return reader._held(value)

    def _held(self, value: Any) -> Any:
        """A callable, or something that one carries with it."""
        if value is None or isinstance(value, _SCALARS + _TIMES):
            return repr(value)
        if id(value) in self._entered:  # such as a function that calls itself
            return self._entered.index(id(value))
        if len(self._entered) > MAX_DEPTH:
            return self._unread(value)
        self._entered.append(id(value))
        try:
            return self._callable(value) if callable(value) else self._data(value)
        finally:
            self._entered.pop()

    def _callable(self, function: Any) -> Any:
        code = self._code_of(function)
        carried = {name: self._held(value) for name, value in _carried_by(function)}
        return [code, carried] if carried else code

    def _code_of(self, function: Any) -> Any:
        return self.of(getattr(function, "__code__", type(function).__qualname__))

    def _data(self, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [self._held(item) for item in value]
        if isinstance(value, Set | Mapping):
            items = value.items() if isinstance(value, Mapping) else value
            return sorted(canonical(plain(self._held(item))) for item in items)
        if isinstance(value, Pattern):
            return [repr(value.pattern), value.flags]
        if isinstance(value, ModuleType):
            return value.__name__
        if isinstance(value, tzinfo):
            return str(value)
        if _is_dataclass(value) or isinstance(value, BaseModel | SimpleNamespace):
            return [type(value).__qualname__, self._held(_attributes(value))]
        return self._unread(value)

    def _unread(self, value: Any) -> str:
        self.opaque.add(type(value).__qualname__)
        return type(value).__qualname__


class ContentByCode(Content):
    """Knows a callable by its code alone, as do the hashes that format 1 stored."""

    def _held_apart(self, value: Any) -> Any:
        return self._code_of(value)


def _carried_by(function: Any) -> Iterator[tuple[str, Any]]:
    """The values that make two callables with the same code behave differently."""
    if isinstance(function, FunctionType):
        for at, cell in enumerate(function.__closure__ or ()):
            with suppress(ValueError):  # the variable has no value yet
                yield f"cell {at}", cell.cell_contents
        yield from ((f"default {at}", v) for at, v in enumerate(function.__defaults__ or ()))
        yield from (function.__kwdefaults__ or {}).items()
        yield from _constants_read_by(function.__code__, function.__globals__)
    elif isinstance(function, partial):
        yield "partial", (function.func, function.args, function.keywords)
    elif isinstance(function, MethodType):
        yield from _carried_by(function.__func__)
        yield from _carried_by(function.__self__)
    elif isinstance(function, BuiltinFunctionType):
        yield function.__qualname__, function.__self__
    elif isinstance(function, type):
        yield "class", function.__qualname__
    elif hasattr(function, "__wrapped__"):  # such as a cache
        yield "wrapped", function.__wrapped__
    elif hasattr(function, "__dict__") or hasattr(function, "__slots__"):
        yield from _attributes(function).items()
        if callable(function) and isinstance(type(function).__call__, FunctionType):
            yield "__call__", type(function).__call__
    else:
        yield "compiled", _Compiled()


def _constants_read_by(code: CodeType, module: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Such as `LIMIT = 100`. Any other global may change as the program runs."""
    for name in code.co_names:
        if name.isupper() and _is_immutable(module.get(name)):
            yield f"global {name}", module[name]
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _constants_read_by(inner, module)


def _is_immutable(value: Any) -> bool:
    if isinstance(value, tuple | frozenset):
        return all(map(_is_immutable, value))
    return isinstance(value, (*_SCALARS, *_TIMES, Pattern))


class _Compiled:
    """Stands for the state of a callable written in C."""


def _attributes(instance: Any) -> dict[str, Any]:
    slots = (name for cls in type(instance).__mro__ for name in getattr(cls, "__slots__", ()))
    in_slots = {name: getattr(instance, name, None) for name in slots if not name.startswith("__")}
    return {**getattr(instance, "__dict__", {}), **in_slots}


def _is_dataclass(value: Any) -> bool:
    return bool(getattr(type(value), "__dataclass_fields__", None))


def fields_in(value: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    """Each value within a declaration, at any depth, with its path as a file spells it."""
    yield path, value
    if callable(value):
        return
    if _is_dataclass(value):
        for name in value.__dataclass_fields__:
            if name not in _PROSE:
                yield from fields_in(getattr(value, name), (*path, name))
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield (*path, key), key
            yield from fields_in(item, (*path, key))
    elif isinstance(value, list | tuple):
        for at, item in enumerate(value):
            yield from fields_in(item, (*path, getattr(item, "check_id", at)))


def texts_in(value: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, str]]:
    """Every name and expression within a declaration, whatever key it is under."""
    return ((at, found) for at, found in fields_in(value, path) if isinstance(found, str))
