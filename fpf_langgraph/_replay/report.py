"""The HTML report: one page that holds its data, style and script, and fetches nothing."""

import json
from base64 import b64encode
from collections.abc import Iterator, Sequence
from hashlib import sha256
from importlib.resources import files
from string import Template
from typing import Any

from fpf_core._base.json import compact, cut, plain
from fpf_core._compile.program import Move, Program
from fpf_core._judge.checks import named
from fpf_langgraph._replay.runs import Judged, Run, broken_rules
from fpf_langgraph._replay.summary import Summary
from fpf_langgraph._runtime.decisions import HeldEvidence

MAX_RUNS_OF_A_KIND = 500  # with a refusal, and without: past that a browser struggles
MAX_TEXT_CHARS = 2000

_Json = dict[str, Any]


class Report:
    """Collects runs as they stream by. The page's totals come from a `Summary` of them all."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._runs: list[_Json] = []
        self._room = dict.fromkeys((True, False), MAX_RUNS_OF_A_KIND)

    def add(self, number: int, run: Run) -> None:
        clean = all(decision["legal"] for decision in run.decisions())
        if self._room[clean] and any(run.decisions()):
            self._room[clean] -= 1
            self._runs.append({"number": number, "name": run.name, "calls": list(_calls(run))})

    def html(self, summary: Summary, *, title: str, source: str, notes: Sequence[str]) -> str:
        if 0 in self._room.values() and len(self._runs) < summary.runs:
            shown = f"{len(self._runs):,} of them can be stepped through"
            notes = [*notes, f"The totals cover all {summary.runs:,} runs; {shown}."]
        data = {
            "title": title,
            "source": source,
            "notes": notes,
            "totals": {"runs": summary.runs, "calls": summary.calls, **summary.verdicts},
            "rules": [
                {"name": name, "message": r.message, "calls": r.calls, "runs": r.runs}
                for name, r in summary.ranked()
            ],
            "contexts": list(_contexts(self._program)),
            "runs": self._runs,
        }
        script = _asset("report.js")
        return Template(_asset("report.html")).substitute(
            style=_asset("report.css"),
            script=script,
            script_hash=b64encode(sha256(script.encode()).digest()).decode(),
            # With no "<" in it, nothing in the data can end its element.
            data=json.dumps(plain(data), separators=(",", ":")).replace("<", "\\u003c"),
        )


def _asset(name: str) -> str:
    return files(__package__).joinpath("assets", name).read_text(encoding="utf-8")


def _calls(run: Run) -> Iterator[_Json]:
    """Each call, with what was said since the one before."""
    dialogue: list[tuple[str, str]] = []
    for turn in run.turns:
        lines = (("user", turn.heard), ("agent", turn.said))
        dialogue += [(who, cut(text, MAX_TEXT_CHARS)) for who, text in lines if text.strip()]
        for call in turn.calls:
            yield _call(call) | {"dialogue": dialogue}
            dialogue = []


def _call(call: Judged) -> _Json:
    decision, result = call.decision, call.result
    view, held = decision.get("slice"), decision.get("evidence")
    copied = ("step", "time", "mode", "move", "outcome", "legal", "status", "approver")
    return {key: decision.get(key) for key in (*copied, "warnings", "alternatives")} | {
        "tool": cut(decision["tool"]),
        "args": _shown(decision["args"]),
        "rules": list(broken_rules(decision)),
        "blockers": [
            {"rule": blocker["rule"], "message": cut(blocker["message"], MAX_TEXT_CHARS)}
            for blocker in decision["blockers"]
        ],
        "result": None if result is None else cut(result, MAX_TEXT_CHARS),
        "slice": view,
        "evidence": None if held is None else list(map(_record, held)),
        "recordsLeftOut": call.records_left_out,
    }


def _shown(args: Any) -> str:
    """Text, with one argument to a line, because a browser would round large numbers."""
    if isinstance(args, dict):
        args = "\n".join(f"{compact(key)[1:-1]}: {compact(value)}" for key, value in args.items())
    return cut(args if isinstance(args, str) else compact(args), MAX_TEXT_CHARS)


def _record(record: HeldEvidence) -> _Json:
    return {
        "name": named(record["id"], compact(record["key"])),
        "freshness": record["freshness"],
        "age": record["age_steps"],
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
        "locked": move.authorization is not False,
        "needs": [need.evidence.id for need in move.needs],
        "checks": [{"id": check.id, "text": check.complaint} for check in checks],
    }
