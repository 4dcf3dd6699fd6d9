"""Reads and rewrites the text of CEL expressions, as the library exposes no syntax tree."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

LOOPS = ("all", "exists", "exists_one", "filter", "map", "sortBy")
SPELLED = "fpf_spelled"

_LITERAL_OR_COMMENT = re.compile(
    r"""[bB]?[rR](\"\"\"|'''|"|').*?\1|[bB]?(\"\"\"|'''|"|')(?:\\.|.)*?\2|//[^\n]*""", re.DOTALL
)
_NAME = re.compile(r"(\.\s*\??\s*)?\b([A-Za-z_]\w*)\b(?!\s*\()")
# A name and the fields after it, up to the first that is a method.
_PATH = re.compile(r"(?<![\w.])(?<!\.\?)[A-Za-z_]\w*(?:\s*\.\??\s*\w+\b(?!\s*\())*")
_STRING_CALL = re.compile(r"(?<![\w.])string\s*\(")
_WORD = re.compile(r"\w+")
_BINDER = re.compile(rf"\.\s*({'|'.join(LOOPS)}|optMap|optFlatMap|bind)\s*\(\s*(\w+)\s*,")
_SHORT_CIRCUIT = re.compile(r"&&|\|\||\?|\.\s*or(?:Value)?\s*\(")
_PRESENCE_TEST = re.compile(r"\bhas\s*\(|[.\[]\s*\?|\bin\b(?!\s*\[)")


class Binder(NamedTuple):
    """A macro that names a variable, as `.all(x, x > 0)` does, and where it is in the text."""

    macro: str
    variable: str
    start: int
    body: int  # just past the comma
    end: int  # just past the closing bracket


@lru_cache(maxsize=16)  # each reading of an expression begins with this
def code_of(source: str) -> str:
    """The source with its literals and comments blanked, and everything else where it was."""
    return _LITERAL_OR_COMMENT.sub(lambda match: " " * len(match[0]), source)


def names_in(source: str) -> list[str]:
    """Each name that is neither a field nor a function, once."""
    return list(dict.fromkeys(name for dot, name in _NAME.findall(code_of(source)) if not dot))


@lru_cache(maxsize=1024)
def paths_in(source: str) -> tuple[tuple[str, ...], ...]:
    """Of `size(a.b.c) > n`, that is `size`, `a.b.c` and `n`. The caller knows its variables."""
    return tuple(tuple(_WORD.findall(path)) for path in _PATH.findall(code_of(source)))


@lru_cache(maxsize=1024)
def is_strict(source: str) -> bool:
    """Whether all of it is always evaluated, so that an error anywhere is its result."""
    code = code_of(source)
    return not (_SHORT_CIRCUIT.search(code) or _BINDER.search(code))


def tests_for_a_field(source: str) -> bool:
    """Whether it may ask if a field is there, where reading a missing one would be an error."""
    return _PRESENCE_TEST.search(code_of(source)) is not None


def with_names_replaced(source: str, expressions: Mapping[str, str]) -> str:
    for name in reversed(list(_NAME.finditer(code_of(source)))):
        if not name[1] and name[2] in expressions:
            # The line break ends a comment, if the expression ends with one.
            source = f"{source[: name.start()]}({expressions[name[2]]}\n){source[name.end() :]}"
    return source


def binders_in(source: str) -> list[Binder]:
    """In order of their start, so each comes before those inside it. The source must compile."""
    code = code_of(source)
    return [
        Binder(match[1], match[2], match.start(), match.end(), closing(code, match.end(), ")"))
        for match in _BINDER.finditer(code)
    ]


def closing(code: str, start: int, mark: str) -> int:
    """The position just past the next `mark` that is in no bracket opened after `start`."""
    depth = 0
    for position in range(start, len(code)):
        if code[position] == mark and depth == 0:
            return position + 1
        depth += (code[position] in "([{") - (code[position] in ")]}")
    return len(code)


def with_method_renamed(source: str, name: str, new_name: str) -> str:
    if name not in source:
        return source
    for call in reversed(list(re.finditer(rf"\.\s*{name}\s*\(", code_of(source)))):
        source = f"{source[: call.start()]}.{new_name}({source[call.end() :]}"
    return source


def with_numbers_spelled(source: str) -> str:
    """Rewrite each `string(x)`, so that a fractional number reads as a person writes it."""
    text = f"type(fpf_x) == double ? {SPELLED}(fpf_x) : string(fpf_x)"
    for call in reversed(list(_STRING_CALL.finditer(code_of(source)))):
        end = closing(code_of(source), call.end(), ")")
        bound = f"cel.bind(fpf_x, dyn({source[call.end() : end]}, {text})"
        source = source[: call.start()] + bound + source[end:]
    return source
