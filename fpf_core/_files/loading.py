"""Builds a map from a file and those that it includes, and reports every fault at once."""

import os
from collections.abc import Callable, Iterator
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from fpf_core._base.errors import Fault, KeyPath, MapError
from fpf_core._compile.compiler import compile_map
from fpf_core._declare.declarations import SECTIONS, Declarations, Settings
from fpf_core._declare.primitives import Start
from fpf_core._files.building import Builder
from fpf_core._files.including import Composition, Include, Part
from fpf_core._files.loosening import loosenings
from fpf_core._files.yaml import Document

MAP_FORMAT = 2  # the newest
MAX_FILES = 100

_SETTINGS = [field.name for field in fields(Settings)]

Opener = Callable[[Path], Document]  # raises `OSError` for a file that it will not read


def open_included(path: Path) -> Document:
    if not path.is_file():
        raise OSError(f"there is no file {path}")
    return Document.read(path)


def read_into(semantic_map: Declarations, document: Document, opener: Opener) -> None:
    """Fill an empty map from a file. Raises `MapError`."""
    files = _Files(opener)
    files.read(document)
    loaders = {loader.part: loader for loader in files.loaders.values()}
    parts = list(loaders)
    origin = Composition(parts)
    problems = [problem for part in parts for problem in origin.add(part, semantic_map)]
    for part, fault in (*problems, *loosenings(parts, semantic_map)):
        loaders[part].fault(fault.path, fault.message)
    settings = semantic_map._settings
    semantic_map._settings = replace(settings, start=settings.start or Start())
    # With a file missing, every name that it defines would be reported too.
    if files.are_all_read:
        unreadable = {path for loader in loaders.values() for path in loader.unreadable}
        for fault in _faults_in(semantic_map, unreadable):
            part, path = origin.source_of(fault.path)
            if path not in loaders[part].incomplete:
                loaders[part].fault(path, fault.message)
    faults = [fault for loader in loaders.values() for fault in loader.error().faults]
    if faults or files.fatal_faults:
        raise MapError([*files.fatal_faults, *faults])
    semantic_map._document = origin


def _faults_in(semantic_map: Declarations, unreadable: set[KeyPath]) -> list[Fault]:
    try:
        compile_map(semantic_map, from_file=True, unreadable=unreadable)
    except MapError as error:
        return error.faults
    return []


class _Files:
    """Reads a file and all that it includes, each once. `loaders` has the included ones first."""

    def __init__(self, opener: Opener) -> None:
        self.loaders: dict[str, _Loader] = {}
        self.fatal_faults: list[Fault] = []  # of included files that could not be read at all
        self.are_all_read = True
        self._opener = opener
        self._including: dict[str, str] = {}  # the files being read, outermost first
        self._met: set[str] = set()

    def read(self, document: Document) -> None:
        loader, identity = _Loader(document), os.path.realpath(document.name)
        self._including[identity] = document.name
        try:
            loader.read()
            for at, name in loader.includes():
                self._include(loader, ("include", at), Path(document.name).parent / name)
        finally:
            del self._including[identity]
        self.are_all_read &= ("include",) not in loader.incomplete
        self.loaders[identity] = loader

    def _include(self, loader: "_Loader", key: KeyPath, path: Path) -> None:
        try:
            included = self._loader_of(path)
        except (OSError, _Refused) as error:
            included = None
            loader.fault(key, str(error))
        if included is None:
            self.are_all_read = False
            return
        loader.part.included |= {included.part, *included.part.included}
        if included.format_number != loader.format_number:
            formats = f"format {included.format_number}, and this is {loader.format_number}"
            loader.fault(key, f"{path} is {formats}; they read values differently, so use one")

    def _loader_of(self, path: Path) -> "_Loader | None":
        identity = os.path.realpath(path)
        if identity in self._including:
            cycle = list(self._including.values())[list(self._including).index(identity) :]
            raise _Refused(f"this makes a cycle: {' includes '.join([*cycle, cycle[0]])}")
        if identity not in self._met:
            if len(self._met) == MAX_FILES:
                raise _Refused(f"more than {MAX_FILES} files are included")
            self._met.add(identity)
            try:
                self.read(self._opener(path))
            except MapError as error:
                self.fatal_faults += error.faults
        return self.loaders.get(identity)


class _Refused(Exception):
    """A file that may not be included here."""


class _Loader(Builder):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.part = Part(document)
        self._include: Any = None
        # What was built wrongly or not at all, so that what follows from that is not reported.
        self.unreadable: set[KeyPath] = set()
        self.incomplete = {fault.path[:-1] for fault in document.faults}

    def read(self) -> None:
        data = self.known(self.top("map", MAP_FORMAT), [*_SETTINGS, "include", *SECTIONS], ())
        semantic_map, self._include = self.part.declared, data.get("include")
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

    def includes(self) -> Iterator[tuple[int, str]]:
        if self._include is not None:
            built, left_out = self.build(Include, {"include": self._include}, ())
            if left_out:
                self.incomplete.add(("include",))
            yield from enumerate(built.include if built else ())

    def _settings(self, data: dict[str, Any]) -> Settings:
        # A blank `free_tools` or `constants` means none, as a blank section does.
        given = {
            key: value
            for key, value in data.items()
            if key in _SETTINGS and (value is not None or key == "failed_if")
        }
        settings, left_out = self.build(Settings, given, ())
        if left_out & {"constants", "define"}:
            self.unreadable.add(())
        if "start" in left_out:
            self.incomplete.add(("start",))
        settings = settings or Settings()
        start = None if settings.start == Start() else settings.start
        return replace(settings, fpf=self.format_number, start=start)
