"""Draws the figures of one run."""

from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

OURS, THEIRS = "#3b4cca", "#aab0bb"
STYLE = {"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "fpf"}


def draw(figures: dict[str, Any], path: Path) -> None:
    engine, airline, turns = figures["engine"], figures["airline"], figures["turns"]
    tokens, times = engine["tokens"], engine["microseconds"]
    # Each panel: its title, how a value reads, and its bars. The first bar is the baseline.
    panels = [
        (
            "Tokens in a slice",
            "{:.0f}",
            {"fpf-thinking-map": tokens["peer"], "fpf_core": tokens["named"]},
        ),
        (
            "Tokens for each airline model call",
            "{:,.0f}",
            {
                "the policy prompt": airline["system_prompt"],
                "added by the guard": airline["added"],
                "of which not cacheable": airline["not_cacheable"],
            },
        ),
        (
            "One decision, µs",
            "{:.1f}",
            {"fpf-thinking-map": times["peer"], "fpf_core": times["named"]},
        ),
        (
            "One turn, against no guard",
            "{:.2f}x",
            {"no guard": 1.0}
            | {
                f"{name}, {mode}": taken["ratio"]
                for mode in ("sync", "async")
                for name, taken in turns[mode].items()
            },
        ),
    ]
    with rc_context(STYLE):
        figure = Figure(figsize=(9, 3.6), layout="constrained")
        grid = figure.subplots(2, 2, height_ratios=[3, 5]).flat
        for axes, (title, form, bars) in zip(grid, panels, strict=True):
            colours = [THEIRS, *[OURS] * (len(bars) - 1)]
            drawn = axes.barh(list(bars), list(bars.values()), color=colours, height=0.6)
            axes.bar_label(drawn, fmt=form, padding=3)
            axes.set_title(title, loc="left", fontweight="bold")
            axes.set(xticks=[], xlim=(0, max(bars.values()) * 1.15), frame_on=False)
            axes.tick_params(length=0)
            axes.invert_yaxis()
        figure.savefig(path, metadata={"Date": None, "Creator": None})
