"""Holds a map and an agent's tools to each other, so that a forgotten tool is found at once.

What is sure to be a fault raises. What only looks like one is a warning and, if a lock would be off
were it true, calls of that tool are refused until the map or the agent is mended.
"""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any
from weakref import WeakValueDictionary

from langchain_core.tools import BaseTool

from fpf_core._seam.authoring import Fault, Finding, misread_arguments, unwaived
from fpf_core._seam.values import GuardWarning, unknown
from fpf_langgraph._adapter.arguments import argument_schema
from fpf_langgraph._adapter.delegation import Graph, graphs_behind, unguarded_tools
from fpf_langgraph._adapter.toolbox import is_generated
from fpf_langgraph._runtime.policy import Policy

_UNMAPPED = (
    "the tool {!r} is not in the map: name it in a transition, a source or free_tools,"
    ' or pass unmapped_tools="refuse"'
)
_UNGUARDED = (
    "{way} leads to the agent {agent!r}, which has no guard and can run {tools}: give it this guard"
    " too, or use fpf_langgraph.deepagents.create_guarded_deep_agent. Until then, a free tool that"
    " leads to one of the map's moves is refused"
)
_RESERVED = "the guard needs the name {!r}: rename that tool"
_IS_A_WAY_ROUND = "it leads to an agent that has no guard"
_IS_MISREAD = "the map does not fit this tool's arguments"
_DECIDE_NOTHING = {"sensitive", "fetch", "call", "explain", "say", "tell_user"}  # or fail closed
_MOST_TOOLS_NAMED = 5


class Coverage:
    def __init__(self, policy: Policy, generated: Sequence[BaseTool], *, strict: bool) -> None:
        self._map, self._program, self._barred = policy.map, policy.program, policy.barred
        self._reserved, self._strict = [tool.name for tool in generated], strict
        self._may_lack_tools = policy.shares_state  # so an agent yet to be met may have any tool
        self._elsewhere: set[str] = set()  # the tools of all agents that were built with the guard
        self._passed: dict[bool, list[object]] = {}  # an agent asks on every turn
        self._unseen = {name for _, name in policy.map._named_tools()}
        self._schemas: dict[str, Mapping[str, Any]] = {}
        self._warned: set[Finding] = set()
        self._followed = WeakValueDictionary[int, BaseTool]()
        self._unguarded: set[tuple[str, ...]] = set()  # the tools of each agent warned of

    def check(self, tools: Sequence[object], *, complete: bool = True) -> None:
        """Raises `MapError` unless the map fits the tools. If `complete`, there are no others.

        Warns of each condition that reads an argument which its tools do not have.
        """
        if self._passed.get(complete) == tools:
            return
        names = [t.name for t in tools if isinstance(t, BaseTool) and not is_generated(t)]
        faults = [Fault((), _RESERVED.format(name)) for name in self._reserved if name in names]
        if self._strict:
            faults += [Fault((), _UNMAPPED.format(n)) for n in names if not self._program.covers(n)]
        if self._strict and complete and not self._may_lack_tools:
            faults += [
                Fault(path, f"the agent lacks this tool: {unknown('tool', name, names)}")
                for path, name in self._map._named_tools()
                if name not in names and name not in self._elsewhere
            ]
        if faults:
            raise self._map._error(faults)
        self._warn_of_misread_arguments(t for t in tools if isinstance(t, BaseTool))
        self._follow(t for t in tools if isinstance(t, BaseTool))
        self._passed[complete] = list(tools)

    def allow_for_tools_elsewhere(self) -> None:
        """The application runs some, and says which only as it goes."""
        self._may_lack_tools = True

    def note_an_agents(self, names: Iterable[str]) -> None:
        """Of several agents with one guard, it is enough that one has a tool that the map names."""
        self._elsewhere.update(names)

    def warn_of_unguarded(self, graphs: Iterable[Graph], way: str) -> None:
        """Warn of each that runs, with no guard, a tool which the map does not leave free."""
        program = self._program
        for graph in graphs:
            names = unguarded_tools(graph)
            moves = [name for name in names if name in program.moves_by_tool]
            at_stake = (*moves, *(name for name in names if not program.covers(name)))
            if at_stake and at_stake not in self._unguarded:
                self._unguarded.add(at_stake)
                tools = ", ".join(at_stake[:_MOST_TOOLS_NAMED])
                message = _UNGUARDED.format(way=way, agent=graph.name, tools=tools)
                warnings.warn(message, GuardWarning, stacklevel=4)

    def _follow(self, tools: Iterable[BaseTool]) -> None:
        for tool in tools:
            if id(tool) not in self._followed:
                graphs, moves = list(graphs_behind(tool)), self._program.moves_by_tool
                behind = (name for graph in graphs for name in unguarded_tools(graph))
                # A tool that is itself a move has a lock of its own before all that it leads to.
                if tool.name not in moves and any(name in moves for name in behind):
                    self._barred[tool.name] = _IS_A_WAY_ROUND
                self._followed[id(tool)] = tool
                self.warn_of_unguarded(graphs, f"the tool {tool.name!r}")

    def check_like(self, earlier: "Coverage") -> None:
        """Check the tools that passed under an earlier map."""
        self._elsewhere, self._unguarded = earlier._elsewhere, earlier._unguarded
        self._may_lack_tools = earlier._may_lack_tools
        for complete, tools in list(earlier._passed.items()):
            self.check(tools, complete=complete)

    def _warn_of_misread_arguments(self, tools: Iterable[BaseTool]) -> None:
        new = [t for t in tools if t.name in self._unseen]
        if not new:
            return
        self._schemas |= {tool.name: argument_schema(tool) for tool in new}
        findings = unwaived(self._map, misread_arguments(self._map, self._schemas))
        self._barred |= {name: _IS_MISREAD for each in findings for name in _at_risk(each)}
        self._unseen -= {tool.name for tool in new}
        for finding in findings:
            if finding not in self._warned:
                self._warned.add(finding)
                message = f"{finding.message}; {finding.fix}"
                if _at_risk(finding):
                    message += " (calls are refused until this is mended or waived)"
                fault = Fault(finding.path, message, finding.file, finding.line)
                warnings.warn(str(fault), GuardWarning, stacklevel=4)


def _at_risk(finding: Finding) -> Sequence[str]:
    """The tools for which a misread condition might leave a lock off."""
    section, _, *keys = *finding.path, None
    return () if _DECIDE_NOTHING.intersection([section, *keys]) else finding.subjects[1:]
