"""Reads a YAML or JSON file into plain data, within limits, and remembers each key's line."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain, count, islice
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.composer import Composer, MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError
from ruamel.yaml.scanner import Scanner, ScannerError

from fpf_core._base.errors import Fault, KeyPath, MapError
from fpf_core._base.json import plain

MAX_BYTES = 8 * 2**20
MAX_NESTING = 40
MAX_ALIASED_VALUES = 200_000
MAX_GIVEN_VALUES = 1_000_000
MAX_NUMBER_CHARS = 100

_MAX_SIZE = f"{MAX_BYTES // 2**20} MiB"
_TAG = "tag:yaml.org,2002:"
_MERGE = _TAG + "merge"
_TYPED = {_TAG + name for name in ("null", "bool", "int", "float")}
_TEXT = {_TAG + name for name in ("str", "timestamp", "value", "merge")}
_KNOWN = _TYPED | _TEXT | {_TAG + "map", _TAG + "seq"}
# What comes along with text from a web page, a chat or an editor's settings.
_PASTED = {
    "a no-break space, where YAML needs a plain one": re.compile("(?m)(?:^ *-?|:)\xa0"),
    "a Markdown fence; remove it": re.compile("(?m)^```"),
    "a comment that JSON does not allow; remove it": re.compile(r'(?m)(?:^|[,{["])[ \t]*/[/*]\s'),
}
_ADVICE = "indent evenly with spaces; quote a value that holds ': ' or starts with ! & * [ { or \""


@dataclass(frozen=True, slots=True)
class Document:
    """A file's data, and what was wrong with it that did not stop the reading."""

    name: str  # empty if the data came from no file
    data: Any
    faults: list[Fault]
    spellings: Mapping[KeyPath, str]  # of numbers, because as names 1.10 and 1.1 differ
    _lines: Mapping[KeyPath, int]

    @classmethod
    def read(cls, path: str | PathLike[str]) -> "Document":
        try:
            with Path(path).open("rb") as file:
                return cls.read_from(file, str(path))
        except OSError as error:
            raise MapError([Fault((), f"cannot read it: {error.strerror}", str(path))]) from None

    @classmethod
    def read_from(cls, file: BinaryIO, name: str) -> "Document":
        return cls.parse(file.read(MAX_BYTES + 1), name)

    @classmethod
    def parse(cls, source: bytes | str, name: str) -> "Document":
        yaml = YAML(typ="safe", pure=True)
        yaml.Scanner, yaml.Composer, yaml.max_depth = _Scanner, _Composer, MAX_NESTING
        root = _composed(yaml, source, name)
        if root and _may_have_aliases(source):
            _Aliases(name).measure(root)
        reader = _Reader(yaml, name)
        data = reader.value(root, ()) if root else None
        return cls(name, data, reader.faults, reader.spellings, reader.lines)

    @classmethod
    def of(cls, data: object) -> "Document":
        """Take data that a program holds as if it had been read from a file."""
        return cls("", _copied(data, (), count()), [], {}, {})

    def line_of(self, path: KeyPath) -> int:
        """The line of the deepest part of this path that the file spells out."""
        spelled: KeyPath = ()
        data = self.data
        for depth, step in enumerate(path, 1):
            if isinstance(data, dict) and isinstance(step, int) and depth == len(path):
                step = next(islice(data, step, None), step)  # a mapping stands for its keys
            if (*spelled, step) in self._lines:
                spelled, data = (*spelled, step), data[step]
        return self._lines.get(spelled, 1)

    def place_of(self, path: KeyPath) -> tuple[str | None, int | None]:
        return (self.name, self.line_of(path)) if self.name else (None, None)

    def error(self, faults: Iterable[Fault]) -> MapError:
        located = []
        for fault in faults:
            file, line = self.place_of(fault.path)
            located.append(replace(fault, file=file, line=fault.line or line))
        return MapError(sorted(dict.fromkeys(located), key=lambda fault: fault.line or 0))


