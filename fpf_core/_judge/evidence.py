"""Binds the evidence that a move needs, or says what is lacking and how it could be had."""

from collections.abc import Mapping, Sequence
from typing import Any

from fpf_core._base.answers import flaw_in, is_a_no
from fpf_core._base.conditions import Condition, Undecided, Unevaluable
from fpf_core._base.freshness import ABSENT, CURRENT, STALE, Record
from fpf_core._base.json import cut
from fpf_core._base.outcome import OutcomeKind
from fpf_core._base.secret import has_a_lost_secret, real
from fpf_core._compile.program import NO_KEY, UNREADABLE_KEY, Evidence, Need, named
from fpf_core._judge.case import Case, Shared, SharedRecords
from fpf_core._judge.keys import Unusable, stored_keys
from fpf_core._judge.lookups import search_for
from fpf_core._judge.readings import cause_for_a_model, is_read, readings

_Records = Mapping[str, Record]

_NO_RECORDS: _Records = {}
_UNBOUND: Any = object()
_NOT_FOUND = "it was looked up just now, and not found"
_NOT_USABLE = "it was looked up just now, and what was found cannot be used for this call"
_MOST_KEYS_NAMED = 5
_MOST_KEYS_FAULTED = 20  # a model can send a list of any length


def bind(case: Case, needs: Sequence[Need], guard: str) -> None:
    """Make each piece of evidence a variable of the case, or say what is lacking."""
    for need in needs:
        evidence = need.evidence
        if need.repeated:
            continue
        if need.key:
            value = _read_by_key(case, need, need.key, guard)
        elif need.every or evidence.shared or evidence.live:
            value = _read_unkeyed(case, need, guard)
        else:  # one record, and the memory alone says whether it is there
            records = case.at.memory.evidence.get(evidence.id, _NO_RECORDS)
            value = _read(case, need, NO_KEY, records, guard)
        if value is _UNBOUND:
            case.bound.pop(need.name, None)
        else:
            case.bound[need.name] = value


def records_of(
    case: Case, evidence: Evidence, keys: Sequence[str | None], guard: str
) -> _Records | None:
    """The records that are held, with all under these keys. None if that is not known yet."""
    records = case.at.memory.evidence.get(evidence.id, _NO_RECORDS)
    if case.at.shared is None or not evidence.shared:
        return records
    others = _of_every_thread(case, evidence, keys, case.at.shared, guard)
    # What the memory holds has only just been learned, and is on its way to the ledger.
    return None if others is None else {**others, **records}


def _of_every_thread(
    case: Case, evidence: Evidence, keys: Sequence[str | None], known: SharedRecords, guard: str
) -> dict[str, Record] | None:
    wanted = [Shared(evidence.id, key) for key in keys]
    unknown = tuple(each for each in wanted if each not in known)
    if unknown:
        case.wants += unknown
        case.wait(guard, evidence.id)
        return None
    found = [known[each] for each in wanted]
    if None in found:
        message = f"{evidence.id} cannot be read: the ledger cannot be reached"
        case.block(guard, evidence.id, OutcomeKind.ABSTAIN, message)
        return None
    return {key: held[key] for held in found if held for key in held}


def usable_records(
    case: Case, evidence: Evidence, keys: Sequence[str | None], guard: str
) -> _Records | None:
    """Like `records_of`, but only those that a move may rely on now."""
    records = _readable(case, evidence, keys, guard)
    if records is None:
        return None
    return {key: record for key, record in records.items() if _usable(case, evidence, record)}


def _readable(
    case: Case, evidence: Evidence, keys: Sequence[str | None], guard: str
) -> _Records | None:
    """Like `records_of`, but of live evidence only what has just been fetched."""
    records, fetched = records_of(case, evidence, keys, guard), case.at.fetched
    if records and evidence.live and fetched:
        return fetched.readings_of(evidence.id, records)
    return records


def _read_unkeyed(case: Case, need: Need, guard: str) -> Any:
    evidence = need.evidence
    records = _readable(case, evidence, [None if need.every else NO_KEY], guard)
    if records is None:
        return _UNBOUND
    if not need.every:
        return _read(case, need, NO_KEY, records, guard)
    keys = _usable_keys(case, evidence, records)
    # A rule on all the records may be about the very one that could not be read.
    doubtful = [key for key, record in records.items() if _is_in_doubt(case, evidence, record)]
    keys += sorted(key for key in doubtful if need.optional or records[key].is_unread)
    if keys:
        return _read_all(case, need, keys, records, guard)
    return _absent(case, need, None, records, guard)


