"""Finds moves that rely on a gate which was written for another context."""

from collections.abc import Iterator

from fpf_core._analysis.findings import Finding
from fpf_core._compile.program import Program
from fpf_core._declare.declarations import Declarations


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
