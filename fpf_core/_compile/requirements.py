"""Where a map asks for evidence, and under what names."""

from collections.abc import Container, Iterable, Iterator

from fpf_core._base.errors import KeyPath
from fpf_core._declare.declarations import Declarations
from fpf_core._declare.logic import EvidenceFresh, GatePasses, facts_in
from fpf_core._declare.primitives import CheckBranch, GateCheck


def evidence_and_name(written: str, evidence_ids: Container[str]) -> tuple[str, str]:
    """Read `account as payer`, which binds the evidence under a name of its own."""
    evidence_id, _, name = written.rpartition(" as ")
    if written not in evidence_ids and evidence_id.strip() in evidence_ids:
        return evidence_id.strip(), name.strip()
    return written, written


def checks_in(declared: Declarations) -> Iterator[tuple[KeyPath, GateCheck | CheckBranch]]:
    """Every check of a gate or a transition, and every branch of one."""
    for section in ("gates", "transitions"):
        for name, owner in getattr(declared, section).items():
            for check in owner.checks:
                yield from _with_branches((section, name, "checks", check.check_id), check)


def _with_branches(
    path: KeyPath, check: GateCheck | CheckBranch
) -> Iterator[tuple[KeyPath, GateCheck | CheckBranch]]:
    yield path, check
    for key in ("all_of", "any_of"):
        for at, branch in enumerate(getattr(check, key) or ()):
            yield from _with_branches((*path, key, at), branch)


def requirements_in(declared: Declarations) -> Iterator[tuple[KeyPath, str]]:
    """Each piece of evidence that anything asks for, as it is written, with where that is."""
    transitions = [(("transitions", name), t) for name, t in declared.transitions.items()]
    for path, entry in (*transitions, *checks_in(declared)):
        if entry.required_evidence:
            yield from _each((*path, "required_evidence"), entry.required_evidence)
        if entry.optional_evidence:
            yield from _each((*path, "optional_evidence"), entry.optional_evidence)
    for name, commitment in declared.commitments.items():
        yield from _each(("commitments", name, "required_evidence"), commitment.required_evidence)
    for name, publication in declared.publications.items():
        yield from _each(("publications", name, "sources"), publication.sources)
    for name, withholding in declared.withhold.items():
        yield from _each(("withhold", name, "until"), withholding.until)


def evidence_that_may_forbid(declared: Declarations) -> set[str]:
    """The evidence of which a missing record can let a move through."""
    facts = [fact for rule in declared.rules.values() for fact in facts_in(rule.condition)]
    asked_gates = {("gates", fact.subject) for fact in facts if isinstance(fact, GatePasses)}
    owners = [
        ((section, name), entry)
        for section in ("transitions", "commitments")
        for name, entry in getattr(declared, section).items()
    ]
    written: list[str] = []
    for path, entry in (*owners, *checks_in(declared)):
        written += getattr(entry, "optional_evidence", ())  # a commitment has none
        for name, key in entry.required_evidence.items():
            if key == "*" or path[:2] in asked_gates:
                written.append(name)
    fresh = {fact.subject for fact in facts if isinstance(fact, EvidenceFresh)}
    return fresh | {evidence_and_name(name, declared.evidence)[0] for name in written}


def _each(path: KeyPath, names: Iterable[str]) -> Iterator[tuple[KeyPath, str]]:
    return (((*path, name), name) for name in names)
