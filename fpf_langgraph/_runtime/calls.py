"""One call of a turn, as this process works on it. What is lasting about it is in its record."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fpf_core import Outcome
from fpf_core._seam import Fetch, Proposal, Result, Verdict
from fpf_core._seam.values import canonical, digest, plain
from fpf_langgraph._ledger.records import CallRecord
from fpf_langgraph._runtime.changes import Json
from fpf_langgraph._runtime.decisions import Status


class Prepared(NamedTuple):
    """A call made ready for its tool. The proposal has the arguments as the tool receives them."""

    proposal: Proposal
    sent: Any  # the arguments to give the framework
    shown: Any  # and to show people
    tool: Any = None


# Takes a tool's name, its arguments, and any that were shown before, which fix fresh defaults.
Prepare = Callable[[str, Any, Json | None], Prepared]


@dataclass(eq=False, slots=True)
class Call:
    position: int
    id: str
    name: str
    args: Any
    prepare: Prepare

    key: str = field(init=False)
    prepared: Prepared = field(init=False)
    verdict: Verdict = field(init=False)
    is_edited: bool = False
    fetch: Fetch | None = None  # if the guard makes it, and no model has proposed it
    owner: str = ""  # the attempt that has started it, if one has
    # How it ended: the outcome to report, and what to say if no tool answered.
    status: Status | None = None
    outcome: Outcome | None = None
    told: str | None = None
    result: Result | None = None
    # Makes a person's edit fit to be stored. Raises `VoidAnswer`.
    accept_edit: Callable[[Json], Json] = dict

    def key_in(self, thread_key: str, message_id: str, read: Callable[[Any], Any] = plain) -> str:
        """Work out what makes it this call and no other. An id will not do: models reuse them."""
        try:
            args = read(self.args)
        except ValueError:  # too deep to judge, so it will never run
            args = None
        return digest([thread_key, message_id, self.position, self.id, self.name, args])[:40]

    def ready(self, record: CallRecord | None) -> None:
        """Prepare it as it now stands: with a person's edit, and the defaults that were shown."""
        edit = record.edit if record else None
        name, args = (edit["name"], edit["args"]) if edit else (self.name, self.args)
        fixed = record.args if record and (record.request or record.receipt) else None
        self.prepared, self.is_edited = self.prepare(name, args, fixed), bool(edit)

    @property
    def is_lookup(self) -> bool:
        return self.fetch is not None

    @property
    def fingerprint(self) -> str:
        """Equal for calls that the tool takes as the same, apart from defaults made afresh."""
        made_up = self.prepared.sent.keys() - self.args.keys()
        stable = {name: value for name, value in self.prepared.shown.items() if name not in made_up}
        return digest([self.prepared.proposal.tool, canonical(stable)])[:16]
