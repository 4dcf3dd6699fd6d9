"""Conditions and other expressions, in CEL or as Python callables, behind one interface."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NoReturn

from fpf_core._base.errors import unknown
from fpf_core._base.fields import Predicate
from fpf_core._base.json import quoted
from fpf_core._base.revealing import VAULT, Lookup, Revealing
from fpf_core._base.secret import LOST, Secret, leaves_of
from fpf_core._base.syntax import binders_in, is_strict, names_in
from fpf_core._base.vault import Vault

ALWAYS_VISIBLE = ("args", "now", "actor")
AFTER_A_CALL = ("result", "artifact", "item")

_CEL_TYPES = (
    "bool",
    "bytes",
    "double",
    "dyn",
    "int",
    "list",
    "map",
    "null_type",
    "optional_type",
    "string",
    "type",
    "uint",
)
_UNDECLARED = re.compile(r"undeclared reference to '(\w+)")
# What people write out of habit from other languages, and how CEL spells it.
_HABITS = {
    "True": "true",
    "False": "false",
    "None": "null",
    "abs": "math.abs(x)",
    "any": "list.exists(x, ...)",
    "endswith": "endsWith",
    "float": "double(x)",
    "len": "size(x)",
    "lower": "lowerAscii",
    "max": "math.greatest(x, y)",
    "min": "math.least(x, y)",
    "startswith": "startsWith",
    "str": "string(x)",
    "strip": "trim",
    "sum": "sum(list)",
    "upper": "upperAscii",
}


class Undecided(Exception):
    """An expression reads something that is not there yet: the arguments, or missing evidence."""


class Unevaluable(Exception):
    """An expression failed. The message says how, safely quoted."""


class NoLongerHeld(Unevaluable):
    """An expression read a secret of which only the mask is left. A model may read the message."""


class Scope(Mapping[str, Any]):
    """What a Python callable sees. It finds out what the callable reads by being read."""

    def __init__(self, lookup: Lookup, names: Collection[str]) -> None:
        self._lookup, self._names = lookup, names
        self._undecided: Undecided | None = None

    def passed_to(self, function: Predicate) -> Any:
        """What it gives, which is undecided if what it read is, even if it catches the error."""
        value = function(self)
        if self._undecided:
            raise self._undecided
        return value

    def __getitem__(self, name: str) -> Any:
        if name not in self._names:
            raise KeyError(name)
        try:
            return self._lookup(name)
        except Undecided as error:
            self._undecided = error
            raise

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


@dataclass(frozen=True, slots=True)
class Condition:
    """A compiled expression. `reads` lists the variables that it does, or a callable may, read."""

    source: str
    reads: tuple[str, ...]
    function: Predicate
    is_python: bool
    reads_secrets: bool = False  # its map has sensitive fields
    gives_secrets: bool = False  # it is a key, of evidence that is kept under fingerprints
    text: str = ""  # the CEL that is evaluated, with its definitions written in

    def evaluate(self, lookup: Lookup) -> Any:
        """Raises `Undecided` or `Unevaluable`, and nothing else."""
        if self.reads_secrets or Secret.in_use:
            return self._among_secrets(lookup)
        return self._evaluate(lookup)

    def _evaluate(self, lookup: Lookup) -> Any:
        try:
            if self.is_python:
                return Scope(lookup, self.reads).passed_to(self.function)
            scope = {}
            for name in self.reads:
                scope[name] = lookup(name)
            return self.function(scope)
        except Undecided:
            raise
        except Exception as error:
            cause = f"{type(error).__name__}: {error}" if self.is_python else str(error)
            raise Unevaluable(quoted(cause.replace('"', "'"))) from error

    def _among_secrets(self, lookup: Lookup) -> Any:
        """Decide on the real values. Only what their masks give as well may leave in clear."""
        vault = (_if_any(lookup, VAULT) or Vault()) if self.reads_secrets else None
        reading = Revealing(lookup, vault, None if vault else _if_any(lookup, "args"))
        try:
            value = self._evaluate(reading.real)
        except Unevaluable:
            if not reading.secrets:
                raise
            value = LOST  # and its message may quote a secret
        if isinstance(value, bool):
            return value
        if any(leaf is LOST for leaf in leaves_of(value)):
            self._fail_safely(reading, lookup)
        if reading.secrets:
            from_masks = None
            with suppress(Undecided, Unevaluable):
                from_masks = self._evaluate(reading.masked)
            value = reading.hidden(value, from_masks, self.source)
        return reading.as_keys(value) if self.gives_secrets else value

    def _fail_safely(self, reading: Revealing, lookup: Lookup) -> NoReturn:
        if reading.has_lost_one:
            lookup("args")  # a slice is made without the vault, so it leaves this undecided
            raise NoLongerHeld("it reads a sensitive value that is not held here; look it up again")
        self._evaluate(reading.masked)  # fails in words that are safe, unless a secret is the cause
        raise Unevaluable("it fails on the value of a secret")

    def test(self, lookup: Lookup) -> bool:
        value = self.evaluate(lookup)
        if value is True or value is False:
            return value
        raise Unevaluable(f"its result is of type {type(value).__name__}, not true or false")

    def truth(self, lookup: Lookup) -> bool | None:
        """Like `test`, but None if it is undecided or cannot be evaluated."""
        try:
            return self.test(lookup)
        except (Undecided, Unevaluable):
            return None

    def depends_on(self, name: str) -> bool:
        """Whether it certainly has no value without this variable."""
        return not self.is_python and name in self.reads and is_strict(self.text)

    def settled(self, lookup: Lookup) -> bool | None:
        """Its truth whatever the undecided variables turn out to be, or None if they matter.

        To CEL a variable that is not given is an error, which only `false &&` and `true ||` absorb.
        """
        known = [name for name in self.reads if self.is_python or _is_decided(lookup, name)]
        if len(known) == len(self.reads):
            return self.truth(lookup)
        return None if is_strict(self.text) else replace(self, reads=tuple(known)).truth(lookup)


def _is_decided(lookup: Lookup, name: str) -> bool:
    try:
        lookup(name)
    except Undecided:
        return False
    return True


def _if_any(lookup: Lookup, name: str) -> Any:
    try:
        return lookup(name)
    except (Undecided, KeyError):
        return None


def is_variable_name(name: str) -> bool:
    """Evidence and constants may have any name, but CEL can read only some."""
    return name.isascii() and name.isidentifier() and name not in _CEL_TYPES


def compile_condition(
    source: str | Predicate, visible: Collection[str], declared: frozenset[str]
) -> Condition:
    """Compile an expression that may read `visible`, out of all that the map has `declared`.

    Raises `ValueError`, worded for the map's author.
    """
    if callable(source):
        name = getattr(source, "__name__", type(source).__name__)
        return Condition(name, tuple(visible), source, is_python=True)

    from fpf_core._base.cel import compile_cel

    try:
        function = compile_cel(source, declared)
    except ValueError as error:
        undeclared = _UNDECLARED.match(str(error))
        if undeclared:
            raise ValueError(_not_declared(undeclared[1], source, visible)) from None
        raise ValueError(f"the expression does not compile: {error}") from None

    # If this scan missed a name, evaluation would fail closed.
    names = [name for name in names_in(source) if name in declared]
    for name in names:
        if name not in visible and all(name != binder.variable for binder in binders_in(source)):
            fix = "it exists only after a call" if name in AFTER_A_CALL else "require it first"
            raise ValueError(f"{name!r} cannot be read here: {fix}")
    reads = tuple(name for name in names if name in visible)
    return Condition(" ".join(source.split()), reads, function, is_python=False, text=source)


def _not_declared(name: str, source: str, visible: Collection[str]) -> str:
    called = re.search(rf"\b{name}\s*\(", source)
    kind, valid = ("function", ()) if called else ("name", visible)
    if name in _HABITS and (called or name.istitle()):
        return f"unknown {kind} {name!r}; in CEL, write {_HABITS[name]}"
    # CEL says the same of a function that it has, if it is called in another way.
    return unknown(kind, name, valid) + ", or it takes other arguments" * bool(called)
