"""The one model of approval: a request, and the votes on it.

A pause in a graph, an `approve` step in a scenario, speech acts and a remembered yes are all
requests. Each is plain data that can be stored, and `approval.py` alone says whether one covers a
call.
"""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple

from fpf_core._base.json import canonical, digest
from fpf_core._declare.approval import ANSWERS, Answer

MAX_DENIAL_CHARS = 2000


@dataclass(frozen=True, slots=True)
class Person:
    """Someone who answers. `attributes` is whatever else the host knows of them."""

    id: str | None = None
    roles: tuple[str, ...] = ()
    attributes: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True, kw_only=True)
class Vote:
    """One person's answer. With `respond` they answer in the tool's place, so it does not run."""

    type: Answer
    by: Person | None = None
    time: float
    message: str = ""
    grant: str | None = None  # the name under which a yes is to be remembered

    @property
    def is_yes(self) -> bool:
        return self.type in ("approve", "edit")


@dataclass(frozen=True, slots=True, kw_only=True)
class Quorum:
    """What one tier wants of a request, in a form that needs no map. Field names are stored."""

    tier: str
    roles: tuple[str, ...] = ()  # any one of them will do; with none, anybody will
    holders: tuple[str, ...] = ()  # those roles, and each that specializes one
    count: int = 1
    approver_if: str | None = None  # CEL, with its definitions written in
    values: dict[str, Any] = field(default_factory=dict)  # what that reads of the call
    given: int = 0  # the yeses that count towards it
    description: str = ""  # the tier's, for people to read in place of its CEL

    @property
    def missing(self) -> int:
        return max(0, self.count - self.given)


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    """One call as people were shown it, and what they said. Field names are stored."""

    move: str | None  # None once an edit has made it a call that is no move
    args: str  # a digest
    rules: str | None = None  # a digest of those that bear on the move; None is any
    reasons: tuple[str, ...] | None = None  # why a person was asked; None is any
    asked_at: float
    votes: tuple[Vote, ...] = ()

    quorums: tuple[Quorum, ...] = ()
    actor: str | None = None
    self_approval: bool = True
    allow: tuple[Answer, ...] = ANSWERS
    expires_at: float | None = None
    may_remember: bool = False
    background: bool = False  # the conversation goes on while it waits

    @property
    def no(self) -> Vote | None:
        """The vote that ended it. A no always stands, whatever changes after it."""
        return next((vote for vote in self.votes if not vote.is_yes), None)

    @property
    def needed(self) -> tuple[Quorum, ...]:
        """The quorums that have yet to be met."""
        return tuple(quorum for quorum in self.quorums if quorum.missing)

    def is_expired(self, now: float) -> bool:
        return self.expires_at is not None and now >= self.expires_at and not self.no


class Cause(Enum):
    """Why a request does not cover a call, or a vote does not count."""

    UNANSWERED = auto()
    SAID_NO = auto()
    EXPIRED = auto()
    NOT_ALLOWED = auto()
    WRONG_PERSON = auto()
    ALREADY_VOTED = auto()
    RULES_CHANGED = auto()
    ARGUMENTS_CHANGED = auto()
    NEW_REASON = auto()


class Shortfall(NamedTuple):
    cause: Cause
    text: str  # it follows the words "the approval"


class VoidVote(Exception):
    """A vote does not count. It runs nothing, and it is no denial."""

    def __init__(self, shortfall: Shortfall) -> None:
        super().__init__(f"the approval {shortfall.text}")
        self.shortfall = shortfall


def digest_of_args(args: Any) -> str:
    return digest(canonical(args or {}))
