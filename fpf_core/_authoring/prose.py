"""Reads a document in Markdown or plain text as blocks, sentences and words, and finds quotations.

A quotation is found by its words, numbers and signs. Line breaks, list marks, emphasis, case and
punctuation change whenever a document is saved or pasted, so they do not count.
"""

import html
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Literal, NamedTuple

_QUOTING = re.compile(r"(?: {0,3}>(?=\s|>|$))*[^\S\n]*")
_HEADING = re.compile(r"(#{1,6})\s+(?:\d+(?:\.\d+)*[.)]?\s+(?=[A-Z]))?")
_UNDERLINE = re.compile(r"(=+|--+)\s*")
_FENCE = re.compile(r"```|~~~")
_BULLET = re.compile(
    r"(?:\\?[-*+\u2013\u2014]\s+|o\t|[•◦▪▫‣●○■·►➢\uf0b7\uf0a7\uf0d8]\s*)(?:\[[ xX]\]\s+)?"
)
_NUMBERING = re.compile(
    r"\(?(?:\d{1,3}(?:\.\d+)*|[a-zA-Z]|[ivx]{2,5})\\?[.)]\s+|\d+(?:\.\d+)+\s+(?=A |[A-Z][a-z])"
)
_UNFINISHED = re.compile(
    r"(?i)\b(?:above|age|at|below|by|day|from|in|is|least|most|of|on|over|section|step|than|tier"
    r"|to|under|within)\Z"
)
_TAG = re.compile(r"</?[\w-]+>\s*")
_BOLD_LABEL = re.compile(
    r"(?i)\*\*(?!.*\b(?:always|be|do|must|never|no)\b)\w+(?: \S+){0,2}\b:?\*\*"
)
_UNSPOKEN = re.compile(
    r"""
        (?<=\]) (?: \([^()\s]*\) | \[[\w -]*\] )                   # a link's address
      | \[\^[\w-]+\]                                               # a footnote's mark
      | </?(?:a|b|br|em|i|mark|span|strong|u)(?:\s[^<>]*=[^<>]*)?\s?/?>  # emphasis in HTML
      | (?<!\S) \((?:[a-z]|[ivx]+)\)                               # a list within a sentence
    """,
    re.VERBOSE,
)
_ENTITY = re.compile(r"&#?\w+;")
# Where a list was pasted into one line, or YAML has folded it.
_FOLDED_LIST = re.compile(r"(?<!\S)(?:1[.)]\s.+\s2|a[.)]\s.+\sb)[.)]\s")
_FOLDED_NUMBER = re.compile(r"(?<=\S)\s+(?=(?:\d{1,2}|[a-z])[.)]\s+\S)")
_CLOSERS = r"""[\]"'\u2019\u201d\u00bb)*_`]*+"""
_STOP = re.compile(rf"(?<![.!?])[.!?]++{_CLOSERS}(?=\s)|[\u3002\uff01\uff1f]")
_ENDS_IN_A_STOP = re.compile(rf"[.!?\u3002]{_CLOSERS}\s*\Z")
_ABBREVIATION = re.compile(r"(?i)(?:\b(?:\w\.\w|mrs?|ms|dr|st|vs|approx|incl)|\bNo(?=\. \d))\.")
_CJK = r"\u2e80-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"(?:(?<!\w)[-\u2212])?\d+(?:[.,:]\d+)*|[^\W\d_{_CJK}]+|\S")
_SIGNS = "%&@"  # Unicode files these under punctuation
_MARKUP = "`|\u00b4"  # and these under symbols


class Sentence(NamedTuple):
    start: int
    end: int
    words: range  # their places among the document's words


@dataclass(eq=False)
class Block:
    """A heading, a paragraph, a list's item, a table's row, or lines that are kept as they are."""

    kind: Literal["heading", "paragraph", "item", "row", "verbatim"]
    start: int
    body: int  # just past its indent and its mark
    end: int
    depth: int  # a heading's level, or else the indent
    sentences: list[Sentence] = field(default_factory=list)
    parent: "Block | None" = None
    children: list["Block"] = field(default_factory=list)


