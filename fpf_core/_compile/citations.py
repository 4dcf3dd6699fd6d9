"""Gathers the passages of the written policy behind each rule that a move can break."""

from collections.abc import Iterator, Mapping

from fpf_core._compile.program import Move
from fpf_core._declare.content import fields_in
from fpf_core._declare.declarations import Declarations
from fpf_core._declare.origins import rule_of

Passages = tuple[str, ...]


def citations_of(declared: Declarations, move: Move) -> Mapping[str, Passages]:
    """By the id that a blocker gives as its `rule`."""
    found: dict[str, Passages] = {}
    for rule, passages in _cited(declared, move):
        if passages:
            found[rule] = tuple(dict.fromkeys([*found.get(rule, ()), *passages]))
    return found


def _cited(declared: Declarations, move: Move) -> Iterator[tuple[str, Passages]]:
    transition = declared.transitions[move.id]
    yield move.id, transition.cites
    yield "confirm", transition.confirm.cites if transition.confirm else ()
    for name in {need.evidence.id for need in move.all_needs()}:
        yield name, _within(declared.evidence.get(name) or declared.publications.get(name))
    for name in move.allowed_roles or ():
        yield "allowed_roles", _within(declared.roles.get(name))
    gates = {check.gate_id for check in move.checks}
    for gate in (gate for name, gate in declared.gates.items() if name in gates):
        yield from ((check.check_id, _within(check) or gate.cites) for check in gate.checks)
    yield from ((check.check_id, _within(check)) for check in transition.checks)
    context = declared.contexts.get(move.context_id)
    for at, invariant in enumerate(context.invariants if context else ()):
        yield f"{move.context_id}.invariants.{at}", invariant.cites
    for at, tier in enumerate(transition.approval):
        yield f"{move.id}.approval[{at}]", tier.cites
    for source, written in transition.origins.items():
        yield " ".join(source.split()), rule_of(written).cites
    yield from ((check.id, declared.commitments[check.id].cites) for check in move.commitments)
    yield from ((plan.plan_id, plan.cites) for plan in move.plans)
    yield from ((rule.rule_id, rule.cites) for rule in move.rules)
    yield from ((cap.budget.budget_id, cap.budget.cites) for cap in move.caps)


def _within(entry: object) -> Passages:
    """What an entry cites, with all that its branches do."""
    if not (getattr(entry, "any_of", None) or getattr(entry, "all_of", None)):
        return getattr(entry, "cites", ())
    return tuple(text for _, part in fields_in(entry) for text in getattr(part, "cites", ()))
