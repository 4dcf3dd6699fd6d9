"""What people made of a call that paused for them, from the decisions that an audit log holds."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any, Literal, NamedTuple, get_args

Ending = Literal["approved", "edited", "answered", "rejected", "expired", "withdrawn", "waiting"]
ENDINGS: tuple[Ending, ...] = get_args(Ending)
# After one of these, the call is still before a person.
WAITING = ("asked", "voted", "void")

_VOTES = {"approve": "approved", "edit": "edited", "reject": "rejected", "respond": "answered"}

_Logged = Mapping[str, Any]


class Event(NamedTuple):
    what: str
    who: str | None
    when: str
    is_dropped: bool = False  # a vote that an edit, or a new request, has left behind


class Review(NamedTuple):
    ending: Ending
    events: list[Event]


def review_of(decisions: Sequence[_Logged], *, overtaken: bool) -> Review | None:
    """Sum up one call's decisions, oldest first. It is `overtaken` if its thread has moved on.

    None if nobody was asked, as for a call under a remembered yes.
    """
    decisions = list(map(_without_a_remembered_yes, decisions))
    last = decisions[-1]
    if len(decisions) == 1 and not (last["request_id"] or last["approver"] or _is_pause(last)):
        return None
    ending = _ending(decisions, overtaken)
    return Review(ending, list(dict.fromkeys(_events(decisions, ending))))


def _without_a_remembered_yes(decision: _Logged) -> _Logged:
    """The votes that a decision has with its `grant` were cast on another call."""
    no_votes = {"votes": (), "approver": None, "request_id": None}
    return {**decision, **no_votes} if decision.get("grant") else decision


def versions(decisions: Sequence[_Logged]) -> list[_Logged]:
    """Return the first decision on a call as it was proposed, and on each edit of it."""
    counted = [decision for decision in decisions if decision["status"] != "void"]
    return [next(same) for _, same in groupby(counted, itemgetter("tool", "args"))]


def _is_pause(decision: _Logged) -> bool:
    return decision["status"] in (*WAITING, "rejected", "expired", "withdrawn")


def _ending(decisions: Sequence[_Logged], overtaken: bool) -> Ending:
    last = decisions[-1]
    votes = [vote["type"] for vote in last.get("votes", ())]
    if last["status"] in WAITING:
        return "withdrawn" if overtaken else "waiting"
    if "respond" in votes:
        return "answered"
    for ending in ("rejected", "expired", "withdrawn"):
        if last["status"] == ending:
            return ending
    if "edit" in votes or len(versions(decisions)) > 1:
        return "edited"
    if all(decision["outcome"] in ("ask", "await") for decision in decisions[:-1] or [last]):
        return "answered"
    was_answered = votes or last["approver"] or last["request_id"] or last["status"] != "refused"
    return "approved" if was_answered else "withdrawn"


def _events(decisions: Sequence[_Logged], ending: Ending) -> Iterator[Event]:
    # Each decision repeats the votes that count so far.
    standing = next((d["votes"] for d in reversed(decisions) if d.get("votes")), ())
    for decision in decisions:
        for vote in decision.get("votes", ()):
            yield Event(
                _VOTES[vote["type"]], name_of(vote["by"]), vote["time"], vote not in standing
            )
        status = decision["status"]
        if status in ("asked", "expired", "withdrawn"):
            yield Event(status, None, decision["time"])
        elif status == "void":
            yield Event("not counted", name_of(decision["approver"]), decision["time"])
        elif not decision.get("votes") and status not in WAITING:  # a log from before votes
            yield Event(ending, name_of(decision["approver"]), decision["time"])


def name_of(person: _Logged | None) -> str | None:
    if not person or person["id"] is None:
        return None
    return (
        f"{person['id']} ({', '.join(person['roles'])})" if person["roles"] else str(person["id"])
    )
