"""What changes as a call starts, and as it finishes. Nothing here decides anything."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from fpf_core._base.freshness import EXPIRED, OPERATIONAL, Record
from fpf_core._base.revealing import Lookup
from fpf_core._compile.program import NO_KEY, Drop, Move
from fpf_core._declare.primitives import PublicationPrimitive
from fpf_core._judge import grants
from fpf_core._judge.budgets import compact_charges, give_back, spend, time_of
from fpf_core._judge.case import Case, Charge, Situation
from fpf_core._state.memory import Memory
from fpf_core._turn import debts
from fpf_core._turn.gains import (
    Result,
    also,
    gain,
    gain_absence,
    gain_nothing_certain,
    keys_of,
)


@dataclass(slots=True)
class Receipt:
    """What starting a call took. Field names are stored."""

    step: int
    # The budget, key, time and amount of each.
    charges: tuple[tuple[str, str, float, str], ...] = ()
    dropped: tuple[tuple[str, str, Record], ...] = ()
    speech_acts: tuple[str, ...] = ()
    time: float | None = None  # None if an earlier release wrote it

    def without(self, given_back: Sequence[Charge]) -> "Receipt":
        """What the call still holds, so that no charge is given back twice."""
        budgets = {charge.cap.budget.budget_id for charge in given_back}
        return replace(self, charges=tuple(held for held in self.charges if held[0] not in budgets))


def start(at: Situation, case: Case, key: str = "") -> Receipt:
    """What a move costs, whatever becomes of its tool."""
    memory, move, receipt = at.memory, case.move, Receipt(at.step, time=at.time)
    if move is None:
        return receipt
    if case.entered:
        memory.context, memory.state = case.entered
    for charge in case.charges:
        entry = (
            charge.cap.budget.budget_id,
            charge.key,
            time_of(charge, case, at),
            str(charge.amount),
        )
        spend(memory, *entry)
        receipt.charges += (entry,)
    for drop in move.drops:
        if drop.reads_the_result:
            memory.doubts[key] = [*memory.doubts.get(key, ()), drop.evidence_id]
        else:
            receipt.dropped += tuple(_drop(memory, drop, case.lookup))
    if case.escalations:
        grant(memory, move.id)
    if case.covered_by and not case.grant:
        grants.remember(case, case.covered_by, memory)
    if case.speech_acts:
        receipt.speech_acts = case.speech_acts
        _mark(memory, case.speech_acts, "is spent")
    return receipt


def take_back(at: Situation, receipt: Receipt) -> None:
    memory = at.memory
    for budget_id, key, time, amount in receipt.charges:
        spend(memory, budget_id, key, time, str(-Decimal(amount)))
    if receipt.step != at.step:  # a later turn may have had its own cause to drop the same
        return
    for evidence_id, key, record in receipt.dropped:
        memory.evidence.setdefault(evidence_id, {}).setdefault(key, record)
    _mark(memory, receipt.speech_acts, None)


def _mark(memory: Memory, act_ids: Sequence[str], problem: str | None) -> None:
    for act_id in filter(memory.speech_acts.__contains__, act_ids):
        memory.speech_acts[act_id] = memory.speech_acts[act_id]._replace(problem=problem)


def finish(
    at: Situation, case: Case, tool: str | None, result: Result | None, key: str = ""
) -> bool:
    """What a started call gives. With no result, it is a move that has no tool."""
    move = case.move
    sources = at.program.sources_by_tool.get(tool, ()) if tool else ()
    lookup = with_result(case, result) if result else case.lookup
    at.memory.doubts.pop(key, None)
    for drop in move.drops if move else ():
        if drop.reads_the_result:
            _drop(at.memory, drop, lookup)
    if result is not None and not result.in_doubt:
        sources = [source for source in sources if not gain_absence(at, source, lookup)]
    if result is not None and has_failed(case, tool, result, lookup):
        if not _says_it_failed(case, tool, result):
            acts = move is not None and not move.read_only
            for source in sources:
                is_an_event = source.evidence.shared and tool not in at.program.fetched_tools
                gain_nothing_certain(at, source, lookup, acts=acts or is_an_event)
        for charge in released(case, tool, result):
            give_back(at.memory, charge)
        return False
    for source in sources:
        gain(at, source, lookup)
    if at.memory.debts and tool and not at.fetched:  # the model never sees what a lookup gave
        debts.settle(at, case, tool, lookup)
    if move:
        _arrive(at, case, move, lookup)
    return True


def released(case: Case, tool: str | None, result: Result) -> list[Charge]:
    """The charges that a call gives back. It must say that it failed: a doubt releases nothing."""
    charges = [charge for charge in case.charges if charge.cap.budget.release_on]
    return charges if charges and _says_it_failed(case, tool, result) else []


def _says_it_failed(case: Case, tool: str | None, result: Result) -> bool:
    if result.in_doubt:
        return False
    return result.failed or True in _signs_of_failure(case, tool, with_result(case, result))


def has_failed(case: Case, tool: str | None, result: Result, lookup: Lookup) -> bool:
    """Whether the call is not known to have succeeded."""
    return result.failed or bool(_signs_of_failure(case, tool, lookup) - {False})


def with_result(case: Case, result: Result) -> Lookup:
    """The variables of a call that has finished."""
    value, artifact = result.value, result.artifact
    if case.at.program.sensitive:
        value, artifact = map(case.at.masker.concealed, (value, artifact))
    return also({"result": value, "artifact": artifact}, case.lookup)


def _signs_of_failure(case: Case, tool: str | None, lookup: Lookup) -> set[bool | None]:
    """What each `failed_if` makes of a result. None is that it cannot be evaluated."""
    program = case.at.program
    sources = program.sources_by_tool.get(tool, ()) if tool else ()
    signs = set()
    for part in (program, case.move, *sources):
        if part and part.failed_if:
            signs.add(part.failed_if.truth(lookup))
    return signs


def grant(memory: Memory, move_id: str) -> None:
    """A move that a person agreed to no longer waits, and an earlier no is forgotten."""
    memory.pending.discard(move_id)
    memory.denials.pop(move_id, None)


def deny(memory: Memory, move_id: str, reason: str) -> None:
    memory.pending.discard(move_id)
    memory.denials[move_id] = reason
    grants.revoke(memory, move_id)


def _drop(memory: Memory, drop: Drop, lookup: Lookup) -> list[tuple[str, str, Record]]:
    records, keys = memory.evidence.get(drop.evidence_id, {}), dropped_keys(drop, lookup)
    held = list(records) if keys is None else [key for key in dict.fromkeys(keys) if key in records]
    dropped = [(drop.evidence_id, key, records.pop(key)) for key in held]
    if not records:
        memory.evidence.pop(drop.evidence_id, None)
    return dropped


def drop_what_is_in_doubt(memory: Memory) -> None:
    """A call that never gave its result drops all that the result might have dropped."""
    for evidence_ids in memory.doubts.values():
        for evidence_id in evidence_ids:
            memory.evidence.pop(evidence_id, None)
    memory.doubts.clear()


def dropped_keys(drop: Drop, lookup: Lookup) -> list[str] | None:
    """The keys that a move drops, or None for all of them, which is also the answer in doubt."""
    if drop.when and drop.when.truth(lookup) is False:
        return []
    return keys_of(drop.key, lookup, clear_too=True) if drop.key else None


def _arrive(at: Situation, case: Case, move: Move, lookup: Lookup) -> None:
    memory = at.memory
    for when, state in move.branches:
        taken = True if when is None else when.truth(lookup)
        if taken:
            memory.state = state
        if taken is not False:  # in doubt, stay: a later branch may be the permissive one
            break
    if move.bridge:
        memory.context = move.bridge.target_context_id
    if move.leaves_work_record:
        memory.work[move.id] = at.stamp()
    for plan in move.plans:
        advance(at, plan.plan_id, plan.moves, move.id)
    for opening in move.opens:
        debts.incur(at, opening, lookup)
    if move.publication:
        _publish(at, case, move.publication)


def _publish(at: Situation, case: Case, publication: PublicationPrimitive) -> None:
    sources = [[e.id, r.step, r.time] for e, _, r in case.relied_on if e.id in publication.sources]
    released = at.stamp({"audience": publication.audience, "sources": sources})
    at.memory.evidence[publication.publication_id] = {NO_KEY: released}


def advance(at: Situation, plan_id: str, order: Sequence[str], move_id: str) -> None:
    """Go on to the step after this one. After its last step, a plan begins again."""
    done = at.memory.plan_progress.get(plan_id, 0) % len(order)
    steps = [step for step in range(done + 1) if order[step] == move_id]
    if steps:
        at.memory.plan_progress[plan_id] = (steps[-1] + 1) % len(order)


def drop_expired(at: Situation) -> None:
    """Forget what can never be used again. Pins, duties and denials are not among those."""
    memory = at.memory
    for evidence_id, records in list(memory.evidence.items()):
        for key in at.program.lifetime_of(evidence_id).aged(records, at, EXPIRED):
            del records[key]
        if not records:
            del memory.evidence[evidence_id]
    for records in (memory.work, memory.speech_acts):
        for key in OPERATIONAL.aged(records, at, EXPIRED):
            del records[key]
    for name in [name for name, held in memory.grants.items() if grants.has_lapsed(held, at)]:
        del memory.grants[name]
    compact_charges(at)
