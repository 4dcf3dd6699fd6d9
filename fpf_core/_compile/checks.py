"""Compiles gates' checks, commitments and invariants, which the judge decides in one way."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from fpf_core._base.conditions import Condition
from fpf_core._base.errors import KeyPath
from fpf_core._compile.expressions import Bound, Expressions
from fpf_core._compile.program import Check
from fpf_core._declare.declarations import Declarations
from fpf_core._declare.logic import GatePasses, facts_in
from fpf_core._declare.primitives import CommitmentPrimitive, ContextPrimitive, GateCheck


def checks_of(
    checks: Iterable[GateCheck], owner: KeyPath, bound: Bound, expressions: Expressions
) -> Iterator[Check]:
    for check in checks:
        path, required = (*owner, "checks", check.check_id), check.required_evidence
        when = expressions.compile(check.when, (*path, "when"), bound)
        # Later expressions see what this one binds, unless it may not be bound or would replace,
        # under another key, a record that they already read.
        rebinds = any(bound.get(name, key) != key for name, key in required.items())
        private = bool(check.when or check.advisory or rebinds)
        known = set() if rebinds or check.advisory else set(bound)
        own = dict(bound) if private else bound
        needs = expressions.needs(required, (*path, "required_evidence"), own)
        condition = expressions.compile(check.condition, (*path, "condition"), own)
        yield Check(
            id=check.check_id,
            complaint=_complaint(check.check_id, check.description or check.label, condition),
            described=bool(check.description or check.label),
            needs=tuple(replace(need, repeated=need.evidence.id in known) for need in needs),
            when=when,
            condition=condition,
            advisory=check.advisory,
            private=private,
            gate_id=str(owner[1]) if owner[0] == "gates" else None,
        )


def gate_of(
    declared: Declarations, gate_id: str, bound: Bound, expressions: Expressions
) -> tuple[Check, ...]:
    gate = declared.gates.get(gate_id)
    return tuple(checks_of(gate.checks, ("gates", gate_id), bound, expressions)) if gate else ()


def standalone_gates(
    declared: Declarations, expressions: Expressions
) -> dict[str, tuple[Check, ...]]:
    """The gates that rules ask about, which see no move's evidence."""
    asked = {
        fact.subject
        for rule in declared.rules.values()
        for fact in facts_in(rule.condition)
        if isinstance(fact, GatePasses)
    }
    used = {gate_id for t in declared.transitions.values() for gate_id in t.required_gate_id or ()}
    gates = {}
    for gate_id in declared.gates:
        if gate_id in asked:
            gates[gate_id] = gate_of(declared, gate_id, {}, expressions)
        elif gate_id not in used:  # compiled only for its faults
            gate_of(declared, gate_id, dict.fromkeys(expressions.evidence), expressions)
    return gates


def commitment_of(commitment: CommitmentPrimitive, bound: Bound, expressions: Expressions) -> Check:
    name, path = commitment.commitment_id, ("commitments", commitment.commitment_id)
    forbids, own = commitment.modality.endswith("_not"), dict(bound)
    needs = expressions.needs(commitment.required_evidence, (*path, "required_evidence"), own)
    # A duty's `when` decides whether its evidence is owed; a ban's may read that evidence.
    when = expressions.compile(commitment.when, (*path, "when"), own if forbids else bound)
    return Check(
        id=name,
        complaint=_complaint(name, commitment.description or commitment.label or "not allowed"),
        described=bool(commitment.description or commitment.label),
        needs=needs,
        when=None if forbids else when,
        condition=when if forbids else None,
        advisory=commitment.modality.startswith("should"),
        forbids=forbids,
        private=True,
    )


def invariants_of(context: ContextPrimitive, expressions: Expressions) -> Iterator[Check]:
    for at, invariant in enumerate(context.invariants):
        path = ("contexts", context.context_id, "invariants", at, "condition")
        if condition := expressions.compile(invariant.condition, path):
            yield Check(
                id=f"{context.context_id}.invariants.{at}",
                complaint=_complaint("invariant", invariant.description, condition),
                condition=condition,
            )


def _complaint(name: str, description: str, condition: Condition | None = None) -> str:
    if description:
        return f"{name}: {' '.join(description.split())}"
    if condition and not condition.is_python:
        return f"{name}: needs {condition.source}"
    return f"{name} fails"
