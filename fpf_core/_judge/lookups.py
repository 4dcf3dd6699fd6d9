"""The calls that would give missing evidence."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from fpf_core._base.conditions import Undecided, Unevaluable
from fpf_core._base.json import canonical, plain
from fpf_core._base.outcome import Lookup, OutcomeKind
from fpf_core._base.secret import MASK, has_a_lost_secret
from fpf_core._compile.program import NO_KEY, UNREADABLE_KEY, Evidence, Recipe
from fpf_core._judge.case import Case, Fetch
from fpf_core._judge.keys import key_value

NOT_CALLED = "was not called"  # how the guard's own reason for a failed lookup begins


class Search(NamedTuple):
    """How far the guard has got in fetching one record. With none set, it looked and found none."""

    next: Fetch | None = None
    failure: str | None = None
    has_found: bool = False  # though it may since have gone stale, or be held under another key


def lookups_for(case: Case) -> list[Lookup]:
    """One call for each record that the case lacks, where the map says how to make it."""
    found: list[Lookup] = []
    for evidence, key in case.lacking:
        for recipe, args in () if evidence.hides_keys else _calls(case, evidence, key):
            lookup: Lookup = {"tool": recipe.tool, "args": args}
            if lookup not in found:
                found.append(lookup)
            break
    return found


def lacks_only_lookups(case: Case) -> bool:
    """Whether nothing stands in the call's way but records that nobody has yet looked up."""
    if case.kind is not OutcomeKind.COLLECT_EVIDENCE:
        return False
    is_untried = all(_is_yet_to_be_looked_up(case, *lack) for lack in case.lacking)
    return is_untried and bool(lookups_for(case))


def _is_yet_to_be_looked_up(case: Case, evidence: Evidence, key: str | None) -> bool:
    record = case.at.memory.evidence.get(evidence.id, {}).get(key or NO_KEY)
    was_tried = record and (record.problem or evidence.write_once)
    return evidence.id in case.at.program.recipes and not was_tried


def search_for(case: Case, evidence: Evidence, key: str | None) -> Search:
    """The sources with `fetch` are tried in their order, and each once."""
    made = case.at.fetched.calls if case.at.fetched else {}
    failures: list[str] = []
    is_tried = has_found = False
    for recipe, args in _calls(case, evidence, key):
        if recipe.fetched:
            fetch = Fetch(recipe.tool, canonical(args))
            if fetch not in made:
                return Search(next=fetch)
            is_tried = True
            has_found |= _has_found(case, evidence, key, recipe, fetch)
            failures += _failure(case, evidence, fetch)
    if not is_tried:
        return Search(failure=f"it cannot be looked up for this key; {evidence.remedy}")
    return Search(failure=", and ".join(failures) or None, has_found=has_found)


def _failure(case: Case, evidence: Evidence, fetch: Fetch) -> Iterator[str]:
    """How a lookup went wrong, if it did. A tool's own words may quote what is withheld."""
    assert case.at.fetched
    failure = case.at.fetched.calls[fetch]
    if failure and (fetch, evidence.id) not in case.at.fetched.absent:
        may_leak = evidence.hides_keys or fetch.tool in case.at.program.withholding
        is_told = not may_leak or failure.startswith(NOT_CALLED)
        yield f"{fetch.tool} {failure if is_told else 'was called, and failed'}"


def _has_found(
    case: Case, evidence: Evidence, key: str | None, recipe: Recipe, fetch: Fetch
) -> bool:
    """The answer about one key is about that key, even if the tool spells it another way."""
    assert case.at.fetched
    keys = case.at.fetched.found.get((fetch, evidence.id), set())
    if key is None or (recipe.keyed and not recipe.lists):
        return bool(keys)
    return key in keys


def _calls(
    case: Case, evidence: Evidence, key: str | None
) -> Iterator[tuple[Recipe, dict[str, Any]]]:
    """With no key, the calls that give records whatever their keys, such as a listing."""
    key = None if key == UNREADABLE_KEY else key
    for recipe in case.at.program.recipes.get(evidence.id, ()):
        if key is None or recipe.keyed != (key == NO_KEY):
            try:
                args = arguments_for(case, recipe, key)
            except (Undecided, Unevaluable, ValueError):
                continue
            yield recipe, args


def arguments_for(case: Case, recipe: Recipe, key: str | None) -> dict[str, Any]:
    """Raises `Undecided`, `Unevaluable` or `ValueError` if they cannot be worked out."""

    def lookup(name: str) -> Any:
        if name == "key" and key is not None and recipe.keyed:
            return _secret_key(case, key) if MASK.search(key) else key_value(key)
        if name == "args" or (name == "key" and recipe.keyed):
            raise Undecided(name)
        return case.lookup(name)

    if isinstance(recipe.parameters, str):
        return {recipe.parameters: lookup("key")}
    return {name: plain(value.evaluate(lookup)) for name, value in recipe.parameters.items()}


def _secret_key(case: Case, key: str) -> Any:
    """Without its real value, the tool would be asked about the stars."""
    if case.at.program.sensitive:
        restored = case.at.memory.vault.restored(key_value(key))
        if not has_a_lost_secret(restored):
            return restored
    raise Undecided("key")
