"""Finds an origin that the model can supply by itself."""

from collections.abc import Iterator

from fpf_core._analysis.findings import Finding, Step
from fpf_core._compile.program import Program, Source


def self_made_origins(program: Program) -> Iterator[Finding]:
    open_sources = [
        source
        for tool, sources in program.sources_by_tool.items()
        if _is_unvetted(program, tool)
        for source in sources
        if _takes_any_key(source)
    ]
    for move in program.moves.values():
        for provenance in move.origins:
            for source in open_sources:
                name, tool = source.evidence.id, source.place[0]
                if source.key and any(evidence.id == name for evidence in provenance.evidence):
                    yield Finding(
                        "self-made-origin",
                        ("transitions", move.id, "origins", provenance.values.source),
                        (move.id, name, tool),
                        f"{name} is kept under {source.key.source}, which the model chooses,"
                        f" so any value that {tool} does not fail on passes for {move.id}",
                        "take the `key` from the result, or give the source a `valid_if`",
                        [Step(1, tool), Step(2, move.tools[0] if move.tools else move.id, move.id)],
                    )


def _is_unvetted(program: Program, tool: str) -> bool:
    moves = program.moves_by_tool.get(tool, ())
    return not moves or not all(move.may_need_a_person or move.checks for move in moves)


def _takes_any_key(source: Source) -> bool:
    key = source.key
    is_the_models = key and not key.is_python and "args" in key.reads
    return bool(is_the_models and not (source.when or source.valid_if or source.failed_if))
