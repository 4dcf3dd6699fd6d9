"""Composes ordinary YAML with libyaml, which is many times faster than the pure parser.

The pure parser says what a file means, and words its faults. libyaml reads YAML 1.1, so it is
trusted only with what the two read alike: a valid file with none of the rarities below.
"""

import re
from functools import lru_cache
from typing import Any

import yaml
from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

_RARITIES = re.compile(
    r"""
      [\t\x85\u2028\u2029\ufeff]      # white space on which the versions differ
    | \r(?!\n)
    | ^[%]                            # a directive
    | [|>][-+0-9]*\#                  # a comment that touches a block's header
    | [|>][-+0-9]*\ *(\#.*)?\r?\n\ *\r?\n  # a block that begins with a blank line
    """,
    re.VERBOSE | re.MULTILINE,
)
_AFTER_AN_ANCHOR = " \r\n,]}"  # libyaml ends the name at other signs too
_RESOLVER = YAML(typ="safe", pure=True).resolver
_TEXT, _MAPPING = _RESOLVER.DEFAULT_SCALAR_TAG, _RESOLVER.DEFAULT_MAPPING_TAG
_SEQUENCE = _RESOLVER.DEFAULT_SEQUENCE_TAG
_FIRST_SIGNS = frozenset(_RESOLVER.versioned_resolver)  # of all that is not simply text


class _Rare(Exception):
    """The parsers might differ here."""


def composed(source: bytes | str, max_depth: int) -> Node | None:
    """The nodes that the pure parser would give, or None if it must be asked."""
    if not yaml.__with_libyaml__:
        return None
    try:
        text = source if isinstance(source, str) else source.decode("utf-8-sig")
        return None if _RARITIES.search(text) else _Composer(text).document(max_depth)
    except (_Rare, UnicodeError, yaml.YAMLError):
        return None


class _Composer:
    """libyaml's own composer has no limit on depth, so a deep file would crash the process."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._next: Any = yaml.CBaseLoader(text).get_event
        self._anchors: dict[str | None, Node] = {}

    def document(self, max_depth: int) -> Node:
        self._next()  # the stream starts
        _require(isinstance(self._next(), yaml.DocumentStartEvent))
        root = self._node(self._next(), max_depth)
        self._next()  # the document ends
        _require(isinstance(self._next(), yaml.StreamEndEvent))
        return root

    def _node(self, event: Any, depth_left: int, may_be_blank: bool = False) -> Node:
        if event.anchor:
            end = event.start_mark.index + 1 + len(event.anchor)
            _require(self._text[end : end + 1] in _AFTER_AN_ANCHOR)
        if type(event) is yaml.AliasEvent:
            _require(event.anchor in self._anchors)
            return self._anchors[event.anchor]
        _require(depth_left and not event.tag)
        if type(event) is yaml.ScalarEvent:
            return self._scalar(event, may_be_blank)
        if type(event) is yaml.MappingStartEvent:
            return self._mapping(event, depth_left - 1)
        return self._sequence(event, depth_left - 1)

    def _scalar(self, event: Any, may_be_blank: bool) -> Node:
        text, is_plain = event.value, not event.style
        if is_plain and not text:
            # The parsers put a blank on different lines. After a key, the key's line is shown.
            _require(may_be_blank and not event.anchor)
        tag = _tag_of(text) if is_plain and text[:1] in _FIRST_SIGNS else _TEXT
        return self._begun(ScalarNode(tag, text, event.start_mark), event)

    def _mapping(self, event: Any, depth_left: int) -> Node:
        if event.flow_style:
            _require(self._text[event.end_mark.index - 1] == "{")  # not a bare pair, as in [a: 1]
        node = self._begun(MappingNode(_MAPPING, [], event.start_mark), event)
        for first in iter(self._next, None):
            if type(first) is yaml.MappingEndEvent:
                break
            key = self._node(first, depth_left)
            node.value.append((key, self._node(self._next(), depth_left, key.value != "<<")))
        return node

    def _sequence(self, event: Any, depth_left: int) -> Node:
        node = self._begun(SequenceNode(_SEQUENCE, [], event.start_mark), event)
        for first in iter(self._next, None):
            if type(first) is yaml.SequenceEndEvent:
                break
            node.value.append(self._node(first, depth_left))
        return node

    def _begun(self, node: Node, event: Any) -> Node:
        if event.anchor:
            self._anchors[event.anchor] = node
        return node


@lru_cache(maxsize=1024)
def _tag_of(unquoted: str) -> Any:
    return _RESOLVER.resolve(ScalarNode, unquoted, (True, False))


def _require(is_ordinary: object) -> None:
    if not is_ordinary:
        raise _Rare
