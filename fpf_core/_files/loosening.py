"""Finds where one file would let through what an included file refuses.

No file can redefine another's entries, and most new entries can only refuse more. These are the
exceptions. An included file is held against every file outside it, so a sibling counts too.
"""

from collections.abc import Iterator, Sequence

from fpf_core._base.errors import Fault, KeyPath
from fpf_core._compile.requirements import evidence_and_name, requirements_in
from fpf_core._declare import logic
from fpf_core._declare.content import fields_in
from fpf_core._declare.declarations import SECTIONS, Declarations, home
from fpf_core._declare.primitives import (
    After,
    EvidencePrimitive,
    TransitionPrimitive,
    WorkPlanPrimitive,
)
from fpf_core._files.including import Part, Problem

# Tightening a map can cause these findings, so whoever tightens it may accept them.
_WAIVABLE_FROM_OUTSIDE = ("unreachable", "unobtainable-evidence")
_ASKING_FOR_EVIDENCE = (("required_evidence",), ("optional_evidence",))
_ABOUT_POSITION = (logic.IsState, logic.TransitionAvailable)

_Place = tuple[Part, KeyPath]
_Found = Iterator[tuple[KeyPath, str, _Place]]  # where, what it would do, and to what


def loosenings(parts: Sequence[Part], whole: Declarations) -> Iterator[Problem]:
    for part in parts[:-1]:
        inside = [other for other in parts if other is part or other in part.included]
        protected = _Protected(inside, whole)
        for other in parts:
            for path, effect, (owner, at) in () if other in inside else protected.against(other):
                message = f"{effect} ({owner.place(at)}); a map cannot loosen what is included"
                yield other, Fault(path, message)


class _Protected:
    """What an included file, with all that it includes, relies on."""

    def __init__(self, inside: Sequence[Part], whole: Declarations) -> None:
        self._whole = whole
        self._entries: dict[tuple[str, str], _Place] = {}
        self._names: dict[str, _Place] = {}  # whatever a waiver can be about
        self._move_tools: dict[str, _Place] = {}
        self._states: dict[tuple[str, str], _Place] = {}
        self._accounts: dict[str, _Place] = {}
        self._charged: dict[str, _Place] = {}  # moves, which an outer file may be left to define
        self._required: dict[str, _Place] = {}  # as written, such as `account as payer`
        self._start: _Place | None = None
        self._reads_position: _Place | None = None
        self._failed_if = {part.declared._settings.failed_if for part in inside}
        # Tools whose success can close a door, which a false report of failure would leave open.
        self._closing_tools: dict[str, _Place] = {}
        for part in inside:
            self._note(part)

    def _note(self, part: Part) -> None:
        declared, start = part.declared, part.declared._settings.start
        for section in SECTIONS:
            for name, entry in getattr(declared, section).items():
                self._entries[section, name] = self._names[name] = part, (section, name)
                for tool in _closing_tools(entry, self._whole):
                    self._closing_tools[tool] = part, (section, name)
        for move_id, move in declared.transitions.items():
            place: _Place = part, ("transitions", move_id)
            self._move_tools |= dict.fromkeys(move.tool, place)
            for state in (*(move.from_state or ()), *_targets(move)):
                self._states[home(self._whole, move.context_id), state] = place
        for name, evidence in declared.evidence.items():
            for source in evidence.sources:
                self._names |= dict.fromkeys(source.tool, (part, ("evidence", name)))
        self._required |= {written: (part, at) for at, written in requirements_in(declared)}
        for name, context in declared.contexts.items():
            for bridge in context.bridges_to:
                for state in bridge.entry_states:
                    self._states[bridge.target_context_id, state] = part, ("contexts", name)
        for name, budget in declared.budgets.items():
            self._accounts[budget.account or name] = part, ("budgets", name)
            self._charged |= dict.fromkeys(budget.moves, (part, ("budgets", name)))
        for name, rule in declared.rules.items():
            if any(isinstance(fact, _ABOUT_POSITION) for fact in logic.facts_in(rule.condition)):
                self._reads_position = part, ("rules", name)
        if start:
            self._start = part, ("start",)
            if start.state:
                self._states[home(self._whole, start.context), start.state] = self._start
        self._names |= dict.fromkeys(declared._settings.free_tools, (part, ("free_tools",)))

    def against(self, other: Part) -> _Found:
        for find in (self._tools, self._positions, self._roles, self._failures, self._others):
            yield from find(other.declared)

    def _tools(self, other: Declarations) -> _Found:
        for move_id, move in other.transitions.items():
            for tool in filter(self._move_tools.__contains__, move.tool):
                effect = f"this is a way round the included move of {tool!r}"
                yield ("transitions", move_id, "tool"), effect, self._move_tools[tool]
            for key in ("read_only", "idempotent") if move_id in self._charged else ():
                if getattr(move, key):
                    effect = "this lets a call be made again at no charge to an included budget"
                    yield ("transitions", move_id, key), effect, self._charged[move_id]
        for at, tool in enumerate(other._settings.free_tools):
            if tool in self._move_tools:
                effect = f"{tool!r} belongs to an included move, so it is never free"
                yield ("free_tools", at), effect, self._move_tools[tool]

    def _positions(self, other: Declarations) -> _Found:
        for move_id, move in other.transitions.items():
            path = ("transitions", move_id, "to_state")
            context_id = home(self._whole, move.context_id)
            for state in _targets(move):
                if move.from_state == (state,):
                    continue
                if (context_id, state) in self._states:
                    effect = f"this is a new way into the included state {state!r}"
                    yield path, effect, self._states[context_id, state]
                elif self._reads_position:
                    effect = "this changes the state, which an included rule reads"
                    yield path, effect, self._reads_position
        for name, context in other.contexts.items() if self._start else ():
            for at, bridge in enumerate(context.bridges_to):
                place = self._entries.get(("contexts", bridge.target_context_id))
                if place:
                    effect = f"this is a new way into the context {bridge.target_context_id!r}"
                    yield ("contexts", name, "bridges_to", at), effect, place

    def _roles(self, other: Declarations) -> _Found:
        given: list[tuple[KeyPath, str]] = []
        for name, special in other.roles.items():
            given += [(("roles", name, "specializes"), role) for role in special.specializes]
        for name, assignment in other.assignments.items():
            given.append((("assignments", name, "role_id"), assignment.role_id))
        for path, role in given:
            place = self._entries.get(("roles", role))
            if place:
                yield path, f"this hands out the included role {role!r}", place

    def _failures(self, other: Declarations) -> _Found:
        tests: list[tuple[KeyPath, Sequence[str]]] = []
        if other._settings.failed_if not in (None, *self._failed_if):
            tests.append((("failed_if",), list(self._closing_tools)))
        for section in ("transitions", "evidence"):
            for path, entry in fields_in(getattr(other, section), (section,)):
                if getattr(entry, "failed_if", None) is not None:
                    tests.append(((*path, "failed_if"), entry.tool))
        for path, tools in tests:
            tool = next(filter(self._closing_tools.__contains__, tools), None)
            if tool:
                effect = f"this could hide from an included rule that {tool!r} succeeded"
                yield path, effect, self._closing_tools[tool]

    def _others(self, other: Declarations) -> _Found:
        for move_id, move in other.transitions.items():
            place = self._entries.get(("publications", move.publishes or ""))
            if place:
                effect = f"this is a new way to release {move.publishes!r}"
                yield ("transitions", move_id, "publishes"), effect, place
        for name, budget in other.budgets.items():
            account = budget.account or name
            if account in self._accounts and ("budgets", name) not in self._entries:
                effect = f"this writes to the included account {account!r}"
                yield ("budgets", name), effect, self._accounts[account]
        for section in ("evidence", "publications"):
            for name in filter(self._required.__contains__, getattr(other, section)):
                meant, _ = evidence_and_name(name, self._whole.evidence.keys() - {name})
                if meant != name:
                    effect = f"this would be read in place of {meant!r}"
                    yield (section, name), effect, self._required[name]
        states = {state: place for (_, state), place in self._states.items()}
        subjects = states | self._move_tools | self._names
        for name, waiver in other.waivers.items():
            for subject in filter(subjects.__contains__, waiver.subject):
                if waiver.code not in _WAIVABLE_FROM_OUTSIDE:
                    effect = f"this waives a finding about the included {subject!r}"
                    yield ("waivers", name, "subject"), effect, subjects[subject]


