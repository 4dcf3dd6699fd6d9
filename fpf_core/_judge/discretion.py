"""Keeps secrets from everyone, and withheld fields from the model, in all that a case gives out."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from fpf_core._base.conditions import Unevaluable
from fpf_core._base.json import MEDIA_BLOCKS
from fpf_core._base.masking import Masker, SensitiveFields
from fpf_core._base.outcome import Blocker
from fpf_core._base.revealing import Lookup
from fpf_core._base.secret import is_mask, leaves_of
from fpf_core._base.vault import Vault
from fpf_core._compile.expressions import OF_A_CALL
from fpf_core._compile.program import Evidence, Withheld
from fpf_core._judge.case import Case, Caution
from fpf_core._judge.evidence import bind


class Unfilterable(Unevaluable):
    """A value has no fields to remove, so what is withheld could be anywhere in it."""

    def __init__(self) -> None:
        super().__init__("it reads what is withheld")


def hide_secrets(case: Case) -> None:
    masker = case.at.masker
    case.blockers = tuple(_discreet(blocker, masker) for blocker in case.blockers)
    case.escalations = tuple(_discreet(reason, masker) for reason in case.escalations)
    case.warnings = tuple(Caution(*map(masker.sentence, warning)) for warning in case.warnings)


def _discreet(blocker: Blocker, masker: Masker) -> Blocker:
    values = tuple(
        reading._replace(value=masker.shown(reading.value), key=masker.shown(reading.key))
        for reading in blocker.values
    )
    message, told = masker.sentence(blocker.message), masker.sentence(blocker.explanation)
    return replace(blocker, message=message, values=values, _told=told)


def withheld_from(case: Case, tool: str, result: Mapping[str, Any]) -> list[Withheld]:
    """The entries of `withhold` that are in force on what this call of a tool gave."""
    entries = case.at.program.withholding.get(tool, ())
    return [entry for entry in entries if not _is_lifted(entry, case, case.args, result)]


def keys_are_withheld(case: Case, evidence: Evidence) -> bool:
    return evidence.hides_keys and any(evidence.id in each.keys for each in _in_force(case))


def _in_force(case: Case) -> list[Withheld]:
    """On evidence. Which call gave a record is not kept, so an `until` with a key never lifts."""
    entries = {id(e): e for found in case.at.program.withholding.values() for e in found}
    return [entry for entry in entries.values() if not _is_lifted(entry, case, None, {})]


def _is_lifted(
    entry: Withheld, case: Case, args: dict[str, Any] | None, result: Mapping[str, Any]
) -> bool:
    held = Case(case.at.without_lookups(), None, args, dict(result), is_aside=True)
    bind(held, entry.until, "withhold")
    return bool(entry.until) and all(need.name in held.bound for need in entry.until)


def as_the_model_sees(case: Case, lookup: Lookup, tool: str | None = None) -> Lookup:
    """The variables less what is withheld, for an expression whose value the model will read."""
    if not case.at.program.withholding:
        return lookup

    def filtered(name: str) -> Any:
        value = lookup(name)
        if tool and name in OF_A_CALL:
            return without(value, withheld_from(case, tool, {n: lookup(n) for n in OF_A_CALL}))
        for entry in (entry for entry in _in_force(case) if name in entry.variables):
            if name in entry.reshaped:
                raise Unfilterable
            value = without(value, [entry]) if name in entry.whole else _less(value, entry.fields)
        return value

    return filtered


def without(value: Any, entries: Iterable[Withheld]) -> Any:
    """Some JSON less these fields, with stars where their values recur. Raises `Unfilterable`."""
    for entry in entries if value is not None else ():
        if not _is_filterable(value, entry.fields):
            raise Unfilterable
        value = _less(value, entry.fields)
    return value


def _less(value: Any, fields: SensitiveFields) -> Any:
    return _with_masks_of(value, Masker(fields, Vault()).shown(value))


def _is_filterable(value: Any, fields: SensitiveFields) -> bool:
    """Only records are: not text, a wrapper around text, content blocks, or a table of columns."""
    if isinstance(value, dict) and [type(item) for item in value.values()] == [str]:
        return _has_a_field(value, fields)
    return _are_records(value, fields)


def _are_records(value: Any, fields: SensitiveFields) -> bool:
    if isinstance(value, list):
        return all(_are_records(item, fields) for item in value)
    if not isinstance(value, dict):
        return False
    is_a_block = value.get("type") in ("text", *MEDIA_BLOCKS)
    names_a_column = any(map(fields.masking_of, leaves_of(value)))
    return _has_a_field(value, fields) or not (is_a_block or names_a_column)


def _has_a_field(value: Any, fields: SensitiveFields) -> bool:
    if isinstance(value, dict):
        return any(fields.masking_of(k) or _has_a_field(v, fields) for k, v in value.items())
    return isinstance(value, list) and any(_has_a_field(item, fields) for item in value)


def _with_masks_of(value: Any, shown: Any) -> Any:
    """Put back the masks of sensitive values, which their own rules show."""
    if isinstance(value, dict) and isinstance(shown, dict):
        return {name: _with_masks_of(value.get(name), item) for name, item in shown.items()}
    if isinstance(value, list) and isinstance(shown, list):
        return [_with_masks_of(*pair) for pair in zip(value, shown, strict=True)]
    return value if is_mask(value) else shown
