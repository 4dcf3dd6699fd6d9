"""One proposed call, and what becomes of it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TypedDict

from langchain_core.messages import ToolCall
from langchain_core.tools import BaseTool

from fpf_core import OutcomeKind
from fpf_core._base.json import canonical, digest, plain
from fpf_core._judge.case import Case
from fpf_langgraph._adapter.arguments import Arguments
from fpf_langgraph._adapter.channel import Json
from fpf_langgraph._adapter.results import Finished
from fpf_langgraph._approval.dialogue import Review
from fpf_langgraph._ledger import LedgerEntry
from fpf_langgraph._runtime.decisions import Approver, Status

QUESTIONS = frozenset({OutcomeKind.ASK, OutcomeKind.AWAIT})
PAUSES = QUESTIONS | {OutcomeKind.ESCALATE}


class Rejection(TypedDict):
    """A no, as the ledger keeps it."""

    task: str | None
    reason: str
    approver: Approver | None


@dataclass(slots=True)
class Judged:
    """The verdict on a call as it would run, which after an edit is not as it was proposed."""

    name: str
    tool: BaseTool | None
    arguments: Arguments
    case: Case

    def is_call(self, name: str, args: Json) -> bool:
        return name == self.name and canonical(args) == canonical(self.arguments.received)


@dataclass(eq=False)
class Call:
    turn_key: tuple[str, str]  # the thread, and the model's message
    position: int
    proposed: ToolCall
    tool: BaseTool | None = None
    mine: bool = True  # False for one that another task runs; it is judged only for conflicts
    altered: bool = False  # by middleware outside the guard

    judged: Judged = field(init=False)
    review: Review | None = None
    entry: LedgerEntry | None = None
    rejection: Rejection | None = None  # found in the ledger, so another run answered first
    exhausted: frozenset[str] = frozenset()  # shared budgets that another worker got to first
    ledger_failed: bool = False
    earlier_noes: int = 0  # given to this call in runs that a replay has since left behind
    finished: Finished | None = None
    status: Status | None = None
    refusal: str | None = None  # words to use in place of the outcome's

    @property
    def id(self) -> str:
        return self.proposed["id"] or ""

    @cached_property
    def key(self) -> str:
        """What makes it this call and no other. Ids alone will not do: models reuse them."""
        try:
            args = plain(self.proposed["args"])
        except ValueError:  # too deep to judge, so it will never run
            args = None
        return digest([*self.turn_key, self.position, self.id, self.proposed["name"], args])[:40]

    @property
    def ledger_key(self) -> str:
        return f"{self.key}-{self.earlier_noes}" if self.earlier_noes else self.key

    @property
    def likeness(self) -> str:
        """Equal for calls that the tool takes as the same, apart from defaults made afresh."""
        sent, received = self.judged.arguments
        made_up = sent.keys() - self.proposed["args"].keys()
        stable = {name: value for name, value in received.items() if name not in made_up}
        return digest([self.judged.name, canonical(stable)])[:16]

    @property
    def approved(self) -> bool:
        return self.review is not None and self.review.says_yes

    @property
    def was_started(self) -> bool:
        """Whether it has run, here or anywhere, so that there is nothing left to decide."""
        return self.finished is not None or (
            self.entry is not None and self.entry.status != "suspended"
        )
