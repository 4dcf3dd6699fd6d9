"""The lookups that the guard makes for a turn's calls. The caller runs each, and judges again."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from fpf_core._base.json import quoted
from fpf_core._base.outcome import FIRES, OutcomeKind
from fpf_core._judge.case import Case, Fetch, Fetched
from fpf_core._judge.judge import Judge, explanation_of
from fpf_core._judge.lookups import NOT_CALLED
from fpf_core._turn.verdict import Verdict

MAX_LOOKUPS = 32  # in one turn, and again after each pause
_MOST_CHARS_OF_AN_ERROR = 200
_LONGEST_CHAIN = 8  # of guarded reads, each of which needs the next


def next_lookups(fetched: Fetched, verdicts: Iterable[Verdict]) -> list[Fetch]:
    """The lookups that can be made now, all at once. Note in `fetched.calls` how each went.

    Even with none, any verdict that had `fetches` is out of date.
    """
    made = fetched.calls
    asked = {fetch: v.at.program for v in verdicts for fetch in v.fetches if fetch not in made}
    # Each was judged as if it alone spent its budget, so they take turns.
    charged = [
        fetch
        for fetch, program in asked.items()
        if any(move.caps for move in program.moves_by_tool.get(fetch.tool, ()))
    ]
    wanted = [fetch for fetch in asked if fetch not in charged[1:]]
    room = max(0, MAX_LOOKUPS - len(made))
    for fetch in wanted[room:]:
        made[fetch] = f"{NOT_CALLED}, as a turn makes at most {MAX_LOOKUPS} lookups"
    return wanted[:room]


def with_lawful_lookups(
    judge: Judge, decide: Callable[[], Case], chain: tuple[Fetch, ...] = ()
) -> Case:
    """Decide a call, and leave it only lookups that the model could make at once itself.

    A lookup that is a `read_only` move may need lookups of its own, which then come first. One
    that is refused counts as failed, with the reason, and the call is decided again.
    """
    while True:
        case = decide()
        fetched = case.at.fetched
        if fetched is None or not case.may_fetch:
            return case
        made = len(fetched.calls)
        case.fetches = tuple(
            f for fetch in case.fetches for f in _in_place_of(fetch, case, judge, chain)
        )
        if len(fetched.calls) == made:
            return case


def _in_place_of(
    fetch: Fetch, case: Case, judge: Judge, chain: tuple[Fetch, ...]
) -> tuple[Fetch, ...]:
    at = case.at
    assert at.fetched
    if fetch.tool not in at.program.moves_by_tool:
        return (fetch,)
    reason = "it needs what it would look up"
    if fetch not in chain and len(chain) < _LONGEST_CHAIN:
        decide = partial(judge.call, at, fetch.tool, at.memory.vault.restored(fetch.args))
        read = with_lawful_lookups(judge, decide, (*chain, fetch))
        case.wants += read.wants
        if read.wants or read.may_fetch:
            return () if read.wants else read.fetches
        if read.kind in FIRES and read.move and read.move.read_only:
            return (fetch,)
        reason = explanation_of(read) or "the call is not read_only"
        reason += ", so call it yourself" * (read.kind is OutcomeKind.ESCALATE)
    at.fetched.calls[fetch] = f"{NOT_CALLED} ({reason})"
    return ()


def failure_of_lookup(said: Any) -> str:
    """The words that follow the tool's name in a refusal."""
    cause = f": {quoted(said, _MOST_CHARS_OF_AN_ERROR)}" if said else ""
    return f"was called, and failed{cause}"
