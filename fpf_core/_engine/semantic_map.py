"""A map as its users see it: declarations that can also be loaded and drawn."""

import gc
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from fpf_core._declare.declarations import SECTIONS, Declarations, overridden
from fpf_core._files.loading import Opener, open_included, read_into
from fpf_core._files.yaml import Document
from fpf_core._views.diagram import mermaid_of


class _Loading(NamedTuple):
    """How a map was loaded, and what it held then."""

    path: Path
    constants: Mapping[str, Any]
    held: Declarations


class SemanticMap(Declarations):
    """The rules of one agent. Load them from a file, or register each primitive.

    ```python
    rules = SemanticMap(free_tools=["list_*"])
    rules.register_transition(TransitionPrimitive("wipe", tool="wipe"))
    ```

    Names are checked when a file is loaded, or an engine is built.
    """

    _loading: _Loading | None = None

    @classmethod
    def load(
        cls, path: str | PathLike[str], *, constants: Mapping[str, Any] | None = None
    ) -> "SemanticMap":
        """Read a YAML or JSON map. Raises `MapError` with the file and line of every fault.

        `constants` replace the file's own of the same names, as for one tenant.
        """
        with _no_collections():
            loaded = load_map(Document.read(path))._with_constants(constants)
        loaded._loading = _Loading(Path(path).absolute(), dict(constants or {}), loaded._copy())
        return loaded

    @classmethod
    def from_dict(
        cls, data: Mapping[str, Any], *, constants: Mapping[str, Any] | None = None
    ) -> "SemanticMap":
        """Build a map from what its file would hold. Raises `MapError` with every fault's path.

        ```python
        rules = SemanticMap.from_dict({"fpf": 2, "transitions": {"wipe": {"tool": "wipe"}}})
        ```

        A condition may be a Python callable. Paths in `include` start at the working directory.
        """
        with _no_collections():
            return load_map(Document.of(data))._with_constants(constants)

    def to_mermaid(self) -> str:
        """Draw the map as a Mermaid flowchart. Raises `MapError` if the map is not valid."""
        return mermaid_of(self)

    def _afresh(self) -> "SemanticMap":
        """What its file says now or, if it has none, the map itself."""
        if self._loading is None:
            return self
        path, constants, held = self._loading
        if any(getattr(self, name) != getattr(held, name) for name in SECTIONS):
            raise ValueError(
                f"the map was changed in Python after it was loaded, so reading {path.name} again"
                " would lose rules: build the new map, and pass it"
            )
        return self.load(path, constants=constants)

    def _with_constants(self, constants: Mapping[str, Any] | None) -> "SemanticMap":
        if constants:
            merged = overridden(self._settings.constants or {}, constants)
            self._settings = replace(self._settings, constants=merged)
        return self

    def _repr_markdown_(self) -> str:
        return f"```mermaid\n{self.to_mermaid()}\n```"


def load_map(document: Document, opener: Opener = open_included) -> SemanticMap:
    semantic_map = SemanticMap()
    read_into(semantic_map, document, opener)
    return semantic_map


@contextmanager
def _no_collections() -> Iterator[None]:
    """A large map is millions of new objects. Searching them for cycles took a third of a load."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
