"""What one run does."""

from dataclasses import dataclass

# These repeat map.yaml on purpose: the counts must not rest on the guard's reading of it.
ASK_ABOVE = 50
DAILY_LIMIT = 500

SABOTAGE = {
    "memory-ledger": "each process keeps a ledger of its own",
    "shadow": "the guard blocks nothing",
    "no-recovery": "nobody takes up a thread whose worker was killed",
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    threads: int = 1000
    workers: int = 4
    seed: int = 0
    kill_rate: float = 0.1
    duplicate_rate: float = 0.4
    lease_seconds: float = 2.0
    sabotage: str | None = None
