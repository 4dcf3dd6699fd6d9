"""What the tasks of one run leave for each other, in this process."""

from dataclasses import dataclass, field
from typing import NamedTuple
from uuid import uuid4

from fpf_core._seam import Fetched
from fpf_core._seam.sensitive import Vault
from fpf_langgraph._runtime.host import Pin


class Lookups(NamedTuple):
    """Those that the guard made as it asked about a turn whose calls other tasks run."""

    fetched: Fetched
    made_at: float
    after: str | None  # the notes' `live_move` as they began


@dataclass(eq=False, slots=True)
class Run:
    """One invocation on one thread, with every agent in it."""

    id: str = field(default_factory=lambda: uuid4().hex)
    life: str | None = None  # of the caller's thread, if it has joined that with no checkpointer
    # What a resumed agent leaves for the agents that follow: its pin, and the checkpoint.
    pin: tuple[Pin, str] | None = None
    # By agent and model message.
    lookups: dict[tuple[str, str], Lookups | None] = field(default_factory=dict)
    # Used only with no checkpointer, when a thread is one run and never leaves this process.
    vault: Vault = field(default_factory=Vault)
