"""What a decision in shadow mode keeps, so that its call can be judged again under another map."""

from typing import Any, NotRequired

from typing_extensions import TypedDict

from fpf_core._seam import Program, Result, Situation
from fpf_core._seam.values import parsed


class GivenEvidence(TypedDict):
    id: str
    key: Any
    value: Any


class ToolResult(TypedDict):
    value: Any
    artifact: Any
    failed: bool  # as the tool said, before any `failed_if`


class Facts(TypedDict):
    """What the host said on the call's turn, its `position` there, and what its tool gave."""

    roles: list[str]
    risk_level: str
    constants: dict[str, Any]  # those that the host set for this turn
    evidence: list[GivenEvidence]
    position: NotRequired[int]
    result: NotRequired[ToolResult]


def facts_of_the_turn(at: Situation, program: Program) -> Facts:
    from_tools = program.evidence_from_tools()
    published = {m.publication.publication_id for m in program.moves.values() if m.publication}
    return Facts(
        roles=list(at.memory.roles),
        risk_level=at.memory.risk_level,
        constants={n: v for n, v in at.program.constants.items() if v != program.constants[n]},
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
