"""Finds the evidence whose keys are secrets.

A record that one tool files under `args.number` must be found by a move that asks for
`args.card_number`. So if one key of some evidence reads a sensitive field, all are fingerprints.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress

from fpf_core._base.masking import SensitiveFields
from fpf_core._compile.requirements import evidence_and_name
from fpf_core._declare.content import fields_in
from fpf_core._declare.declarations import Declarations
from fpf_core._declare.origins import rule_of

_ASKING = ("required_evidence", "optional_evidence")


def keyed_by_secrets(
    declared: Declarations, sensitive: SensitiveFields, expanded: Callable[[str], str]
) -> frozenset[str]:
    found = set()
    for evidence_id, key in keys_in(declared):
        with suppress(ValueError):  # compiling it reports that
            if isinstance(key, str) and sensitive.name.search(expanded(key)):
                found.add(evidence_id)
    return frozenset(found)


def keys_in(declared: Declarations) -> Iterator[tuple[str, object]]:
    """Each expression that gives a key of some evidence, with the id of that evidence."""
    for evidence_id, evidence in declared.evidence.items():
        yield from ((evidence_id, source.key) for source in evidence.sources)
        yield from ((evidence_id, drop.key) for drop in evidence.invalidated_by)
    for transition in declared.transitions.values():
        for values, origins in transition.origins.items():  # each value is looked for as a key
            names = (origin for origin in rule_of(origins).from_ if isinstance(origin, str))
            yield from ((name, values) for name in names if name in declared.evidence)
    asking = [declared.transitions, declared.gates, declared.commitments]
    requirements = [found for at, found in fields_in(asking) if at and at[-1] in _ASKING]
    requirements += [each.sources for each in declared.publications.values()]
    requirements += [each.until for each in declared.withhold.values()]
    for required in requirements:
        for written, key in required.items() if isinstance(required, dict) else ():
            yield evidence_and_name(written, declared.evidence)[0], key
