"""Builds a map from a file's data, and reports every fault at once."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from fpf_core._compile import compile_map
from fpf_core._errors import Fault, KeyPath, MapError, unknown
from fpf_core._map import SECTIONS, SemanticMap, Settings
from fpf_core._primitives import (
    Branch,
    ContextBridge,
    EvidenceSource,
    GateCheck,
    Invalidation,
    Invariant,
    Start,
)
from fpf_core._yaml import Document

MAP_FORMAT = 1

# The class that spells out what stands under each of these keys.
NESTED: dict[str | int, type[Any]] = {
    "start": Start,
    "invariants": Invariant,
    "bridges_to": ContextBridge,
    "sources": EvidenceSource,
    "invalidated_by": Invalidation,
    "checks": GateCheck,
    "to_state": Branch,
}
_SETTINGS = [field.name for field in fields(Settings)]
_EXPECTED = {
    "missing": "this key is required",
    "dataclass_type": "expected a mapping of keys",
    "dict_type": "expected a mapping",
    "tuple_type": "expected a list",
}


def load_map(document: Document) -> SemanticMap:
    data = document.data
    if not isinstance(data, dict):
        raise document.error([Fault((), f"a map is a mapping that begins `fpf: {MAP_FORMAT}`")])
    if "fpf" in data and (data["fpf"] is True or data["fpf"] not in (MAP_FORMAT, str(MAP_FORMAT))):
        problem = f"this release reads format {MAP_FORMAT}, not {data['fpf']!r}"
        raise document.error([Fault(("fpf",), problem)])

    loader = _Loader()
    semantic_map = loader.map_of(data)
    faults = [*document.faults, *loader.faults]
    try:
        compile_map(semantic_map, from_file=True, unreadable=loader.unreadable)
    except MapError as error:
        faults += error.faults
    if faults:
        raise document.error(faults)
    semantic_map._document = document
    semantic_map._settings = replace(
        semantic_map._settings, start=semantic_map._settings.start or Start()
    )
    return semantic_map


class _Loader:
    def __init__(self) -> None:
        self.faults: list[Fault] = []
        # What failed to build, so that a reference to it is not reported as a second fault.
        self.unreadable: set[KeyPath] = set()

    def map_of(self, data: dict[str, Any]) -> SemanticMap:
        if "fpf" not in data:
            self.faults.append(Fault((), f"the format number is missing; add `fpf: {MAP_FORMAT}`"))
        self._known(data, ["fpf", *_SETTINGS, *SECTIONS], ())
        semantic_map = SemanticMap()
        settings = {key: data[key] for key in _SETTINGS if data.get(key) is not None}
        semantic_map._settings = self._build(Settings, (), settings) or Settings()
        for name, section in SECTIONS.items():
            valid = [f.name for f in fields(section.primitive) if f.name != section.id_field]
            for entry_id, body in self._mapping(data.get(name), (name,)).items():
                path = (name, entry_id)
                keys = self._known(self._mapping(body, path), valid, path)
                self._reject_blanks(keys, path)
                keys = {key: value for key, value in keys.items() if value is not None}
                if built := self._build(
                    section.primitive, path, {section.id_field: entry_id} | keys
                ):
                    semantic_map._register(name, built)
        return semantic_map

    def _mapping(self, value: Any, path: KeyPath) -> dict[str, Any]:
        if value is not None and not isinstance(value, dict):
            self.faults.append(Fault(path, "expected a mapping, with a name before each colon"))
        return value if isinstance(value, dict) else {}

    def _known(self, body: dict[str, Any], valid: list[str], path: KeyPath) -> dict[str, Any]:
        for key in body.keys() - valid:
            self.faults.append(Fault((*path, key), unknown("key", key, valid)))
        return {key: value for key, value in body.items() if key in valid}

    def _reject_blanks(self, body: Any, path: KeyPath) -> None:
        """A forgotten value must not quietly mean "no restriction"."""
        for key, value in body.items() if isinstance(body, dict) else enumerate(body):
            if value is None and key not in ("label", "description", "to_state"):
                self.faults.append(Fault((*path, key), "this key has no value"))
            elif isinstance(value, list) or (
                isinstance(value, dict) and key not in ("required_evidence", "sources")
            ):
                self._reject_blanks(value, (*path, key))

    def _build(self, primitive: type[Any], path: KeyPath, keys: Mapping[str, Any]) -> Any:
        try:
            return primitive(**keys)
        except ValidationError as error:
            self.unreadable.add(path)
            self.faults += [_fault(path, keys, detail) for detail in error.errors()]
            return None


def _fault(path: KeyPath, keys: Mapping[str, Any], detail: ErrorDetails) -> Fault:
    where = list(detail["loc"])
    if where[:1] == ["checks"] and len(where) > 1 and isinstance(keys["checks"], dict):
        where[1] = list(keys["checks"])[int(where[1])]
    if detail["type"] == "unexpected_keyword_argument":
        valid = [field.name for field in fields(NESTED[where[0]])]
        message = unknown("key", str(where[-1]), valid)
    else:
        message = _EXPECTED.get(detail["type"]) or detail["msg"].removeprefix("Value error, ")
    return Fault((*path, *where), message)
