"""The author's errors. The model's mistakes are never exceptions: they are `Outcome`s."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from heapq import nlargest

KeyPath = tuple[str | int, ...]

MOST_FAULTS_SHOWN = 100
_MOST_NAMES_COMPARED = 50
_MOST_NAMES_LISTED = 30
_LONGEST_NAME = 100


@dataclass(frozen=True, slots=True)
class Fault:
    """One thing wrong, at a path of keys and, for a file, at a line."""

    path: KeyPath
    message: str
    file: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        path = ".".join(str(step)[:_LONGEST_NAME] for step in self.path)
        return printable(": ".join(filter(None, [place, path, self.message])))


class MapError(ValueError):
    """A map cannot be used. `faults` holds every reason."""

    def __init__(self, faults: Iterable[Fault]) -> None:
        self.faults = list(faults)
        super().__init__(self.faults)

    def __str__(self) -> str:
        lines = [str(fault) for fault in self.faults[:MOST_FAULTS_SHOWN]]
        hidden = len(self.faults) - len(lines)
        if hidden:
            lines.append(f"and {hidden} more")
        return "\n".join(lines)


class GuardWarning(UserWarning):
    """The guard is set up in a way that weakens what it promises."""


def printable(text: str) -> str:
    """One line, with whatever a terminal would act on or hide spelled as an escape."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def nearest(name: str, valid: Iterable[str]) -> str | None:
    """The valid name that this one is most likely a slip for."""
    name = name[:_LONGEST_NAME].casefold()
    triples = {name[at : at + 3] for at in range(len(name))}
    by_folded = {candidate[:_LONGEST_NAME].casefold(): candidate for candidate in valid}
    # difflib is slow, so in a large map it sees only the names that share most with this one.
    likely = nlargest(
        _MOST_NAMES_COMPARED, by_folded, key=lambda other: sum(t in other for t in triples)
    )
    return next((by_folded[match] for match in get_close_matches(name, likely, n=1)), None)


def unknown(kind: str, name: str, valid: Iterable[str]) -> str:
    """Say that a name is unknown, and which valid one is nearest."""
    candidates = list(valid)
    problem = f"unknown {kind} {name[:_LONGEST_NAME]!r}"
    meant = nearest(name, candidates)
    if meant:
        return f"{problem}; did you mean {meant!r}?"
    if 0 < len(candidates) <= _MOST_NAMES_LISTED:
        return f"{problem}; choose from {', '.join(candidates)}"
    return problem
