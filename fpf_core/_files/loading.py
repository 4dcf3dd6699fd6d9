"""Builds a map from a file's data, and reports every fault at once."""

from dataclasses import fields, replace
from typing import Any

from fpf_core._base.errors import KeyPath, MapError
from fpf_core._compile.compiler import compile_map
from fpf_core._declare.declarations import SECTIONS, Declarations, Settings
from fpf_core._declare.primitives import Start
from fpf_core._files.building import Builder
from fpf_core._files.yaml import Document

MAP_FORMAT = 2  # the newest

_SETTINGS = [field.name for field in fields(Settings)]


def read_into(semantic_map: Declarations, document: Document) -> None:
    """Fill an empty map from a file. Raises `MapError`."""
    loader = _Loader(document)
    loader.read_into(semantic_map)
    try:
        compile_map(semantic_map, from_file=True, unreadable=loader.unreadable)
    except MapError as error:
        for fault in error.faults:
            if fault.path not in loader.incomplete:
                loader.fault(fault.path, fault.message)
    if loader.faults:
        raise loader.error()
    semantic_map._document = document


class _Loader(Builder):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        # What was built wrongly or not at all, so that what follows from that is not reported.
        self.unreadable: set[KeyPath] = set()
        self.incomplete = {fault.path[:-1] for fault in document.faults}

    def read_into(self, semantic_map: Declarations) -> None:
        data = self.known(self.top("map", MAP_FORMAT), [*_SETTINGS, *SECTIONS], ())
        semantic_map._settings = self._settings(data)
        for name, section in SECTIONS.items():
            for entry_id, body in self.mapping(data.get(name), (name,)).items():
                path, seen = (name, entry_id), len(self.faults)
                built, left_out = self.build(
                    section.primitive, body, path, **{section.id_field: entry_id}
                )
                if built:
                    semantic_map._register(name, built)
                if left_out:
                    self.unreadable.add(path)
                    self.incomplete |= {path, *((*path, key) for key in left_out)}
                for fault in self.faults[seen:]:
                    self.incomplete.add(fault.path[:-1])

    def _settings(self, data: dict[str, Any]) -> Settings:
        # A blank `free_tools` or `constants` means none, as a blank section does.
        given = {
            key: value
            for key, value in data.items()
            if key in _SETTINGS and (value is not None or key == "failed_if")
        }
        settings, left_out = self.build(Settings, given, ())
        if "constants" in left_out:
            self.unreadable.add(())
        if "start" in left_out:
            self.incomplete.add(("start",))
        settings = settings or Settings()
        return replace(settings, fpf=self.format_number, start=settings.start or Start())
