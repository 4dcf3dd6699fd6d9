"""Holds each expression that reads `args` to the schemas of the tools that it will be asked about.

A condition on an argument that no tool has, or on a value that none takes, is never true. When it
decides whether a person is asked, that turns the lock off in silence.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

from fpf_core._analysis.constants import with_values
from fpf_core._analysis.findings import Finding, listing
from fpf_core._analysis.readings import Reading, readings_in
from fpf_core._analysis.shapes import Shape
from fpf_core._base.errors import KeyPath, nearest
from fpf_core._base.json import quoted
from fpf_core._base.masking import SensitiveFields, folded
from fpf_core._compile.bearing import Bearings
from fpf_core._compile.evidence import argument_of
from fpf_core._declare.content import texts_in
from fpf_core._declare.declarations import Declarations
from fpf_core._declare.primitives import EvidenceSource, MetBy

Schemas = Mapping[str, Mapping[str, Any]]  # the JSON Schema of each tool's arguments

_LIKE_A_SLIP = 0.85  # of difflib's ratio, by which account_name is no slip for account_number


def misread_arguments(declared: Declarations, schemas: Schemas) -> list[Finding]:
    """An expression that several tools share is right if it is right for one of them."""
    findings: list[Finding] = []
    for path, (part, tools) in _parts_and_their_tools(declared).items():
        # A tool that has not been seen may have any argument.
        if all(tool in schemas for tool in tools):
            shape = Shape.of([schemas[tool] for tool in tools])
            for at, text in texts_in(part, path):
                findings += _mistyped_constants(text, declared, shape, at, list(tools))
                for reading in readings_in(text):
                    findings += _misread(reading, shape, at, list(tools))
    findings += _miscalled(declared, schemas)
    findings += _misspelt_sensitive_fields(declared, schemas)
    return list(dict.fromkeys(findings))


def _parts_and_their_tools(declared: Declarations) -> dict[KeyPath, tuple[Any, dict[str, None]]]:
    bearings = Bearings(declared)
    parts: dict[KeyPath, Any] = {}
    tools: dict[KeyPath, dict[str, None]] = defaultdict(dict)

    def note(found: Mapping[KeyPath, Any], names: Sequence[str]) -> None:
        for path, part in found.items():
            # Evidence that a move only reads is about the arguments of its own sources.
            if names and path[0] != "constants" and (path[0], len(path)) != ("evidence", 2):
                parts[path] = part
                tools[path] |= dict.fromkeys(names)

    for move_id, transition in declared.transitions.items():
        own = {}
        for path, part in bearings.on(move_id).items():
            if after := getattr(part, "after", None):  # its `met_by` is about another call
                own[*path, "after"] = after
            elif path[2:3] != ("sources",) and path[0] != "withhold":
                own[path] = part
        note(own, transition.tool)
    for name, commitment in declared.commitments.items():
        if commitment.met_by:
            note({("commitments", name, "met_by"): commitment.met_by}, commitment.met_by.tool)
    for name, entry in declared.withhold.items():
        note({("withhold", name, "until"): entry.until}, entry.tool)
    for name, evidence in declared.evidence.items():
        for at, source in enumerate(evidence.sources):
            path = ("evidence", name, "sources", at)
            own = {path: source, ("failed_if",): declared._settings.failed_if}
            named = bearings.with_what_they_name(own)
            note(
                {p: part for p, part in named.items() if p in own or p[0] == "define"}, source.tool
            )
    return {path: (part, tools[path]) for path, part in parts.items()}


def _misread(reading: Reading, shape: Shape, path: KeyPath, tools: list[str]) -> Iterator[Finding]:
    for depth, step in enumerate(reading.steps):
        inner = shape.within(step)
        if inner is None:
            if step is not None:
                name = reading.spelled(depth + 1)
                message = f"{name} is not an argument of {listing(tools, 'or')}"
                fix = _choice(step, shape.names())
                yield Finding("unknown-argument", path, (str(path[:2][-1]), *tools), message, fix)
            return
        shape = inner
    for value in reading.compared_with:
        if not shape.may_be(value):
            message = f"{reading.spelled()} of {listing(tools, 'or')} is never {quoted(value)}"
            choices = [choice for choice in shape.choices() if isinstance(choice, str)]
            fix = _choice(str(value), choices) if choices else f"it is {shape.describe()}"
            yield Finding("impossible-value", path, (str(path[:2][-1]), *tools), message, fix)


def _mistyped_constants(
    text: str, declared: Declarations, shape: Shape, path: KeyPath, tools: list[str]
) -> Iterator[Finding]:
    """Only the type counts, as a default may be a value that no call has, on purpose."""
    written = readings_in(text)
    for reading in readings_in(with_values(text, declared._settings.constants or {})):
        inner: Shape | None = shape
        for step in reading.steps:
            inner = inner and inner.within(step)
        for value in reading.compared_with if reading not in written else ():
            if inner and not inner.may_have_the_type_of(value):
                message = f"{reading.spelled()} of {listing(tools, 'or')} is never {quoted(value)}"
                fix = f"it is {inner.describe()}, so correct the constant"
                yield Finding("impossible-value", path, (str(path[:2][-1]), *tools), message, fix)


def _miscalled(declared: Declarations, schemas: Schemas) -> Iterator[Finding]:
    """A call that the guard makes fails every time if it lacks an argument, or adds one."""
    calls: dict[KeyPath, tuple[EvidenceSource | MetBy, Any]] = {
        ("evidence", name, "sources", at, "fetch"): (source, source.fetch)
        for name, evidence in declared.evidence.items()
        for at, source in enumerate(evidence.sources)
    }
    for name, commitment in declared.commitments.items():
        if owed := commitment.met_by:
            calls["commitments", name, "met_by", "call"] = owed, owed.call
    for path, (entry, how) in calls.items():
        tool = entry.tool[0]
        if how is False or tool not in schemas:
            continue
        shape, subjects = Shape.of([schemas[tool]]), (str(path[1]), tool)
        for name in () if how is True else how:
            if shape.within(name) is None:
                message, fix = f"{name} is not an argument of {tool}", _choice(name, shape.names())
                yield Finding("unknown-argument", (*path, name), subjects, message, fix)
        passed = [argument_of(entry)] if how is True else list(how)
        omitted = [name for name in schemas[tool].get("required", ()) if name not in passed]
        if omitted:
            message = f"the guard would call {tool} without {listing(omitted, 'or')}"
            fix = f"give each required argument, as in `{path[-1]}: {{PARAMETER: EXPRESSION}}`"
            yield Finding("incomplete-fetch", path, subjects, message, fix)


def _misspelt_sensitive_fields(declared: Declarations, schemas: Schemas) -> Iterator[Finding]:
    """A name that no tool takes may be a result's field, so only a near miss is reported."""
    sensitive = SensitiveFields(declared._settings.sensitive or {})
    for tool, schema in schemas.items() if sensitive.declared else ():
        fields = {folded(name): name for name in _field_names(schema)}
        in_clear = [name for name in fields if not sensitive.masking_of(name)]
        for name in sensitive.declared:
            like_it = get_close_matches(folded(name), in_clear, n=1, cutoff=_LIKE_A_SLIP)
            if like_it and folded(name) not in fields:
                meant = fields[like_it[0]]
                message = f"{name} is not an argument of {tool}, and its {meant} is not hidden"
                path, fix = ("sensitive", name), f"did you mean {meant!r}?"
                yield Finding("unknown-argument", path, (name, tool), message, fix)


def _field_names(schema: Any) -> Iterator[str]:
    """At any depth."""
    if isinstance(schema, Mapping):
        if isinstance(schema.get("properties"), Mapping):
            yield from schema["properties"]
        schema = list(schema.values())
    for part in schema if isinstance(schema, list) else ():
        yield from _field_names(part)


def _choice(given: str, valid: Sequence[str]) -> str:
    meant = nearest(given, valid)
    if meant:
        return f"did you mean {meant!r}?"
    return f"choose from {listing(valid)}" if valid else "take it out: there is nothing to read"
