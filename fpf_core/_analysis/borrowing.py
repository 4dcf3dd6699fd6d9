"""Finds gates that are out of place: used in another context than their own, or not at all."""

from collections.abc import Iterator

from fpf_core._analysis.findings import Finding
from fpf_core._compile.program import Program
from fpf_core._declare.declarations import Declarations
from fpf_core._declare.logic import GatePasses, facts_in


def foreign_gates(semantic_map: Declarations, program: Program) -> Iterator[Finding]:
    for move in program.moves.values():
        here = move.context_id
        for gate_id in dict.fromkeys(check.gate_id for check in move.checks if check.gate_id):
            there = semantic_map.gates[gate_id].context_id
            if there and there != here:
                yield Finding(
                    "foreign-gate",
                    ("transitions", move.id),
                    (move.id,),
                    f"{move.id} is in {here}, but its gate {gate_id} was written for {there}",
                    f"use a gate of {here}, or share {gate_id} by removing its context_id",
                )


def unused_gates(declared: Declarations) -> set[str]:
    required = [move.required_gate_id for move in declared.transitions.values()]
    required += [publication.required_gate_id for publication in declared.publications.values()]
    facts = (fact for rule in declared.rules.values() for fact in facts_in(rule.condition))
    watched = (fact.subject for fact in facts if isinstance(fact, GatePasses))
    return set(declared.gates).difference(watched, *filter(None, required))
