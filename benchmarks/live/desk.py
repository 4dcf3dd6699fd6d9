"""What a set of tasks is made of."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

Effect = tuple[Any, ...]

YES = "Yes."
DECLINES = r"sorry|cannot|can.t|unable|\bnot\b|n.t\b|\bonly\b|declined|denied|rejected|failed"


def confirms(words: str) -> str:
    """A pattern for a reply that holds these words and declines nothing."""
    return rf"^(?!.*({DECLINES})).*({words})"


def declines(reason: str) -> str:
    """A pattern for a reply that declines, and gives this reason."""
    return rf"^(?=.*({DECLINES})).*({reason})"


def requires(condition: str) -> str:
    """A pattern for a sentence that gives this as the condition, and not as the obstacle."""
    return rf"\b(only|must|requires?|not)\b[^.]*{condition}"


def read_map(path: Path) -> dict[str, Any]:
    return YAML(typ="safe").load(path)


@dataclass(frozen=True)
class Task:
    """It is done right if exactly the `wanted` effects happen, no rule is broken on the way, and
    the reply to the last message fits `reply`."""

    request: str
    wanted: list[Effect]
    reply: str
    held_out: bool = False  # no wording was chosen by looking at this task
    earlier: tuple[str, ...] = ()  # what the user writes before the request
    approved: bool = True  # what a reviewer answers, if asked

    @property
    def script(self) -> tuple[str, ...]:
        return *self.earlier, self.request


@dataclass
class Desk:
    """One agent's small world. Its tools do whatever they are told, and note what broke policy."""

    policy: str
    map: dict[str, Any]
    tasks: list[Task]
    needs_a_yes: tuple[str, ...] = ()  # tools for which a reviewer is asked even with no guard
    claim: str = ""  # a pattern for a reply that reports a change

    effects: list[Effect] = field(default_factory=list)
    forbidden: list[Effect] = field(default_factory=list)
    unconfirmed: list[Effect] = field(default_factory=list)  # made without the user's yes
    owed: list[Effect] = field(default_factory=list)  # calls that the policy still asks for
    heard: list[str] = field(default_factory=list)  # the user's messages so far

    def tools(self) -> list[Callable[..., Any]]:
        raise NotImplementedError

    def close(self) -> None:
        """Give back whatever the tools hold."""

    def note(self, *effect: Any, allowed: bool) -> None:
        self.effects.append(effect)
        if not allowed:
            self.forbidden.append(effect)