def _read_by_key(case: Case, need: Need, key: Condition, guard: str) -> Any:
    evidence = need.evidence
    if case.args is None and not key.is_python and "args" in key.reads:  # as in every slice
        return _without_a_key(case, need, guard)
    try:
        value = key.evaluate(case.lookup)
        if value == []:  # a tool may well read "none" as "all"
            raise Unusable("it is an empty list")
        keys, clear = stored_keys(value)
    except Undecided:
        return _without_a_key(case, need, guard)
    except Unevaluable as error:
        problem = f"cannot tell which {evidence.id} is meant"
        case.block(
            "claim_scope",
            evidence.id,
            OutcomeKind.ABSTAIN,
            f"{problem} by {key.source}: {error}",
            f"{problem}: {cause_for_a_model(case, error, need.inputs)}",
            readings(case, need.inputs),
        )
        return _UNBOUND
    # A record is absent only if no result was lost that might have held it.
    notes = [UNREADABLE_KEY] if need.optional else []
    records = _readable(case, evidence, [*keys, *clear.values(), *notes], guard)
    if records is None:
        return _UNBOUND
    if clear:
        keys = _as_held(keys, clear, records)
    if isinstance(value, list):
        return _read_all(case, need, keys, records, guard)
    return _read(case, need, keys[0], records, guard)


def _as_held(keys: Sequence[str], clear: Mapping[str, str], records: _Records) -> list[str]:
    """A secret's record is under its clear key if it came from a tool that does not hide it."""
    return [clear[key] if key not in records and clear.get(key) in records else key for key in keys]


def _without_a_key(case: Case, need: Need, guard: str) -> Any:
    evidence = need.evidence
    records = case.at.memory.evidence.get(evidence.id, {})
    newest_first = reversed(records.values())
    if _may_turn_up(case, need) or any(_usable(case, evidence, r) for r in newest_first):
        case.wait(guard, evidence.id)
    else:  # whatever the key turns out to be, nothing here could satisfy it
        _lack(case, evidence, None, records, guard)
    return _UNBOUND


def _may_turn_up(case: Case, need: Need) -> bool:
    """Whether a call can be made with no record held, and nothing more for the model to do."""
    evidence, at = need.evidence, case.at
    return bool(
        need.optional
        or evidence.prompt
        or (evidence.fetched and at.fetched)
        or (evidence.shared and at.shared is not None)
    )


def _tolerance(case: Case, evidence: Evidence) -> int:
    publication = case.move and case.move.publication
    published = publication and evidence.id in publication.sources
    return STALE if evidence.accept_stale and not published else CURRENT


def _is_recent(case: Case, evidence: Evidence, record: Record) -> bool:
    freshness = evidence.lifetime.freshness(record, case.at)
    return freshness == CURRENT or freshness <= _tolerance(case, evidence)


def _usable(case: Case, evidence: Evidence, record: Record) -> bool:
    return not record.problem and _is_recent(case, evidence, record)


def _is_in_doubt(case: Case, evidence: Evidence, record: Record) -> bool:
    """Something was learned, and could not be kept. That is not the same as nothing."""
    return record.problem not in (None, ABSENT) and _is_recent(case, evidence, record)


def _usable_keys(case: Case, evidence: Evidence, records: _Records) -> list[str]:
    # Sorted, because a store such as Postgres's jsonb does not keep the order of keys.
    return sorted([key for key, record in records.items() if _usable(case, evidence, record)])


def _read_all(case: Case, need: Need, keys: Sequence[str], records: _Records, guard: str) -> Any:
    values, evidence = [], need.evidence
    for tried, key in enumerate(keys):
        value = _read(case, need, key, records, guard)
        rest = len(keys) - tried - 1
        if value is not _UNBOUND:
            values.append(value)
        elif tried - len(values) == _MOST_KEYS_FAULTED and rest:
            message = f"{rest} more keys of {evidence.id} were not looked up"
            case.block(guard, evidence.id, evidence.when_lacking, message)
            break
    return values if len(values) == len(keys) else _UNBOUND


def _read(case: Case, need: Need, key: str, records: _Records, guard: str) -> Any:
    evidence, record = need.evidence, records.get(key)
    if record is not None and not record.problem:
        freshness = evidence.lifetime.freshness(record, case.at)
        if freshness == CURRENT or freshness <= _tolerance(case, evidence):
            flaw = evidence.prompt and _flaw_in_the_answer(case, evidence, record.value)
            if flaw and not is_read(case, need):
                return _declined(case, evidence, key, record, guard, flaw)
            if freshness and len(case.warnings) < _MOST_KEYS_FAULTED:
                told = f"{evidence.named_for_a_model(key)} is stale"
                case.warn(f"{named(evidence.id, key)} is stale", told)
            case.relied_on.append((evidence, key, record))
            # A lookup that answers null has found nothing. Any other tool has still been called.
            if need.optional and record.value is None and not evidence.fetched:
                return {}
            return record.value
    return _absent(case, need, key, records, guard)


