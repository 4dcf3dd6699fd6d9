"""What the demo prints. It is plain ASCII apart from what a model or the user wrote."""

import shutil
import sys
import textwrap
import time
from collections.abc import Mapping, Sequence
from typing import Any

import click

from fpf_core._seam.values import printable
from fpf_langgraph._demo.database import Row

_MARGIN = 9
_WIDEST = 100
_BEAT_SECONDS = 0.6
_COLOURS = {"you": "magenta", "agent": "cyan", "guard": "yellow", "tool": "blue"}


def heading(text: str) -> None:
    click.secho(f"\n{text}", bold=True)


def note(text: str) -> None:
    click.echo(textwrap.fill(printable(text), _width(), break_long_words=False))


def speaker(name: str) -> str:
    return click.style(f"  {name}".ljust(_MARGIN), fg=_COLOURS.get(name), bold=True)


def say(name: str, text: str, colour: str | None = None) -> None:
    """One speaker's lines, wrapped beside their name."""
    if sys.stdout.isatty():  # slow enough to follow
        time.sleep(_BEAT_SECONDS)
    for paragraph in text.splitlines():
        for line in textwrap.wrap(printable(paragraph), _width() - _MARGIN):
            click.echo(speaker(name) + click.style(line, fg=colour))
            name = ""


def call_text(tool: str, args: Mapping[str, Any]) -> str:
    return f"{tool}({', '.join(f'{name}={value!r}' for name, value in args.items())})"


def tables(now: Mapping[str, Sequence[Row]], before: Mapping[str, Sequence[Row]]) -> None:
    """Every table, with the rows that it has lost and gained marked as in a diff."""
    for name, rows in now.items():
        click.echo(f"  {name}: {len(rows)} {'row' if len(rows) == 1 else 'rows'}")
        for row in sorted({*rows, *before[name]}):
            line = "  ".join(map(str, row))
            if row not in rows:
                click.secho(f"  - {line}", fg="red")
            elif row not in before[name]:
                click.secho(f"  + {line}", fg="green")
            else:
                click.echo(f"    {line}")


def _width() -> int:
    return max(min(shutil.get_terminal_size((_WIDEST, 0)).columns, _WIDEST), 4 * _MARGIN)
