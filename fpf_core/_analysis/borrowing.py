"""Finds moves that rely on a gate which was written for another context."""

from collections.abc import Iterator

from fpf_core._analysis.findings import Finding
from fpf_core._map import SemanticMap
from fpf_core._validate import home


def foreign_gates(semantic_map: SemanticMap) -> Iterator[Finding]:
    for move_id, transition in semantic_map.transitions.items():
        here = home(semantic_map, transition.context_id)
        publication = semantic_map.publications.get(transition.publishes or "")
        inherited = publication.required_gate_id if publication else None
        for gate_id in dict.fromkeys([*(transition.required_gate_id or ()), *(inherited or ())]):
            if (there := semantic_map.gates[gate_id].context_id) and there != here:
                yield Finding(
                    "foreign-gate",
                    ("transitions", move_id),
                    (move_id,),
                    f"{move_id} is in {here}, but its gate {gate_id} was written for {there}",
                    f"use a gate of {here}, or share {gate_id} by removing its context_id",
                )
