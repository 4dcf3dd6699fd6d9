"""One call of a turn, and what makes it that call and no other.

A model's call is known by its message. Code may make calls too: a script, another tool, a node or a
task. Code that pauses or crashes is run again from its top, and makes its calls again. So such a
call's key comes from its place in the code, and one that has run is answered from its record. Each
is judged by itself, on all that the calls before it have done, as part of the turn around it.
"""

import hmac
import json
import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from fpf_core._seam import Fetch, Proposal, objection
from fpf_core._seam.values import canonical, compact, digest, plain
from fpf_langgraph._runtime.state import Json

REORDERING_SECONDS = 1  # for which a call waits for those that code makes beside it
TASK = "task "  # begins the id of a turn that is a task's own, and has no model's message
_SEPARATOR = " by code of "  # in a record's `message`
_KIND = 20  # characters of a key that one code's calls of one tool share
_HALF_A_PAIR = re.compile("[\ud800-\udfff]")
_as_json = json.JSONEncoder(ensure_ascii=False).encode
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
    made_up: Sequence[Sequence[str | int]] = ()  # the paths of defaults that are new each time

    @property
    def fingerprint(self) -> str:
        """Equal for calls that the tool takes as the same, apart from defaults made afresh."""
        proposal = self.proposal
        stable = None if proposal.objection else _without(plain(proposal.args), self.made_up)
        return digest([proposal.move or proposal.tool, canonical(stable)])[:16]


def _without(value: Any, paths: Sequence[Sequence[str | int]]) -> Any:
    if not paths or not isinstance(value, dict | list):
        return value
    return {
        str(name): _without(each, [path[1:] for path in paths if path[0] == name])
        for name, each in (value.items() if isinstance(value, dict) else enumerate(value))
        if all(list(path) != [name] for path in paths)
    }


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


def as_checkpointed(args: Any) -> Any:
    """A checkpointer keeps half of a surrogate pair as "?", and the call must stay the same one."""
    with suppress(TypeError, ValueError, RecursionError):
        if _HALF_A_PAIR.search(text := _as_json(args)):
            return json.loads(_HALF_A_PAIR.sub("?", text))
    return args


def call_key(salt: str, message_id: str, position: int, call_id: str, name: str, args: Any) -> str:
    """Return a call's identity. Its id alone will not do, since models reuse those.

    No rule of the map bears on it. The salt is the thread's, and is kept out of the ledger, so a
    key there is no way to test a guess at an argument.
    """
    try:
        readable = plain(as_checkpointed(args))
    except ValueError:  # too deep to judge, so it will never run
        readable = None
    text = compact([message_id, position, call_id, name, digest(readable)])
    return hmac.digest(salt.encode(), text.encode(errors="replace"), "sha256")[:20].hex()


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
