"""Compiles evidence: how long it lasts, where it comes from, and how to get it when it lacks."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial

from fpf_core._base.conditions import AFTER_A_CALL, Condition
from fpf_core._base.errors import Fault, KeyPath
from fpf_core._base.fields import Fetching, Floor
from fpf_core._base.formats import WRAPPED_RESULT, expects_a_wrapper
from fpf_core._base.freshness import EVIDENTIARY, Lifetime, SourcesLifetime
from fpf_core._base.outcome import OutcomeKind
from fpf_core._compile.expressions import OF_A_CALL, Expressions
from fpf_core._compile.program import FROM_THE_HOST, Evidence, Recipe, Source
from fpf_core._compile.requirements import (
    evidence_and_name,
    evidence_that_may_forbid,
    requirements_in,
)
from fpf_core._declare.content import texts_in
from fpf_core._declare.declarations import SECTIONS, Declarations
from fpf_core._declare.primitives import (
    EvidencePrimitive,
    EvidenceSource,
    MetBy,
    PublicationPrimitive,
    TransitionPrimitive,
)

_Owners = Mapping[str, Sequence[TransitionPrimitive]]  # by tool

_ONE_ARGUMENT = re.compile(r"""\s*args(?:\.(\w+)|\[["']([^"'\\]+)["']\])\s*""")


def evidence_of(declared: Declarations) -> dict[str, Evidence]:
    """A publication is evidence too, once it is out."""
    owners = defaultdict(list)
    for transition in declared.transitions.values():
        for tool in transition.tool:
            owners[tool].append(transition)
    sources = [source for entry in declared.evidence.values() for source in entry.sources]
    fetched = {tool for source in sources if source.fetch is not False for tool in source.tool}
    forbidding = evidence_that_may_forbid(declared)
    evidence = {
        name: _evidence(entry, owners, fetched, name in forbidding)
        for name, entry in declared.evidence.items()
    }
    return evidence | {name: _published(declared, p) for name, p in declared.publications.items()}


def _lifetime(evidence: EvidencePrimitive | None) -> Lifetime:
    if evidence is None:
        return EVIDENTIARY
    floor = min(evidence.floor, Floor.OPERATIONAL)
    quality = evidence.fidelity * evidence.relevance
    return Lifetime.of(floor, evidence.ttl_steps, evidence.max_age, quality)


def _evidence(
    evidence: EvidencePrimitive, owners: _Owners, fetched_tools: set[str], may_forbid: bool
) -> Evidence:
    tools = _tools_to_offer(evidence, owners)
    if evidence.ask:
        kind, remedy = OutcomeKind.ASK, f"a person is asked when you try: {evidence.ask}"
    elif evidence.awaits:
        kind, remedy = OutcomeKind.AWAIT, f"waits for {evidence.awaits}"
    elif tools:
        kind, remedy = OutcomeKind.COLLECT_EVIDENCE, f"call {' or '.join(tools)}"
    else:
        kind, remedy = OutcomeKind.COLLECT_EVIDENCE, FROM_THE_HOST
    acting = [any(not move.read_only for move in owners.get(tool, ())) for tool in tools]
    return Evidence(
        evidence.evidence_id,
        _lifetime(evidence),
        evidence.accept_stale,
        evidence.write_once,
        kind,
        remedy,
        evidence.ask or evidence.awaits,
        evidence.context_id,
        fetched=any(source.fetch is not False for source in evidence.sources),
        comes_with_a_fetch=any(fetched_tools.intersection(s.tool) for s in evidence.sources),
        may_forbid=may_forbid,
        live=evidence.live,
        shared=evidence.scope == "shared",
        needs_a_move=bool(acting) and all(acting),
    )


def _tools_to_offer(evidence: EvidencePrimitive, owners: _Owners) -> list[str]:
    """The least demanding sources. A write may echo a record, but is no way to go and read it."""

    def demands(move: TransitionPrimitive) -> tuple[bool, ...]:
        circular = evidence.evidence_id in move.required_evidence
        asks = move.requires_human_authorization is not False or bool(move.approval)
        return circular, asks, not move.read_only

    # A free tool demands nothing, and the empty tuple sorts first.
    cost = {
        tool: min(map(demands, owners.get(tool, ())), default=())
        for source in evidence.sources
        for tool in source.tool
    }
    least = min(cost.values(), default=())
    return [tool for tool in cost if cost[tool] == least]


def _published(declared: Declarations, publication: PublicationPrimitive) -> Evidence:
    name = publication.publication_id
    lifetimes = {source: _lifetime(declared.evidence.get(source)) for source in publication.sources}
    moves = [move_id for move_id, t in declared.transitions.items() if t.publishes == name]
    remedy = f"do {' or '.join(moves) or name}"
    lifetime, context_id = SourcesLifetime(lifetimes), publication.context_id
    return Evidence(name, lifetime, remedy=remedy, context_id=context_id, needs_a_move=True)


def _read_through_a_wrapper(declared: Declarations) -> set[str]:
    """The evidence that a map of format 1 reads as `order.result`, and so keeps as MCP sends it."""
    if declared._settings.fpf > 1 or not declared.evidence:
        return set()
    parts = [declared._settings.define, *(getattr(declared, section) for section in SECTIONS)]
    texts = [text for _, text in texts_in(parts) if "result" in text]
    bound = {evidence_and_name(name, declared.evidence) for _, name in requirements_in(declared)}
    return {held for held, name in bound if any(expects_a_wrapper(text, name) for text in texts)}


def sources_by_tool(declared: Declarations, expressions: Expressions) -> dict[str, list[Source]]:
    by_tool, wrapped = defaultdict(list), _read_through_a_wrapper(declared)
    moves = declared.transitions.values()
    reads = {tool for move in moves if move.read_only for tool in move.tool}
    writes = {tool for move in moves for tool in move.tool} - reads
    for evidence_id, evidence in declared.evidence.items():
        lookups = [(t, each) for each in evidence.sources for t in each.tool if t not in writes]
        for at, source in enumerate(evidence.sources):
            path = ("evidence", evidence_id, "sources", at)
            of_item = AFTER_A_CALL if source.each else OF_A_CALL
            whole = WRAPPED_RESULT if evidence_id in wrapped and not source.each else None
            compiled = partial(
                Source,
                expressions.evidence[evidence_id],
                when=expressions.compile(source.when, (*path, "when"), of_item),
                each=expressions.compile(source.each, (*path, "each"), OF_A_CALL),
                key=expressions.key(evidence_id, source.key, (*path, "key"), of_item),
                value=expressions.compile(source.value or whole, (*path, "value"), of_item),
                valid_if=expressions.compile(source.valid_if, (*path, "valid_if"), of_item),
                failed_if=expressions.compile(source.failed_if, (*path, "failed_if"), OF_A_CALL),
                absent_if=expressions.compile(source.absent_if, (*path, "absent_if"), OF_A_CALL),
            )
            for tool in source.tool:
                # A listing is never fuller than the result about one record.
                fuller = [
                    t for t, other in lookups if t != tool and (source.each or not other.each)
                ]
                by_tool[tool].append(compiled(place=(tool, at), may_be_partial=bool(fuller)))
    return dict(by_tool)


def recipes_of(declared: Declarations, expressions: Expressions) -> dict[str, list[Recipe]]:
    transitions = declared.transitions.items()
    writes = {tool: name for name, t in transitions if not t.read_only for tool in t.tool}
    reads = {tool for _, t in transitions if t.read_only for tool in t.tool}
    recipes: dict[str, list[Recipe]] = {}
    for evidence_id, evidence in declared.evidence.items():
        for at, source in enumerate(evidence.sources):
            path = ("evidence", evidence_id, "sources", at, "fetch")
            fetched = source.fetch is not False
            tools = [t for t in source.tool if t not in writes or (fetched and t in reads)]
            for tool in source.tool if fetched else ():
                if tool not in tools:
                    problem = (
                        f"{tool} makes the move {writes[tool]}, and a move is never fetched"
                        " unless it is `read_only`"
                    )
                    expressions.faults.append(Fault(path, problem))
            parameters = parameters_of(source, source.fetch, path, expressions)
            if parameters is not None and tools:
                recipe = Recipe(
                    tools[0], parameters, source.key is not None, fetched, source.each is not None
                )
                recipes.setdefault(evidence_id, []).append(recipe)
    return {name: sorted(found, key=lambda r: not r.fetched) for name, found in recipes.items()}


def argument_of(source: EvidenceSource | MetBy) -> str | None:
    """The argument that is the source's whole key, if one is."""
    argument = _ONE_ARGUMENT.fullmatch(source.key) if isinstance(source.key, str) else None
    return argument[1] or argument[2] if argument else None


def parameters_of(
    source: EvidenceSource | MetBy, how: Fetching, path: KeyPath, expressions: Expressions
) -> dict[str, Condition] | str | None:
    """Compile a `fetch` or a `call`. None if the map does not say how to call the tool."""
    if not isinstance(how, bool):
        parameters = {}
        for name, written in how.items():
            parameter = expressions.compile(written, (*path, name), ["key"] if source.key else [])
            if parameter and not parameter.is_python and "args" in parameter.reads:
                problem = "'args' cannot be read here: the guard knows only the record's `key`"
                expressions.faults.append(Fault((*path, name), problem))
            elif parameter:
                parameters[name] = parameter
        return parameters
    argument = argument_of(source)
    if argument:
        return argument
    if how and source.key:
        problem = (
            "the key is not one argument, so say how to call the tool:"
            f" `{path[-1]}: {{PARAMETER: key}}`, or `{path[-1]}: {{}}` if it takes none"
        )
        expressions.faults.append(Fault(path, problem))
    return {} if how else None