def _targets(move: TransitionPrimitive) -> list[str]:
    return [branch.state for branch in move.to_state or ()]


def _can_be_overruled(evidence: EvidencePrimitive) -> bool:
    """Whether a result can pin a record, withdraw it, or replace what another tool gave."""
    tools = {tool for source in evidence.sources for tool in source.tool}
    withdraws = any(source.valid_if or source.absent_if for source in evidence.sources)
    return evidence.write_once or withdraws or len(tools) > 1


def _closing_tools(entry: object, whole: Declarations) -> Iterator[str]:
    """The tools after whose success this entry may refuse, owe or tell more than it did."""
    moves: list[str] = []
    evidence: list[str] = []
    if isinstance(entry, TransitionPrimitive) and (entry.to_state or entry.tell_user):
        yield from entry.tool
    if isinstance(entry, WorkPlanPrimitive) or getattr(entry, "release_on", None):
        moves += entry.moves  # type: ignore[attr-defined]
    if isinstance(entry, EvidencePrimitive) and _can_be_overruled(entry):
        evidence.append(entry.evidence_id)
    for path, value in fields_in(entry):
        if isinstance(value, After):
            moves += value.move
        elif isinstance(value, logic.EvidenceFresh):
            evidence.append(value.subject)
        elif isinstance(value, logic.GatePasses):
            checks = fields_in(whole.gates.get(value.subject))
            evidence += [str(at[-1]) for at, _ in checks if at[-2:-1] in _ASKING_FOR_EVIDENCE]
        elif path[-2:-1] == ("optional_evidence",) or value == "*":
            evidence.append(str(path[-1]))
    for move in filter(None, map(whole.transitions.get, moves)):
        yield from move.tool
    evidence = [evidence_and_name(written, whole.evidence)[0] for written in evidence]
    for known in filter(None, map(whole.evidence.get, evidence)):
        for source in known.sources:
            yield from source.tool