class Prose:
    def __init__(self, text: str) -> None:
        self.text = re.sub(r"\r\n?|[\x85\u2028\u2029]", "\n", text.removeprefix("\ufeff"))
        self.blocks = list(_blocks_in(self.text))
        self._width = max(map(len, self.text.split("\n")))
        self._words: list[re.Match[str]] = []
        self.block_of: list[Block] = []  # each word
        for block in self.blocks:
            self._read(block)
        self._nest()
        self.sentences = [sentence for block in self.blocks for sentence in block.sentences]
        self._firsts = {sentence.words.start for sentence in self.sentences}
        self._lasts = {sentence.words.stop for sentence in self.sentences}
        # With no spaces between the words, one that is broken over two lines is still found.
        spelled = [_spelled(word[0]) for word in self._words]
        self._letters = "".join(spelled)
        self._word_at = {at: n for n, at in enumerate(accumulate(map(len, spelled), initial=0))}

    def places_of(self, quotation: str) -> list[range]:
        """The words that it quotes, wherever they stand. Whole sentences come before parts."""
        places = self._places_of(Prose(quotation))
        if not places and _FOLDED_LIST.search(quotation):
            return self._places_of(Prose(_FOLDED_NUMBER.sub("\n", quotation)))
        return places

    def _places_of(self, quoted: "Prose") -> list[range]:
        places = []
        at = self._letters.find(quoted._letters) if quoted._letters else -1
        while at >= 0:
            first, stop = self._word_at.get(at), self._word_at.get(at + len(quoted._letters))
            if first is not None and stop and self._is_fair(quoted, first, stop):
                places.append(range(first, stop))
            at = self._letters.find(quoted._letters, at + 1)
        whole = [p for p in places if p.start in self._firsts and p.stop in self._lasts]
        return whole or places

    def shown(self, sentence: Sentence) -> str:
        """On one line."""
        lines = self.text[sentence.start : sentence.end].split("\n")
        return " ".join(" ".join(_QUOTING.sub("", line, count=1) for line in lines).split())

    def introduces(self, block: Block) -> bool:
        return self.text[block.body : block.end].rstrip().rstrip("*_").endswith(":")

    def _is_fair(self, quoted: "Prose", first: int, stop: int) -> bool:
        """A quoted sentence is gone if it has gained a "Never" in front, or an "unless" behind."""
        if not _ENDS_IN_A_STOP.search(quoted.text):
            return True
        opening, found = quoted._words[0][0], self._words[first][0]
        starts = first in self._firsts or not (opening[0].isupper() and found[0].islower())
        rest = self._words[stop - 1]
        return starts and (stop in self._lasts or bool(_STOP.match(rest.string, rest.end())))

    def _read(self, block: Block) -> None:
        """Find its sentences and words, in a copy that has blanks for what does not count."""
        first, *rest = self.text[block.body : block.end].split("\n")
        lines = [first, *(_QUOTING.sub(_blank, line, count=1) for line in rest)]
        spoken = _ENTITY.sub(_unescaped, _UNSPOKEN.sub(_blank, "\n".join(lines)))
        is_running_text = block.kind in ("paragraph", "item")
        ends = sorted(self._breaks_in(spoken)) if is_running_text else []
        start = 0
        for end in (*ends, len(spoken)):
            words = [word for word in _WORD.finditer(spoken, start, end) if _counts(word[0])]
            if words:
                text = self.text[block.body + start : block.body + end]
                begins = block.body + end - len(text.lstrip("> \t\n") if start else text.lstrip())
                places = range(len(self._words), len(self._words) + len(words))
                block.sentences.append(Sentence(begins, block.body + end, places))
                self._words += words
                self.block_of += [block] * len(words)
            start = end

    def _breaks_in(self, spoken: str) -> Iterator[int]:
        """Where a sentence surely ends. One that is missed only makes a passage longer."""
        abbreviated = {match.end() for match in _ABBREVIATION.finditer(spoken)}
        for stop in _STOP.finditer(spoken):
            following = spoken[stop.end() : stop.end() + 80].lstrip()
            if stop.end() not in abbreviated and not following[:1].islower():
                yield stop.end()
        # With a rule on each line and no full stops, a line ends though the next word would fit.
        for line in re.finditer(r"(?m)^(.*\w)[^\S\n]*$(?=\n\s*(\S+))", spoken):
            if line[2][0].isupper() and len(line[1]) + len(line[2]) < 0.8 * self._width:
                yield line.end(1)

    def _nest(self) -> None:
        above: list[Block] = []
        for block in self.blocks:
            while above and not self._holds(above[-1], block):
                above.pop()
            if above:
                block.parent = above[-1]
                above[-1].children.append(block)
            above.append(block)

    def _holds(self, outer: Block, inner: Block) -> bool:
        if "heading" in (outer.kind, inner.kind):
            return outer.kind == "heading" and (
                inner.kind != "heading" or inner.depth > outer.depth
            )
        if outer.kind == "row":  # the header holds the rest of its table
            is_header = not (outer.parent and outer.parent.kind == "row")
            return inner.kind == "row" and is_header and not self._follows_a_gap(inner)
        if outer.kind == "item":
            return inner.depth > outer.depth
        is_next = not outer.children or inner.kind == outer.children[-1].kind == "item"
        return outer.kind == "paragraph" and self.introduces(outer) and is_next

    def _follows_a_gap(self, block: Block) -> bool:
        return self.text.endswith("\n\n", 0, block.start)


