"""Calls that code makes: a script, another tool, a node or a task.

Code that pauses or crashes is run again from its top, and makes its calls again. So a call's key
comes from its place in the code, and one that has run is answered from its record. Each is judged
by itself, on all that the calls before it have done, as part of the turn in which the code runs.
"""

from collections.abc import Collection
from typing import NamedTuple

from fpf_core._seam import objection
from fpf_core._seam.values import digest

REORDERING_SECONDS = 1  # for which a call waits for those that code makes beside it
TASK = "task "  # begins the id of a turn that is a task's own, and has no model's message

_SEPARATOR = " by code of "  # in a record's `message`
_KIND = 20  # characters of a key that one code's calls of one tool share

DIVERGED = objection(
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

    def has_skipped_a_move(self, key: str, moves: Collection[str]) -> bool:
        """Whether this call is new, and an earlier run made a move of its tool that this has not.

        Code that makes up an argument each time, such as a random id, would so repeat its move.
        `moves` has the keys of the thread's latest moves.
        """
        earlier = (each for each in moves if each[:_KIND] == key[:_KIND])
        return key not in moves and any(each not in self.made for each in earlier)


def turn_of(message: str | None) -> str:
    """The id of the model's message under which a call was made, by the model or by code."""
    return (message or "").partition(_SEPARATOR)[0]


def is_by_code(message: str | None) -> bool:
    return _SEPARATOR in (message or "")
