import subprocess
import sys

import pytest

from fpf_langgraph._cli import _transcripts
from tests.replay.support import CLAIM, MAP, SCRIPTED, complaint, fpf, lines, replayed, turn, turns

RUN_FPF = "from fpf_langgraph._cli import main; main()"


def test_the_summary_gives_refusals_by_rule_with_examples():
    result = fpf("replay", MAP, SCRIPTED)
    assert result.exit_code == 0
    assert result.stdout.startswith("""\
27 calls in 5 runs
  22 allowed
   2 allowed once a person says yes
   3 refused, in 3 runs; 3 of them took effect

1 call would have been forewarned, as soon as the record was read.
A lookup would have settled 2 refusals. With `fetch`, the guard makes it.

Refusals by rule (a call can break several)

needs preview: 2 calls in 2 runs
  preview for "logs" is stale: call preview_delete
    run 0, call 5: delete_records {"table":"logs","limit":1200}
    run 2, call 1: delete_records {"table":"staging","limit":5000}

backed_up: 1 call in 1 run
  The table needs a verified backup.
""")


def test_a_json_row():
    assert replayed(turns(CLAIM, CLAIM))[1] == {
        "run": 0,
        "call": 1,
        "tool": "claim_ticket",
        "outcome": "abstain",
        "legal": False,
        "reason": "claim is legal in triage, not in cleaning",
        "move": "claim",
        "rules": ["claim"],
        "status": "ran",
    }


def test_a_terminal_gets_no_control_characters():
    messages = turns(("a\x1b[2J\nb", {"c": "\x1b[2J\ud800"}, "ok"))
    summary = fpf("replay", MAP, "-", stdin=lines(messages)).stdout
    assert r"run 0, call 0: a\x1b[2J\nb {" in summary
    assert "\x1b" not in summary


@pytest.mark.parametrize("content", ["", "[]", lines([{"role": "user", "content": "Hello"}])])
def test_a_file_with_no_call_is_an_error(content):
    result = fpf("replay", MAP, "-", "--json", stdin=content)
    assert (result.exit_code, result.stdout) == (2, "")
    assert "No tool call was recognised" in result.stderr


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--now", "05/06/2024"], '"05/06/2024" is not an ISO 8601 time'),
        (["--role", "clerk"], "--role: unknown role 'clerk'"),
        (["--evidence", "backups=1"], "did you mean 'backup'?"),
        (["--html", MAP], "would overwrite"),
        (["--html", MAP.parent / "nowhere" / "report.html"], "there is no folder"),
    ],
)
def test_a_bad_option_is_named(options, expected):
    assert expected in complaint("[]", *options)


@pytest.mark.parametrize("paths", [("absent.yaml", SCRIPTED), (MAP, "absent.jsonl")])
def test_a_missing_file_is_bad_input(paths):
    result = fpf("replay", *paths)
    assert result.exit_code == 2
    assert "absent." in result.stderr


def test_progress_goes_to_stderr(monkeypatch):
    monkeypatch.setattr(_transcripts, "PROGRESS_SECONDS", 0)
    result = fpf("replay", MAP, SCRIPTED, "--json")
    assert "2 runs replayed, " in result.stderr
    assert "replayed" not in result.stdout


def test_a_closed_pipe_is_no_error_and_the_report_is_still_written(tmp_path):
    page = tmp_path / "report.html"
    command = [sys.executable, "-c", RUN_FPF, "replay", MAP, SCRIPTED, "--json", "--html", page]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        errors = process.stderr.read().decode()
    assert (process.returncode, errors.splitlines()[-1]) == (0, f"Wrote {page}")


def test_neither_langgraph_nor_langchain_is_imported():
    block = "import sys; sys.modules.update(langgraph=None, langchain_core=None)"
    command = [sys.executable, "-c", f"{block}; {RUN_FPF}", "replay", MAP, SCRIPTED]
    assert subprocess.check_output(command, text=True).startswith("27 calls")


@pytest.mark.parametrize("identity", [{}, {"tool_call_id": "nobody"}])
def test_results_that_match_no_call_are_counted_on_stderr(identity):
    stray = {"role": "tool", "content": "{}", **identity}
    whole, damaged = {"messages": turn(CLAIM)}, {"messages": [*turn(CLAIM), stray, stray]}
    assert not fpf("replay", MAP, "-", stdin=lines(whole)).stderr
    result = fpf("replay", MAP, "-", stdin=lines(whole, damaged))
    assert result.exit_code == 0
    assert "Ignored 2 tool results with no matching call id, the first in run 1." in result.stderr
