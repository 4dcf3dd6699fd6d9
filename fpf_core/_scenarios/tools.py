"""Stands in for the tools when the guard itself makes a call in a scenario."""

from collections.abc import Sequence

from fpf_core._base.json import canonical, compact, plain
from fpf_core._scenarios.expecting import Difference
from fpf_core._scenarios.steps import Call, Lookup
from fpf_core._turn.gains import Result
from fpf_core._turn.verdict import Proposal

_NOT_GIVEN = Result("the scenario gives no result for it under `lookups`", failed=True)


class Tools:
    """A tool answers as the step says, or else as it last did for the same arguments."""

    def __init__(self, key: str, otherwise: Result = _NOT_GIVEN) -> None:
        self._key, self._otherwise = key, otherwise  # the key is the step's
        self.made: list[Lookup] = []  # in this step
        self._expected: Sequence[Lookup] | None = None
        self._earlier: list[Lookup] = []

    def begin_step(self, expected: Sequence[Lookup] | None) -> None:
        self.made, self._expected = [], expected

    def note(self, call: Call) -> None:
        self._earlier.append(Lookup(call.call, call.args, call.result, call.artifact, call.failed))

    def answer(self, asked: Proposal) -> Result:
        known = (*(self._expected or ()), *reversed(self._earlier))
        given = next((lookup for lookup in known if _fits(lookup, asked.tool, asked.args)), None)
        result = Result.of(given.result, given.artifact, given.failed) if given else self._otherwise
        self.made.append(Lookup(asked.tool, asked.args, *result[:3]))
        self._earlier.append(self.made[-1])
        return result

    def difference(self) -> Difference | None:
        expected, made = self._expected, self.made
        if expected is None:
            return None
        all_made = all(any(_fits(e, m.tool, m.args) for m in made) for e in expected)
        if all_made and all(any(_fits(e, m.tool, m.args) for e in expected) for m in made):
            return None
        return Difference((self._key,), _listed(expected), _listed(made))


def spelled(lookup: Lookup) -> str:
    return f"{lookup.tool} {compact(plain(lookup.args))}" if lookup.args else lookup.tool


def _fits(lookup: Lookup, tool: str, args: object) -> bool:
    same_args = lookup.args is None or canonical(plain(lookup.args)) == canonical(args)
    return lookup.tool == tool and same_args


def _listed(lookups: Sequence[Lookup]) -> str:
    return ", ".join(map(spelled, lookups)) or "none"
