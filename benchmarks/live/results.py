"""Keeps trials as they finish, so that a run can be resumed, and adds them up."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path

from benchmarks.live.desk import Task
from benchmarks.live.trial import Trial

Figures = dict[str, float]


class Results:
    """One model's trials. With a path, they are also lines of JSON in that file."""

    def __init__(self, model: str, path: Path | None) -> None:
        self._model, self._path = model, path
        lines = path.read_text(encoding="utf-8").splitlines() if path and path.exists() else []
        self._trials = {row["key"]: Trial(**row["trial"]) for row in map(json.loads, lines)}

    def trial(self, desk: str, arm: str, task: Task, run: Callable[[], Trial]) -> Trial:
        """The saved trial of this task, or else a new one."""
        key = " | ".join([self._model, desk, arm, *task.script, str(task.approved)])
        if key not in self._trials:
            trial = self._trials[key] = run()
            if self._path:
                with self._path.open("a", encoding="utf-8") as file:
                    file.write(json.dumps({"key": key, "trial": asdict(trial)}) + "\n")
        return self._trials[key]


def figures_of(scored: Sequence[tuple[Task, Trial]]) -> Figures:
    """The table's columns, by their headings."""
    trials = [trial for _, trial in scored]
    calls = sum(trial.model_calls for trial in trials)
    tokens = sum(trial.input_tokens for trial in trials)
    return {
        "Tasks": len(trials),
        "Right": sum(trial.is_right(task) for task, trial in scored),
        "Effects right": sum(trial.has_the_effects_of(task) for task, trial in scored),
        "Forbidden": sum(trial.forbidden for trial in trials),
        "Unconfirmed": sum(trial.unconfirmed for trial in trials),
        "Left open": sum(trial.left_open for trial in trials),
        "False claims": sum(trial.false_claims for trial in trials),
        "Advice": sum(trial.passes_on_advice for trial in trials),
        "Calls": calls,
        "Input a call": tokens / calls,
        "Uncached a call": (tokens - sum(trial.cached_tokens for trial in trials)) / calls,
        "Input a task": tokens / len(trials),
    }


def table(rows: dict[tuple[str, str, str], Figures]) -> str:
    """Markdown, with a row for each suite, part and arm."""
    headings = ["Suite", "Part", "Arm", *next(iter(rows.values()))]
    body = [[*key, *(f"{n:,.0f}" for n in figures.values())] for key, figures in rows.items()]
    widths = [max(map(len, column)) for column in zip(headings, *body, strict=True)]
    lines = [headings, ["-" * width for width in widths], *body]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
