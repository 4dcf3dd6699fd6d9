"""What the guard reports about each call, and the audit log that keeps it."""

import json
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from fpf_core._seam import Person, Program, Request, Result, Situation
from fpf_core._seam.values import iso_time, parsed

DECISION_FORMAT = 1

Status = Literal[
    "ran",
    "failed",
    "refused",
    "rejected",
    "asked",
    "replayed",
    "unknown",
    "void",
    "withdrawn",
    "voted",
    "expired",
]
# The guard answered the call in its tool's place, and the tool did not run.
NOT_RUN: tuple[Status, ...] = ("refused", "rejected", "expired", "asked")


class Approver(TypedDict):
    id: str | None
    roles: list[str]


class VoteCast(TypedDict):
    by: Approver | None
    type: str
    time: str


class HeldEvidence(TypedDict):
    """One record, without its value. `steps_left` and `stale_at` are None if they do not apply."""

    id: str
    key: Any
    freshness: str
    age_steps: int
    steps_left: int | None
    stale_at: float | None


class GivenEvidence(TypedDict):
    id: str
    key: Any
    value: Any


class ToolResult(TypedDict):
    value: Any
    artifact: Any
    failed: bool  # as the tool said, before any `failed_if`


class Facts(TypedDict):
    """What shadow mode keeps, so that a call can be judged again under another map.

    It is what the host said on the call's turn, its `position` there, and what its tool gave.
    """

    roles: list[str]
    risk_level: str
    constants: dict[str, Any]  # those that the host set for this turn
    evidence: list[GivenEvidence]
    position: NotRequired[int]
    result: NotRequired[ToolResult]


class Decision(TypedDict):
    """One call's verdict (`outcome`) and what became of the call (`status`).

    `slice` and `evidence`, as they were when it was judged, go to `on_decision` only: the stream
    is often passed on to a browser.
    """

    type: Literal["fpf.decision"]
    format: int
    time: str
    mode: str
    map: str
    thread_id: str | None
    step: int
    call_id: str
    tool: str
    args: Any
    move: str | None
    outcome: str
    legal: bool
    reason: str
    blockers: list[dict[str, Any]]
    warnings: list[str]
    alternatives: list[str]
    status: Status
    actor: str | None
    approver: Approver | None
    request_id: str | None
    agent: NotRequired[str | None]
    votes: NotRequired[list[VoteCast]]
    fetched: NotRequired[bool]  # the guard made this call itself, as a lookup
    lookups: NotRequired[list[dict[str, Any]]]  # the calls that would give what is missing
    grant: NotRequired[str]
    confirmation: NotRequired[str]  # the question, if it is the user who is asked
    background: NotRequired[bool]  # the conversation goes on while people are asked
    slice: NotRequired[dict[str, Any]]
    evidence: NotRequired[list[HeldEvidence]]
    facts: NotRequired[Facts]  # in shadow mode, and for `on_decision` only


OnDecision = Callable[[Decision], object]


def approver_of(person: Person | None) -> Approver | None:
    return Approver(id=person.id, roles=list(person.roles)) if person else None


def votes_on(request: Request) -> list[VoteCast]:
    return [
        VoteCast(
            by=approver_of(vote.by),
            type=vote.type,
            time=str(iso_time(vote.time)),
        )
        for vote in request.votes
    ]


def held_evidence(at: Situation) -> list[HeldEvidence]:
    held = []
    for evidence_id, records in sorted(at.memory.evidence.items()):
        evidence = at.program.evidence_named(evidence_id)
        for key, record in sorted(records.items()):
            if not record.problem:
                steps_left, stale_at = evidence.lifetime.left(record, at)
                held.append(
                    HeldEvidence(
                        id=evidence_id,
                        key=parsed(key),
                        freshness=evidence.freshness_of(record, at),
                        age_steps=at.step - record.step,
                        steps_left=steps_left,
                        stale_at=stale_at,
                    )
                )
    return held


def facts_of_the_turn(at: Situation, program: Program) -> Facts:
    from_tools = program.evidence_from_tools()
    published = {m.publication.publication_id for m in program.moves.values() if m.publication}
    given = {n: v for n, v in at.program.constants.items() if v != program.constants[n]}
    return Facts(
        roles=list(at.memory.roles),
        risk_level=at.memory.risk_level,
        constants=at.displayed(given),
        evidence=[
            GivenEvidence(
                id=evidence_id, key=at.displayed(parsed(key)), value=at.displayed(record.value)
            )
            for evidence_id, records in at.memory.evidence.items()
            if evidence_id not in from_tools and evidence_id not in published
            for key, record in records.items()
            if record.step == at.step and not record.problem
        ],
    )


def facts_of_the_call(
    of_its_turn: Facts, at: Situation, position: int, result: Result | None
) -> Facts:
    facts = of_its_turn.copy()
    facts["position"] = position
    if result is not None:
        value, artifact = at.shown([result.value, result.artifact])
        facts["result"] = ToolResult(value=value, artifact=artifact, failed=result.failed)
    return facts


class AuditLog:
    """An `on_decision` that appends each decision to a JSON Lines file. Workers may share one."""

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path)

    def __call__(self, decision: Decision) -> None:
        # One unbuffered append, so that lines from several processes never interleave.
        with self.path.open("ab", buffering=0) as file:
            file.write(json.dumps(decision).encode() + b"\n")