def _copied(value: Any, path: KeyPath, counter: Iterator[int]) -> Any:
    """Lists and dicts of our own, with keys as text."""
    if len(path) > MAX_NESTING:
        raise MapError([Fault(path[:3], f"nested more than {MAX_NESTING} deep")])
    if next(counter) > MAX_GIVEN_VALUES:
        raise MapError([Fault((), f"it holds more than {MAX_GIVEN_VALUES:,} values")])
    if isinstance(value, list | tuple):
        return [_copied(item, (*path, at), counter) for at, item in enumerate(value)]
    if not isinstance(value, Mapping):
        return value
    copy = {}
    for key, item in value.items():
        if isinstance(key, bool) or not isinstance(key, str | int | float):
            raise MapError([Fault(path, f"a key must be a name, not {key!r:.40}")])
        name = plain(key) if isinstance(key, str) else str(key)
        if name in copy:
            raise MapError([Fault(path, f"the key {name!r} is repeated")])
        copy[name] = _copied(item, (*path, name), counter)
    return copy


def _composed(yaml: YAML, source: bytes | str, name: str) -> Node | None:
    def fatal(message: str, line: int | None = None) -> MapError:
        return MapError([Fault((), message, name, line)])

    if len(source) > MAX_BYTES:
        raise fatal(f"the file is larger than the limit of {_MAX_SIZE}")
    try:
        root: Node | None = yaml.compose(source)
    except MaxDepthExceededError as error:
        raise fatal(f"nested more than {MAX_NESTING} deep", error.problem_mark.line + 1) from None
    except MarkedYAMLError as error:
        begun = f" from line {error.context_mark.line + 1}" if error.context_mark else ""
        context = f"{error.context}{begun}, " if error.context else ""
        line = (error.problem_mark or error.context_mark).line + 1
        second = "single document" in context
        advice = "remove this `---`" if second else _advice(source)
        raise fatal(f"not valid YAML: {context}{error.problem} ({advice})", line) from None
    except ReaderError as error:
        if error.encoding == "unicode":  # it was decoded, so the position counts characters
            problem, unit = f"the character U+{error.character:04X} is not allowed", "utf-8"
        else:
            problem, unit = f"not UTF-8 text ({error.reason})", "latin-1"
        text = source if isinstance(source, str) else source.decode(unit, "replace")
        line = 1 + text.count("\n", 0, error.position)
        raise fatal(f"{problem}; save it as plain UTF-8 text", line) from None
    except (AssertionError, ValueError) as error:  # how the library rejects a %YAML version
        raise fatal(f"not valid YAML: {error}", 1) from None
    return root


def _may_have_aliases(source: bytes | str) -> bool:
    return "*" in source if isinstance(source, str) else b"*" in source


def _advice(source: bytes | str) -> str:
    text = source if isinstance(source, str) else source.decode(errors="replace")
    for fault, sign in _PASTED.items():
        if pasted := sign.search(text):
            line = 1 + text.count("\n", 0, pasted.end() - 1)
            return f"line {line} has {fault}"
    return _ADVICE


class _Scanner(Scanner):
    def fetch_flow_collection_start(self, *args: Any, **kwargs: Any) -> None:
        """Stop here: the composer's own limit comes only after a slow look ahead."""
        if self.flow_level > MAX_NESTING:
            raise MaxDepthExceededError(problem_mark=self.reader.get_mark())
        super().fetch_flow_collection_start(*args, **kwargs)

    def scan_flow_scalar(self, style: Any) -> Any:
        try:
            return super().scan_flow_scalar(style)
        except (ValueError, OverflowError):
            problem = "a \\U escape names no character"
            raise ScannerError(problem=problem, problem_mark=self.reader.get_mark()) from None

    def scan_to_next_token(self) -> None:
        """YAML allows a tab wherever it does not indent. The library allows it only in brackets."""
        super().scan_to_next_token()
        while self.reader.peek() == "\t":
            width = 1
            while self.reader.peek(width) in " \t":
                width += 1
            if self.allow_simple_key and self.reader.peek(width) not in "#\r\n\0[{":
                return
            self.reader.forward(width)
            super().scan_to_next_token()


class _Composer(Composer):
    def __init__(self, loader: Any = None) -> None:
        super().__init__(loader)
        self.warn_double_anchors = False  # YAML lets an anchor be defined again

    def compose_scalar_node(self, anchor: Any) -> Any:
        """Keep a lone `!`, which the library drops: `! has(args.x)` would mean its opposite."""
        tag = self.parser.peek_event().ctag
        node = super().compose_scalar_node(anchor)
        if tag is not None:
            node.ctag = tag
        return node


class _Size(NamedTuple):
    values: int
    chars: int
    height: int


