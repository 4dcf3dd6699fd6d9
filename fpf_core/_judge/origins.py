"""Asks a person about, or refuses, each value of a call that has no origin that the map accepts."""

from collections.abc import Iterator, Mapping
from typing import Any

from fpf_core._base.conditions import Condition, Undecided, Unevaluable
from fpf_core._base.freshness import Record
from fpf_core._base.json import MAX_LISTED, canonical, digest, plain, quoted
from fpf_core._base.outcome import OutcomeKind
from fpf_core._base.secret import Secret, real
from fpf_core._base.words import comparable, digits_of
from fpf_core._compile.expressions import VALUE
from fpf_core._compile.program import NO_KEY, UNREADABLE_KEY, Evidence, Move, Provenance
from fpf_core._judge.case import Case
from fpf_core._judge.discretion import keys_are_withheld
from fpf_core._judge.evidence import usable_records
from fpf_core._judge.keys import key_value
from fpf_core._judge.lookups import search_for
from fpf_core._state.said import has_said, has_said_the_number

GUARD = "origins"
MAX_VALUES = 1000

_NEEDS = "needs a person's yes"
_MOST_CHARS_SHOWN = 500


def trace_origins(case: Case, move: Move) -> None:
    for provenance in move.origins:
        rule, lookups = provenance.values.source, len(case.fetches)
        try:
            strangers = _strangers(case, provenance)
        except Undecided:
            case.wait(GUARD, rule)
        except (Unevaluable, ValueError) as error:
            problem = f"{rule} cannot be traced: {error}"
            if provenance.refuses:
                told = f"{_arguments(provenance)} cannot be traced"
                case.block(GUARD, rule, OutcomeKind.ABSTAIN, problem, told)
            else:
                case.escalate(GUARD, rule, f"{_NEEDS}, as {problem}", _NEEDS)
        else:
            if not strangers:
                continue
            message = f"{_listing(strangers)} in {rule} {_complaint(provenance)}"
            if provenance.refuses:
                _refuse(case, provenance, message, may_turn_up=len(case.fetches) > lookups)
            else:
                case.escalate(GUARD, rule, message, _NEEDS, _subject(provenance, strangers))


def _refuse(case: Case, provenance: Provenance, message: str, may_turn_up: bool) -> None:
    places = " or ".join(_places(provenance))
    told = _arguments(provenance) + (f" must come from {places}" if places else " is not allowed")
    kind = OutcomeKind.COLLECT_EVIDENCE if may_turn_up else OutcomeKind.ABSTAIN
    case.block(GUARD, provenance.values.source, kind, message, told, (), may_turn_up)


def _arguments(provenance: Provenance) -> str:
    return " or ".join(dict.fromkeys(provenance.arguments)) or "a value of this call"


def _subject(provenance: Provenance, strangers: list[Any]) -> str:
    """A value that is read from evidence can change in a pause, and no yes covers the new one."""
    is_of_the_arguments = provenance.values.reads == ("args",) and not provenance.values.is_python
    return "" if is_of_the_arguments else digest(sorted(map(canonical, strangers)))[:32]


def _strangers(case: Case, provenance: Provenance) -> list[Any]:
    """The values with no accepted origin. Evidence is tried last, as it may have to be fetched."""
    lists = [case.at.program.constants[name] for name in provenance.constants]
    digits = provenance.by_digits
    listed = {
        _spelling(item, digits) for items in lists if isinstance(items, list) for item in items
    }
    strangers = [
        value
        for value in _values(case, provenance)
        if _spelling(value, digits) not in listed
        and not (provenance.user_message and _is_the_users(case, value, digits))
        and not any(_meets(case, condition, value) for condition in provenance.conditions)
    ]
    # The model cannot have read a withheld value there, so it came from somewhere else.
    sources = [e for e in provenance.evidence if not keys_are_withheld(case, e)]
    for evidence in sources:
        strangers = _not_keys(case, evidence, strangers, digits) if strangers else []
    for evidence in sources:
        if evidence.fetched and case.at.fetched:
            searches = (search_for(case, evidence, _key(case, evidence, v)) for v in strangers)
            case.fetches += tuple(search.next for search in searches if search.next)
    return strangers


