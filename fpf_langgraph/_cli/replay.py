"""`fpf replay`: what would this map have refused?"""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import click

from fpf_langgraph._cli import BadInput
from fpf_langgraph._cli._inputs import GivenMap
from fpf_langgraph._cli._transcripts import (
    echo,
    name_of,
    replay_inputs,
    replayer_for,
    require_calls,
    runs_in,
    tell,
)
from fpf_langgraph._replay.report import Report
from fpf_langgraph._replay.runs import Run, verdict_of
from fpf_langgraph._replay.summary import Gaps, Summary


@click.command("replay")
@replay_inputs
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON for every call.")
@click.option(
    "--html",
    "page",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write a report to step through in a browser.",
)
@click.option(
    "--run",
    "wanted",
    metavar="NUMBER",
    type=click.IntRange(0),
    multiple=True,
    help="Put this run in the report, even if the report is full. Repeatable.",
)
def command(
    given: GivenMap,
    file: BinaryIO,
    as_json: bool,
    page: Path | None,
    wanted: tuple[int, ...],
    **host: Any,
) -> None:
    """Show what a map would have refused in recorded runs.

    TRANSCRIPTS is JSON or JSON Lines, or "-" for standard input. It holds OpenAI, Anthropic,
    Gemini, Bedrock Converse, LangChain, pydantic-ai or Vercel AI SDK messages, a LangGraph
    thread's state, LangSmith runs, Langfuse traces, OpenTelemetry spans (GenAI, OpenInference or
    OpenLLMetry), an Inspect log, ShareGPT data, tau-bench or tau2-bench results, or the guard's
    audit log. No tool or model is called.
    """
    map_path = Path(given.name)
    if wanted and not page:
        raise BadInput("--run chooses runs for the report, so give --html too")
    if page:
        _check_destination(page, inputs=(map_path, Path(name_of(file))))
    replayer = replayer_for(given.rules, detailed=bool(page), **host)
    summary, gaps, report = Summary(), Gaps(), Report(replayer.engine._program, wanted)
    for run in runs_in(file, replayer, gaps):
        if as_json and not echo(_rows(summary.runs, run)) and not page:
            return
        if page:
            report.add(summary.runs, run)
        summary.add(run)
    require_calls(file, gaps)
    if not as_json:
        echo(summary.lines())
    notes = list(summary.notes(replayer.engine.map_sha256))
    tell(file, notes)
    if page:
        when = f"judged as of {replayer.host.now:%Y-%m-%d %H:%M} UTC"
        how = f"with verdicts {summary.origin}" if summary.origin else when
        title = f"{map_path.resolve().parent.name}/{map_path.name}"
        source = f"{Path(name_of(file)).name}, {how}"
        _write(
            page, report.html(summary, title=title, source=source, notes=[*gaps.notes(), *notes])
        )


def _check_destination(page: Path, inputs: Iterable[Path]) -> None:
    if page.resolve() in [path.resolve() for path in inputs]:
        raise BadInput(f"--html would overwrite {page}, which is an input")
    if not page.parent.is_dir():
        raise BadInput(f"cannot write {page}: there is no folder {page.parent}")


def _write(page: Path, text: str) -> None:
    try:
        page.write_text(text, encoding="utf-8")
    except OSError as error:
        raise BadInput(f"cannot write {page}: {error.strerror}") from None
    click.echo(f"Wrote {page}", err=True)


def _rows(run_number: int, run: Run) -> Iterator[str]:
    for number, call in enumerate(run.calls()):
        decision = call.decision
        row = {"run": run_number, "call": number, "tool": decision["tool"], **verdict_of(decision)}
        if_any = {
            "review": call.review and call.review.ending,
            "fetched": decision.get("fetched"),
            "grant": decision.get("grant"),
            "forewarned": call.is_forewarned,
            "confirm": call.said.confirmation,
            "background": call.is_background,
            "tell_user": call.said.receipt,
            "withheld": bool(call.said.redacted),
            "notes": call.said.notes,
            "left_open": list(call.left_open),
        }
        row["status"] = decision["status"]
        yield json.dumps(row | {key: value for key, value in if_any.items() if value})
