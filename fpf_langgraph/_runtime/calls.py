"""One call of a turn, as a model or some code has proposed it.

A model's call is known by its message. Code may make calls too: a script, another tool, a node or a
task. Code that pauses or crashes is run again from its top, and makes its calls again. So such a
call's key comes from its place in the code, and one that has run is answered from its record. Each
is judged by itself, on all that the calls before it have done, as part of the turn around it.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from fpf_core._seam import Fetch, Proposal, objection
from fpf_core._seam.values import digest
from fpf_langgraph._runtime.state import Json

REORDERING_SECONDS = 1  # for which a call waits for those that code makes beside it
_KIND = 20  # characters of a key that one code's calls of one tool share
DIVERGED = objection(
    "changed",
    "this code ran before, and called this tool with other arguments, which has taken effect",
)


class Prepared(NamedTuple):
    """A call made ready for its tool. The proposal has the arguments as the tool receives them."""

    proposal: Proposal
    sent: Any  # the arguments to give the framework
    shown: Any  # and to show people
    tool: Any = None
    defaults: Sequence[Sequence[str | int]] = ()  # the paths of the arguments that are only those
    salt: str = ""  # its thread's


# Takes a tool's name, its arguments, and any that were shown before, which fix fresh defaults.
Prepare = Callable[[str, Any, Json | None], Prepared]


class Lookup(NamedTuple):
    """What the guard wants to know by a call of its own, and for which round of readings."""

    fetch: Fetch
    round: int


@dataclass(frozen=True, eq=False, slots=True, kw_only=True)
class Call:
    """A call as it was proposed. What becomes of it is in its record."""

    key: str
    position: int
    id: str
    name: str
    args: Any
    prepare: Prepare
    lookup: Lookup | None = None  # if the guard makes it, and no model has proposed it
    review: str | None = None  # the key of a call in review, if the guard makes this one for it
    is_hidden: bool = False  # the model may see neither its arguments nor its result
    # Makes a person's edit of the prepared call fit to be stored. Raises `VoidAnswer`.
    accept_edit: Callable[[Json, Prepared], Json] = lambda edit, _: edit


class Code(NamedTuple):
    """One run of some code that makes calls."""

    name: str  # the same each time that it is run: the key of the call around it, if there is one
    made: Collection[str]  # the keys of its calls so far
    is_a_turn: bool  # no model's call is around it, so it counts as a turn of its own

    def key_for(self, tool: str, own: str) -> str:
        """A call's key. `own` tells it from the code's other calls of the tool."""
        return digest([self.name, tool])[:_KIND] + own[:_KIND]

    def has_skipped_a_move(self, key: str, moves: Collection[str]) -> bool:
        """Whether this call is new, and an earlier run made a move of its tool that this has not.

        Code that makes up an argument each time, such as a random id, would so repeat its move.
        `moves` has the keys of the thread's latest moves.
        """
        earlier = (each for each in moves if each[:_KIND] == key[:_KIND])
        return key not in moves and any(each not in self.made for each in earlier)