def _values(case: Case, provenance: Provenance) -> list[Any]:
    def with_nulls(name: str) -> Any:
        found = case.lookup(name)
        return dict.fromkeys(provenance.arguments) | found if name == "args" else found

    try:
        given = provenance.values.evaluate(case.lookup)
    except Unevaluable:  # an argument that the call leaves out has no value to trace
        given = provenance.values.evaluate(with_nulls)
    values = {canonical(value): value for value in _items(plain(given))}
    if len(values) > MAX_VALUES:
        raise ValueError(f"it has more than {MAX_VALUES:,} values")
    return list(values.values())


def _items(given: Any) -> Iterator[Any]:
    if isinstance(given, list):
        for item in given:
            yield from _items(item)
    elif given not in (None, ""):
        yield given


def _is_the_users(case: Case, value: Any, by_digits: bool) -> bool:
    digits = by_digits and _digits(value)
    if digits:
        return has_said_the_number(case.at.memory.said, digits)
    value = _clear(value)
    spellings = [value if isinstance(value, str) else canonical(value)]
    if type(value) in (int, float):
        spellings += [f"{value:{form}}" for form in (",", ",.0f", ".1f", ".2f", ",.2f")]
        spellings = [text for text in spellings if float(text.replace(",", "")) == float(value)]
    return any(has_said(case.at.memory.said, text) for text in spellings)


def _meets(case: Case, condition: Condition, value: Any) -> bool:
    try:
        return condition.test(lambda name: _clear(value) if name == VALUE else case.lookup(name))
    except Unevaluable:
        return False


def _not_keys(case: Case, evidence: Evidence, values: list[Any], by_digits: bool) -> list[Any]:
    """Most values are spelt as their keys are, which spares reading all that every thread holds."""
    keys = {canonical(value): _key(case, evidence, value) for value in values}
    records = _records(case, evidence, [*keys.values()])
    if not records.keys() >= {*keys.values()}:
        records = _records(case, evidence, [None])
        spelt = {_spelling(key_value(key), by_digits): key for key in sorted(records)}
        keys = {
            text: key if key in records else spelt.get(_spelling(value, by_digits), key)
            for (text, key), value in zip(keys.items(), values, strict=True)
        }
    case.relied_on += [(evidence, key, records[key]) for key in keys.values() if key in records]
    return [value for value in values if keys[canonical(value)] not in records]


def _key(case: Case, evidence: Evidence, value: Any) -> str:
    if evidence.id in case.at.program.keyed_by_secrets:
        value = case.at.memory.vault.know(Secret.of(real(value)))
    return canonical(value)


def _records(case: Case, evidence: Evidence, keys: list[str] | list[None]) -> Mapping[str, Record]:
    records = usable_records(case, evidence, keys, GUARD)
    if records is None:
        raise Undecided(evidence.id)
    return {
        key: record
        for key, record in records.items()
        if key not in (NO_KEY, UNREADABLE_KEY) and not (evidence.fetched and _is_a_miss(record))
    }


def _is_a_miss(record: Record) -> bool:
    """These are the ways in which a lookup says that it found nothing, short of failing."""
    return record.value is False or record.value in (None, "", [], {})


def _digits(value: Any) -> str | None:
    value = _clear(value)
    return digits_of(str(value)) if isinstance(value, str) or type(value) is int else None


def _spelling(value: Any, by_digits: bool) -> str:
    digits = by_digits and _digits(value)
    if digits:
        return digits
    value = _clear(value)
    return comparable(value) if isinstance(value, str) else canonical(value)


def _clear(value: Any) -> Any:
    return value.value if isinstance(value, Secret) else value


def _listing(values: list[Any]) -> str:
    shown = ", ".join(quoted(value, _MOST_CHARS_SHOWN) for value in values[:MAX_LISTED])
    return f"{shown} and {len(values) - MAX_LISTED} more" if values[MAX_LISTED:] else shown


def _places(provenance: Provenance) -> list[str]:
    return [
        *["the user's messages"] * provenance.user_message,
        *(evidence.id for evidence in provenance.evidence),
        *provenance.constants,
    ]


def _complaint(provenance: Provenance) -> str:
    places = _places(provenance)
    rules = " or ".join(condition.source for condition in provenance.conditions)
    misses = [f"did not come from {' or '.join(places)}"] * bool(places)
    misses += [f"did not meet {rules}"] * bool(rules)
    return ", and ".join(misses) or ("is not allowed" if provenance.refuses else _NEEDS)
