"""The one model of approval: a request, the votes on it, and whose votes count.

A pause in a graph, an `approve` step in a scenario, speech acts and a remembered yes are all
requests. Each is plain data that can be stored, and `approval.py` alone says whether one covers a
call.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from enum import Enum, auto
from typing import Any, NamedTuple

from fpf_core._base.conditions import Condition, compile_condition
from fpf_core._base.json import canonical, digest
from fpf_core._base.revealing import Lookup
from fpf_core._base.secret import is_mask, leaves_of
from fpf_core._compile.program import APPROVER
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

    def described(self, count: int) -> str:
        """As in "2 people with the role finance"."""
        words = ["someone" if count == 1 else f"{count} people"]
        if self.roles:
            words.append(f"with the role {' or '.join(self.roles)}")
        if self.approver_if and self.description:
            words.append(f"({self.description})")
        elif self.approver_if:
            words.append(f"for whom {' '.join(self.approver_if.split())}")
        return " ".join(words)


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

    def why_not(self, person: Person | None, now: float) -> "Shortfall | None":
        """Say why this person's yes would not count, if it would not. It needs no map."""
        if self.no:
            return Shortfall(Cause.SAID_NO, "came after a no")
        if self.is_expired(now):
            return TOO_LATE
        return unwanted(self, person or Person(), on_pinned_values(now))

    def is_for(self, args: Any) -> bool:
        return self.args == digest_of_args(args)

    def for_args(self, args: Any) -> "Request":
        """The same request, for arguments that are spelled another way."""
        return replace(self, args=digest_of_args(args))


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


_CHANGES = {
    Cause.RULES_CHANGED: "The map changed after you were asked.",
    Cause.ARGUMENTS_CHANGED: "The arguments changed after you were asked.",
    Cause.NEW_REASON: "There is a new reason to ask.",
}


class Shortfall(NamedTuple):
    cause: Cause
    text: str  # it follows the words "the approval"

    @property
    def is_only_unanswered(self) -> bool:
        return self.cause is Cause.UNANSWERED

    @property
    def sentence(self) -> str:
        """As the person who is asked again reads it."""
        return _CHANGES.get(self.cause, f"The approval {self.text}.")


class VoidVote(Exception):
    """A vote does not count. It runs nothing, and it is no denial."""

    def __init__(self, shortfall: Shortfall) -> None:
        super().__init__(f"the approval {shortfall.text}")
        self.shortfall = shortfall


TOO_LATE = Shortfall(Cause.EXPIRED, "came after the deadline")

# Whether a person passes a quorum's `approver_if`.
Test = Callable[[Quorum, Person], bool]


def digest_of_args(args: Any) -> str:
    return digest(canonical(args or {}))


def unwanted(request: Request, person: Person, test: Test) -> Shortfall | None:
    """Say why this person's yes would bring the request no nearer to its quorums."""
    if person.id and any(vote.by and vote.by.id == person.id for vote in request.votes):
        return Shortfall(Cause.ALREADY_VOTED, "must come from someone who has not yet given one")
    return unfit(request, person, test, request.needed)


def unfit(
    request: Request, person: Person, test: Test, quorums: Iterable[Quorum] = ()
) -> Shortfall | None:
    """Say why this person counts towards none of these quorums, which by default are all."""
    quorums = tuple(quorums) or request.quorums
    if quorums and not any(_fits(quorum, person, test) for quorum in quorums):
        who = ", or ".join(dict.fromkeys(quorum.described(1) for quorum in quorums))
    elif not request.self_approval and not (person.id and request.actor):
        who = "someone other than the actor, so both must be identified"
    elif _takes_several(request) and not person.id:
        who = "someone who is identified, since it takes several people"
    elif person.id == request.actor and (_takes_several(request) or not request.self_approval):
        who = "someone other than the actor"
    else:
        return None
    return Shortfall(Cause.WRONG_PERSON, f"must come from {who}")


def tallied(request: Request, test: Test) -> Request:
    """The request with each quorum's yeses counted anew. One yes can count for several."""
    people = [vote.by or Person() for vote in request.votes if vote.is_yes]

    def given(quorum: Quorum) -> int:
        return len({person.id for person in people if not unfit(request, person, test, [quorum])})

    return replace(request, quorums=tuple(replace(q, given=given(q)) for q in request.quorums))


def still_needs(request: Request) -> str:
    wanted = (quorum.described(quorum.missing) for quorum in request.needed)
    return f"still needs a yes from {', and from '.join(dict.fromkeys(wanted))}"


def passes(condition: Condition, person: Person, lookup: Lookup) -> bool:
    """A condition that cannot be evaluated, as for want of an attribute, lets nobody in."""
    approver = person.attributes | {"id": person.id, "roles": list(person.roles)}
    return bool(condition.truth(lambda name: approver if name == APPROVER else lookup(name)))


def on_pinned_values(now: float) -> Test:
    """For whoever has no map. What could not be pinned is left for the judge to test."""

    def test(quorum: Quorum, person: Person) -> bool:
        if quorum.approver_if is None or any(map(is_mask, leaves_of(quorum.values))):
            return True
        values = quorum.values | {"now": datetime.fromtimestamp(now, UTC)}
        names = frozenset([*values, APPROVER])
        try:
            condition = compile_condition(quorum.approver_if, names, names)
        except ValueError:
            return True
        return passes(condition, person, values.__getitem__)

    return test


def _fits(quorum: Quorum, person: Person, test: Test) -> bool:
    holds_a_role = not quorum.roles or any(role in quorum.holders for role in person.roles)
    return holds_a_role and test(quorum, person)


def _takes_several(request: Request) -> bool:
    return any(quorum.count > 1 for quorum in request.quorums)
