"""The HTML report: one page that holds its data, style and script, and fetches nothing."""

import json
from base64 import b64encode
from collections.abc import Collection, Iterator, Sequence
from hashlib import sha256
from importlib.resources import files
from itertools import count, repeat
from string import Template
from typing import Any

from fpf_core._seam import Move, Program, named
from fpf_core._seam.values import MAX_DEPTH, canonical, compact, cut, plain
from fpf_langgraph._replay.formats.values import data_in
from fpf_langgraph._replay.reviews import ENDINGS, name_of, versions
from fpf_langgraph._replay.runs import Judged, Run, broken_rules
from fpf_langgraph._replay.summary import Summary, Tally, counted, ranked
from fpf_langgraph._runtime.decisions import Decision, HeldEvidence

MAX_RUNS_OF_A_KIND = 500  # with a refusal, and without: past that a browser struggles
MAX_VALUE_CHARS = 2000  # of each argument
MAX_TEXT_CHARS = 20_000  # of each message and result

_ONE_LINE = 60
# In the order in which they are joined into one script.
_SCRIPTS = ("dom", "view", "overview", "call", "map", "main")

_Json = dict[str, Any]


class Report:
    """Collects runs as they stream by. The page's totals come from a `Summary` of them all."""

    def __init__(self, program: Program, wanted: Collection[int] = ()) -> None:
        self._program, self._wanted = program, wanted
        self._runs: list[_Json] = []
        self._room = dict.fromkeys((True, False), MAX_RUNS_OF_A_KIND)

    def add(self, number: int, run: Run) -> None:
        clean = all(call.decision["legal"] and not call.left_open for call in run.calls())
        if self._room[clean] > 0 or number in self._wanted:
            self._room[clean] -= 1
            self._runs.append(_run(self._program, number, run))

    def html(self, summary: Summary, *, title: str, source: str, notes: Sequence[str]) -> str:
        if len(self._runs) < summary.runs:
            shown = f"{len(self._runs):,} of them can be stepped through"
            notes = [*notes, f"The totals cover all {summary.runs:,} runs; {shown}."]
        remarks = " ".join([*summary.about_the_conversation(), *summary.about_lookups()])
        data = {
            "title": title,
            "source": source,
            "notes": [*notes, *filter(None, [remarks])],
            "totals": {"runs": summary.runs, "calls": summary.calls, **summary.verdicts},
            "reviews": {e: summary.reviews[e] for e in ENDINGS if summary.reviews[e]},
            "remembered": summary.remembered,
            "rules": _tallies(summary.by_rule),
            "leftOpen": _tallies(summary.left_open),
            "contexts": list(_contexts(self._program)),
            "runs": self._runs,
        }
        script = "\n".join(_asset(f"{name}.js") for name in _SCRIPTS)
        return Template(_asset("report.html")).substitute(
            style=_asset("report.css"),
            script=script,
            script_hash=b64encode(sha256(script.encode()).digest()).decode(),
            # With no "<" in it, nothing in the data can end its element.
            data=json.dumps(plain(data), separators=(",", ":")).replace("<", "\\u003c"),
        )


def _tallies(tallies: dict[str, Tally]) -> list[_Json]:
    return [
        {"name": name, "message": tally.message, "calls": tally.calls, "runs": tally.runs}
        for name, tally in ranked(tallies)
    ]


def _asset(name: str) -> str:
    return files(__package__).joinpath("assets", name).read_text(encoding="utf-8")


def _run(program: Program, number: int, run: Run) -> _Json:
    calls = list(run.calls())
    return {
        "number": number,
        "name": run.name,
        "calls": [
            _call(call) | {"blockers": list(_blockers(program, calls, position))}
            for position, call in enumerate(calls)
        ],
        "conversation": list(_conversation(run)),
    }


