"""Reads an audit log back as runs: one for each thread, with the decisions as they were made."""

from collections.abc import Iterable
from typing import Any, cast

from pydantic import BaseModel, ValidationError

from fpf_core._json import quoted
from fpf_langgraph._decisions import DECISION_FORMAT, Decision
from fpf_langgraph._replay.records import BadRecord, Record
from fpf_langgraph._replay.runs import Judged, Run, Turn


class _Fields(BaseModel, strict=True, defer_build=True):
    """Only what is shown is checked, so a log may hold more than this release knows of."""


class _Blocker(_Fields):
    rule: str
    message: str


class _Held(_Fields):
    id: str
    key: Any
    freshness: str
    age_steps: int
    steps_left: int | None
    stale_at: float | None


class _Shown(_Fields):
    map: str
    thread_id: str | None
    step: int
    call_id: str | None
    tool: str
    args: Any
    move: str | None
    outcome: str
    legal: bool
    reason: str
    blockers: list[_Blocker]
    warnings: list[str]
    alternatives: list[str]
    status: str
    slice: dict[str, Any] | None = None
    evidence: list[_Held] | None = None


def is_decision(value: Any) -> bool:
    return isinstance(value, dict) and value.get("type") == "fpf.decision"


def read_audit_log(records: Iterable[Record]) -> list[Run]:
    """Threads interleave in a log, so it is read to its end before any run is whole."""
    runs: dict[str | None, Run] = {}
    for record in records:
        decision = _decision(record)
        thread = decision["thread_id"]
        name = "no thread" if thread is None else f"thread {quoted(thread)}"
        _add(runs.setdefault(thread, Run(name, audited=True)), decision)
    return list(runs.values())


def _decision(record: Record) -> Decision:
    line, value, _ = record
    if not is_decision(value):
        raise BadRecord(line, f"expected a decision, as on the lines before, not {quoted(value)}")
    if (found := value.get("format")) != DECISION_FORMAT:
        cause = f"this release reads decision format {DECISION_FORMAT}, not {quoted(found)}"
        raise BadRecord(line, cause)
    try:
        _Shown.model_validate(value)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise BadRecord(line, f"the decision is damaged at {where}: {first['msg']}") from None
    return cast(Decision, value)


def _add(run: Run, decision: Decision) -> None:
    if not run.turns or run.turns[-1].calls[0].decision["step"] != decision["step"]:
        run.turns.append(Turn(slice=decision.get("slice")))
    calls = run.turns[-1].calls
    for call in calls:
        # A pause is logged when it begins and again when it ends. It is still one call.
        if call.decision["status"] == "asked" and call.decision["call_id"] == decision["call_id"]:
            call.decision = decision
            return
    calls.append(Judged(decision))
