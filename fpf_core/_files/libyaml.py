"""Composes ordinary YAML with libyaml, which is many times faster than the pure parser.

The pure parser says what a file means, and words its faults. libyaml reads YAML 1.1, so it is
trusted only with what the two read alike: a valid file with none of the rarities below.
"""

import re
from collections.abc import Iterator
from functools import cache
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
_KINDS: dict[type[yaml.Event], Any] = {
    yaml.ScalarEvent: ScalarNode,
    yaml.SequenceStartEvent: SequenceNode,
    yaml.MappingStartEvent: MappingNode,
}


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
        resolve = YAML(typ="safe", pure=True).resolver.resolve
        self._tag_of = cache(lambda kind, text, is_plain: resolve(kind, text, (is_plain, False)))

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
        if isinstance(event, yaml.AliasEvent):
            _require(event.anchor in self._anchors)
            return self._anchors[event.anchor]
        _require(depth_left and not event.tag)
        kind, text = _KINDS[type(event)], getattr(event, "value", None)
        is_plain = kind is ScalarNode and not event.style
        if is_plain and not text:
            # The parsers put a blank on different lines. After a key, the key's line is shown.
            _require(may_be_blank and not event.anchor)
        if kind is MappingNode and event.flow_style:
            _require(self._text[event.end_mark.index - 1] == "{")  # not a bare pair, as in [a: 1]
        node: Node = kind(self._tag_of(kind, text, is_plain), text, event.start_mark, None)
        if event.anchor:
            self._anchors[event.anchor] = node
        if kind is not ScalarNode:
            node.value = list(self._parts(kind, depth_left - 1))
        return node

    def _parts(self, kind: type[Node], depth_left: int) -> Iterator[Node | tuple[Node, Node]]:
        for event in iter(self._next, None):
            if isinstance(event, yaml.CollectionEndEvent):
                return
            part = self._node(event, depth_left)
            if kind is MappingNode:
                yield part, self._node(self._next(), depth_left, may_be_blank=part.value != "<<")
            else:
                yield part


def _require(is_ordinary: object) -> None:
    if not is_ordinary:
        raise _Rare
