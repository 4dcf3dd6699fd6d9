"""What changes once a move has been made or a tool has run. Nothing here decides anything."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from fpf_core._base.conditions import Condition, Undecided, Unevaluable
from fpf_core._base.freshness import EXPIRED, OPERATIONAL, Record, SourcesLifetime
from fpf_core._base.json import parsed, plain
from fpf_core._compile.program import NO_KEY, Drop, Move, Source
from fpf_core._judge.budgets import compact_charges, spend
from fpf_core._judge.case import Case, Situation
from fpf_core._judge.checks import key_text

_Lookup = Callable[[str], Any]
_UNKNOWABLE = (Undecided, Unevaluable)


class Result(NamedTuple):
    """What a tool gave, as plain JSON."""

    value: Any = None
    artifact: Any = None
    failed: bool = False

    @classmethod
    def of(cls, value: Any, artifact: Any = None, failed: bool = False) -> "Result":
        try:
            value = plain(parsed(value) if isinstance(value, str) else value)
            return cls(value, plain(artifact), failed)
        except ValueError:  # too deep to read, so it proves nothing
            return cls(failed=True)


def record(at: Situation, case: Case, tool: str | None, result: Result | None) -> bool:
    """Apply a call that has run, or with no result a move that has fired. True if it succeeded."""
    move = case.move
    sources = at.program.sources_by_tool.get(tool, ()) if tool else ()
    lookup: _Lookup = case.lookup
    if result:
        lookup = _also({"result": result.value, "artifact": result.artifact}, lookup)
    failed = result is not None and (result.failed or _failed(at, move, sources, lookup))
    if move:
        _start(at, case, move, lookup)
    if failed:
        return False
    for source in sources:
        _gain(at, source, lookup)
    if move:
        _arrive(at, case, move, lookup)
    return True


def _also(facts: dict[str, Any], lookup: _Lookup) -> _Lookup:
    return lambda name: facts[name] if name in facts else lookup(name)


def _failed(at: Situation, move: Move | None, sources: Sequence[Source], lookup: _Lookup) -> bool:
    tests = [
        at.program.failed_if,
        move.failed_if if move else None,
        *(s.failed_if for s in sources),
    ]
    return any(truth(test, lookup) is not False for test in tests if test)


def truth(condition: Condition, lookup: _Lookup) -> bool | None:
    try:
        return condition.test(lookup)
    except _UNKNOWABLE:
        return None


def _start(at: Situation, case: Case, move: Move, lookup: _Lookup) -> None:
    """What a move costs even if its tool fails."""
    memory = at.memory
    if case.entered:
        memory.context, memory.state = case.entered
    for charge in case.charges:
        spend(at, charge)
    for drop in move.drops:
        if (keys := dropped_keys(drop, lookup)) is None:
            memory.evidence.pop(drop.evidence_id, None)
        for key in keys or ():
            memory.evidence.get(drop.evidence_id, {}).pop(key, None)
    if case.escalations:
        grant(at, move.id)
        if act := memory.speech_acts.get(case.approval or ""):
            memory.speech_acts[case.approval or ""] = act._replace(problem="is spent")


def grant(at: Situation, move_id: str) -> None:
    """A move that a person agreed to no longer waits, and an earlier no is forgotten."""
    at.memory.pending.discard(move_id)
    at.memory.denials.pop(move_id, None)


def dropped_keys(drop: Drop, lookup: _Lookup) -> list[str] | None:
    """The keys that a move drops, or None for all of them, which is also the answer in doubt."""
    if drop.when and truth(drop.when, lookup) is False:
        return []
    return keys_of(drop.key, lookup) if drop.key else None


def keys_of(key: Condition, lookup: _Lookup) -> list[str] | None:
    try:
        value = key.evaluate(lookup)
        return list(map(key_text, value if isinstance(value, list) else [value]))
    except _UNKNOWABLE:
        return None


def _arrive(at: Situation, case: Case, move: Move, lookup: _Lookup) -> None:
    memory = at.memory
    for when, state in move.branches:
        taken = True if when is None else truth(when, lookup)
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
    if publication := move.publication:
        sources = [
            [e.id, r.step, r.time] for e, _, r in case.relied_on if e.id in publication.sources
        ]
        released = at.stamp({"audience": publication.audience, "sources": sources})
        memory.evidence[publication.publication_id] = {NO_KEY: released}


def advance(at: Situation, plan_id: str, order: Sequence[str], move_id: str) -> None:
    """Go on to the step after this one. After its last step, a plan begins again."""
    done = at.memory.plan_progress.get(plan_id, 0) % len(order)
    if steps := [step for step in range(done + 1) if order[step] == move_id]:
        at.memory.plan_progress[plan_id] = (steps[-1] + 1) % len(order)


def _gain(at: Situation, source: Source, lookup: _Lookup) -> None:
    if source.each is None:
        _gain_one(at, source, lookup, lookup("result"))
        return
    for item in _items(source.each, lookup):
        _gain_one(at, source, _also({"item": item}, lookup), item)


def _items(each: Condition, lookup: _Lookup) -> Iterable[Any]:
    try:
        items = plain(each.evaluate(lookup))
    except (*_UNKNOWABLE, ValueError):
        return ()
    return items.values() if isinstance(items, dict) else items if isinstance(items, list) else ()


def _gain_one(at: Situation, source: Source, lookup: _Lookup, whole: Any) -> None:
    applies = truth(source.when, lookup) if source.when else True
    keys = keys_of(source.key, lookup) if source.key else [NO_KEY]
    for key in keys if keys and applies is not False else ():
        try:
            if not applies:
                raise ValueError(f"{source.when.source if source.when else ''} cannot be evaluated")
            if source.valid_if and not truth(source.valid_if, lookup):
                raise ValueError(f"it needs {source.valid_if.source}")
            value = plain(source.value.evaluate(lookup)) if source.value else whole
            at.memory.keep(source.evidence, key, at.stamp(value))
        except (*_UNKNOWABLE, ValueError) as error:
            # Replace the earlier record with the cause, so that a refusal can name it.
            with suppress(ValueError):
                at.memory.keep(
                    source.evidence, key, at.stamp(problem=f"was not accepted ({error})")
                )


def supply(at: Situation, evidence_id: str, key: str, record: Record) -> None:
    """Keep evidence that no tool gave. Raises `ValueError` if it may not be kept."""
    evidence = at.program.evidence_named(evidence_id)
    if isinstance(evidence.lifetime, SourcesLifetime):
        raise ValueError("it is a publication, which only a move releases")
    at.memory.keep(evidence, key, record)


def drop_expired(at: Situation) -> None:
    """Forget what can never be used again. Pins, duties and denials are not among those."""
    memory = at.memory
    for evidence_id, records in list(memory.evidence.items()):
        lifetime = at.program.lifetime_of(evidence_id)
        for key in [k for k, r in records.items() if lifetime.freshness(r, at) == EXPIRED]:
            del records[key]
        if not records:
            del memory.evidence[evidence_id]
    for records in (memory.work, memory.speech_acts):
        for key in [k for k, r in records.items() if OPERATIONAL.freshness(r, at) == EXPIRED]:
            del records[key]
    compact_charges(at)
