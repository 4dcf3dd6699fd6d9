"""Which calls may run at the same time.

Two may while neither changes what the other was judged on, and their order does not matter.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fpf_core._compile.program import NO_KEY
from fpf_core._declare.logic import EvidenceFresh, GatePasses, facts_in
from fpf_core._judge.case import Case, Charge
from fpf_core._turn.effects import dropped_keys
from fpf_core._turn.gains import keys_of

_Records = Sequence[tuple[str, str | None]]  # evidence id and key; None is every key


class Footprint(NamedTuple):
    """What a call reads and changes. It is plain data, so that other workers can see it too."""

    tool: str
    move: str | None
    leaves: bool  # it may change the position
    plans: Sequence[str]
    required_work: Sequence[str]
    speech_act: str | None
    reads: _Records
    gains: _Records
    drops: _Records
    pins: _Records
    # What a fetched tool gives. The guard may call one at any moment, so it disturbs no reader.
    refreshes: _Records = ()
    # The live evidence among its reads. Any move may change that, so moves take turns with it.
    live: _Records = ()

    @classmethod
    def of(cls, tool: str, case: Case) -> "Footprint":
        move, gains, reads = case.move, _gains(tool, case), _reads(case)
        is_fetched = tool in case.at.program.fetched_tools and (move is None or move.read_only)
        return cls(
            tool,
            move.id if move else None,
            _leaves(case),
            [plan.plan_id for plan in move.plans] if move else [],
            list(move.required_work) if move else [],
            next(iter(case.speech_acts), None),
            reads,
            [] if is_fetched else gains,
            _drops(case),
            [(name, key) for name, key in gains if case.at.program.evidence[name].write_once],
            gains if is_fetched else [],
            [(name, key) for name, key in reads if case.at.program.evidence_named(name).live],
        )

    def clash(self, others: Iterable["Footprint"]) -> str | None:
        """Say why this call cannot run beside the others, if it cannot."""
        for other in others:
            why = _disturbs(self, other) or _disturbs(other, self)
            if why:
                return f"conflicts with {other.tool}: {why}"
        return None

    @property
    def evidence_keys(self) -> set[str | None]:
        """Two calls can clash only if they share a key, or if one has None, which is any."""
        is_sweeping = self.leaves or self.plans or self.required_work or self.speech_act
        records = (*self.reads, *self.gains, *self.drops, *self.pins)
        return {None} if is_sweeping else {key for _, key in records}

    def race(self, others: Iterable["Footprint"]) -> str | None:
        """Say why this call may run before or after another, but not while it does."""
        for other in others:
            if not (self.refreshes or other.refreshes or self.live):
                continue
            stale = _overlap(self.drops, other.refreshes) or _overlap(other.drops, self.refreshes)
            if stale:
                return f"conflicts with {other.tool}: one changes {stale}, which the other reads"
            live = _overlap(self.live, other.live)
            if live:
                return f"conflicts with {other.tool}: each needs a reading of {live} of its own"
        return None


def overspent(charges: Sequence[Charge], earlier: Sequence[Charge]) -> str | None:
    """Name a budget that has room for these charges only without the earlier ones."""
    for charge in charges:
        budget = charge.cap.budget
        others = [c.amount for c in earlier if c.cap.budget is budget and c.key == charge.key]
        if others and charge.amount + sum(others) > charge.room:
            words = f" ({' '.join(budget.description.split())})" if budget.description else ""
            return f"with the calls before it, it would pass budget {budget.budget_id}{words}"
    return None


def _disturbs(first: Footprint, second: Footprint) -> str | None:
    if first.move and second.move:
        if first.leaves:
            return "one of them changes the state"
        if first.plans and any(plan in second.plans for plan in first.plans):
            return "they are steps of one plan"
        if first.move in second.required_work:
            return "one does work that the other requires"
        if first.speech_act and first.speech_act == second.speech_act:
            return "one approval covers one call"
    touched = (
        _overlap(first.gains, second.reads)
        or _overlap(first.drops, second.reads)
        or _overlap(first.drops, second.gains)
        or _overlap(first.pins, second.pins)
    )
    return touched and f"one changes {touched}, which the other uses"


def _leaves(case: Case) -> bool:
    move = case.move
    here = case.at.memory.state
    return bool(move and (move.bridge or any(state != here for _, state in move.branches)))


def _gains(tool: str, case: Case) -> _Records:
    touched: list[tuple[str, str | None]] = []
    for source in case.at.program.sources_by_tool.get(tool, ()):
        if not source.when or source.when.truth(case.lookup) is not False:
            keys = keys_of(source.key, case.lookup) if source.key else [NO_KEY]
            touched += _each(source.evidence.id, keys)
    if case.move and case.move.publication:
        touched.append((case.move.publication.publication_id, None))
    return touched


def _drops(case: Case) -> _Records:
    drops = case.move.drops if case.move else ()
    return [pair for d in drops for pair in _each(d.evidence_id, dropped_keys(d, case.lookup))]


def _reads(case: Case) -> _Records:
    """What a move was judged on, including evidence whose absence let it through."""
    move = case.move
    if move is None:
        return []
    touched: list[tuple[str, str | None]] = [(e.id, key) for e, key, _ in case.relied_on]
    touched += case.missed
    needs = [*move.needs, *(need for check in case.decided for need in check.all_needs())]
    touched += [(need.evidence.id, None) for need in needs if need.every]
    for rule in move.rules:
        for fact in facts_in(rule.condition) if rule.kind in ("block", "route") else ():
            if isinstance(fact, EvidenceFresh):
                touched.append((fact.subject, None))
            elif isinstance(fact, GatePasses):
                checks = case.at.program.gates[fact.subject]
                touched += [(need.evidence.id, None) for c in checks for need in c.all_needs()]
    return touched


def _each(evidence_id: str, keys: Iterable[str] | None) -> _Records:
    return [(evidence_id, None)] if keys is None else [(evidence_id, key) for key in keys]


def _overlap(these: _Records, those: _Records) -> str | None:
    for name, key in these:
        for other, other_key in those:
            if name == other and (key == other_key or None in (key, other_key)):
                return name
    return None
