"""Carries shared evidence between the ledger and the engine.

A thread's state keeps none of it. Before the engine changes any, the records are *lent* to the
draft's memory. When the work is done, whatever is there is collected, and the difference written.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import get_args

from fpf_core._seam import UNREADABLE_KEY, Footprint, Lifetime, Record, Shared
from fpf_langgraph._ledger.sharing import Hold, Known, Sharing, Use, Write
from fpf_langgraph._runtime.calls import Call
from fpf_langgraph._runtime.draft import Draft
from fpf_langgraph._runtime.policy import Policy

_ABANDONED = "may have been changed by a call whose outcome is not known"


class SharedEvidence:
    """Outside `serving` the ledger is out of reach: none can be read, and memory keeps the new."""

    def __init__(self, policy: Policy, calls: Sequence[Call]) -> None:
        self._ledger, self._calls = policy.ledger_in_use, calls
        self._evidence = policy.shared_evidence
        self._reset(is_open=False)

    @contextmanager
    def serving(self, draft: Draft) -> Iterator[None]:
        self._reset(is_open=True)
        try:
            # What was learned while the ledger was out of reach may since have been overtaken.
            held = draft.memory.evidence
            self._lend(draft, [(name, k) for name in self._evidence for k in held.get(name, ())])
            yield
            self._collect(draft)
        finally:
            self._reset(is_open=False)

    def learn(self, wanted: Shared) -> None:
        """Get what a verdict wants, into `for_the_judge`."""
        known = self._known(wanted) if self._is_open else None
        self.for_the_judge[wanted] = known and self._with_doubts(wanted, known)

    def start(
        self, draft: Draft, call: Call, footprint: Footprint, company: Collection[str]
    ) -> None:
        """Call this before the engine starts the call."""
        self._lend(draft, footprint.drops)
        self._sharing.company = company
        self._sharing.holds += [
            Hold(call.key, name, key, use, call.verdict.at.time, self._kept_for(name))
            for use in get_args(Use)
            for name, key in dict.fromkeys(getattr(footprint, use))
            if name in self._evidence
        ]

    def finish(self, draft: Draft, call_key: str, footprint: Footprint) -> None:
        """Call this before the engine takes in the call's result, or takes back its start."""
        gains = [*footprint.gains, *footprint.refreshes]
        notes = [(name, UNREADABLE_KEY) for name, _ in gains]
        keyed = [(name, key) for name, key in gains if key is not None]
        self._lend(draft, [*keyed, *notes, *footprint.drops])
        self._sharing.let_go.append(call_key)

    def disregard(self, draft: Draft) -> None:
        """Undo what the engine has noted of a call with no result. Its holds say the same."""
        for name in self._evidence if self._is_open else ():
            draft.memory.evidence[name] = dict(self._lent.get(name, {}))

    def _collect(self, draft: Draft) -> None:
        sharing = self._sharing
        for name in self._evidence:
            held, lent = draft.memory.evidence.pop(name, {}), self._lent.get(name, {})
            changed = [key for key in held | lent if held.get(key) != lent.get(key)]
            sharing.writes += [Write(name, k, held.get(k), self._kept_for(name)) for k in changed]
        if sharing.writes or sharing.holds or sharing.let_go:
            draft.sharing = sharing

    def _reset(self, *, is_open: bool) -> None:
        self._is_open, self._sharing = is_open, Sharing()
        self._lent: dict[str, dict[str, Record]] = {}
        self.for_the_judge: dict[Shared, Mapping[str, Record] | None] = {}

    def _known(self, wanted: Shared) -> Known:
        if wanted not in self._sharing.relied_on:
            self._sharing.relied_on[wanted] = self._ledger._known(wanted)
        return self._sharing.relied_on[wanted]

    def _lend(self, draft: Draft, touched: Iterable[tuple[str, str | None]]) -> None:
        for name, wanted_key in touched if self._is_open else ():
            if name in self._evidence:
                held, lent = (
                    draft.memory.evidence.setdefault(name, {}),
                    self._lent.setdefault(name, {}),
                )
                for key, record in self._known(Shared(name, wanted_key)).records.items():
                    if key not in lent and (key not in held or held[key].time < record.time):
                        held[key] = record
                    lent[key] = record

    def _with_doubts(self, wanted: Shared, known: Known) -> dict[str, Record]:
        """An abandoned hold puts its evidence in doubt, until a later record or the host's word."""
        records, own = dict(known.records), {call.key for call in self._calls}
        for hold in sorted(known.abandoned, key=lambda hold: hold.time):
            key = wanted.key or hold.key or UNREADABLE_KEY
            matters = hold.use == "drops" or self._evidence[hold.evidence_id].may_forbid
            is_overtaken = key in records and records[key].time > hold.time
            if matters and hold.call not in own and not is_overtaken:
                records[key] = Record([hold.call], 0, hold.time, _ABANDONED)
        return records

    def _kept_for(self, evidence_id: str) -> float | None:
        """A record is stale for as long again as it was current."""
        lifetime = self._evidence[evidence_id].lifetime
        assert isinstance(lifetime, Lifetime)
        return lifetime.seconds and 2 * lifetime.seconds
