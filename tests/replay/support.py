"""Scripted transcripts, and ways to put them through the `fpf` command."""

import json
import os
from pathlib import Path

import pytest
from click.testing import CliRunner

from fpf_langgraph._cli import main

ROOT = Path(__file__).parents[2]
MAP = Path(__file__).parent / "cleanup" / "map.yaml"
SCRIPTED = MAP.with_name("scripted.jsonl")
TAU_BENCH = Path(os.environ.get("FPF_TAU_BENCH", ""))
TAU_NOW = "2024-05-15T15:00:00Z"

needs_tau_bench = pytest.mark.skipif(
    not os.environ.get("FPF_TAU_BENCH"),
    reason="FPF_TAU_BENCH names no folder of labelled tau-bench runs",
)

CLAIM = ("claim_ticket", {}, "Claimed.")
PREVIEW = ("preview_delete", {"table": "logs"}, {"rows": 5, "locked": False})
ARCHIVE = ("archive_records", {"table": "logs"}, "Archived.")
IDLE = ("list_tables", {}, ["logs"])


def unavailable(reason):
    (pytest.fail if os.environ.get("FPF_REQUIRE_SERVICES") == "1" else pytest.skip)(reason)


def text(value):
    return value if isinstance(value, str) else json.dumps(value)


def turn(*calls, ids=None):
    """OpenAI messages for (tool, args, result) triples. Every turn uses the same call ids."""
    ids = ids or [f"call_{number}" for number in range(len(calls))]
    proposed, results = [], []
    for call_id, (tool, args, result) in zip(ids, calls, strict=True):
        proposed.append({"id": call_id, "function": {"name": tool, "arguments": text(args)}})
        if result is not None:
            results.append({"role": "tool", "tool_call_id": call_id, "content": text(result)})
    return [{"role": "assistant", "content": None, "tool_calls": proposed}, *results]


def turns(*calls):
    return [message for call in calls for message in turn(call)]


def lines(*records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


def fpf(*args, stdin=None):
    return CliRunner().invoke(main, list(map(str, args)), input=stdin, catch_exceptions=False)


def replayed(content, *options, map_path=MAP):
    """The rows of `fpf replay --json` for a file's content, or for one run's messages."""
    stdin = lines(content) if isinstance(content, list) else content
    result = fpf("replay", map_path, "-", "--json", *options, stdin=stdin)
    assert result.exit_code == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def outcomes(content, *options, **keywords):
    return [row["outcome"] for row in replayed(content, *options, **keywords)]


def complaint(content, *options):
    result = fpf("replay", MAP, "-", *options, stdin=content)
    assert result.exit_code == 2
    return result.stderr


def decision(**fields):
    """A line of an audit log."""
    return {
        "type": "fpf.decision",
        "format": 1,
        "time": "2026-01-05T09:00:00+00:00",
        "mode": "enforce",
        "map": "0" * 64,
        "thread_id": "a",
        "step": 0,
        "call_id": "call_0",
        "tool": "delete_records",
        "args": {"table": "logs"},
        "move": "delete",
        "outcome": "escalate",
        "legal": True,
        "reason": "",
        "blockers": [],
        "warnings": [],
        "alternatives": [],
        "status": "ran",
        "actor": None,
        "approver": None,
        "request_id": None,
    } | fields
