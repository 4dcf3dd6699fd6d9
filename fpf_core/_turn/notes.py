"""What the model is told with a record: the moves that it rules out, and the hints that it earns.

A model that learns of a rule only by breaking it has often promised the customer already. A note
is never wrong, so there is none where a lookup, an argument or the tool's other move could help.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, MutableMapping
from itertools import islice
from typing import Any, NamedTuple

from fpf_core._base.conditions import Unevaluable
from fpf_core._base.freshness import CURRENT
from fpf_core._base.json import MAX_LISTED, cut, digest
from fpf_core._compile.program import NO_KEY, Evidence, Move
from fpf_core._judge.case import Case, Gain, Situation
from fpf_core._judge.discretion import as_the_model_sees
from fpf_core._judge.foresight import may_turn_on_a_missing_field, reason_against
from fpf_core._judge.rules import fires

MAX_RECORDS = 20  # of one result, that are looked at
MAX_LINES = 5
MAX_REMEMBERED = 500
_MOST_CHARS_OF_A_RULE = 300
_HINT = "hint "  # before a hint's id among what was told; the rest are names of tools and moves

# By record, what the model has been told of it. It is plain JSON, and holds no key in clear.
Told = MutableMapping[str, list[str]]


class _Note(NamedTuple):
    evidence: Evidence
    key: str
    ids: list[str]  # all that is true of the record now


def notes_on(
    at: Situation, gained: Collection[Gain], told: Told, warns: bool, doubtful: Collection[str]
) -> str:
    """One line for each piece of news, with the records that it is true of. Updates `told`.

    What was ruled out stays so while all its moves are `doubtful`.
    """
    lines: dict[tuple[str, str], list[_Note]] = {}
    kinds = {name for name, _, _ in gained}
    uses = {name: _moves_by_name(at, at.program.evidence_named(name)) for name in kinds}
    subjects = dict.fromkeys((name, key) for name, key, _ in gained)
    relevant = [pair for pair in subjects if uses[pair[0]] or pair[0] in at.program.hints]
    for evidence_id, key in relevant[:MAX_RECORDS]:
        evidence = at.program.evidence_named(evidence_id)
        gain = evidence_id, key, (evidence_id, key, True) in gained
        if evidence.hides_keys and sum(name == evidence_id for name, _ in relevant) > 1:
            continue  # there would be no way to say which record is meant
        record = at.memory.evidence.get(evidence_id, {}).get(key)
        if not record or record.problem or evidence.lifetime.freshness(record, at) != CURRENT:
            continue
        known = told.get(_subject(evidence_id, key), ())
        views, moves = _views_of(at, evidence, record.value), uses[evidence_id]
        # What the model has been told comes first, or the limit would seem to have lifted it.
        names = {name: None for name in known if name in moves} | (moves if warns else {})
        ruled_out = _ruled_out(at, gain, views, ((name, moves[name]) for name in names))
        findings = dict(islice(ruled_out, max(MAX_LISTED, len(known))))
        findings |= _hints(at, gain, views)
        for name in filter(moves.__contains__, known):
            if all(move.id in doubtful for move in moves[name]):
                findings.setdefault(name, "")
        news = _news(findings, known)
        if news and ((evidence_id, news) in lines or len(lines) < MAX_LINES):
            lines.setdefault((evidence_id, news), []).append(_Note(evidence, key, [*findings]))
    for notes in lines.values():
        told.update({_subject(note.evidence.id, note.key): note.ids for note in notes})
    for oldest in list(islice(told, max(0, len(told) - MAX_REMEMBERED))):
        del told[oldest]
    text = "\n".join(f"{_records(notes)}{news}" for (_, news), notes in lines.items())
    return at.masker.sentence(text) if at.program.sensitive else text


def was_forewarned(case: Case, tool: str, told: Told) -> bool:
    name = case.move and _name_of(case.at, case.move, tool)
    return any(name in told.get(_subject(each.id, key), ()) for each, key, _ in case.relied_on)


def _subject(evidence_id: str, key: str) -> str:
    return digest([evidence_id, key])[:12]


def _name_of(at: Situation, move: Move, tool: str = "") -> str:
    """A model knows a move by its tool, unless that tool does many things."""
    if move.tools and not move.when:
        return tool
    others = [other for other in at.program.moves_by_tool.get(move.id, ()) if other is not move]
    return f"some calls of {move.id}" if others else move.id  # or it would be taken for the tool


def _moves_by_name(at: Situation, evidence: Evidence) -> dict[str, list[Move]]:
    """The moves that a record could rule out. A live one is looked up anew for every call."""
    named: dict[str, list[Move]] = {}
    for move in () if evidence.live else at.program.moves_checking.get(evidence.id, ()):
        if move.when or not move.tools:
            named[_name_of(at, move)] = [move]
        else:
            named |= {tool: [*at.program.moves_by_tool[tool]] for tool in move.tools}
    return named


def _ruled_out(
    at: Situation, gain: Gain, views: list[Any], moves: Iterable[tuple[str, list[Move]]]
) -> Iterator[tuple[str, str]]:
    """Each tool or move that the record rules out, with the words."""
    evidence_id, key, is_partial = gain
    for name, twins in moves if views and key != NO_KEY else ():
        failed = [
            reason_against(at, m, evidence_id, value, is_partial) for value in views for m in twins
        ]
        if failed[-1] and all(failed):
            yield name, _short(failed[-1])


def _hints(at: Situation, gain: Gain, views: list[Any]) -> Iterator[tuple[str, str]]:
    """Each hint that is true of the record, with the words."""
    evidence_id, _, is_partial = gain
    for hint in at.program.hints.get(evidence_id, ()) if views else ():
        cases = (Case(at, None, None, {evidence_id: value}) for value in views)
        is_here = hint.rule.context_id in (None, at.memory.context)
        tests = hint.tests.values() if is_partial else ()
        if any(may_turn_on_a_missing_field(test, evidence_id, views[0]) for test in tests):
            continue
        if is_here and all(fires(hint.rule, case, hint.tests) for case in cases):
            yield _HINT + hint.rule.rule_id, _short(hint.rule.description or hint.rule.label)


def _views_of(at: Situation, evidence: Evidence, value: Any) -> list[Any]:
    """The record, and what the model may see of it. What is true of both gives nothing away."""
    case = Case(at, None, None, {evidence.id: value})
    try:
        seen = as_the_model_sees(case, case.lookup)(evidence.id)
    except Unevaluable:
        return []
    return [value] if seen is value else [value, seen]


def _short(words: str) -> str:
    return cut(" ".join(words.split()), _MOST_CHARS_OF_A_RULE)


def _news(findings: dict[str, str], told: Collection[str]) -> str:
    """What follows the record's name: what has become true of it, and what no longer is."""
    ruled_out = defaultdict(list)
    for name, words in findings.items():
        if name not in told and not name.startswith(_HINT):
            ruled_out[words].append(name)
    parts = [f"rules out {', '.join(names)}: {words}" for words, names in ruled_out.items()]
    lifted = [name for name in told if name not in findings and not name.startswith(_HINT)]
    parts += [f"no longer rules out {', '.join(lifted)}."] * bool(lifted)
    hints = [
        words for name, words in findings.items() if name.startswith(_HINT) and name not in told
    ]
    text = " It ".join(part if part.endswith((".", "!", "?")) else f"{part}." for part in parts)
    return f" {' '.join([text, *hints])}" if text else f": {' '.join(hints)}" * bool(hints)


def _records(notes: list[_Note]) -> str:
    evidence = notes[0].evidence
    keys = [cut(note.key) for note in notes if note.key != NO_KEY and not evidence.hides_keys]
    return f"{evidence.id} {', '.join(keys)}" if keys else evidence.id
