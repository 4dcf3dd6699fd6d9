"""Which parts of a map bear on a move. In doubt, a part does."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import fields, replace
from functools import cached_property
from typing import Any

from fpf_core._base.errors import KeyPath
from fpf_core._base.json import digest, plain
from fpf_core._declare.content import Content, ContentByCode, fields_in
from fpf_core._declare.declarations import SECTIONS, Declarations, crossing_id, home

Parts = dict[KeyPath, Any]
_Index = dict[tuple[str, str | None], list[tuple[KeyPath, Any]]]

# What counts only where something else names it, and what names the moves that it bears on.
_NAMED = ("evidence", "gates", "roles", "publications", "rules", "constants", "define")
_NAMING_MOVES = ("commitments", "work_plans", "budgets", "rules")
_FOUND_FROM_THE_MOVE = ("transitions", "contexts", "assignments")
_BEARING_ON_NO_MOVE = ("start", "free_tools", "claims", "waivers")
# Any other section or setting bears on every move, so a new one is covered without being listed.
_PLACED = {*_NAMED, *_NAMING_MOVES, *_FOUND_FROM_THE_MOVE, *_BEARING_ON_NO_MOVE}
# Under these keys are names of moves, states and tools, which may also be names of other things.
_OTHER_NAMES = {
    *("transition_id", "move", "moves", "to", "required_work", "safe_alternatives"),
    *("from_state", "state", "tool", "context_id", "check_id", "budget_id", "commitment_id"),
}
_NOT_OF_THE_FRAME: dict[str, Any] = {
    "label": "",
    "description": "",
    "glossary": {},
    "bridges_to": (),
}
_VARIABLE = re.compile(r"(?<!\w)(?<![\w)\]]\.)(?<!\.\?)[A-Za-z_]\w*")


class Bearings:
    """Built from a map as it is now. What is registered later is not seen."""

    def __init__(self, declared: Declarations) -> None:
        self._map = declared._copy()
        self._content = Content()
        self._digests: dict[str, tuple[str, list[str]]] = {}
        self._names: dict[KeyPath, list[KeyPath]] = {}

    def digest_of_the_map(self) -> str:
        """Taken when an engine is built, which fixes what callables hold for each move's digest."""
        return self._map._sha256(self._content)

    def digest_in_format_1(self) -> str:
        """What a thread that paused under format 1 knows this map by."""
        return self._map._sha256(ContentByCode())

    def digest(self, move_id: str, constants: Mapping[str, Any] | None = None) -> str:
        """Changes when anything that bears on this transition or crossing does."""
        if move_id not in self._digests:
            self._digests[move_id] = self._digest_without_constants(move_id)
        rules, names = self._digests[move_id]
        values = constants or self._entries("constants")
        return digest([rules, {name: plain(values[name]) for name in names}])

    def _digest_without_constants(self, move_id: str) -> tuple[str, list[str]]:
        """And the names of the constants that it lacks, which a host may set."""
        found = self.on(move_id)
        parts = {repr(path): part for path, part in found.items() if path[0] != "constants"}
        # A hash ignores the order of keys, but that of requirements, for one, decides joins.
        orders = [
            list(map(str, value))
            for name in sorted(parts)
            for _, value in fields_in(parts[name])
            if isinstance(value, Mapping) and value
        ]
        constants = [str(path[1]) for path in found if path[0] == "constants"]
        return digest([move_id, self._content.of(parts), orders]), constants

    def on(self, move_id: str) -> Parts:
        """Everything that bears on a move, by its path. Nothing, if there is no such move."""
        parts = dict(self._own(move_id))
        if not parts:
            return {}
        for setting in fields(self._map._settings):
            value = getattr(self._map._settings, setting.name)
            if setting.name not in _PLACED and value != setting.default:
                parts[setting.name,] = value
        for section in SECTIONS.keys() - _PLACED:
            parts |= {(section, name): entry for name, entry in self._entries(section).items()}
        return self.with_what_they_name(parts)

    def may_read(self, move_id: str, names: re.Pattern[str]) -> bool:
        """Whether anything that bears on a move has one of these names, or is a callable."""
        parts = [part for path, part in self.on(move_id).items() if path != ("sensitive",)]
        return any(
            callable(value) or (isinstance(value, str) and names.search(value))
            for _, value in fields_in(parts)
        )

    def with_what_they_name(self, parts: Parts) -> Parts:
        found, waiting = dict(parts), list(parts)
        for path in waiting:
            if path not in self._names:
                self._names[path] = list(self._named_by(path, found[path]))
            for section, name in self._names[path]:
                if (section, name) not in found:
                    found[section, name] = self._entries(str(section))[name]
                    waiting.append((section, name))
        return found

    def _own(self, move_id: str) -> Iterator[tuple[KeyPath, Any]]:
        transition = self._map.transitions.get(move_id)
        contexts = []
        if transition:
            yield ("transitions", move_id), transition
            contexts.append(home(self._map, transition.context_id))
            for tool in transition.tool:
                yield from self._by_subject["tool", tool]
            yield from self._by_subject["move", move_id]
        for context_id, context in self._map.contexts.items():
            for bridge in context.bridges_to:
                target = bridge.target_context_id
                for state in bridge.entry_states:
                    if crossing_id(target, state) == move_id:
                        crossing = replace(bridge, entry_states=(state,))
                        yield ("contexts", context_id, "bridges_to", move_id), crossing
                        contexts.append(context_id)
        for context_id in contexts:
            if context_id in self._map.contexts:
                frame = replace(self._map.contexts[context_id], **_NOT_OF_THE_FRAME)
                yield ("contexts", context_id), frame
            for path, entry in (
                *self._by_subject["all", None],
                *self._by_subject["all", context_id],
            ):
                if transition or path[0] == "rules":
                    yield path, entry

    @cached_property
    def _by_subject(self) -> _Index:
        """What bears on one move, on one tool, or on all the moves of a context."""
        index: _Index = defaultdict(list)
        for section in _NAMING_MOVES:
            for name, entry in self._entries(section).items():
                after = getattr(entry, "after", None)
                if after or getattr(entry, "about", None):  # a hint on data bears on no move
                    for move_id in after.move if after else ():
                        index["move", move_id].append(((section, name), entry))
                    continue
                for move_id in entry.moves:
                    # The other moves matter to a budget that they spend, or a plan that they keep.
                    alone = section in ("commitments", "rules")
                    part = replace(entry, moves=(move_id,)) if alone else entry
                    index["move", move_id].append(((section, name), part))
                if not entry.moves:
                    index["all", entry.context_id].append(((section, name), entry))
        for name, evidence in self._map.evidence.items():
            for at, source in enumerate(evidence.sources):
                for tool in source.tool:
                    part = replace(source, tool=(tool,))
                    index["tool", tool].append((("evidence", name, "sources", at), part))
            for at, drop in enumerate(evidence.invalidated_by):
                index["move", drop.move].append((("evidence", name, "invalidated_by", at), drop))
        return index

    def _named_by(self, path: KeyPath, part: Any) -> Iterator[KeyPath]:
        if path[0] == "constants":  # data, which names nothing
            return
        names: set[str] = set()
        for at, value in fields_in(part):
            key = next((step for step in reversed(at) if isinstance(step, str)), None)
            if callable(value):  # it may read any of these
                names.update(self._entries("constants"), self._entries("define"))
            elif isinstance(value, str) and (key not in _OTHER_NAMES or _is_named_by_user(at)):
                names.update([value], _VARIABLE.findall(value))
        for section in _NAMED:
            yield from ((section, name) for name in names if name in self._entries(section))
        if path[0] == "roles":
            yield from self._holders_of(str(path[1]))

    def _holders_of(self, role_id: str) -> Iterator[KeyPath]:
        for name, role in self._map.roles.items():
            if role_id in (*role.specializes, *role.incompatible_with):
                yield "roles", name
        for name, assignment in self._map.assignments.items():
            if assignment.role_id == role_id:
                yield "assignments", name

    def _entries(self, key: str) -> Mapping[Any, Any]:
        return getattr(self._map, key, None) or getattr(self._map._settings, key, None) or {}


def _is_named_by_user(path: KeyPath) -> bool:
    """Under `required_evidence: {state: ...}`, `state` is an id and not one of the file's keys."""
    if path[:1] == ("origins",):
        return True
    return any(str(step).endswith(("_evidence", "sources", "fetch")) for step in path[-2:-1])
