"""Shared evidence, in memory. The ledger's lock must be held."""

from collections.abc import Callable
from math import inf

from fpf_core._seam import Record, Shared
from fpf_langgraph._ledger.base import Outdated
from fpf_langgraph._ledger.sharing import Hold, Holder, Known, Sharing, check_hold, known_from


class MemorySharing:
    def __init__(self, is_running: Callable[[str], bool]) -> None:
        self._is_running = is_running
        # By evidence and key, oldest first, each with the time at which it can be forgotten.
        self._records: dict[str, dict[str, tuple[Record, float]]] = {}
        self._holds: dict[str, list[Hold]] = {}  # by call

    def known(self, wanted: Shared) -> Known:
        held = self._records.get(wanted.evidence_id, {})
        keys = held if wanted.key is None else held.keys() & {wanted.key}
        return known_from({key: held[key][0] for key in keys}, self._holders(*wanted))

    def check(self, sharing: Sharing) -> None:
        for hold in sharing.holds:
            check_hold(hold, self._holders(hold.evidence_id, hold.key), sharing.company)
        if any(self.known(wanted) != known for wanted, known in sharing.relied_on.items()):
            raise Outdated

    def write(self, sharing: Sharing) -> None:
        for call in sharing.let_go:
            self.let_go(call)
        for hold in sharing.holds:
            self._holds.setdefault(hold.call, []).append(hold)
        for evidence_id, key, record, kept_for in sharing.writes:
            held = self._records.setdefault(evidence_id, {})
            held.pop(key, None)
            if record:
                held[key] = record, record.time + (kept_for or inf)
                while next(iter(held.values()))[1] < record.time:
                    del held[next(iter(held))]

    def let_go(self, call: str) -> None:
        self._holds.pop(call, None)

    def _holders(self, evidence_id: str, key: str | None) -> list[Holder]:
        return [
            Holder(hold, self._is_running(call))
            for call, holds in self._holds.items()
            for hold in holds
            if hold.evidence_id == evidence_id and (key is None or hold.key in (key, None))
        ]
