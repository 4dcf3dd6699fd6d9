"""Holds a map and an agent's tools to each other, so that a forgotten tool is found at once."""

from collections.abc import Iterator, Sequence

from langchain_core.tools import BaseTool

from fpf_core import SemanticMap
from fpf_core._base.errors import Fault, KeyPath, unknown
from fpf_core._compile.program import Program
from fpf_langgraph._runtime.wording import MOVE_TOOL

_UNMAPPED = (
    "the tool {!r} is not in the map: name it in a transition, a source or free_tools,"
    ' or pass unmapped_tools="refuse"'
)


class Coverage:
    def __init__(
        self,
        semantic_map: SemanticMap,
        program: Program,
        generated: Sequence[BaseTool],
        *,
        strict: bool,
    ) -> None:
        self._map, self._program, self._generated, self._strict = (
            semantic_map,
            program,
            generated,
            strict,
        )
        self._passed: dict[bool, list[object]] = {}  # an agent asks on every turn

    def check(self, tools: Sequence[object], *, complete: bool = True) -> None:
        """Raises `MapError` unless the map fits the tools. If `complete`, there are no others."""
        if self._passed.get(complete) == tools:
            return
        names = [t.name for t in tools if isinstance(t, BaseTool) and t not in self._generated]
        faults = []
        if self._generated and MOVE_TOOL in names:
            faults.append(Fault((), f"the guard needs the name {MOVE_TOOL!r}: rename that tool"))
        if self._strict:
            faults += [Fault((), _UNMAPPED.format(n)) for n in names if not self._program.covers(n)]
        if self._strict and complete:
            faults += [
                Fault(path, f"the agent lacks this tool: {unknown('tool', name, names)}")
                for path, name in self._mapped_tools()
                if name not in names
            ]
        if faults:
            raise self._map._error(faults)
        self._passed[complete] = list(tools)

    def _mapped_tools(self) -> Iterator[tuple[KeyPath, str]]:
        for move_id, transition in self._map.transitions.items():
            yield from ((("transitions", move_id, "tool"), name) for name in transition.tool)
        for evidence_id, evidence in self._map.evidence.items():
            for source in evidence.sources:
                yield from ((("evidence", evidence_id, "sources"), name) for name in source.tool)
