"""Finds where a run could get stuck on the values that it holds, which the checker cannot see.

Elsewhere a condition on data is taken to be able to go either way. That is sound for proving that
something never happens. To prove that a way out always exists, the data must also be replaceable:
new arguments, or a fresh record. A spent amount, the clock and a record that stays are not.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fpf_core._analysis.blur import banned_by, reads_data
from fpf_core._analysis.dispatch import shadowed, starts_wherever
from fpf_core._analysis.footprints import Footprints, Slot, slots_of
from fpf_core._base.conditions import Condition
from fpf_core._base.syntax import names_in
from fpf_core._compile.program import Check, Move, Need
from fpf_core._declare import logic

_COMES_ROUND = re.compile(r"\bnow\.get(?:Day\w+|Date|Month|Hours|Minutes|Seconds)\(")


class Hazard(NamedTuple):
    """A move that the data may close for good or, with a slot, a record that may be of no use."""

    reason: str
    move: str | None = None
    slot: Slot | None = None


def hazards_in(footprints: Footprints) -> list[Hazard]:
    terms = [_Terms(footprints, move) for move in footprints.original.all_moves()]
    found = [Hazard(f"no call is {m.id} alone", m.id) for m, _ in shadowed(footprints.original)]
    return list(dict.fromkeys([*found, *(hazard for each in terms for hazard in each.hazards())]))


class _Terms:
    """The expressions on data that decide whether one move fires, and where it leads."""

    def __init__(self, footprints: Footprints, move: Move) -> None:
        self._footprints, self._move = footprints, move
        program, rules = footprints.original, footprints.rules_on(move)
        watched = [
            check
            for rule in rules
            for fact in logic.facts_in(rule.condition)
            if isinstance(fact, logic.GatePasses)
            for check in program.gates[fact.subject]
        ]
        self._watched = [need for check in watched for need in check.all_needs()]
        self._needs = [*move.all_needs(), *self._watched]
        deciding = [
            *_conditions_in((*move.invariants, *move.checks, *move.commitments, *watched)),
            move.when,
            *(
                move.tests.get(test)
                for rule in rules
                for test in logic.expressions_in(rule.condition)
            ),
            *(when for when, _ in move.branches),
            *(part for cap in move.caps for part in (cap.limit, cap.amount)),
        ]
        self._conditions = [
            each for each in deciding if isinstance(each, Condition) and reads_data(program, each)
        ]

    def hazards(self) -> Iterator[Hazard]:
        move, footprints = self._move, self._footprints
        for cap in move.caps:
            budget = cap.budget
            is_counted = Slot("budget", budget.budget_id) in footprints.spendable
            if budget.over == "deny" and not budget.window and not is_counted:
                yield Hazard(f"{move.id} may find the budget {budget.budget_id} spent", move.id)
        for origins in move.origins:
            slots = slots_of(Need(each, each.id, every=True) for each in origins.evidence)
            is_open = origins.user_message or origins.constants or any(map(self._at_hand, slots))
            if origins.refuses and not is_open:
                yield Hazard(f"no origin of {origins.values.source} may be left", move.id)
        keys = [need.key for need in self._needs if need.key]
        read = {name for condition in (*self._conditions, *keys) for name in condition.reads}
        if any(map(_may_be_a_deadline, self._conditions)):
            yield Hazard(f"the time for {move.id} may pass", move.id)
        for need in self._needs:
            name = need.evidence.id
            if need.evidence.live and not any(map(self._at_hand, slots_of([need]))):
                givers = [c.move for s in slots_of([need]) for c in footprints.providers[s]]
                if not any(giver and starts_wherever(giver, move) for giver in givers):
                    yield Hazard(f"{move.id} may be tried where {name} cannot be read", move.id)
            if need.name in read and self._may_stay(need):
                yield Hazard(f"{move.id} may be held back by what {name} says", move.id)
            elif need.name in read or need.key or need.evidence.live:
                reason = f"the record of {name} may not suit {move.id}, with no way to get another"
                yield from (Hazard(reason, slot=slot) for slot in slots_of([need]))

    def _at_hand(self, slot: Slot) -> bool:
        return slot in self._footprints.free or self._footprints.is_supplied(slot)

    def _may_stay(self, need: Need) -> bool:
        """Whether earning the evidence again may leave the condition as it was."""
        footprints, slots = self._footprints, list(slots_of([need]))
        if need.evidence.write_once:
            return True
        if need.optional or need.every or need in self._watched:
            # It may have to be absent, or present, and the search follows neither.
            return not (any(map(self._at_hand, slots)) and footprints.expires(slots[0]))
        return any(slot in footprints.hindering and not footprints.expires(slot) for slot in slots)


def _may_be_a_deadline(condition: Condition) -> bool:
    """Opening hours come round again."""
    if "now" not in condition.reads:
        return False
    return condition.is_python or "now" in names_in(_COMES_ROUND.sub("(", condition.source))


def _conditions_in(checks: Iterable[Check]) -> Iterator[Condition | None]:
    for check in checks:
        if not check.advisory:
            yield from (check.when, None if banned_by(check) else check.condition)
            yield from _conditions_in((*check.all_of, *check.any_of))
