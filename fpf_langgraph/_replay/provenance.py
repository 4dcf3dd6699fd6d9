"""Finds the call that gave a piece of evidence, from a run's decisions alone.

So it serves an audit log as well as a replay. A record's age gives the turn in which it was gained,
and its key tells apart the calls of that turn.
"""

from collections.abc import Sequence
from typing import Any

from fpf_core._seam import Program
from fpf_core._seam.values import canonical, compact
from fpf_langgraph._replay.runs import Judged
from fpf_langgraph._runtime.decisions import Decision


def givers(
    program: Program, earlier: Sequence[Judged], decision: Decision, evidence_id: str, key: Any
) -> list[int]:
    """The numbers of the `earlier` calls that gave the records read. The host's have none.

    `key` is one key, a list of them, or None for every record that is held.
    """
    candidates = [
        number
        for number, call in enumerate(earlier)
        if call.decision["status"] in ("ran", "replayed")
        and any(
            source.evidence.id == evidence_id
            for source in program.sources_by_tool.get(call.decision["tool"], ())
        )
    ]
    held = [record for record in decision.get("evidence", ()) if record["id"] == evidence_id]
    steps = {canonical(r["key"]): decision["step"] - r["age_steps"] - 1 for r in held}
    keys = [record["key"] for record in held] if key is None else key
    found = set()
    for each in keys if isinstance(keys, list) else [keys]:
        step = steps.get(canonical(each))
        in_turn = [number for number in candidates if earlier[number].decision["step"] == step]
        naming = [number for number in in_turn or candidates if _names(earlier[number], each)]
        found.update((naming or in_turn)[-1:])
    return sorted(found)


def _names(call: Judged, key: Any) -> bool:
    parts = key.values() if isinstance(key, dict) else [key]
    text = compact(call.decision["args"]) + (call.result or "")
    return all(compact(part) in text for part in parts)
