"""Reads a YAML or JSON file into plain data, within limits, and remembers each key's line."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError

from fpf_core._errors import Fault, KeyPath, MapError

MAX_BYTES = 8 * 2**20
MAX_NESTING = 40
MAX_ALIASED_VALUES = 200_000

_TAG = "tag:yaml.org,2002:"
_TYPED = {_TAG + name for name in ("null", "bool", "int", "float")}
_TEXT = {_TAG + name for name in ("str", "timestamp", "value", "merge")}
_ADVICE = "quote any value that starts with ! & * [ { or holds ': ', and indent with spaces"


@dataclass(frozen=True, slots=True)
class Document:
    """A file's data, and what was wrong with it that did not stop the reading."""

    name: str
    data: Any
    faults: list[Fault]
    _root: Node | None

    @classmethod
    def read(cls, path: str | PathLike[str]) -> "Document":
        try:
            with Path(path).open("rb") as file:
                return cls.parse(file.read(MAX_BYTES + 1), str(path))
        except OSError as error:
            raise MapError([Fault((), f"cannot read it: {error.strerror}", str(path))]) from None

    @classmethod
    def parse(cls, source: bytes | str, name: str) -> "Document":
        def fatal(message: str, line: int | None = None) -> MapError:
            return MapError([Fault((), message, name, line)])

        if len(source) > MAX_BYTES:
            raise fatal(f"the file is larger than the limit of {MAX_BYTES // 2**20} MiB")
        yaml = YAML(typ="safe", pure=True)
        yaml.max_depth = MAX_NESTING
        try:
            root = yaml.compose(source)
            reader = _Reader(yaml, name)
            return cls(name, reader.value(root, ()) if root else None, reader.faults, root)
        except MaxDepthExceededError as error:
            raise fatal(f"nested more than {MAX_NESTING} deep", _line(error)) from None
        except MarkedYAMLError as error:
            cause = " ".join(filter(None, [error.context, error.problem]))
            raise fatal(f"not valid YAML: {cause} ({_ADVICE})", _line(error)) from None
        except ReaderError as error:
            before = source[: error.position]
            line = 1 + (before.count("\n") if isinstance(before, str) else before.count(b"\n"))
            raise fatal(f"not UTF-8 text ({error.reason}); save it as UTF-8", line) from None
        except AssertionError as error:  # how ruamel rejects a %YAML version
            raise fatal(f"not valid YAML: {error}", 1) from None

    def line_of(self, path: KeyPath) -> int:
        """The line of the deepest part of this path that the file spells out."""
        node = self._root
        line = node.start_mark.line if node else 0
        for step in path:
            if isinstance(node, MappingNode):
                pairs = [pair for at, pair in enumerate(node.value) if step in (at, pair[0].value)]
                if pairs:
                    key, node = pairs[0]
                    line = key.start_mark.line
            elif isinstance(node, SequenceNode) and step in range(len(node.value)):
                node = node.value[step]
                line = node.start_mark.line
        return int(line) + 1

    def error(self, faults: Iterable[Fault]) -> MapError:
        located = [
            replace(fault, file=self.name, line=fault.line or self.line_of(fault.path))
            for fault in faults
        ]
        return MapError(sorted(dict.fromkeys(located), key=lambda fault: fault.line or 0))


def _line(error: MarkedYAMLError) -> int | None:
    mark = error.problem_mark or error.context_mark
    return mark.line + 1 if mark else None


class _Reader:
    """Turns nodes into data. The library would hide repeats and expand aliases without limit."""

    def __init__(self, yaml: YAML, name: str) -> None:
        self.faults: list[Fault] = []
        self._yaml, self._name = yaml, name
        self._seen: set[int] = set()
        self._aliased = 0

    def value(self, node: Node, path: KeyPath) -> Any:
        self._aliased += id(node) in self._seen
        self._seen.add(id(node))
        if self._aliased > MAX_ALIASED_VALUES or len(path) > MAX_NESTING:
            limits = f"{MAX_ALIASED_VALUES:,} values or {MAX_NESTING} levels"
            raise MapError([self._fault(node, (), f"aliases expand to more than {limits}")])
        if isinstance(node, MappingNode):
            return self._mapping(node, path)
        if isinstance(node, SequenceNode):
            return [self.value(item, (*path, at)) for at, item in enumerate(node.value)]
        return self._scalar(node, path)

    def _scalar(self, node: Node, path: KeyPath) -> Any:
        try:
            if node.tag in _TYPED:
                return self._yaml.constructor.construct_object(node)
            if node.tag in _TEXT:
                return _text(node)
            problem = f"YAML reads {node.tag} as a tag; put the value in quotes"
        except (ValueError, KeyError):
            problem = f"cannot read the value {node.value[:40]!r}"
        self.faults.append(self._fault(node, path, problem))
        return None

    def _mapping(self, node: MappingNode, path: KeyPath) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, item in node.value:
            if not isinstance(key, ScalarNode):
                self.faults.append(self._fault(key, path, "a key must be a name"))
            elif key.tag == _TAG + "merge":
                bases = self.value(item, (*path, "<<"))
                for base in bases if isinstance(bases, list) else [bases]:
                    if isinstance(base, dict):
                        merged = base | merged
                    else:
                        self.faults.append(self._fault(key, path, "<< takes mappings"))
            elif (name := _text(key)) in own:
                self.faults.append(self._fault(key, path, f"the key {name!r} is repeated"))
            else:
                own[name] = self.value(item, (*path, name))
        return own | {name: item for name, item in merged.items() if name not in own}

    def _fault(self, node: Node, path: KeyPath, message: str) -> Fault:
        return Fault(path, message, self._name, node.start_mark.line + 1)


def _text(node: Node) -> str:
    # JSON spells an emoji as two escapes, which the YAML scanner leaves apart.
    return str(node.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
