"""Compiles gates' checks, commitments and invariants, which the judge decides in one way."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from fpf_core._base.conditions import Condition
from fpf_core._base.errors import KeyPath
from fpf_core._compile.expressions import Bound, Expressions
from fpf_core._compile.program import Check, Evidence, Need
from fpf_core._declare.declarations import Declarations
from fpf_core._declare.logic import GatePasses, facts_in
from fpf_core._declare.primitives import (
    CheckBranch,
    CommitmentPrimitive,
    ContextPrimitive,
    GateCheck,
)

_ON_PROSE = "`explain` is an expression, so put plain words in `description`"


def checks_of(
    checks: Iterable[GateCheck], owner: KeyPath, bound: Bound, expressions: Expressions
) -> Iterator[Check]:
    gate_id = str(owner[1]) if owner[0] == "gates" else None
    for check in checks:
        path = (*owner, "checks", check.check_id)
        yield _check(check, check.check_id, path, bound, expressions, gate_id)


def _check(
    check: GateCheck | CheckBranch,
    name: str,
    path: KeyPath,
    bound: Bound,
    expressions: Expressions,
    gate_id: str | None = None,
) -> Check:
    is_whole = isinstance(check, GateCheck)
    advisory = isinstance(check, GateCheck) and check.advisory
    description = check.description or (check.label if isinstance(check, GateCheck) else "")
    when, own = expressions.compile(check.when, (*path, "when"), bound), dict(bound)
    inputs = expressions.inputs(check.when, bound)
    needs = expressions.needs(check.required_evidence, (*path, "required_evidence"), own)
    needs += expressions.needs(check.optional_evidence, (*path, "optional_evidence"), own, True)
    # Later expressions see what this one binds, unless it may not be bound or would replace,
    # under another key, a record that they already read.
    rebinds = any(not _same(need, bound.get(need.name, need)) for need in needs)
    private = bool(check.when or advisory or rebinds)
    if is_whole and not rebinds and not advisory:
        needs = tuple(replace(n, repeated=True) if n.name in bound else n for n in needs)
    if not private:
        bound |= own
    condition = expressions.compile(check.condition, (*path, "condition"), own)
    is_prose = isinstance(check.explain, str) and '"' not in check.explain
    advice = _ON_PROSE if is_prose else ""
    explain = expressions.compile(check.explain, (*path, "explain"), own, advice)
    # The branches of `all_of` see each other's evidence, as checks do. Those of `any_of` do not.
    so_far = dict(own)
    has_a_test = check.condition is not None or check.all_of or check.any_of
    return Check(
        id=name,
        complaint=_complaint(name if is_whole else "", description, condition),
        told=_complaint(name if is_whole else "", description),
        described=bool(description),
        needs=needs,
        when=when,
        condition=condition,
        advisory=advisory,
        private=private,
        only_repeats=not (has_a_test or private) and all(need.repeated for need in needs),
        gate_id=gate_id,
        inputs=inputs + expressions.inputs(check.condition, own),
        explain=explain,
        all_of=tuple(
            _check(branch, name, (*path, "all_of", at), so_far, expressions)
            for at, branch in enumerate(check.all_of or ())
        ),
        any_of=tuple(
            _check(branch, name, (*path, "any_of", at), dict(own), expressions)
            for at, branch in enumerate(check.any_of or ())
        ),
    )


def _same(need: Need, other: Need) -> bool:
    def terms(n: Need) -> object:
        key = n.key and (n.key.function if n.key.is_python else n.key.source)
        return n.evidence.id, key, n.every, n.optional

    return terms(need) == terms(other)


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
            anything = {n: Need(Evidence(n), n) for n in expressions.evidence_variables}
            gate_of(declared, gate_id, anything, expressions)
    return gates


def commitment_of(commitment: CommitmentPrimitive, bound: Bound, expressions: Expressions) -> Check:
    name, path = commitment.commitment_id, ("commitments", commitment.commitment_id)
    forbids, own = commitment.modality.endswith("_not"), dict(bound)
    needs = expressions.needs(commitment.required_evidence, (*path, "required_evidence"), own)
    # A duty's `when` decides whether its evidence is owed; a ban's may read that evidence.
    when = expressions.compile(commitment.when, (*path, "when"), own if forbids else bound)
    complaint = _complaint(name, commitment.description or commitment.label or "not allowed")
    return Check(
        id=name,
        complaint=complaint,
        told=complaint,
        inputs=expressions.inputs(commitment.when, own if forbids else bound),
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
        condition = expressions.compile(invariant.condition, path)
        if condition:
            yield Check(
                id=f"{context.context_id}.invariants.{at}",
                complaint=_complaint("invariant", invariant.description, condition),
                told=_complaint("invariant", invariant.description),
                inputs=expressions.inputs(invariant.condition, {}),
                condition=condition,
            )


def _complaint(name: str, description: str, condition: Condition | None = None) -> str:
    """A branch has no name, as its complaint is a part of its check's."""
    if description:
        text = " ".join(description.split())
    elif condition and not condition.is_python:
        text = f"needs {condition.source}"
    else:
        return name and f"{name} fails"
    return f"{name}: {text}" if name else text
