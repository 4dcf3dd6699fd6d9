"""Runs every check on a map, and applies its waivers."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from fpf_core._analysis.alternatives import false_comforts
from fpf_core._analysis.borrowing import foreign_gates
from fpf_core._analysis.causes import dead_ends
from fpf_core._analysis.findings import Finding
from fpf_core._analysis.footprints import Footprints
from fpf_core._analysis.locks import open_doors
from fpf_core._analysis.proofs import judge_claim
from fpf_core._analysis.reachability import Reachability
from fpf_core._base.errors import Fault
from fpf_core._compile.compiler import compile_map
from fpf_core._declare.declarations import Declarations


@dataclass(frozen=True, slots=True)
class Report:
    findings: list[Finding]
    waived: list[Finding]
    proved: list[str]  # ids of claims

    def summary(self) -> str:
        counts = [
            _counted(len(self.findings), "finding") if self.findings else "no findings",
            f"{len(self.waived)} waived" * bool(self.waived),
            f"{_counted(len(self.proved), 'claim')} proved" * bool(self.proved),
        ]
        return ", ".join(filter(None, counts))


def check_map(semantic_map: Declarations, about_tools: Iterable[Finding] = ()) -> Report:
    """Raises `MapError` if the map is not valid, or does not say where runs start.

    `about_tools` is what was found by holding the map to real tools. It is waived like the rest.
    """
    program = compile_map(semantic_map)
    context = program.contexts.get(program.start_context)  # type: ignore[arg-type]
    if context is None or (context.states and program.start_state is None):
        raise semantic_map._error([Fault(("start",), "a map cannot be checked without a start")])
    footprints = Footprints(program)
    reach = Reachability(footprints)
    found = [*dead_ends(reach), *open_doors(semantic_map, reach), *false_comforts(reach)]
    found += foreign_gates(semantic_map, program)
    found += about_tools
    proved = []
    for claim in semantic_map.claims.values():
        if breaches := list(judge_claim(footprints, claim)):
            found += breaches
        else:
            proved.append(claim.claim_id)

    accepted = {(w.code, name) for w in semantic_map.waivers.values() for name in w.subject}
    findings, waived = list(_idle_waivers(semantic_map, found)), list[Finding]()
    for finding in found:
        covered = [(finding.code, name) in accepted for name in finding.subjects]
        (waived if any(covered) else findings).append(finding)
    return Report(located(semantic_map, findings), located(semantic_map, waived), proved)


def _idle_waivers(semantic_map: Declarations, found: list[Finding]) -> Iterator[Finding]:
    """A waiver that outlives its finding would hide the next one."""
    needed = {(finding.code, name) for finding in found for name in finding.subjects}
    for waiver_id, waiver in semantic_map.waivers.items():
        for at, name in enumerate(waiver.subject):
            if (waiver.code, name) not in needed:
                yield Finding(
                    "unused-waiver",
                    ("waivers", waiver_id, "subject", at),
                    (waiver_id,),
                    f"the waiver {waiver_id} waives nothing: {name} has no {waiver.code} finding",
                    f"take {name} out of it, or remove it",
                )


def located(semantic_map: Declarations, findings: list[Finding]) -> list[Finding]:
    if semantic_map._document is None:
        return findings
    places = [semantic_map._document.place_of(finding.path) for finding in findings]
    placed = [replace(f, file=at[0], line=at[1]) for f, at in zip(findings, places, strict=True)]
    return sorted(placed, key=lambda finding: (finding.file or "", finding.line or 0))


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
