"""The lookups that the guard makes for a turn's calls. The caller runs each, and judges again."""

from collections.abc import Iterable
from typing import Any

from fpf_core._base.json import quoted
from fpf_core._judge.case import Fetch, Fetched
from fpf_core._judge.verdict import Verdict

MAX_LOOKUPS = 32  # in one turn, and again after each pause
_MOST_CHARS_OF_AN_ERROR = 200


def next_lookups(fetched: Fetched, verdicts: Iterable[Verdict]) -> list[Fetch]:
    """The lookups that can be made now, all at once. Note in `fetched.calls` how each went.

    Even with none, any verdict that had `fetches` is out of date.
    """
    made = fetched.calls
    wanted = list(dict.fromkeys(f for v in verdicts for f in v.fetches if f not in made))
    room = max(0, MAX_LOOKUPS - len(made))
    for fetch in wanted[room:]:
        made[fetch] = f"was not called, as a turn makes at most {MAX_LOOKUPS} lookups"
    return wanted[:room]


def failure_of_lookup(said: Any) -> str:
    """The words that follow the tool's name in a refusal."""
    cause = f": {quoted(said, _MOST_CHARS_OF_AN_ERROR)}" if said else ""
    return f"was called, and failed{cause}"