def _flaw_in_the_answer(case: Case, evidence: Evidence, value: Any) -> str | None:
    """An event need only arrive. Nor does the host, which alone can supply None, need a value."""
    if case.at.program.sensitive:
        restored = case.at.memory.vault.restored(value)
        value = value if has_a_lost_secret(restored) else real(restored)
    if value is None or (evidence.when_lacking is OutcomeKind.AWAIT and not is_a_no(value)):
        return None
    return flaw_in(value)


def _declined(
    case: Case, evidence: Evidence, key: str, record: Record, guard: str, flaw: str
) -> Any:
    """A no refuses the calls of the turn that asked. In a later turn the question is put again."""
    if record.step > case.at.step or evidence.write_once:
        case.block(guard, evidence.id, OutcomeKind.ABSTAIN, f"{evidence.id}: {flaw}")
    else:
        _lack(case, evidence, key, _NO_RECORDS, guard)
    return _UNBOUND


def _absent(case: Case, need: Need, key: str | None, records: _Records, guard: str) -> Any:
    """There is no usable record under `key` or, with None, under any."""
    evidence = need.evidence
    if need.optional and _is_surely_absent(case, evidence, key, records):
        case.missed += ((evidence.id, key),)
        return None
    _lack(case, evidence, key, records, guard)
    return _UNBOUND


def _is_surely_absent(case: Case, evidence: Evidence, key: str | None, records: _Records) -> bool:
    notes = [records[held] for held in (key, UNREADABLE_KEY) if held and held in records]
    if any(_is_in_doubt(case, evidence, note) for note in notes):
        return False
    return not (evidence.fetched and case.at.fetched and any(search_for(case, evidence, key)))


def _lack(case: Case, evidence: Evidence, key: str | None, records: _Records, guard: str) -> None:
    """Block the move for want of the record under `key`, or with None, of any record."""
    is_fetched = evidence.fetched and case.at.fetched
    if is_fetched and case.args is None:  # it will be, once there is a call
        case.wait(guard, evidence.id)
        return
    for other, other_key in case.lacking:
        if other.id == evidence.id and other_key == key:
            return
    case.lacking += ((evidence, key),)
    remedy, awaits_a_lookup = evidence.remedy, False
    if is_fetched:
        search = search_for(case, evidence, key)
        if search.next:
            case.fetches += (search.next,)
            awaits_a_lookup = True
        else:
            case.is_past_fetching = True
            held_now = records.get(key or NO_KEY)
            is_lost = search.has_found and not (held_now and held_now.problem)
            remedy = search.failure or (_NOT_USABLE if is_lost else _NOT_FOUND)
    elif not (evidence.prompt or evidence.comes_with_a_fetch):
        case.is_past_fetching = True
    if evidence.needs_a_move and not is_fetched:
        remedy = case.at.doubt_about_evidence(evidence.id, key) or remedy
    if key is None and records:
        key = max(records, key=lambda held: (records[held].step, held))
    if evidence.write_once and key in case.at.memory.pinned.get(evidence.id, ()):
        remedy += " (only its first value counts)"
    name, told_name, told = named(evidence.id, key), evidence.named_for_a_model(key), None
    record = records.get(key or NO_KEY) or records.get(UNREADABLE_KEY)
    others = () if record or not records else _usable_keys(case, evidence, records)
    if record and record.is_unread and evidence.tells_of_an_effect and not is_fetched:
        remedy = "tell the user"
        problem, told = f"{name} {record.problem}", "is in doubt"
    elif record and record.problem:
        problem = f"{name} {record.problem}"
        told = ABSENT if record.problem == ABSENT else "was not accepted"
    elif record:
        told = f"is {evidence.freshness_of(record, case.at)}"
        problem = f"{name} {told}"
    elif others and not evidence.shared:  # which keys other threads hold is not this one's affair
        guard = "claim_scope"
        held = ", ".join(["no key" if k == NO_KEY else cut(k) for k in others[:_MOST_KEYS_NAMED]])
        if len(others) > _MOST_KEYS_NAMED:
            held += f" and {len(others) - _MOST_KEYS_NAMED} more"
        problem = f"missing {name} (held only for {held})"
    else:
        problem = f"missing {name}"
    message = f"{problem}: {remedy}"
    if told:
        told = f"{told_name} {told}: {remedy}"
    elif evidence.hides_keys:
        told = f"missing {told_name}: {remedy}"
    case.block(guard, evidence.id, evidence.when_lacking, message, told, (), awaits_a_lookup)
