"""Joins the files that `include` names into one map, and remembers which file said what."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Annotated, Any

from pydantic import AfterValidator

from fpf_core._base.errors import Fault, KeyPath, MapError
from fpf_core._base.fields import Names
from fpf_core._declare.declarations import SECTIONS, Declarations, Settings
from fpf_core._declare.primitives import declared
from fpf_core._files.yaml import Document


def _printable(paths: tuple[str, ...]) -> tuple[str, ...]:
    if not "".join(paths).isprintable():
        raise ValueError("a path has a character that cannot be printed")
    return paths


@declared
class Include:
    """The key `include`: paths from the folder of the file that has it."""

    include: Annotated[Names, AfterValidator(_printable)] = ()


@dataclass(eq=False)
class Part:
    """What one file declares by itself."""

    document: Document
    declared: Declarations = field(default_factory=Declarations)
    included: set["Part"] = field(default_factory=set)  # directly or not

    def place(self, path: KeyPath) -> str:
        file, line = self.document.place_of(path)
        return f"{file}:{line}" if file else "the including map"


Problem = tuple[Part, Fault]


class Composition:
    """The `Origin` of a loaded map. `parts` ends with the file that includes all the others."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self._root = parts[-1]
        self.files = [part.document.name for part in parts]
        # For each entry and setting of the whole: its file, and its path there.
        self._sources: dict[KeyPath, tuple[Part, KeyPath]] = {}

    def source_of(self, path: KeyPath) -> tuple[Part, KeyPath]:
        for depth in (2, 1):
            if path[:depth] in self._sources:
                part, own = self._sources[path[:depth]]
                return part, (*own, *path[depth:])
        return self._root, path

    def place_of(self, path: KeyPath) -> tuple[str | None, int | None]:
        part, own = self.source_of(path)
        return part.document.place_of(own)

    def error(self, faults: Iterable[Fault]) -> MapError:
        located = []
        for fault in faults:
            part, own = self.source_of(fault.path)
            located += part.document.error([replace(fault, path=own)]).faults
        order = {file: at for at, file in enumerate(self.files)}
        located.sort(key=lambda fault: (order.get(fault.file or "", len(order)), fault.line or 0))
        return MapError(dict.fromkeys(located))

    def add(self, part: Part, whole: Declarations) -> Iterator[Problem]:
        """Add a file's declarations to the whole. Whatever is defined twice is a problem."""
        for name in SECTIONS:
            yield from self._add_named(
                part, name, getattr(part.declared, name), getattr(whole, name)
            )
        settings: dict[str, Any] = {}
        for setting in fields(Settings):
            name = setting.name
            own, so_far = getattr(part.declared._settings, name), getattr(whole._settings, name)
            if own == setting.default:
                continue
            if isinstance(own, Mapping):
                settings[name] = dict(so_far or {})
                yield from self._add_named(part, name, own, settings[name])
            elif isinstance(own, tuple):
                for at in range(len(own)):
                    self._sources[name, len(so_far) + at] = part, (name, at)
                settings[name] = so_far + own
            elif (name,) not in self._sources:
                self._sources[name,] = part, (name,)
                settings[name] = own
            elif own != so_far:
                yield self._clash(part, (name,), "is set otherwise")
        whole._settings = replace(whole._settings, **settings)

    def _add_named(
        self, part: Part, key: str, own: Mapping[str, Any], so_far: dict[str, Any]
    ) -> Iterator[Problem]:
        for name, entry in own.items():
            if name in so_far:
                yield self._clash(part, (key, name), "is already defined")
            else:
                so_far[name] = entry
                if part is not self._root:
                    self._sources[key, name] = part, (key, name)

    def _clash(self, part: Part, path: KeyPath, problem: str) -> Problem:
        first, _ = self.source_of(path)
        message = f"{path[-1]!r} {problem} in {first.place(path)}, and cannot be replaced"
        return part, Fault(path, message)
