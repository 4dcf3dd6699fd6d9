"""Keeps the leases of running calls alive."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Lock, Thread

from fpf_langgraph._ledger.base import LedgerError

_RENEWALS_PER_LEASE = 4


class Leases:
    """One thread renews them all, which a tool that blocks the event loop cannot starve."""

    def __init__(self, lease_seconds: float, renew: Callable[[str, str], None]) -> None:
        self._lease_seconds, self._renew_one = lease_seconds, renew
        self._held: set[tuple[str, str]] = set()
        self._lock = Lock()
        self._renewer: Thread | None = None

    @contextmanager
    def holding(self, key: str, owner: str) -> Iterator[None]:
        with self._lock:
            self._held.add((key, owner))
            if self._renewer is None or not self._renewer.is_alive():  # as after a fork
                self._renewer = Thread(target=self._renew, name="fpf-leases", daemon=True)
                self._renewer.start()
        try:
            yield
        finally:
            with self._lock:
                self._held.discard((key, owner))

    def _renew(self) -> None:
        while True:
            time.sleep(self._lease_seconds / _RENEWALS_PER_LEASE)
            with self._lock:
                held = list(self._held)
                if not held:
                    self._renewer = None
                    return
            for key, owner in held:
                with suppress(LedgerError):
                    self._renew_one(key, owner)
