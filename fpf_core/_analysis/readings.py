"""Finds what a CEL expression reads of `args`. The library exposes no syntax tree to ask."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from fpf_core._base.json import parsed
from fpf_core._base.syntax import LOOPS

Steps = tuple[str | None, ...]  # a field's name, or None for any item of a list

_TEXT = r"""[bB]?[rR]?(?:\"\"\"[\s\S]*?\"\"\"|'''[\s\S]*?'''|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')"""
_TOKEN = re.compile(rf"//[^\n]*|({_TEXT}|\d[\w.]*|\w+|[=!]=|&&|\|\||\S)")
_PLAIN_TEXT = re.compile(r"""(["'])([^"'\\]*)\1""")
_BINDERS = (*LOOPS, "optMap", "optFlatMap", "bind")
# Between two of these, a comparison is the whole operand.
_BOUNDS = ("", "(", ")", ",", "&&", "||", "?", ":", "]", "}")
_NOT_A_LITERAL = object()


class Reading(NamedTuple):
    steps: Steps
    compared_with: tuple[Any, ...] = ()  # the literals that it is tested for equality with

    def spelled(self, depth: int | None = None) -> str:
        return "args" + "".join("[]" if s is None else f".{s}" for s in self.steps[:depth])


def readings_in(source: str) -> list[Reading]:
    return list(_Scanner(source).readings()) if "args" in source else []


class _Scanner:
    def __init__(self, source: str) -> None:
        self._tokens: list[str] = list(filter(None, _TOKEN.findall(source)))
        # What each loop variable stands for, and the token at which its loop ends.
        self._loops: list[tuple[str, Steps | None, int]] = []

    def readings(self) -> Iterator[Reading]:
        ends: dict[int, Steps] = {}
        for at, token in enumerate(self._tokens):
            if token in _BINDERS and self._at(at - 1) == "." and self._at(at + 3) == ",":
                over = ends.get(at - 1) if token in LOOPS else None
                item = None if over is None else (*over, None)
                self._loops.append((self._at(at + 2), item, self._closing(at + 1)))
            is_field = self._at(at - 1) == "." or self._run(at - 2, 2) == [".", "?"]
            root = None if is_field else self._meaning(token, at)
            if root is None:
                continue
            steps, end = self._steps(root, at + 1)
            ends[end] = steps
            yield Reading(steps, self._compared_with(at, end))
            if not steps and self._at(at - 1) == "in" and self._at(at - 3) in _BOUNDS:
                name = _literal(self._at(at - 2))
                if isinstance(name, str):
                    yield Reading((name,))

    def _meaning(self, name: str, at: int) -> Steps | None:
        for variable, steps, end in reversed(self._loops):
            if variable == name and at < end:
                return steps
        return () if name == "args" else None

    def _steps(self, steps: Steps, at: int) -> tuple[Steps, int]:
        """Follow `.a`, `.?a`, `["a"]`, `[0]` and `.orValue(...)` as far as they go."""
        while self._at(at) in (".", "["):
            inner = at + 2 if self._at(at + 1) == "?" else at + 1
            word = self._at(inner)
            if self._at(at) == "[":
                key = _literal(word)
                if self._at(inner + 1) != "]" or type(key) not in (str, int):
                    break
                steps, at = (*steps, key if isinstance(key, str) else None), inner + 2
            elif word in ("orValue", "value") and self._at(inner + 1) == "(":
                at = self._closing(inner + 1) + 1
            elif word.isidentifier() and self._at(inner + 1) != "(":
                steps, at = (*steps, word), inner + 1
            else:
                break
        return steps, at

    def _compared_with(self, start: int, end: int) -> tuple[Any, ...]:
        before, after = self._at(start - 1), self._at(end)
        if before in _BOUNDS and after in ("==", "!=") and self._at(end + 2) in _BOUNDS:
            words = [self._at(end + 1)]
        elif after in _BOUNDS and before in ("==", "!=") and self._at(start - 3) in _BOUNDS:
            words = [self._at(start - 2)]
        elif before in _BOUNDS and self._run(end, 2) == ["in", "["]:
            listed = self._tokens[end + 2 : self._closing(end + 1)]
            words = listed[::2] if set(listed[1::2]) <= {","} else []
        else:
            words = []
        # A default that stands in for an omitted argument is one of its values.
        own = list(map(_literal, self._tokens[start:end]))
        return tuple(v for v in map(_literal, words) if v is not _NOT_A_LITERAL and v not in own)

    def _closing(self, at: int) -> int:
        depth = 0
        for end in range(at, len(self._tokens)):
            depth += (self._tokens[end] in "([{") - (self._tokens[end] in ")]}")
            if depth <= 0:
                return end
        return len(self._tokens)

    def _at(self, at: int) -> str:
        return self._tokens[at] if 0 <= at < len(self._tokens) else ""

    def _run(self, at: int, length: int) -> list[str]:
        return [self._at(at + offset) for offset in range(length)]


def _literal(token: str) -> Any:
    text = _PLAIN_TEXT.fullmatch(token)
    if text:
        return text[2]
    value = parsed(token)
    return value if isinstance(value, bool | int | float) else _NOT_A_LITERAL
