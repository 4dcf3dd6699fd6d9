"""Whose yes counts towards a request. The request alone decides it, so no map is needed."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import UTC, datetime

from fpf_core._base.conditions import Condition, compile_condition
from fpf_core._base.revealing import Lookup
from fpf_core._base.secret import is_mask, leaves_of
from fpf_core._compile.expressions import APPROVER
from fpf_core._judge.requests import Cause, Person, Quorum, Request, Shortfall

# Whether a person passes a quorum's `approver_if`.
Test = Callable[[Quorum, Person], bool]

TOO_LATE = Shortfall(Cause.EXPIRED, "came after the deadline")


def may_answer(request: Request, person: Person | None, now: float) -> bool:
    """Whether this person's yes would count. `now` is in seconds since the epoch."""
    return why_not(request, person, now) is None


def why_not(request: Request, person: Person | None, now: float) -> Shortfall | None:
    """Say why this person's yes would not count, if it would not."""
    if request.no:
        return Shortfall(Cause.SAID_NO, "came after a no")
    if request.is_expired(now):
        return TOO_LATE
    return unwanted(request, person or Person(), on_pinned_values(now))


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
        who = ", or ".join(dict.fromkeys(described(quorum, 1) for quorum in quorums))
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


def described(quorum: Quorum, count: int) -> str:
    """As in "2 people with the role finance"."""
    words = ["someone" if count == 1 else f"{count} people"]
    if quorum.roles:
        words.append(f"with the role {' or '.join(quorum.roles)}")
    if quorum.approver_if and quorum.description:
        words.append(f"({quorum.description})")
    elif quorum.approver_if:
        words.append(f"for whom {' '.join(quorum.approver_if.split())}")
    return " ".join(words)


def still_needs(request: Request) -> str:
    wanted = (described(quorum, quorum.missing) for quorum in request.needed)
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
