"""Calls that code makes: a script, another tool, a node or a task.

Code that pauses or crashes is run again from its top, and makes its calls again. So a call's key
comes from its place in the code, and one that has run is answered from its record. Each is judged
by itself, on all that the calls before it have done, as part of the turn in which the code runs.
"""

from collections.abc import Collection
from typing import NamedTuple

from fpf_core._seam import Verdict, objection
from fpf_core._seam.values import digest

TASK = "task "  # begins the id of a turn that is a task's own, and has no model's message

_SEPARATOR = " by code of "  # in a record's `message`
_KIND = 20  # characters of a key that one code's calls of one tool share

_DIVERGED = objection(
    "changed",
    "this code ran before, and called this tool with other arguments, which has taken effect",
)


class Code(NamedTuple):
    """One run of some code that makes calls."""

    name: str  # the same each time that it is run: the key of the call around it, if there is one
    made: Collection[str]  # the keys of its calls so far
    is_a_turn: bool  # no model's call is around it, so it counts as a turn of its own

    def key_for(self, tool: str, own: str) -> str:
        """A call's key. `own` tells it from the code's other calls of the tool."""
        return digest([self.name, tool])[:_KIND] + own[:_KIND]

    def message_in(self, turn: str) -> str:
        """What its calls' records have in place of a model's message."""
        return f"{turn_of(turn)}{_SEPARATOR}{self.name}"

    def unless_diverged(self, key: str, verdict: Verdict, moves: Collection[str]) -> Verdict:
        """Code that makes up an argument each time, such as a random id, must not repeat its move.

        `moves` has the keys of the thread's latest moves.
        """
        is_a_new_move = verdict.is_open and verdict.has_effect and key not in moves
        if is_a_new_move and any(k[:_KIND] == key[:_KIND] and k not in self.made for k in moves):
            return verdict.refused(_DIVERGED)
        return verdict


def turn_of(message: str | None) -> str:
    """The id of the model's message under which a call was made, by the model or by code."""
    return (message or "").partition(_SEPARATOR)[0]


def is_by_code(message: str | None) -> bool:
    return _SEPARATOR in (message or "")
