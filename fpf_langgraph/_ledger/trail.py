"""The audit trail: what has happened, as events that are chained by hash.

Each thread has a chain of its own, so that threads never wait for each other. An event's hash
covers the whole event and the hash before it, so none can be changed or taken out without breaking
every later one.

The commitments that runs have left open are an index of these events, written in the same commits.
So a host can list what is owed in all threads without reading any of them. A debt is there from
when it opens, since a run that dies says nothing more.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Self

from fpf_core._seam.values import digest, quoted
from fpf_langgraph._ledger.people import identifier_of
from fpf_langgraph._ledger.records import CallRecord, Event

TRAIL_FORMAT = 1
HOST_CHAIN = "host"  # for what the host does to the ledger as a whole
FORGOTTEN = "thread_forgotten"
_ENDINGS = ("met", "forgiven", "dismissed")  # of a commitment


def link(event: Event, chain: str, number: object, previous: object) -> Event:
    """All of an event that its hash covers."""
    place = {"type": "fpf.event", "format": TRAIL_FORMAT, "chain": chain, "number": number}
    return place | event | {"previous": previous}


def linked(event: Event, chain: str, last: Event | None) -> Event:
    """The event as the next of its chain."""
    number, previous = (last["number"] + 1, last["hash"]) if last else (1, None)
    body = link(event, chain, number, previous)
    return body | {"hash": digest(body)}


def chain_of(thread: str) -> str:
    return digest(thread)[:32]


def by_the_host(name: str, **about: Any) -> Event:
    return {"event": name, "time": datetime.now(UTC).isoformat(), **about}


def named(by: object) -> dict[str, str | None]:
    """Who did something to the ledger. An id may come as a number or a UUID."""
    return {"id": identifier_of(by)}


def settlement(record: CallRecord, by: str | None) -> Event:
    """A result may repeat a sensitive value that only the thread can recognise, so it stays out."""
    assert record.result
    result = None if record.sensitive_fields else record.result["result"]
    said = {"ran": record.result["ran"], "result": result, "by": named(by)}
    return by_the_host("settled", **record.about, **said)


def erasure(chains: Iterable[str], by: str | None) -> Event:
    """That a thread was forgotten. A chain's name does not say whose it was."""
    return by_the_host(FORGOTTEN, chains=sorted(chains), by=named(by))


def faults_in(events: Iterable[Event], earlier: Iterable[Event] = ()) -> Iterator[str]:
    """Say where a trail is broken, or lacks what an earlier export had and nobody has erased."""
    expected = {(event["chain"], event["number"]): event["hash"] for event in earlier}
    erased: list[str] = []
    lasts: dict[str, Event] = {}
    for event in events:
        last = lasts.get(event["chain"], {"number": 0, "hash": None})
        is_the_hosts = event["chain"] == HOST_CHAIN
        whose = "the host's chain" if is_the_hosts else f"thread {quoted(event.get('thread_id'))}"
        where = f"{whose}, event {event['number']}"
        if event["hash"] != digest({key: value for key, value in event.items() if key != "hash"}):
            yield f"{where}: it has been changed"
        elif (event["number"], event["previous"]) != (last["number"] + 1, last["hash"]):
            yield f"{where}: it does not follow the event before it"
        if expected.pop((event["chain"], event["number"]), event["hash"]) != event["hash"]:
            yield f"{where}: it is not the event that was exported earlier"
        if is_the_hosts and event.get("event") == FORGOTTEN:
            erased += event.get("chains", ())
        lasts[event["chain"]] = event
    for chain in sorted({chain for chain, _ in expected} - {*erased}):
        yield f"chain {chain}: events that were exported earlier are gone"


@dataclass(frozen=True, slots=True, kw_only=True)
class OpenCommitment:
    """A call that an agent still owed when its run ended."""

    id: str
    thread_id: str
    commitment: str  # its name in the map
    key: Any
    description: str
    actor: str | None
    left_at: datetime  # since when it has been owed or, once dismissed, left open again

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
        if "debt" in event and event["event"] in ("owed", "left_open", *_ENDINGS):
            yield _id_of(thread, event), None if event["event"] in _ENDINGS else event


def _id_of(thread: str, event: Event) -> str:
    return digest([thread, event["debt"]])[:32]
