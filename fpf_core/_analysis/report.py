"""Runs every check on a map, and applies its waivers."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from fpf_core._analysis.alternatives import false_comforts
from fpf_core._analysis.causes import dead_ends
from fpf_core._analysis.constants import incomparable_constants
from fpf_core._analysis.debts import unmeetable_commitments
from fpf_core._analysis.findings import Finding, is_waived, located
from fpf_core._analysis.footprints import Footprints
from fpf_core._analysis.lints import foreign_gates, idle_keys, self_made_origins
from fpf_core._analysis.locks import open_doors
from fpf_core._analysis.proofs import judge_claim
from fpf_core._analysis.reachability import Reachability
from fpf_core._base.errors import Fault
from fpf_core._compile.compiler import compile_map
from fpf_core._declare.claims import ABOUT_TOOLS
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


def check_map(
    semantic_map: Declarations,
    about_tools: list[Finding] | None = None,
    about_policy: Iterable[Finding] = (),
) -> Report:
    """Raises `MapError` if the map is not valid, or does not say where runs start.

    `about_tools` is what was found by holding the map to real tools. It is waived like the rest.
    `about_policy` is the same for the written policy.
    """
    program = compile_map(semantic_map)
    context = program.contexts.get(program.start_context)  # type: ignore[arg-type]
    if context is None or (context.states and program.start_state is None):
        raise semantic_map._error([Fault(("start",), "a map cannot be checked without a start")])
    footprints = Footprints(program)
    reach = Reachability(footprints)
    found = [*dead_ends(reach), *open_doors(semantic_map, reach), *false_comforts(reach)]
    found += unmeetable_commitments(reach)
    found += foreign_gates(semantic_map, program)
    found += incomparable_constants(semantic_map)
    found += idle_keys(program)
    found += self_made_origins(program)
    found += [*(about_tools or ()), *about_policy]
    proved = []
    for claim in semantic_map.claims.values():
        breaches = list(judge_claim(footprints, claim))
        if breaches:
            found += breaches
        else:
            proved.append(claim.claim_id)

    not_sought = ABOUT_TOOLS if about_tools is None else ()
    findings, waived = list(_idle_waivers(semantic_map, found, not_sought)), list[Finding]()
    for finding in found:
        (waived if is_waived(semantic_map, finding) else findings).append(finding)
    return Report(located(semantic_map, findings), located(semantic_map, waived), proved)


def _idle_waivers(
    semantic_map: Declarations, found: list[Finding], not_sought: Collection[str]
) -> Iterator[Finding]:
    """A waiver that outlives its finding would hide the next one."""
    needed = {(finding.code, name) for finding in found for name in finding.subjects}
    for waiver_id, waiver in semantic_map.waivers.items():
        for at, name in enumerate(waiver.subject):
            if (waiver.code, name) not in needed and waiver.code not in not_sought:
                yield Finding(
                    "unused-waiver",
                    ("waivers", waiver_id, "subject", at),
                    (waiver_id,),
                    f"the waiver {waiver_id} waives nothing: {name} has no {waiver.code} finding",
                    f"take {name} out of it, or remove it",
                )


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
