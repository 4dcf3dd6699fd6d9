"""Reads an audit log back as runs: one for each thread, with the decisions as they were made."""

from collections.abc import Iterable
from typing import Any

from pydantic import TypeAdapter, ValidationError

from fpf_core._base.json import quoted
from fpf_langgraph._replay.records import BadRecord, Record
from fpf_langgraph._replay.runs import Judged, Run, Turn
from fpf_langgraph._runtime.decisions import DECISION_FORMAT, Decision

_DECISION = TypeAdapter(Decision)


def is_decision(value: Any) -> bool:
    return isinstance(value, dict) and value.get("type") == "fpf.decision"


def read_audit_log(records: Iterable[Record]) -> list[Run]:
    """Threads interleave in a log, so it is read to its end before any run is whole."""
    runs: list[Run] = []
    latest: dict[str | None, Run] = {}
    for record in records:
        decision = _decision(record)
        thread, run = decision["thread_id"], latest.get(decision["thread_id"])
        if run is None or (thread is None and _starts_over(run, decision)):
            name = "no thread" if thread is None else f"thread {quoted(thread)}"
            runs.append(run := Run(name, audited=True))
            latest[thread] = run
        _add(run, decision)
    return runs


def _starts_over(run: Run, decision: Decision) -> bool:
    """With no checkpointer, every invocation counts its steps from 0, at a time of its own."""
    last = run.turns[-1].calls[-1].decision
    return decision["step"] == 0 and (last["step"], last["time"]) != (0, decision["time"])


def _decision(record: Record) -> Decision:
    line, value, _ = record
    if not is_decision(value):
        raise BadRecord(line, f"expected a decision, as on the lines before, not {quoted(value)}")
    if (found := value.get("format")) != DECISION_FORMAT:
        cause = f"this release reads decision format {DECISION_FORMAT}, not {quoted(found)}"
        raise BadRecord(line, cause)
    try:
        decision = _DECISION.validate_python(value)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise BadRecord(line, f"the decision is damaged at {where}: {first['msg']}") from None
    if not all("rule" in blocker and "message" in blocker for blocker in decision["blockers"]):
        raise BadRecord(line, "the decision is damaged at blockers: each has a rule and a message")
    return decision


def _add(run: Run, decision: Decision) -> None:
    if not run.turns or run.turns[-1].calls[0].decision["step"] != decision["step"]:
        run.turns.append(Turn(slice=decision.get("slice")))
    turn = run.turns[-1]
    # A pause is logged when it begins, and again in its place among the calls when it ends.
    pause = ("asked", decision["call_id"])
    turn.calls = [c for c in turn.calls if (c.decision["status"], c.decision["call_id"]) != pause]
    turn.calls.append(Judged.of(decision))
