"""The JSON values in a file, each with the line on which it starts."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

_NOT_SPACE = re.compile(r"\S")
_ITEM_START = re.compile(r"[\[,]\s*\S")
# Models put raw line breaks in strings, and some loggers keep them.
_DECODER = json.JSONDecoder(strict=False)


class BadRecord(ValueError):
    """Part of a file cannot be read. The message is the cause."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line = line


class Record(NamedTuple):
    line: int
    value: Any
    text: str

    def line_of_item(self, index: int) -> int:
        """Where one item of this list starts. It parses the text again, so it is for errors."""
        start = end = 0
        for _ in range(index + 1):
            start = next(_ITEM_START.finditer(self.text, end)).end() - 1
            _, end = _DECODER.raw_decode(self.text, start)
        return self.line + self.text.count("\n", 0, start)


def read_records(lines: Iterable[bytes]) -> Iterator[Record]:
    """Stream JSON Lines. A file whose first value spans several lines is read whole."""
    numbered = ((number, _decoded(number, line)) for number, line in enumerate(lines, 1))
    filled = ((number, text) for number, text in numbered if text.strip())
    first = next(filled, None)
    if first is None:
        return
    number, text = first
    if _is_json(text):
        for number, text in chain([first], filled):
            yield from _values(number, text.rstrip())
        return
    rest = [text for _, text in numbered]
    if rest and rest[0].startswith("{") and _is_json(rest[0]) and text.strip() != "[":
        rest = []  # JSON Lines after all, so the fault is in this line and not in the next
    yield from _values(number, "".join([text, *rest]).rstrip())


def _decoded(number: int, line: bytes) -> str:
    if line.startswith(b"PK\x03\x04"):
        cause = "this is a zip file. For an Inspect log, give the output of `inspect log dump FILE`"
        raise BadRecord(number, cause)
    try:
        return line.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise BadRecord(number, "this is not UTF-8 text: save the file as UTF-8") from None


def _is_json(text: str) -> bool:
    try:
        _DECODER.decode(text)
    except (ValueError, RecursionError):
        return False
    return True


def _values(line: int, text: str) -> Iterator[Record]:
    """Every value in the text, since `jq` writes one after another."""
    first_line, start, end = line, 0, 0
    while found := _NOT_SPACE.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            cause = f"not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}"
            raise BadRecord(first_line + error.lineno - 1, cause) from None
        except (ValueError, RecursionError):
            raise BadRecord(line, "this JSON is nested too deep, or has a huge number") from None
        yield Record(line, value, text[start:end])
