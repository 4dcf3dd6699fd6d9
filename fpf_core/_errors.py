"""The author's errors. The model's mistakes are never exceptions: they are `Outcome`s."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice

KeyPath = tuple[str | int, ...]

_MOST_FAULTS_SHOWN = 100
_MOST_NAMES_COMPARED = 500


@dataclass(frozen=True, slots=True)
class Fault:
    """One thing wrong, at a path of keys and, for a file, at a line."""

    path: KeyPath
    message: str
    file: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        return ": ".join(filter(None, [place, ".".join(map(str, self.path)), self.message]))


class MapError(ValueError):
    """A map cannot be used. `faults` holds every reason."""

    def __init__(self, faults: Iterable[Fault]) -> None:
        self.faults = list(faults)
        super().__init__(self.faults)

    def __str__(self) -> str:
        lines = [str(fault) for fault in self.faults[:_MOST_FAULTS_SHOWN]]
        if hidden := len(self.faults) - len(lines):
            lines.append(f"and {hidden} more")
        return "\n".join(lines)


def unknown(kind: str, name: str, valid: Iterable[str]) -> str:
    """Say that a name is unknown, and which valid one is nearest."""
    # Comparing with every name would make a large map with many faults quadratic.
    candidates = list(islice(valid, _MOST_NAMES_COMPARED))
    if nearest := get_close_matches(name, candidates, n=1):
        return f"unknown {kind} {name!r}; did you mean {nearest[0]!r}?"
    if 0 < len(candidates) <= 20:
        return f"unknown {kind} {name!r}; choose from {', '.join(candidates)}"
    return f"unknown {kind} {name!r}"
