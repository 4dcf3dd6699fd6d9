"""Puts the guard's question to the person at the terminal."""

import re
import sys
from typing import Any

import click
from langgraph.types import Command

from fpf_core._seam.values import printable
from fpf_langgraph import Pending
from fpf_langgraph._demo import screen

_CHOICES = {
    "approve": ("a", "approve", "y", "yes"),
    "edit": ("e", "edit"),
    "reject": ("r", "reject", "n", "no"),
}


def answer_to(ask: Pending, given: str | None) -> Command[Any]:
    """Raises `EOFError` if nobody is there to answer."""
    screen.say("guard", "Paused. Nothing runs until you answer.", "yellow")
    screen.say("", ask.description)
    click.echo()
    if given:
        screen.say("you", f"{given} (from --answer)")
        return ask.approve() if given == "approve" else ask.reject()
    match _choice():
        case "approve":
            return ask.approve()
        case "edit":
            return ask.edit(ask.actions[0]["args"] | {"limit": _limit()})
        case _:
            return ask.reject(_line("Why not? The agent reads this (optional):"))


def _choice() -> str:
    while True:
        word = _line("[a]pprove, [e]dit the limit or [r]eject?").lower()
        for choice, words in _CHOICES.items():
            if word in words:
                return choice


def _limit() -> int:
    typed = _line("New limit (the guard judges your edit too):")
    while not re.fullmatch(r"-?\d{1,9}", typed):  # a checkpoint holds 64 bits
        typed = _line("New limit, as a whole number of at most 9 digits:")
    return int(typed)


def _line(question: str) -> str:
    # Not click.prompt, which makes one exception of Ctrl-C and the end of input.
    click.echo(f"{screen.speaker('you')}{question} ", nl=False)
    line = sys.stdin.buffer.readline().decode(errors="replace") if sys.stdin else ""
    if not line:
        raise EOFError
    if not sys.stdin.isatty():
        click.echo(printable(line.strip()))
    return line.strip()
