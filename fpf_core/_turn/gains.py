"""What a tool's result proves."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from fpf_core._base.conditions import Condition, Undecided, Unevaluable
from fpf_core._base.freshness import Record
from fpf_core._base.json import parsed, plain
from fpf_core._compile.program import NO_KEY, UNREADABLE_KEY, Source
from fpf_core._judge.case import Situation
from fpf_core._judge.keys import key_text

Lookup = Callable[[str], Any]
_UNKNOWABLE = (Undecided, Unevaluable)


class Result(NamedTuple):
    """What a tool gave, as plain JSON."""

    value: Any = None
    artifact: Any = None
    failed: bool = False
    in_doubt: bool = False  # it counts as failed, though it may have had its effect

    @classmethod
    def of(cls, value: Any, artifact: Any = None, failed: bool = False) -> "Result":
        try:
            value = plain(parsed(value) if isinstance(value, str) else value)
            return cls(value, plain(artifact), failed)
        except ValueError:  # too deep to read, so it proves nothing
            return cls(failed=True, in_doubt=True)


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
    if source.evidence.fetched:  # it has been looked up afresh
        at.memory.evidence.get(source.evidence.id, {}).pop(UNREADABLE_KEY, None)
    if source.each is None:
        _gain_one(at, source, lookup, lookup("result"))
        return
    items = _items(source.each, lookup)
    if items is None and not (source.when and truth(source.when, lookup) is False):
        _note_the_loss(at, source, source.each)
    for item in items or ():
        _gain_one(at, source, also({"item": item}, lookup), item)


def _items(each: Condition, lookup: Lookup) -> Iterable[Any] | None:
    try:
        items = plain(each.evaluate(lookup))
    except (*_UNKNOWABLE, ValueError):
        return None
    return items.values() if isinstance(items, dict) else items if isinstance(items, list) else None


def _note_the_loss(at: Situation, source: Source, unreadable: Condition) -> None:
    """Where absence lets a move through, a result that could not be read must not pass for it."""
    if source.evidence.is_ever_optional:
        problem = f"was not accepted ({unreadable.source} cannot be evaluated)"
        with suppress(ValueError):  # there is no room, which is a doubt in itself
            _keep(at, source, UNREADABLE_KEY, at.stamp(problem=problem))


def _gain_one(at: Situation, source: Source, lookup: Lookup, whole: Any) -> None:
    applies = truth(source.when, lookup) if source.when else True
    keys = keys_of(source.key, lookup) if source.key else [NO_KEY]
    if source.key and keys is None and applies is not False:
        _note_the_loss(at, source, source.key)
    for key in keys if keys and applies is not False else ():
        try:
            if not applies:
                raise ValueError(f"{source.when.source if source.when else ''} cannot be evaluated")
            if source.valid_if and not truth(source.valid_if, lookup):
                raise ValueError(f"it needs {source.valid_if.source}")
            value = plain(source.value.evaluate(lookup)) if source.value else whole
            _keep(at, source, key, at.stamp(value))
        except (*_UNKNOWABLE, ValueError) as error:
            # Replace the earlier record with the cause, so that a refusal can name it.
            with suppress(ValueError):
                _keep(at, source, key, at.stamp(problem=f"was not accepted ({error})"))


def _keep(at: Situation, source: Source, key: str, record: Record) -> None:
    evidence = source.evidence
    at.memory.keep(evidence, key, record)
    if evidence.live and at.fetched and at.memory.evidence.get(evidence.id, {}).get(key) is record:
        at.fetched.records.add((evidence.id, key))
