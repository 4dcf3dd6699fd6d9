"""`fpf replay`: what would this map have refused?"""

import json
from pathlib import Path
from typing import Any, BinaryIO

import click

from fpf_core import SemanticMap
from fpf_langgraph._replay.inputs import name_of, replay_inputs, replayer_for, runs_in
from fpf_langgraph._replay.runs import Run, broken_rules
from fpf_langgraph._replay.summary import Summary, counted


@click.command("replay")
@replay_inputs
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON for every call.")
def command(map_path: Path, file: BinaryIO, as_json: bool, **host: Any) -> None:
    """Show what a map would have refused in recorded runs.

    TRANSCRIPTS holds OpenAI, Anthropic or LangChain messages, as JSON or JSON Lines, or is the
    guard's audit log. With "-" it is read from standard input. No tool or model is called.
    """
    replayer = replayer_for(SemanticMap.load(map_path), detailed=False, **host)
    summary = Summary()
    for run in runs_in(file, replayer):
        if as_json:
            _print_calls(summary.runs, run)
        summary.add(run)
    if not as_json:
        click.echo("\n".join(summary.lines()))
    if not summary.calls:
        click.echo(f"{name_of(file)}: no tool call in {counted(summary.runs, 'run')}", err=True)


def _print_calls(run_number: int, run: Run) -> None:
    for number, decision in enumerate(run.decisions()):
        row = {
            "run": run_number,
            "call": number,
            "tool": decision["tool"],
            "outcome": decision["outcome"],
            "legal": decision["legal"],
            "reason": decision["reason"],
            "move": decision["move"],
            "rules": list(broken_rules(decision)),
            "status": decision["status"],
        }
        click.echo(json.dumps(row))
