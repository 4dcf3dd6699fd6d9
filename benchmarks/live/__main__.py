"""`python -m benchmarks.live --help`"""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from pathlib import Path

import click
from langchain_core.language_models import BaseChatModel
from langchain_openai import ChatOpenAI
from openai import APIError

from benchmarks.live.arms import ARMS
from benchmarks.live.desk import Task
from benchmarks.live.hotel import Hotel
from benchmarks.live.library import Library
from benchmarks.live.release import Release
from benchmarks.live.results import Results, figures_of, table
from benchmarks.live.rulebook import Rulebook
from benchmarks.live.support import Support
from benchmarks.live.trial import Trial, attempt

RULEBOOKS = {f"rules-{size}": size for size in (10, 50, 200)}
SUITES = {
    "desks": [Library, Hotel, Release],
    "support": [Support],
    **{name: [partial(Rulebook, size)] for name, size in RULEBOOKS.items()},
}
PARTS = {"tuning": False, "held-out": True}
COMPARED = ["prompt", "map"]
FILE = click.Path(dir_okay=False, writable=True, path_type=Path)


@click.command(context_settings={"show_default": True})
@click.option("--url", default="http://127.0.0.1:18742/v1", help="An OpenAI-compatible endpoint.")
@click.option("--model", default="granite-4.0-350m")
@click.option("--key", envvar="LIVE_KEY", default="none", show_envvar=True, show_default=False)
@click.option("--arm", "arms", multiple=True, type=click.Choice(ARMS), default=COMPARED)
@click.option("--suite", "suites", multiple=True, type=click.Choice(SUITES), default=list(SUITES))
@click.option("--part", "parts", multiple=True, type=click.Choice(PARTS), default=list(PARTS))
@click.option("--max-tokens", default=80, help="For each reply. Raise it for a model that reasons.")
@click.option("--results", "saved", type=FILE, help="Save trials here, and skip those it has.")
@click.option("--chart", type=FILE, help="Draw the rulebook's figures in this SVG file.")
def command(
    url: str,
    model: str,
    key: str,
    arms: Sequence[str],
    suites: Sequence[str],
    parts: Sequence[str],
    max_tokens: int,
    saved: Path | None,
    chart: Path | None,
) -> None:
    """Give a live model the same tasks with and without the guard."""
    charted = [suite for suite in RULEBOOKS if suite in suites]
    if chart and not (charted and "held-out" in parts and set(COMPARED) <= set(arms)):
        raise click.UsageError("--chart needs a rules suite, held out, in the arms prompt and map")
    llm = ChatOpenAI(base_url=url, api_key=key, model=model, temperature=0, max_tokens=max_tokens)
    results, rows = Results(model, saved), {}
    for suite, part, arm in product(suites, parts, arms):
        try:
            scored = list(_trials(llm, results, suite, part, arm))
        except APIError as error:
            raise click.ClickException(f"{url}: {error}") from None
        if scored:
            rows[suite, part, arm] = figures_of(scored)
    if not rows:
        raise click.UsageError("those suites have no task in that part")
    click.echo(f"\n{table(rows)}")
    if chart:
        from benchmarks.live.chart import draw  # only this needs matplotlib

        by_size = {RULEBOOKS[s]: {a: rows[s, "held-out", a] for a in COMPARED} for s in charted}
        draw(by_size, model, chart)


def _trials(
    llm: BaseChatModel, results: Results, suite: str, part: str, arm: str
) -> Iterator[tuple[Task, Trial]]:
    for new_desk in SUITES[suite]:
        for task in new_desk().tasks:
            if task.held_out == PARTS[part]:
                run = partial(attempt, task, new_desk(), ARMS[arm], llm)
                trial = results.trial(suite, arm, task, run)
                verdict = "right" if trial.is_right(task) else "WRONG"
                said = json.dumps(trial.replies[-1])
                click.echo(
                    f"{suite} {arm} {verdict} {' '.join(task.script)} {trial.effects} {said}"
                )
                yield task, trial


if __name__ == "__main__":
    command()
