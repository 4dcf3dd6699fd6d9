"""The commitments that runs have left open, as an index of the trail's events.

What a thread owes is in its own state. The index is written in the same commits, so that a host
can list what is owed in all threads without reading any of them.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self

from fpf_core._seam.values import digest
from fpf_langgraph._ledger.trail import Event

_ENDINGS = ("met", "forgiven", "dismissed")


@dataclass(frozen=True, slots=True, kw_only=True)
class OpenCommitment:
    """A call that an agent still owed when its run ended."""

    id: str
    thread_id: str
    commitment: str  # its name in the map
    key: Any
    description: str
    actor: str | None
    left_at: datetime  # when a run first ended without it

    @classmethod
    def of(cls, thread: str, event: Event) -> Self:
        return cls(
            id=_id_of(thread, event),
            thread_id=event["thread_id"],
            commitment=event["commitment"],
            key=event["key"],
            description=event["reason"],
            actor=event["actor"],
            left_at=datetime.fromisoformat(event["time"]),
        )


def changes_in(thread: str, events: Iterable[Event]) -> Iterator[tuple[str, Event | None]]:
    """Give the id of each commitment that these events leave open, with its event, or close."""
    for event in events:
        if "debt" in event and event["event"] in ("left_open", *_ENDINGS):
            yield _id_of(thread, event), None if event["event"] in _ENDINGS else event


def _id_of(thread: str, event: Event) -> str:
    return digest([thread, event["debt"]])[:32]
