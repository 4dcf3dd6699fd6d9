"""Holds what a step expects against what happened."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fpf_core._base.fields import listed
from fpf_core._base.json import canonical, compact, plain
from fpf_core._base.outcome import FIRES, Outcome
from fpf_core._scenarios.steps import Step
from fpf_core._views.slice import PARTS

SLICE_KEYS = ("at", "outcome", *PARTS, "gates", "ttl", "response_contract")
KEYED_BY_MOVE = ("blocked", "depends", "requires_human_authorization", "gates")

# Parts of the slice that hold sentences, of which a scenario need give only some words.
_PROSE = ("blocked", "depends", "warnings")


class Difference(NamedTuple):
    key: tuple[str, ...]  # of the expectation within its step
    expected: str
    found: str


@dataclass(slots=True)
class Events:
    """What a step brought about, each under the key by which a step expects it."""

    ran: list[str] = field(default_factory=list)  # moves, and tools that are no move
    waiting: list[str] = field(default_factory=list)  # moves, after the step
    withheld: list[str] = field(default_factory=list)  # fields
    says: list[str] = field(default_factory=list)  # to the user
    notes: list[str] = field(default_factory=list)  # to the model
    owes: dict[str, list[Any]] = field(default_factory=dict)  # each commitment's keys, after it

    def difference(self, step: Step) -> Difference | None:
        for key in ("ran", "waiting", "withheld", "owes"):
            wanted, held = plain(getattr(step, key)), plain(getattr(self, key))
            if wanted is not None and not _matches(wanted, held, is_prose=False):
                return Difference((key,), compact(wanted), compact(held) if held else "none")
        for key in ("says", "notes"):
            phrases, sentences = getattr(step, key), getattr(self, key)
            if phrases is not None and not _says(phrases, sentences):
                return Difference((key,), _words(phrases), " ".join(sentences) or "none")
        return None


def differences(
    step: Step, outcome: Outcome, view: Callable[[], Mapping[str, Any]], is_verdict: bool
) -> Iterator[Difference]:
    """`view` gives the full slice after the step."""
    found = f"{outcome.kind}: {outcome.reason}" if outcome.reason else str(outcome.kind)
    if step.expect not in (None, outcome.kind):
        yield Difference(("expect",), str(step.expect), found)
    says_how_it_ends = step.expect or step.reason or step.ran is not None or step.waiting
    if is_verdict and not says_how_it_ends and outcome.kind not in FIRES:
        yield Difference((), "that it runs, since the step has no `expect`", found)
    if step.reason is not None and not _says(step.reason, [outcome.reason]):
        yield Difference(("reason",), _words(step.reason), outcome.reason or "no reason")
    if step.warnings is not None and not _says(step.warnings, outcome.warnings):
        yield Difference(
            ("warnings",), _words(step.warnings), "; ".join(outcome.warnings) or "none"
        )
    if step.alternatives is not None and set(step.alternatives) != set(outcome.alternatives):
        yield Difference(
            ("alternatives",), compact(step.alternatives), compact(outcome.alternatives)
        )
    if step.at:
        position = view().get("at", "")
        if f"/{step.at}/" not in f"/{position}/":
            yield Difference(("at",), step.at, position)
    for key, wanted in plain(step.slice or {}).items():
        held = view().get(key)
        if not _matches(wanted, held, key in _PROSE):
            yield Difference(("slice", key), compact(wanted), compact(held) if held else "nothing")


def _words(phrases: Sequence[str]) -> str:
    return f"the words {' and '.join(map(compact, phrases))}" if phrases else "none"


def _says(phrases: Sequence[Any], sentences: Sequence[str]) -> bool:
    """Every phrase is in some sentence. To name no phrase is to expect no sentence."""
    if not phrases:
        return not any(sentences)
    return all(any(str(phrase).strip() in s for s in sentences) for phrase in phrases)


def _matches(wanted: Any, held: Any, is_prose: bool) -> bool:
    """A mapping needs only the entries named, and a list is whole but in any order."""
    if wanted in (None, [], {}):
        return not held
    if isinstance(held, dict):
        if not isinstance(wanted, dict):
            return _matches(wanted, list(held), is_prose=False)  # its names alone
        return all(
            (key in held or part is None) and _matches(part, held.get(key), is_prose)
            for key, part in wanted.items()
        )
    if held is None or isinstance(wanted, dict):
        return False
    if is_prose:
        return _says(listed(wanted), listed(held))
    if isinstance(held, list):
        return sorted(map(str, listed(wanted))) == sorted(map(str, held))
    return canonical(wanted) == canonical(held) or str(wanted) == held
