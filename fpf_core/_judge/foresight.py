"""Finds the checks and blocking rules that one record fails, whatever else a call may bring.

A check is decided in three values, with only that record and what the thread has pinned known.
Anything else that it reads, be it an argument or other evidence, leaves it open. So does a field
that is missing from a partial record, such as an item of a listing, since a lookup may give it.
"""

from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from typing import Any

from fpf_core._base.conditions import Condition
from fpf_core._base.syntax import paths_in, tests_for_a_field
from fpf_core._compile.program import Check, Move, Need
from fpf_core._declare.logic import Fact, Test, Truth, all_true, any_true, negated, truth_of
from fpf_core._declare.primitives import DecisionRule
from fpf_core._judge.case import Case, Situation
from fpf_core._judge.evidence import bind
from fpf_core._judge.guards import binds

# An argument may be a list of keys, and a check be written for the list of records.
_LENGTHS_OF_A_LIST = (1, 2, 3, 10)
_MISSING = object()


def reason_against(
    at: Situation, move: Move, evidence_id: str, value: Any, is_partial: bool
) -> str | None:
    """What rules the move out for a record, under each argument that could name it."""
    failed = None
    needs = (need for need in move.all_needs() if need.evidence.id == evidence_id)
    for role in dict.fromkeys(_role(need) for need in needs if need.is_by_argument):
        failed = next(_Trial(at, move, role, value, is_partial).failures(), None)
        lists = (_Trial(at, move, role, [value] * length) for length in _LENGTHS_OF_A_LIST)
        if failed is None or any(trial.passes(failed) for trial in lists):
            return None
    if isinstance(failed, DecisionRule):
        return failed.description or failed.label or f"{failed.rule_id} blocks it"
    return failed.told.removeprefix(f"{failed.id}: ") if failed else None


def may_turn_on_a_missing_field(condition: Condition, name: str, record: Any) -> bool:
    """Whether a record with more fields, in the variable `name`, might change its truth."""
    if condition.is_python:
        return name in condition.reads
    for path in (path for path in paths_in(condition.text) if path[0] == name):
        value = record
        for field in path[1:]:
            value = value.get(field, _MISSING) if isinstance(value, dict) else _MISSING
        is_open = value is _MISSING or _holds_records(value)
        if isinstance(value, dict) or (is_open and tests_for_a_field(condition.text)):
            return True
    return False


def _holds_records(value: Any) -> bool:
    return isinstance(value, dict) or (isinstance(value, list) and any(map(_holds_records, value)))


def _role(need: Need) -> Hashable:
    """Needs with one key read one record, as those of a payer do, and those of a payee."""
    key = need.key
    return need.evidence.id, key and (id(key.function) if key.is_python else key.source)


class _Trial:
    """One move, with the record in one role."""

    def __init__(
        self, at: Situation, move: Move, role: Hashable, value: Any, is_partial: bool = False
    ) -> None:
        self._at, self._move, self._role, self._value = at, move, role, value
        self._names = {need.name for need in move.all_needs() if _role(need) == role}
        self._is_partial = is_partial

    def failures(self) -> Iterator[Check | DecisionRule]:
        return (check for check, truth in self._truths() if truth is False)

    def passes(self, wanted: Check | DecisionRule) -> bool:
        return any(truth for check, truth in self._truths() if check is wanted)

    def _truths(self) -> Iterator[tuple[Check | DecisionRule, Truth]]:
        move, case = self._move, Case(self._at, self._move, None, is_aside=True)
        self._bind(case, move.needs)
        for check in (*move.checks, *(c for c in move.commitments if binds(self._at, c.id))):
            own = case.apart() if check.private else case
            if self._reads_the_record(check) and not check.advisory:
                yield check, self._truth(own, check)
            else:
                self._bind(own, check.needs)
        for rule in move.rules:
            if rule.kind == "block":
                fires = truth_of(rule.condition, partial(self._holds, case))
                yield rule, negated(fires)

    def _holds(self, case: Case, part: Fact | Test) -> Truth:
        """A part of a rule that does not read the record may change without it."""
        test = self._move.tests.get(part) if isinstance(part, Test) else None
        is_read = test and not test.is_python and self._names.intersection(test.reads)
        return self._settled(test, case) if is_read else None

    def _reads_the_record(self, check: Check) -> bool:
        is_read = any(read.need and _role(read.need) == self._role for read in check.inputs)
        return is_read or any(map(self._reads_the_record, (*check.all_of, *check.any_of)))

    def _truth(self, case: Case, check: Check) -> Truth:
        """False if the check applies and fails. True if it passes, or does not apply."""
        applies = self._settled(check.when, case)
        if not applies:
            return None if applies is None else True
        self._bind(case, check.needs)
        holds = self._settled(check.condition, case)
        if check.forbids:
            return negated(holds)
        truths = [holds]
        inner = case.apart()
        truths += [self._truth(inner.apart() if b.private else inner, b) for b in check.all_of]
        if check.any_of:
            open_ways = [b for b in check.any_of if self._settled(b.when, case) is not False]
            ways = [self._truth(case.apart(), branch) for branch in open_ways]
            truths.append(any_true(ways))
        return all_true(truths)

    def _bind(self, case: Case, needs: Sequence[Need]) -> None:
        for need in needs:
            if _role(need) == self._role:
                case.bound[need.name] = self._value
            elif need.evidence.write_once and not (need.optional or need.every):
                bind(case, [need], "gate_pass")  # no lookup can change what is pinned
            else:
                case.bound.pop(need.name, None)

    def _settled(self, condition: Condition | None, case: Case) -> Truth:
        if condition is None:
            return True
        names = self._names if self._is_partial else ()
        if any(may_turn_on_a_missing_field(condition, name, self._value) for name in names):
            return None
        return condition.settled(case.lookup)
