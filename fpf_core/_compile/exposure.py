"""Finds where a value that must stay hidden could turn up again.

A record that one tool files under `args.number` must be found by a move that asks for
`args.card_number`. So if one key of some evidence reads a sensitive field, all are fingerprints.

Evidence keeps whole results, and refusals name keys and figures. In doubt, an expression is taken
to give a value that is withheld from the model.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from fpf_core._base.masking import SensitiveFields
from fpf_core._base.syntax import names_in, paths_in
from fpf_core._compile.requirements import evidence_and_name, requirements_in
from fpf_core._declare.content import fields_in
from fpf_core._declare.declarations import Declarations
from fpf_core._declare.origins import rule_of
from fpf_core._declare.primitives import Withholding

_ASKING = ("required_evidence", "optional_evidence")

_OF_A_RESULT = ("result", "artifact", "item")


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


class Exposure:
    """What one entry of `withhold` reaches: the variables that hold its tools' results."""

    def __init__(
        self, declared: Declarations, entry: Withholding, expanded: Callable[[str], str]
    ) -> None:
        self.fields = SensitiveFields(dict.fromkeys(entry.fields, "drop"))
        self._map, self._expanded = declared, expanded
        self._sources = [
            (evidence_id, source)
            for evidence_id, evidence in declared.evidence.items()
            for source in evidence.sources
            if not set(source.tool).isdisjoint(entry.tool)
        ]
        self.variables = self._variables_of(evidence_id for evidence_id, _ in self._sources)
        self.whole = self._variables_of(
            evidence_id for evidence_id, source in self._sources if _is_all(source.value or "item")
        )
        self.reshaped: frozenset[str] = frozenset()
        self.reshaped = self._variables_of(
            evidence_id
            for evidence_id, source in self._sources
            if self._picks_it(source.each) or self._picks_it(source.value)
        )
        self.keys = frozenset(
            evidence_id
            for evidence_id, source in self._sources
            if self.reaches(source.key, _OF_A_RESULT) or self._picks_it(source.each)
        )

    def reaches(self, source: object, results: Iterable[str] = ()) -> bool:
        """Whether an expression may give a withheld value. `results` also hold the tools' data."""
        if not isinstance(source, str):
            return callable(source)
        try:
            source = self._expanded(source)
        except ValueError:  # compiling it reports that
            return True
        holders, read = self.variables.union(results), names_in(source)
        if holders.isdisjoint(read):
            return False
        takes_all = any(path[0] in holders and not path[1:] for path in paths_in(source))
        is_named = self.fields.name.search(source) or not self.reshaped.isdisjoint(read)
        return bool(is_named) or takes_all

    def is_read_by(self, source: str) -> bool:
        """Whether an expression certainly reads one of the fields, as `customer.phone` does."""
        paths = (path for path in paths_in(source) if path[0] in self.variables)
        return any(self.fields.masking_of(name) for path in paths for name in path[1:])

    def evidence_keyed_by_it(self) -> frozenset[str]:
        """By its own sources, or by a move that asks for the record under a withheld value."""
        return self.keys.union(name for name, key in keys_in(self._map) if self.reaches(key))

    def _picks_it(self, source: object) -> bool:
        """A source that keeps a result as it is keeps the fields under their own names."""
        return not _is_all(source) and self.reaches(source, _OF_A_RESULT)

    def _variables_of(self, evidence_ids: Iterable[str]) -> frozenset[str]:
        ids, known = frozenset(evidence_ids), self._map.evidence
        bound = (evidence_and_name(written, known) for _, written in requirements_in(self._map))
        return ids.union(name for evidence_id, name in bound if evidence_id in ids)


def _is_all(source: object) -> bool:
    return isinstance(source, str) and source.strip() in _OF_A_RESULT
