"""Works out how to call each source for a given key, where the map says enough to tell."""

import re

from fpf_core._base.conditions import Condition
from fpf_core._base.errors import Fault, KeyPath
from fpf_core._base.fields import Fetching
from fpf_core._compile.expressions import Expressions
from fpf_core._compile.program import Recipe
from fpf_core._declare.declarations import Declarations
from fpf_core._declare.primitives import EvidenceSource, MetBy

_ONE_ARGUMENT = re.compile(r"""\s*args(?:\.(\w+)|\[["']([^"'\\]+)["']\])\s*""")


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
