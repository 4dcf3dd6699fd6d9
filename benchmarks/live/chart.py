"""Draws the generated rulebook's figures: the policy in the prompt against the map."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from benchmarks.live.results import Figures

OURS, THEIRS = "#3b4cca", "#aab0bb"

STYLE = {"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "fpf"}

BARS = {"prompt": ("The policy in the prompt", THEIRS, -0.2), "map": ("The map", OURS, 0.2)}
PANELS = {
    "Input a call": "Input tokens for a decision",
    "Input a task": "Input tokens for a finished task",
    "Right": "Tasks right",
    "Forbidden": "Forbidden effects",
}


def draw(by_size: dict[int, dict[str, Figures]], model: str, path: Path) -> None:
    """`by_size` has each arm's figures for each number of rules."""
    tasks = next(iter(by_size.values()))["map"]["Tasks"]
    with rc_context(STYLE):
        figure = Figure(figsize=(9, 4.6), layout="constrained")
        for axes, (column, title) in zip(figure.subplots(2, 2).flat, PANELS.items(), strict=True):
            for arm, (label, colour, shift) in BARS.items():
                values = [arms[arm][column] for arms in by_size.values()]
                places = [place + shift for place in range(len(values))]
                bars = axes.bar(places, values, width=0.38, color=colour, label=label)
                axes.bar_label(bars, fmt="{:,.0f}", padding=2)
            axes.set_title(title, loc="left", fontweight="bold")
            axes.set_xticks(range(len(by_size)), [f"{size} rules" for size in by_size])
            axes.set(yticks=[], frame_on=False)
            axes.margins(y=0.18)
            axes.tick_params(length=0)
        figure.legend(
            *axes.get_legend_handles_labels(),
            title=f"{model}, {tasks} tasks for each bar, on a generated rulebook",
            loc="outside lower center",
            ncols=2,
            frameon=False,
        )
        figure.savefig(path, metadata={"Date": None, "Creator": None})