def _blocks_in(text: str) -> Iterator[Block]:
    block: Block | None = None  # the one that the next line may continue
    is_fenced, previous = False, ""
    for line in re.finditer(r"(?m)^.*$", text):
        start, end = line.span()
        indent = len(line[0]) - len(_QUOTING.sub("", line[0], count=1))
        content = line[0][indent:].rstrip()
        kind, mark = _kind_of(content, block, previous)
        if block and is_fenced:
            block.end, is_fenced = end, not _FENCE.match(content)
        elif block and block.kind == "paragraph" and _UNDERLINE.fullmatch(content):
            block.kind, block.depth, block.end = "heading", 1 if "=" in content else 2, end
        elif block and kind == "paragraph" and block.kind in ("paragraph", "item") and content:
            block.end = end
        else:
            yield from [block] if block else []
            depth = len(line[0][:indent].expandtabs(4))
            if kind == "heading":
                depth = len(content) - len(content.lstrip("#")) or 7
            block = Block(kind, start, start + indent + mark, end, depth) if content else None
            is_fenced = bool(_FENCE.match(content))
        previous = content
    yield from [block] if block else []


def _kind_of(
    content: str, open_block: Block | None, previous: str
) -> tuple[Literal["heading", "paragraph", "item", "row", "verbatim"], int]:
    """And the length of its mark."""
    if heading := _HEADING.match(content):
        return "heading", heading.end()
    if _BOLD_LABEL.fullmatch(content) and not open_block:
        return "heading", 0
    if _FENCE.match(content) or _TAG.fullmatch(content):
        return "verbatim", 0
    if content.startswith("|"):
        return "row", 0
    if bullet := _BULLET.match(content):
        return "item", bullet.end()
    # A wrapped line can begin with "30. " too, but then it finishes the line above it.
    numbering = _NUMBERING.match(content)
    if numbering and not (open_block and _UNFINISHED.search(previous)):
        return "item", numbering.end()
    return "paragraph", 0


def _blank(match: re.Match[str]) -> str:
    return " " * len(match[0])


def _unescaped(entity: re.Match[str]) -> str:
    return html.unescape(entity[0]).ljust(len(entity[0]))


def _counts(word: str) -> bool:
    if word[1:] or word in _SIGNS:
        return True
    return word not in _MARKUP and unicodedata.category(word)[0] not in "PCZ"


def _spelled(word: str) -> str:
    """A number is fenced, so that 1 and 5 are not 15."""
    plain = unicodedata.normalize("NFKD", word).casefold().replace("\u2212", "-")
    return f"\0{plain}\0" if word[-1].isdigit() else plain
