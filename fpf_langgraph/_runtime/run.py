"""What the tasks of one run leave for each other, in this process."""

from dataclasses import dataclass, field
from uuid import uuid4

from fpf_core._seam.sensitive import Vault
from fpf_langgraph._runtime.host import Pin


@dataclass(eq=False, slots=True)
class Run:
    """One invocation on one thread, with every agent in it."""

    id: str = field(default_factory=lambda: uuid4().hex)
    # What a resumed agent leaves for the agents that follow: its pin, and the checkpoint.
    pin: tuple[Pin, str] | None = None
    # Used only with no checkpointer, when a thread is one run and never leaves this process.
    vault: Vault = field(default_factory=Vault)