def _conversation(run: Run) -> Iterator[_Json]:
    """All that was said, in order, with each call by its number."""
    numbers = count()
    yield from _speech("system", run.system_prompt)
    for turn in run.turns:
        yield from _speech("user", turn.heard)
        yield from (said | {"owes": turn.ends_owing} for said in _speech("agent", turn.said))
        yield from ({"call": next(numbers)} for _ in turn.calls)
    yield from _speech("user", run.last_heard)


def _speech(who: str, text: str) -> list[_Json]:
    return [{"who": who, "text": _cut(text, MAX_TEXT_CHARS)}] if text.strip() else []


def _call(call: Judged) -> _Json:
    decision, result, review = call.decision, call.result, call.review
    view, held = decision.get("slice"), decision.get("evidence")
    copied = ("step", "time", "mode", "move", "outcome", "legal", "status", "actor")
    votes = decision.get("votes", ()) if "grant" in decision else ()
    return {key: decision.get(key) for key in (*copied, "warnings", "alternatives")} | {
        "standing": call.standing,
        "isLookup": bool(decision.get("fetched")),
        "isUnfetched": call.is_fetched_for or call.is_unfetched,
        "isForewarned": call.is_forewarned,
        "isBackground": call.is_background,
        "leftOpen": [{"name": name, "text": text} for name, text in call.left_open.items()],
        "said": {
            "receipt": _cut(call.said.receipt, MAX_VALUE_CHARS),
            "notes": _cut(call.said.notes, MAX_TEXT_CHARS),
            "redacted": call.said.redacted and _result(call.said.redacted),
        },
        "tool": cut(decision["tool"]),
        "args": _arguments(decision["args"]),
        "versions": [
            {
                "tool": cut(old["tool"]),
                "args": _arguments(old["args"]),
                "by": name_of(old["approver"]),
            }
            for old in versions([*call.earlier, decision])[:-1]
        ],
        "isRemembered": "grant" in decision,
        "remembered": [{"who": name_of(vote["by"]), "when": vote["time"]} for vote in votes],
        "review": review and review.ending,
        "events": [event._asdict() for event in review.events] if review else [],
        "rules": list(broken_rules(decision)),
        "result": None if result is None else _result(result),
        "slice": view,
        "evidence": None if held is None else list(map(_record, held)),
        "recordsLeftOut": call.records_left_out,
    }


def _blockers(program: Program, calls: Sequence[Judged], position: int) -> Iterator[_Json]:
    decision = calls[position].decision

    def value(reading: _Json) -> _Json:
        evidence, key = reading["evidence"], reading["key"]
        sources = _givers(program, calls[:position], decision, evidence, key) if evidence else []
        return {"name": cut(reading["name"]), "text": _shown(reading["value"]), "from": sources}

    blockers: list[Any] = decision["blockers"]
    for blocker in blockers:
        values = map(value, blocker.get("values", ()))
        yield {
            "rule": blocker["rule"],
            "message": cut(blocker["message"], MAX_VALUE_CHARS),
            "cites": [_cut(str(passage), MAX_VALUE_CHARS) for passage in blocker.get("cites", ())],
            "values": sorted(values, key=lambda each: "\n" in each["text"]),  # the short ones first
        }


def _arguments(args: Any) -> list[_Json]:
    """Each is cut by itself, so that a long one cannot hide the next."""
    named = args if isinstance(args, dict) else {"(malformed)": args}
    return [{"name": cut(name), "text": _shown(value)} for name, value in named.items()]


def _result(text: str) -> _Json:
    data = data_in(text)
    is_json = isinstance(data, dict | list)
    shown = _shown(data, MAX_TEXT_CHARS) if is_json else _cut(text, MAX_TEXT_CHARS)
    return {"text": shown, "isJson": is_json}


def _shown(value: Any, length: int = MAX_VALUE_CHARS) -> str:
    """JSON as text, because a browser would round large numbers."""
    return _cut("".join(_laid_out(value, "\n")), length)


