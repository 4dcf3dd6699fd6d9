"""What a tool's result proves."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from fpf_core._base.conditions import Condition, Undecided, Unevaluable
from fpf_core._base.json import parsed, plain
from fpf_core._compile.program import NO_KEY, Source
from fpf_core._judge.case import Situation
from fpf_core._judge.checks import key_text

Lookup = Callable[[str], Any]
_UNKNOWABLE = (Undecided, Unevaluable)


class Result(NamedTuple):
    """What a tool gave, as plain JSON."""

    value: Any = None
    artifact: Any = None
    failed: bool = False

    @classmethod
    def of(cls, value: Any, artifact: Any = None, failed: bool = False) -> "Result":
        try:
            value = plain(parsed(value) if isinstance(value, str) else value)
            return cls(value, plain(artifact), failed)
        except ValueError:  # too deep to read, so it proves nothing
            return cls(failed=True)


def also(facts: dict[str, Any], lookup: Lookup) -> Lookup:
    return lambda name: facts[name] if name in facts else lookup(name)


def truth(condition: Condition, lookup: Lookup) -> bool | None:
    try:
        return condition.test(lookup)
    except _UNKNOWABLE:
        return None


def keys_of(key: Condition, lookup: Lookup) -> list[str] | None:
    try:
        value = key.evaluate(lookup)
        return list(map(key_text, value if isinstance(value, list) else [value]))
    except _UNKNOWABLE:
        return None


def gain(at: Situation, source: Source, lookup: Lookup) -> None:
    if source.each is None:
        _gain_one(at, source, lookup, lookup("result"))
        return
    for item in _items(source.each, lookup):
        _gain_one(at, source, also({"item": item}, lookup), item)


def _items(each: Condition, lookup: Lookup) -> Iterable[Any]:
    try:
        items = plain(each.evaluate(lookup))
    except (*_UNKNOWABLE, ValueError):
        return ()
    return items.values() if isinstance(items, dict) else items if isinstance(items, list) else ()


def _gain_one(at: Situation, source: Source, lookup: Lookup, whole: Any) -> None:
    applies = truth(source.when, lookup) if source.when else True
    keys = keys_of(source.key, lookup) if source.key else [NO_KEY]
    for key in keys if keys and applies is not False else ():
        try:
            if not applies:
                raise ValueError(f"{source.when.source if source.when else ''} cannot be evaluated")
            if source.valid_if and not truth(source.valid_if, lookup):
                raise ValueError(f"it needs {source.valid_if.source}")
            value = plain(source.value.evaluate(lookup)) if source.value else whole
            at.memory.keep(source.evidence, key, at.stamp(value))
        except (*_UNKNOWABLE, ValueError) as error:
            # Replace the earlier record with the cause, so that a refusal can name it.
            with suppress(ValueError):
                at.memory.keep(
                    source.evidence, key, at.stamp(problem=f"was not accepted ({error})")
                )