class _Aliases:
    """Works out what aliases would expand to, without expanding them."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._sizes: dict[int, _Size] = {}
        self._values = self._chars = 0

    def measure(self, node: Node, depth: int = 0) -> _Size:
        size = self._sizes.get(id(node))
        if size:
            self._values += size.values
            self._chars += size.chars
            if depth + size.height > MAX_NESTING:
                raise self._beyond(node, f"{MAX_NESTING} levels")
            if self._values > MAX_ALIASED_VALUES or self._chars > MAX_BYTES:
                raise self._beyond(node, f"{MAX_ALIASED_VALUES:,} values or {_MAX_SIZE}")
            return size
        if isinstance(node, ScalarNode):
            size = _Size(1, len(node.value), 1)
        else:
            self._sizes[id(node)] = _Size(1, 0, MAX_NESTING)  # so that it cannot hold itself
            parts = chain(*node.value) if isinstance(node, MappingNode) else node.value
            inner = [self.measure(part, depth + 1) for part in parts]
            values, chars, heights = zip(_Size(1, 0, 0), *inner, strict=True)
            size = _Size(sum(values), sum(chars), max(heights) + 1)
        self._sizes[id(node)] = size
        return size

    def _beyond(self, node: Node, limit: str) -> MapError:
        line = node.start_mark.line + 1
        return MapError([Fault((), f"aliases expand to more than {limit}", self._name, line)])


class _Reader:
    """Turns nodes into data. The library would hide repeated keys, and forget the lines."""

    def __init__(self, yaml: YAML, name: str) -> None:
        self.faults: list[Fault] = []
        self.spellings: dict[KeyPath, str] = {}
        self.lines: dict[KeyPath, int] = {}
        self._yaml, self._name = yaml, name

    def value(self, node: Node, path: KeyPath) -> Any:
        self.lines.setdefault(path, node.start_mark.line + 1)
        tag = node.tag
        if tag not in _KNOWN:
            shown = str(tag).replace(_TAG, "!!")
            self._fault(node, path, f"YAML reads {shown[:40]} as a tag; put the value in quotes")
            return None
        if isinstance(node, MappingNode):
            return self._mapping(node, path)
        if isinstance(node, SequenceNode):
            return [self.value(item, (*path, at)) for at, item in enumerate(node.value)]
        return _text(node) if tag in _TEXT else self._typed(node, path)

    def _typed(self, node: Node, path: KeyPath) -> Any:
        try:
            if node.tag not in _TYPED or len(node.value) > MAX_NUMBER_CHARS:
                raise ValueError
            value = self._yaml.constructor.yaml_constructors[node.tag](self._yaml.constructor, node)
        except (ValueError, LookupError):
            self._fault(node, path, f"cannot read {node.value[:40]!r}; if it is text, quote it")
            return None
        if type(value) in (int, float):
            self.spellings[path] = node.value
        return value

    def _mapping(self, node: MappingNode, path: KeyPath) -> dict[str, Any]:
        data = {}
        for name, (key, item) in self._entries(node, path).items():
            inner = (*path, name)
            self.lines[inner] = key.start_mark.line + 1
            data[name] = self.value(item, inner)
        return data

    def _entries(self, node: MappingNode, path: KeyPath) -> dict[str, tuple[Node, Node]]:
        """A mapping's own keys, and then those that `<<` brings in."""
        own: dict[str, tuple[Node, Node]] = {}
        bases: list[Node] = []
        for key, item in node.value:
            tag = key.tag
            name = _text(key) if isinstance(key, ScalarNode) and tag in _KNOWN else None
            if name is None:
                self._fault(key, path, "a key must be a name")
            elif tag == _MERGE:
                bases += item.value if isinstance(item, SequenceNode) else [item]
            elif name in own:
                first = own[name][0].start_mark.line + 1
                self._fault(key, path, f"the key {name!r} is repeated; it is also on line {first}")
            else:
                own[name] = key, item
        for base in bases:
            if isinstance(base, MappingNode):
                for name, entry in self._entries(base, path).items():
                    own.setdefault(name, entry)
            else:
                self._fault(base, path, "<< takes mappings")
        return own

    def _fault(self, node: Node, path: KeyPath, message: str) -> None:
        self.faults.append(Fault(path, message, self._name, node.start_mark.line + 1))


def _text(node: Node) -> str:
    if node.value.isascii():
        return str(node.value)
    # JSON spells an emoji as two escapes, which the YAML scanner leaves apart.
    return str(node.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
