"""Hides a map's sensitive fields in a run that has been judged, before anything prints it."""

from typing import Any

from fpf_core._seam import Program
from fpf_core._seam.sensitive import STARS, Masker
from fpf_core._seam.values import plain
from fpf_langgraph._replay.runs import Run

# The keys of a decision that outside data can reach.
_DATA = ("args", "facts", "lookups", "evidence", "slice")


def hide_secrets(run: Run, program: Program) -> Run:
    if program.sensitive:
        masker = Masker(program.sensitive, run.vault)
        # A user may say a number long before any field names it, so all are learned first.
        for judged in run.calls():
            _shown(masker, judged.result)
            for decision in (*judged.earlier, judged.decision):
                _shown(masker, [decision["args"], decision.get("facts")])
        _hide_in_run(masker, run)
    return run


def _hide_in_run(masker: Masker, run: Run) -> None:
    run.system_prompt, run.last_heard = _shown(masker, [run.system_prompt, run.last_heard])
    for turn in run.turns:
        turn.heard, turn.said, turn.news = _shown(masker, [turn.heard, turn.said, turn.news])
    for judged in run.calls():
        judged.result, judged.advice = _shown(masker, [judged.result, judged.advice])
        for decision in (*judged.earlier, judged.decision):
            _hide_in_decision(masker, decision)


def _hide_in_decision(masker: Masker, decision: Any) -> None:
    """One from an audit log may be older than the map's `sensitive`."""
    decision.update({key: _shown(masker, decision[key]) for key in _DATA if key in decision})
    decision["reason"] = masker.sentence(decision["reason"])
    decision["warnings"] = list(map(masker.sentence, decision["warnings"]))
    for blocker in decision["blockers"]:
        blocker["message"] = masker.sentence(blocker["message"])
        for reading in blocker.get("values", ()):
            reading["value"], reading["key"] = _shown(masker, [reading["value"], reading["key"]])


def _shown(masker: Masker, value: Any) -> Any:
    try:
        return masker.shown(plain(value))
    except ValueError:  # too deep to search
        return STARS
