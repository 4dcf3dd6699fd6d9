"""Holds a map's citations to the written policy, and works out what a prompt still needs of it.

A sentence leaves the prompt only if the map cites all of it, and nothing that stays depends on it.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import pairwise, zip_longest
from typing import Any, BinaryIO, NamedTuple

from fpf_core._analysis.findings import Finding, located
from fpf_core._authoring.prose import Block, Prose, Sentence
from fpf_core._base.errors import Fault, KeyPath, MapError, printable
from fpf_core._base.json import cut
from fpf_core._declare.content import fields_in
from fpf_core._declare.declarations import SECTIONS, Declarations
from fpf_core._declare.logic import GatePasses, facts_in
from fpf_core._engine.semantic_map import SemanticMap
from fpf_core._files.yaml import MAX_BYTES

_LOOKS_BACK = re.compile(
    r"(?:But|Except|However|If so|If not|In th\w+ cases?|Instead|Other|Otherwise|Unless"
    r"|Exceptions?|(?:Th(?:is|at|ese)|The same)(?: rules?)? (?:also|applies|apply|do|does|only))\b"
)
# As in "Gold members: Bags are free. So are seats.", where it bears on every sentence.
_TOPIC = re.compile(r"[^.:\n]{1,40}:[*_]*[^\S\n]+")
_LONGEST_QUOTE = 200
_MOST_COMPARED = 20  # stale citations for which the nearest sentence is sought
_LEAST_LIKENESS = 0.5


class Passage(NamedTuple):
    """A sentence, a list's item or a table's row that the map does not cite in full."""

    file: str
    line: int
    text: str

    def to_dict(self) -> dict[str, Any]:
        return {
            "code": "uncited-passage",
            "message": self.text,
            "file": self.file,
            "line": self.line,
        }

    def __str__(self) -> str:
        return printable(f"{self.file}:{self.line}: {self.text}")


class Policy:
    """A written policy, in Markdown or plain text."""

    def __init__(self, text: str, name: str = "the policy") -> None:
        self._prose = Prose(text)
        self.text, self.name = self._prose.text, name
        self._line_ends = [match.start() for match in re.finditer("\n", self.text)]

    @classmethod
    def read(cls, file: BinaryIO, name: str) -> "Policy":
        """Raises `MapError` if it is not text, or is too large."""
        data = file.read(MAX_BYTES + 1)
        problem = f"the file is larger than the limit of {MAX_BYTES // 2**20} MiB"
        if len(data) <= MAX_BYTES:
            try:
                return cls(data.decode(), name)
            except UnicodeDecodeError:
                problem = "not UTF-8 text; save it as Markdown or plain text, in UTF-8"
        raise MapError([Fault((), problem, name)])

    def stale_citations(self, rules: SemanticMap) -> list[Finding]:
        """A finding for each passage that the map cites, and the policy does not hold."""
        return located(rules, list(self._stale(rules)))

    def _stale(self, rules: SemanticMap) -> Iterator[Finding]:
        prose = self._prose
        stale = [(path, text) for path, text in citations_in(rules) if not prose.places_of(text)]
        sentences = {_words(prose.shown(each)): each for each in prose.sentences} if stale else {}
        for number, (path, text) in enumerate(stale):
            quotation = " ".join(text.split())
            message = f'{self.name} does not say "{cut(quotation, _LONGEST_QUOTE)}"'
            fix = "change the rule to follow the policy, and quote the policy's own words"
            candidates = sentences if number < _MOST_COMPARED else ()
            for words in get_close_matches(_words(quotation), candidates, 1, _LEAST_LIKENESS):
                nearest = sentences[tuple(words)]
                line, like = self._line_of(nearest), prose.shown(nearest)
                fix += f'; line {line} says "{cut(like, _LONGEST_QUOTE)}"'
            yield Finding("stale-citation", path, (str(path[1]),), message, fix)

    def uncited(self, rules: SemanticMap) -> list[Passage]:
        cited = self._cited(rules)
        return [
            Passage(self.name, self._line_of(sentence), self._prose.shown(sentence))
            for block in self._prose.blocks
            for sentence in block.sentences
            if sentence not in cited and not _is_a_title(block)
        ]

    def listing_of_uncited(self, rules: SemanticMap) -> str:
        uncited = self.uncited(rules)
        if not uncited:
            return "The map cites every passage of the policy."
        heading = f"Not cited, so left in the prompt ({len(uncited):,}):"
        return "\n  ".join([heading, *map(str, uncited)])

    def prompt(self, rules: SemanticMap) -> str:
        """The policy as it was written, less what the map carries."""
        prose, gone = self._prose, _Cuts(self._prose, self._cited(rules))
        pieces = []
        for block, following in zip_longest(prose.blocks, prose.blocks[1:]):
            gap = self.text[block.end : following.start] if following else "\n"
            if block not in gone.blocks:
                pieces += [gone.rest_of(block), gap]
            elif pieces and len(gap) > len(pieces[-1]):
                pieces[-1] = gap  # so that the end of a list stays one
        return "".join([*pieces[:-1], "\n"]) if pieces else ""

    def _cited(self, rules: SemanticMap) -> set[Sentence]:
        """The same words under two headings are two rules, and one citation carries neither."""
        prose, words = self._prose, set[int]()
        idle = {("gates", name) for name in _unused_gates(rules)}
        carried = (text for path, text in citations_in(rules) if path[:2] not in idle)
        times = Counter(tuple(prose.places_of(text)) for text in carried)
        for places, count in times.items():
            if len({prose.block_of[place.start].parent for place in places}) <= count:
                words.update(*places)
        return {sentence for sentence in prose.sentences if words.issuperset(sentence.words)}

    def _line_of(self, sentence: Sentence) -> int:
        return bisect_left(self._line_ends, sentence.start) + 1


class _Cuts:
    """The sentences and the whole blocks that can go."""

    def __init__(self, prose: Prose, cited: set[Sentence]) -> None:
        self._prose, self._sentences = prose, cited
        self.blocks: set[Block] = set()
        for later, earlier in pairwise(reversed(prose.sentences)):
            if later not in cited and _LOOKS_BACK.match(prose.text, later.start):
                cited.discard(earlier)
        for block in reversed(prose.blocks):
            self._decide(block)

    def rest_of(self, block: Block) -> str:
        text = self._prose.text
        if self._sentences.isdisjoint(block.sentences) or _is_a_title(block):
            return text[block.start : block.end]
        rest = ""
        for earlier, sentence in pairwise([None, *block.sentences]):
            if sentence and sentence not in self._sentences:
                rest += text[earlier.end if rest and earlier else sentence.start : sentence.end]
        first = block.sentences[0]
        topic = _TOPIC.match(text, block.body, first.end) if first in self._sentences else None
        return text[block.start : topic.end() if topic else block.body] + rest

    def _decide(self, block: Block) -> None:
        """What is under it has been decided."""
        children = [child for child in block.children if child.sentences]
        last = block.sentences[-1:]
        if self._prose.introduces(block) and not _is_a_title(block):
            # Items that finish its sentence are parts of that sentence.
            parts = [child for child in children if self._prose.text[child.body].islower()]
            if not (self._sentences.issuperset(last) and self.blocks.issuperset(parts)):
                self._restore(parts)
        if not self.blocks.issuperset(children):
            self._sentences.difference_update(last)
        elif (children and self._is_a_label(block)) or (
            block.sentences and self._sentences.issuperset(block.sentences)
        ):
            self.blocks.update([block, *block.children])

    def _restore(self, blocks: list[Block]) -> None:
        for block in blocks:
            self.blocks.discard(block)
            self._sentences.difference_update(block.sentences)
            blocks += block.children

    def _is_a_label(self, block: Block) -> bool:
        """Such as a heading, or "Refunds:" above a list."""
        words = sum(len(sentence.words) for sentence in block.sentences)
        return _is_a_title(block) or (self._prose.introduces(block) and words <= 2)


def citations_in(declared: Declarations) -> Iterator[tuple[KeyPath, str]]:
    """Each passage that a map cites, with the path of the `cites` that holds it."""
    for section in SECTIONS:
        for path, entry in fields_in(getattr(declared, section), (section,)):
            yield from (((*path, "cites"), passage) for passage in getattr(entry, "cites", ()))


def _unused_gates(declared: Declarations) -> set[str]:
    required = [move.required_gate_id for move in declared.transitions.values()]
    required += [publication.required_gate_id for publication in declared.publications.values()]
    facts = (fact for rule in declared.rules.values() for fact in facts_in(rule.condition))
    watched = (fact.subject for fact in facts if isinstance(fact, GatePasses))
    return set(declared.gates).difference(watched, *filter(None, required))


def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\w+", text.casefold()))


def _is_a_title(block: Block) -> bool:
    """A heading or a table's header. With nothing under it, it is a passage like any other."""
    return block.kind in ("heading", "row") and bool(block.children)
