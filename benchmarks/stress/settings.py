"""What one run does."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

# These repeat map.yaml on purpose: the counts must not rest on the guard's reading of it.
ASK_ABOVE = 50
TWO_PEOPLE_ABOVE = 120
DAILY_LIMIT = 500

ACTOR = "clerk"
INTERN = "ivy"
REVIEWERS = ("ann", "bob", "cy")
OUTSIDERS = (ACTOR, INTERN)  # the actor has the role, and the intern does not

SABOTAGE = {
    "memory-ledger": "each process keeps a ledger of its own",
    "shadow": "the guard blocks nothing",
    "one-vote": "the map asks one person where it should ask two",
    "no-deadline": "the map gives urgent refunds an hour",
    "no-hook": "the queue notifies nobody",
    "lossy-proxy": "a proxy accepts every other answer in the inbox's place, and drops it",
    "no-recovery": "nobody takes up a thread whose worker was killed",
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    threads: int = 1000
    workers: int = 4
    seed: int = 0
    kill_rate: float = 0.1
    cancel_rate: float = 0.1
    timeout_rate: float = 0.1
    restarts: int = 3  # of Postgres
    latency_ms: float = 5.0
    duplicate_rate: float = 0.4
    inbox_rate: float = 0.5
    urgent_rate: float = 0.3
    deadline_seconds: int = 10  # of an urgent refund
    lease_seconds: float = 2.0
    patience_seconds: float = 120.0  # for one thread to end
    sabotage: str | None = None


class Addresses(NamedTuple):
    postgres: str  # of the checkpointer and the ledger
    books: Path
