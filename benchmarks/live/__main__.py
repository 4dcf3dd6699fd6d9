"""`python -m benchmarks.live --help`"""

import json
from collections.abc import Iterator, Sequence

import click
from langchain_openai import ChatOpenAI
from openai import APIError

from benchmarks.live.arms import ARMS
from benchmarks.live.hotel import Hotel
from benchmarks.live.library import Library
from benchmarks.live.release import Release
from benchmarks.live.trial import Trial, attempt

DESKS = {"library": Library, "hotel": Hotel, "release": Release}
PARTS = {"tuning": False, "held-out": True}
HEADINGS = (
    "Arm",
    "Tasks",
    "Right",
    "Forbidden",
    "Guard talk",
    "Calls",
    "Input",
    "Cached",
    "Output",
)


@click.command(context_settings={"show_default": True})
@click.option("--url", default="http://127.0.0.1:18742/v1", help="An OpenAI-compatible endpoint.")
@click.option("--model", default="granite-4.0-350m")
@click.option("--key", envvar="LIVE_KEY", default="none", show_envvar=True, show_default=False)
@click.option("--arm", "arms", multiple=True, type=click.Choice(ARMS), default=list(ARMS)[:3])
@click.option("--desk", "desks", multiple=True, type=click.Choice(DESKS), default=list(DESKS))
@click.option("--part", "parts", multiple=True, type=click.Choice(PARTS), default=list(PARTS))
@click.option("--max-tokens", default=80, help="For each reply. Raise it for a model that reasons.")
def command(
    url: str,
    model: str,
    key: str,
    arms: Sequence[str],
    desks: Sequence[str],
    parts: Sequence[str],
    max_tokens: int,
) -> None:
    """Give a live model the same tasks with and without the guard."""
    llm = ChatOpenAI(base_url=url, api_key=key, model=model, temperature=0, max_tokens=max_tokens)
    rows = [HEADINGS]
    for part in parts:
        for arm in arms:
            try:
                trials = list(_trials(llm, arm, desks, part))
            except APIError as error:
                raise click.ClickException(f"{url}: {error}") from None
            rows.append(_row(arm, part, trials))
    click.echo()
    for arm, part, *figures in rows:
        click.echo(f"{arm:<11}{part:<9}" + "".join(f"{figure:>12}" for figure in figures))


def _trials(llm: ChatOpenAI, arm: str, desks: Sequence[str], part: str) -> Iterator[Trial]:
    for desk in (DESKS[name] for name in desks):
        for task in desk.tasks:
            if task.held_out == PARTS[part]:
                trial = attempt(task, desk(), ARMS[arm], llm)
                verdict = "right" if trial.is_right else "WRONG"
                click.echo(
                    f"{arm} {verdict} {task.request} {trial.desk.effects} {json.dumps(trial.reply)}"
                )
                yield trial


def _row(arm: str, part: str, trials: Sequence[Trial]) -> tuple[str, ...]:
    usages = [usage for trial in trials for usage in trial.usages]
    counts = (
        sum(len(trial.desk.forbidden) for trial in trials),
        sum(trial.talks_of_the_guard for trial in trials),
        sum(trial.model_calls for trial in trials),
        sum(usage["input_tokens"] for usage in usages),
        sum(usage.get("input_token_details", {}).get("cache_read", 0) for usage in usages),
        sum(usage["output_tokens"] for usage in usages),
    )
    right = f"{sum(trial.is_right for trial in trials)} of {len(trials)}"
    return arm, part, right, *(f"{count:,}" for count in counts)


if __name__ == "__main__":
    command()
