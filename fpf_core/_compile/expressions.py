"""Compiles a map's expressions, each against the names that it may read."""

from collections.abc import Iterable, Iterator, Mapping

from fpf_core._base.conditions import (
    AFTER_A_CALL,
    ALWAYS_VISIBLE,
    Condition,
    compile_condition,
    is_variable_name,
)
from fpf_core._base.errors import Fault, KeyPath
from fpf_core._base.fields import Predicate
from fpf_core._base.json import plain
from fpf_core._compile.program import Evidence, Need
from fpf_core._declare.declarations import Declarations

Written = str | Predicate | None
# The evidence that an expression may read, and the key under which each was required.
Bound = dict[str, Written]

OF_A_CALL = ("result", "artifact")


class Expressions:
    """What does not compile is noted in `faults`, and left out."""

    def __init__(self, declared: Declarations, evidence: Mapping[str, Evidence]) -> None:
        self.faults: list[Fault] = []
        self.evidence = evidence
        self.constants = plain(declared._settings.constants or {})
        names = {*ALWAYS_VISIBLE, *AFTER_A_CALL, *self.constants, *evidence, *_required(declared)}
        self._variables = frozenset(filter(is_variable_name, names))
        # Many moves share a gate, and most keys are spelled alike.
        self._compiled: dict[tuple[str, tuple[str, ...]], Condition] = {}

    def compile(
        self, source: Written, path: KeyPath, bound: Iterable[str] = ()
    ) -> Condition | None:
        if source is None:
            return None
        visible = (*ALWAYS_VISIBLE, *self.constants, *bound)
        try:
            if callable(source):
                return compile_condition(source, visible, self._variables)
            if (source, visible) not in self._compiled:
                compiled = compile_condition(source, visible, self._variables)
                self._compiled[source, visible] = compiled
            return self._compiled[source, visible]
        except ValueError as error:
            self.faults.append(Fault(path, str(error)))
            return None

    def needs(
        self, required: Mapping[str, Written], path: KeyPath, bound: Bound
    ) -> tuple[Need, ...]:
        """Compile requirements in order, adding each to what is `bound` for later expressions."""
        needs = []
        for evidence_id, key in required.items():
            evidence = self.evidence.get(evidence_id) or Evidence(evidence_id)
            compiled = None if key == "*" else self.compile(key, (*path, evidence_id), bound)
            needs.append(Need(evidence, compiled, every=key == "*"))
            bound[evidence_id] = key
        return tuple(needs)


def _required(declared: Declarations) -> Iterator[str]:
    """Every evidence id in use, as a Python map need not register them."""
    for gate in declared.gates.values():
        for check in gate.checks:
            yield from check.required_evidence
    for transition in declared.transitions.values():
        yield from transition.required_evidence
        for check in transition.checks:
            yield from check.required_evidence
    for commitment in declared.commitments.values():
        yield from commitment.required_evidence
    for publication in declared.publications.values():
        yield from publication.sources
