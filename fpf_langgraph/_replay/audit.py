"""Reads an audit log back as runs: one for each thread, with the decisions as they were made."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

from pydantic import TypeAdapter, ValidationError

from fpf_core import Reading
from fpf_core._seam.values import RISK_LEVELS, compact, quoted
from fpf_langgraph._replay.records import BadRecord, Record
from fpf_langgraph._replay.reviews import WAITING, review_of
from fpf_langgraph._replay.runs import Judged, Run, Turn
from fpf_langgraph._runtime.decisions import DECISION_FORMAT, Decision

_DECISION = TypeAdapter(Decision)
_READINGS = TypeAdapter(list[Reading])


def is_decision(value: Any) -> bool:
    return isinstance(value, dict) and value.get("type") == "fpf.decision"


def begins_a_log(value: Any) -> bool:
    return is_decision(value[0] if isinstance(value, list) and value else value)


def read_audit_log(records: Iterable[Record]) -> list[Run]:
    """Threads interleave in a log, so it is read to its end before any run is whole."""
    runs: list[Run] = []
    latest: dict[str, Run] = {}
    waiting: dict[tuple[int, str | None], Turn] = {}  # by run and request
    for record in _one_by_one(records):
        decision = _decision(record)
        name = _run_name(decision)
        if name not in latest or _starts_over(latest[name], decision):
            latest[name] = Run(name, audited=True)
            runs.append(latest[name])
        request = id(latest[name]), decision["request_id"]
        turn = _add(latest[name], decision, waiting.pop(request, None))
        if decision["request_id"] and decision["status"] in WAITING:
            waiting[request] = turn
    for run in runs:
        for turn in run.turns:
            if all("facts" in call.decision for call in turn.calls):
                turn.calls = _as_proposed(turn.calls)
            for call in turn.calls:
                history = [*call.earlier, call.decision]
                # A review may outlast its turn. Only the first release, whose decisions name no
                # `agent`, withdrew a request without saying so.
                overtaken = turn is not run.turns[-1] and "agent" not in call.decision
                call.review = review_of(history, overtaken=overtaken)
    return runs


def _one_by_one(records: Iterable[Record]) -> Iterator[Record]:
    """A log that has been through `jq -s`, or a database, is one list."""
    for record in records:
        values = record.value if isinstance(record.value, list) else [record.value]
        yield from (record._replace(value=value) for value in values)


def _as_proposed(calls: list[Judged]) -> list[Judged]:
    """Calls are logged as they end, and once more if their task is run again."""
    latest = {}
    for at, call in enumerate(calls):
        facts = call.decision["facts"]
        latest[facts.get("position", at), call.decision["call_id"]] = call
        if "result" in facts:
            value = facts["result"]["value"]
            call.result = value if isinstance(value, str) else compact(value)
    return [latest[key] for key in sorted(latest)]


def _run_name(decision: Mapping[str, Any]) -> str:
    """Each agent of a thread counts its own steps."""
    thread, agent = decision["thread_id"], decision.get("agent")
    name = "no thread" if thread is None else f"thread {compact(thread)}"
    return f"{name}, agent {compact(agent)}" if agent else name


def _starts_over(run: Run, decision: Decision) -> bool:
    """With no checkpointer, every invocation counts its steps from 0, at a time of its own."""
    last = run.turns[-1].calls[-1].decision
    is_first = decision["thread_id"] is None and decision["step"] == 0
    return is_first and (last["step"], last["time"]) != (0, decision["time"])


def _decision(record: Record) -> Decision:
    line, value, _ = record
    if not is_decision(value):
        raise BadRecord(line, f"expected a decision, as on the lines before, not {quoted(value)}")
    found = value.get("format")
    if found != DECISION_FORMAT:
        cause = f"this release reads decision format {DECISION_FORMAT}, not {quoted(found)}"
        raise BadRecord(line, cause)
    try:
        decision = _DECISION.validate_python(value)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise BadRecord(line, f"the decision is damaged at {where}: {first['msg']}") from None
    damage = _damage(decision)
    if damage:
        raise BadRecord(line, f"the decision is damaged at {damage}")
    return decision


def _damage(decision: Decision) -> str | None:
    """What its types do not rule out."""
    for blocker in decision["blockers"]:
        if not isinstance(blocker.get("cites", []), list):
            return "blockers: what each cites is a list"
        if not all(isinstance(blocker.get(key), str) for key in ("rule", "message")):
            return "blockers: each has a rule and a message"
        try:
            _READINGS.validate_python(blocker.get("values", []))
        except ValidationError:
            return "blockers: each of their values has a name and a value"
    if "facts" in decision and decision["facts"]["risk_level"] not in RISK_LEVELS:
        return "facts.risk_level: there is no such level"
    try:
        has_a_zone = datetime.fromisoformat(decision["time"]).tzinfo is not None
    except ValueError:
        has_a_zone = False
    return None if has_a_zone else "time: expected ISO 8601, with a time zone"


def _add(run: Run, decision: Decision, asked_in: Turn | None) -> Turn:
    """Put a decision in its turn, and return that.

    A pause is logged when it begins, and again when it ends. That may be many turns after the one
    that it was `asked_in`, if the conversation went on meanwhile.
    """
    judged = Judged.of(decision)
    last = run.turns[-1] if run.turns else None
    is_new = last is None or last.calls[0].decision["step"] != decision["step"]
    is_withdrawal = decision["status"] == "withdrawn"  # which the next turn reports
    for turn in filter(None, [asked_in, last if is_withdrawal or not is_new else None]):
        for call in turn.calls:
            if _goes_on(call.decision, decision):
                decision["step"] = call.decision["step"]
                judged.earlier = (*call.earlier, call.decision)
                turn.calls = [*(other for other in turn.calls if other is not call), judged]
                return turn
    if is_new:
        run.turns.append(Turn(slice=decision.get("slice")))
    run.turns[-1].calls.append(judged)
    return run.turns[-1]


def _goes_on(earlier: Decision, later: Decision) -> bool:
    """Where a provider gives no ids, only its arguments tell a call from its siblings."""
    if earlier["status"] not in WAITING or earlier["call_id"] != later["call_id"]:
        return False
    is_same = (earlier["tool"], earlier["args"]) == (later["tool"], later["args"])
    return bool(later["call_id"] or is_same or (later["request_id"] and later["status"] != "asked"))
