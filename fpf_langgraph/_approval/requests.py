"""What a person is shown. The outer keys are those of LangChain's `HumanInTheLoopMiddleware`."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from fpf_core import OutcomeKind
from fpf_core._base.json import digest, parsed, quoted
from fpf_core._compile.program import Evidence
from fpf_core._judge.approval import MAX_DENIAL_CHARS
from fpf_core._judge.case import Case
from fpf_core._judge.checks import named
from fpf_langgraph._adapter.channel import Json

REQUEST_FORMAT = 1
DECISIONS = ("approve", "edit", "reject")

_MAX_ARGUMENT_CHARS = 2000
_MAX_EVIDENCE_CHARS = 300
_MOST_RECORDS_SHOWN = 20


class Action(NamedTuple):
    """A call as it is put to a person. `key` ties it to one thread, message and position."""

    key: str
    call_id: str
    tool: str
    args: Json
    case: Case


def approval_request(actions: Sequence[Action], map_sha256: str) -> Json:
    details = [_details(action) for action in actions]
    shown = [(action.key, action.args, reasons_of(action.case)) for action in actions]
    return {
        "action_requests": [
            {"name": action.tool, "args": action.args, "description": _description(action, about)}
            for action, about in zip(actions, details, strict=True)
        ],
        "review_configs": [
            {"action_name": action.tool, "allowed_decisions": list(DECISIONS)} for action in actions
        ],
        "fpf": _header("authorize", shown, actions[0].case, map_sha256)
        | {"deadline": _earliest([about["deadline"] for about in details]), "calls": details},
    }


def question_request(action: Action, evidence: Evidence, key: str, map_sha256: str) -> Json:
    """An ASK for a person, or an AWAIT for an outside event."""
    assert action.case.move
    asks = evidence.when_lacking is OutcomeKind.ASK
    header = _header(
        evidence.when_lacking.value, (action.key, evidence.id, key), action.case, map_sha256
    )
    return {
        "question" if asks else "event": evidence.prompt,
        "fpf": header
        | {"evidence": evidence.id, "key": parsed(key), "move": action.case.move.id}
        | {"call_id": action.call_id, "tool": action.tool, "args": action.args},
    }


def reasons_of(case: Case) -> list[str]:
    """Why a person is needed, as ids. A yes covers only the reasons that were shown."""
    return sorted({f"{reason.guard}:{reason.rule}" for reason in case.escalations})


def _header(kind: str, subject: Any, case: Case, map_sha256: str) -> Json:
    actor = case.at.memory.actor
    return {
        "format": REQUEST_FORMAT,
        "kind": kind,
        "request_id": digest([subject, actor, map_sha256])[:32],
        "map": map_sha256,
        "actor": actor,
    }


def _details(action: Action) -> Json:
    case, move = action.case, action.case.move
    assert move
    records = {(evidence.id, key): (evidence, record) for evidence, key, record in case.relied_on}
    basis = [
        {
            "id": evidence_id,
            "key": parsed(key),
            "summary": _summary(evidence_id, key, record.value),
            "deadline": _time(evidence.lifetime.left(record, case.at)[1]),
        }
        for (evidence_id, key), (evidence, record) in records.items()
    ]
    denial = case.at.memory.denials.get(move.id)
    return {
        "call_id": action.call_id,
        "move": move.id,
        "reasons": [r.message for r in case.escalations if not r.message.startswith("denied ")],
        "evidence": basis,
        "deadline": _earliest([record["deadline"] for record in basis]),
        "alternatives": list(move.alternatives),
        "denials": [] if denial is None else [denial],
        "authorizer_roles": list(move.authorizer_roles or ()),
        "warnings": list(case.warnings),
    }


def _summary(evidence_id: str, key: str, value: Any) -> str:
    name = named(evidence_id, key)
    return name if value is None else f"{name}: {quoted(value, _MAX_EVIDENCE_CHARS)}"


def _description(action: Action, about: Json) -> str:
    """Plain text, one fact a line. Outside data is quoted, so it cannot add a line of its own."""
    assert action.case.move
    basis = [record["summary"] for record in about["evidence"]]
    if (hidden := len(basis) - _MOST_RECORDS_SHOWN) > 0:
        basis[_MOST_RECORDS_SHOWN:] = [f"{hidden} more records"]
    facts = {
        "Will run": [f"{action.tool} {quoted(action.args, _MAX_ARGUMENT_CHARS)}"],
        "Why you are asked": about["reasons"],
        "Evidence": basis,
        "Answer before": [about["deadline"]],
        "Warning": about["warnings"],
        "Denied earlier": [quoted(denial, MAX_DENIAL_CHARS) for denial in about["denials"]],
        "Who may approve": [" or ".join(about["authorizer_roles"])],
        "Safe alternatives": [", ".join(about["alternatives"])],
    }
    lines = [f"{topic}: {fact}" for topic, each in facts.items() for fact in each if fact]
    return "\n".join([" ".join(action.case.move.label.split()) or about["move"], *lines])


def _time(timestamp: float | None) -> str | None:
    if timestamp is None:
        return None
    return datetime.fromtimestamp(timestamp, UTC).isoformat(timespec="seconds")


def _earliest(times: Sequence[str | None]) -> str | None:
    return min(filter(None, times), default=None)
