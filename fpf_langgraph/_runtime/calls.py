"""One call of a turn, and what makes it that call and no other."""

import hmac
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from fpf_core._seam import Fetch, Proposal
from fpf_core._seam.values import canonical, compact, digest, plain
from fpf_langgraph._runtime.state import Json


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


def call_key(salt: str, message_id: str, position: int, call_id: str, name: str, args: Any) -> str:
    """Return a call's identity. Its id alone will not do, since models reuse those.

    No rule of the map bears on it. The salt is the thread's, and is kept out of the ledger, so a
    key there is no way to test a guess at an argument.
    """
    try:
        readable = plain(args)
    except ValueError:  # too deep to judge, so it will never run
        readable = None
    text = compact([message_id, position, call_id, name, digest(readable)])
    return hmac.digest(salt.encode(), text.encode("utf-8", "surrogatepass"), "sha256")[:20].hex()
