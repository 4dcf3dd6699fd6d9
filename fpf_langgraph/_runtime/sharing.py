"""What a call takes from, and gives to, all threads: shared budgets and shared evidence.

A thread's state keeps no shared evidence. Before the engine changes any, the records are *lent* to
the draft's memory. When the step is over, what is there is collected, and the difference written.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import get_args

from fpf_core import Budget
from fpf_core._seam import UNREADABLE_KEY, Charge, Footprint, Record, Shared, Verdict
from fpf_langgraph._ledger.records import Hold, Known, Reservation, Use, Write, in_the_way
from fpf_langgraph._runtime.snapshot import Draft, Needs, Snapshot, Unread

_ABANDONED = "may have been changed by a call whose outcome is not known"


def account_of(budget: Budget) -> str:
    return budget.account or budget.budget_id


def reservations_for(
    key: str, verdict: Verdict, charges: Iterable[Charge], *, must_fit: bool
) -> list[Reservation]:
    """What these charges take from the ledger. A person's yes to passing a budget waives it."""
    waived = {reason.rule for reason in verdict.reasons_to_ask if reason.guard == "autonomy_budget"}
    return [
        Reservation(
            call=key,
            budget_id=account_of(charge.cap.budget),
            key=charge.key,
            amount=charge.amount,
            at=verdict.at.now,
            window=charge.cap.budget.span,
            limit=charge.limit if must_fit and charge.cap.budget.budget_id not in waived else None,
        )
        for charge in charges
        if charge.cap.budget.scope == "shared"
    ]


class SharedEvidence:
    """For one step. Whatever needs evidence that has not been read raises `Unread`."""

    def __init__(self, snapshot: Snapshot, draft: Draft) -> None:
        self._snapshot, self._draft = snapshot, draft
        self._evidence = snapshot.turn.policy.shared_evidence
        self._lent: dict[str, dict[str, Record]] = {}

    def for_the_judge(self) -> Mapping[Shared, Mapping[str, Record]]:
        self._draft.sharing.relied_on.update(self._snapshot.shared)
        return {name: self._with_doubts(name, each) for name, each in self._snapshot.shared.items()}

    def obstacle(
        self, key: str, footprint: Footprint, exempt: Collection[str]
    ) -> tuple[Hold, Hold] | None:
        """A hold that the call wants, and a running call's that is in its way."""
        holds = self._holds(key, footprint)
        self._require(Shared(hold.evidence_id, hold.key) for hold in holds)
        for wanted in holds:
            running = self._snapshot.shared[Shared(wanted.evidence_id, wanted.key)].running
            held = in_the_way(wanted, running, {*exempt, key})
            if held:
                return wanted, held
        return None

    def start(self, key: str, footprint: Footprint, exempt: Collection[str]) -> None:
        """Call this before the engine starts the call."""
        self._lend(footprint.drops)
        self._draft.sharing.exempt = exempt
        self._draft.sharing.holds += self._holds(key, footprint)

    def finish(self, key: str, footprint: Footprint) -> None:
        """Call this before the engine takes in the call's result, or takes back its start."""
        gains = [*footprint.gains, *footprint.refreshes]
        notes = [(name, UNREADABLE_KEY) for name, _ in gains]
        keyed = [(name, its) for name, its in gains if its is not None]
        self._lend([*keyed, *notes, *footprint.drops])
        self._draft.sharing.let_go.append(key)

    def collect(self) -> None:
        """Move the shared evidence out of the draft's memory, and into its commit."""
        held = self._draft.memory.evidence
        # What came without being lent, as from the host, must not displace a later record.
        self._lend([(n, k) for n in self._evidence if n not in self._lent for k in held.get(n, ())])
        for name in self._evidence:
            now, lent = held.pop(name, {}), self._lent.get(name, {})
            self._draft.sharing.writes += [
                Write(name, key, now.get(key), self._evidence[name].kept_for)
                for key in now | lent
                if now.get(key) != lent.get(key)
            ]

    def _holds(self, key: str, footprint: Footprint) -> list[Hold]:
        return [
            Hold(key, name, its, use, self._snapshot.now.timestamp(), self._evidence[name].kept_for)
            for use in get_args(Use)
            for name, its in dict.fromkeys(map(tuple, getattr(footprint, use)))
            if name in self._evidence
        ]

    def _require(self, wanted: Iterable[Shared]) -> None:
        unread = {each for each in wanted if each not in self._snapshot.shared}
        if unread:
            raise Unread(Needs(facts=unread))

    def _lend(self, touched: Iterable[tuple[str, str | None]]) -> None:
        wanted = [Shared(name, key) for name, key in touched if name in self._evidence]
        self._require(wanted)
        for each in wanted:
            known = self._draft.sharing.relied_on[each] = self._snapshot.shared[each]
            held = self._draft.memory.evidence.setdefault(each.evidence_id, {})
            lent = self._lent.setdefault(each.evidence_id, {})
            for key, record in known.records.items():
                if key not in lent and (key not in held or held[key].time < record.time):
                    held[key] = record
                lent[key] = record

    def _with_doubts(self, wanted: Shared, known: Known) -> dict[str, Record]:
        """An abandoned hold puts its evidence in doubt, until a later record or the host's word."""
        records, own = dict(known.records), {call.key for call in self._snapshot.turn.calls}
        for hold in sorted(known.abandoned, key=lambda hold: hold.time):
            key = wanted.key or hold.key or UNREADABLE_KEY
            matters = hold.use == "drops" or self._evidence[hold.evidence_id].may_forbid
            is_read_since = key in records and records[key].time > hold.time
            if matters and hold.call not in own and not is_read_since:
                records[key] = Record([hold.call], 0, hold.time, _ABANDONED)
        return records