def _laid_out(value: Any, newline: str, *, is_row: bool = False) -> Iterator[str]:
    """Indented, except that what is short, or a flat row of a list, stays on one line."""
    if not isinstance(value, dict | list) or not value or len(newline) > MAX_DEPTH:
        yield compact(value)
        return
    keys = (f"{compact(key)}: " for key in value) if isinstance(value, dict) else repeat("")
    items = value.values() if isinstance(value, dict) else value
    whole, is_flat = compact(value), not any(isinstance(item, dict | list) for item in items)
    is_one_line = len(whole) <= _ONE_LINE or (is_row and is_flat)
    inner, outer = ("", "") if is_one_line else (f"{newline}  ", newline)
    for position, (key, item) in enumerate(zip(keys, items, strict=False)):
        yield f",{inner or ' '}{key}" if position else f"{whole[0]}{inner}{key}"
        yield from _laid_out(item, f"{newline}  ", is_row=isinstance(value, list))
    yield outer + whole[-1]


def _cut(text: str, length: int) -> str:
    left_out = len(text) - length
    return f"{text[:length]}… ({counted(left_out, 'more character')})" if left_out > 0 else text


def _record(record: HeldEvidence) -> _Json:
    return {
        "name": named(record["id"], compact(record["key"])),
        "freshness": record["freshness"],
        "age": max(0, record["age_steps"]),  # what a lookup gives is stamped with the next step
        "stepsLeft": record["steps_left"],
        "staleAt": record["stale_at"],
    }


def _contexts(program: Program) -> Iterator[_Json]:
    for context_id, context in program.contexts.items():
        moves = [move for move in program.moves.values() if move.context_id == context_id]
        yield {
            "id": context_id,
            "states": list(context.states),
            "moves": [_move(move) for move in (*moves, *context.crossings)],
        }


def _move(move: Move) -> _Json:
    checks = (*move.checks, *move.commitments)
    return {
        "id": move.id,
        "label": move.label,
        "tools": move.tools,
        "from": move.from_states,
        "to": [] if move.bridge else [state for _, state in move.branches],
        "locked": bool(move.tiers),
        "confirmed": bool(move.confirm),
        "when": move.when and move.when.source,
        "owes": [opening.obligation.id for opening in move.opens],
        "needs": [need.evidence.id for need in move.needs],
        "checks": [{"id": check.id, "text": check.complaint} for check in checks],
    }


def _givers(
    program: Program, earlier: Sequence[Judged], decision: Decision, evidence_id: str, key: Any
) -> list[int]:
    """The numbers of the `earlier` calls that gave the records read. The host's have none.

    `key` is one key, a list of them, or None for every record that is held. A record's age gives
    the turn in which it was gained, and its key tells apart the calls of that turn. So the
    decisions alone are enough, and this serves an audit log as well as a replay.
    """
    candidates = [
        number
        for number, call in enumerate(earlier)
        if call.decision["status"] in ("ran", "replayed")
        and any(
            source.evidence.id == evidence_id
            for source in program.sources_by_tool.get(call.decision["tool"], ())
        )
    ]
    held = [record for record in decision.get("evidence", ()) if record["id"] == evidence_id]
    steps = {canonical(r["key"]): decision["step"] - r["age_steps"] - 1 for r in held}
    keys = [record["key"] for record in held] if key is None else key
    found = set()
    for each in keys if isinstance(keys, list) else [keys]:
        step = steps.get(canonical(each))
        in_turn = [number for number in candidates if earlier[number].decision["step"] == step]
        naming = [number for number in in_turn or candidates if _names(earlier[number], each)]
        found.update((naming or in_turn)[-1:])
    return sorted(found)


def _names(call: Judged, key: Any) -> bool:
    parts = key.values() if isinstance(key, dict) else [key]
    text = compact(call.decision["args"]) + (call.result or "")
    return all(compact(part) in text for part in parts)
