"""Keeps a process's leases alive: on the calls, the threads and the jobs that it is running."""

import logging
import os
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Lock, Thread
from typing import Generic, Literal, NamedTuple, TypeVar

_T = TypeVar("_T")
_RENEWALS_PER_LEASE = 4

LeaseKind = Literal["call", "thread", "job"]

logger = logging.getLogger("fpf_langgraph")


class PerProcess(Generic[_T]):
    """A value that each process makes for itself.

    Threads do not survive a fork, and the locks that they held stay held. So a child leaves its
    parent's value alone: it neither uses it nor lets it be finalized.
    """

    def __init__(self, make: Callable[[], _T]) -> None:
        self._make = make
        self._values: dict[int, _T] = {}

    def get(self) -> _T:
        pid = os.getpid()
        return self._values.get(pid) or self._values.setdefault(pid, self._make())


class Lease(NamedTuple):
    kind: LeaseKind
    name: str  # a call's key, a thread's name or a job's name
    owner: str


@dataclass(slots=True)
class _Held:
    leases: set[Lease] = field(default_factory=set)
    lock: Lock = field(default_factory=Lock)
    has_renewer: bool = False


class Leases:
    """One thread renews them all at once, which a tool that blocks the event loop cannot starve."""

    def __init__(self, lease_seconds: float, renew: Callable[[Collection[Lease]], None]) -> None:
        self._interval, self._renew = lease_seconds / _RENEWALS_PER_LEASE, renew
        self._held = PerProcess(_Held)

    def hold(self, kind: LeaseKind, name: str, owner: str) -> None:
        """Renew a lease that a commit or a claim has taken. Holding it twice is holding it once."""
        held = self._held.get()
        with held.lock:
            held.leases.add(Lease(kind, name, owner))
            if not held.has_renewer:
                Thread(target=self._keep, args=(held,), name="fpf-leases", daemon=True).start()
                held.has_renewer = True

    def drop(self, kind: LeaseKind, name: str, owner: str) -> None:
        """Let a lease lapse. This takes no lock, so a finalizer may call it."""
        self._held.get().leases.discard(Lease(kind, name, owner))

    @contextmanager
    def holding(self, kind: LeaseKind, name: str, owner: str) -> Iterator[None]:
        self.hold(kind, name, owner)
        try:
            yield
        finally:
            self.drop(kind, name, owner)

    def _keep(self, held: _Held) -> None:
        while True:
            time.sleep(self._interval)
            with held.lock:
                leases = held.leases.copy()
                if not leases:
                    held.has_renewer = False
                    return
            try:
                self._renew(leases)
            except Exception as error:  # whatever it was, the next renewal brings them back
                logger.info("The ledger's leases were not renewed: %s", error)
