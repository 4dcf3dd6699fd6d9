"""What a tool's result proves."""

from typing import Any, NamedTuple

from fpf_core._base.conditions import Condition, Undecided, Unevaluable
from fpf_core._base.freshness import ABSENT, CURRENT, STALE, Record
from fpf_core._base.json import digest, parsed, plain
from fpf_core._base.revealing import Lookup
from fpf_core._compile.program import NO_KEY, UNREADABLE_KEY, Source
from fpf_core._judge.case import Situation
from fpf_core._judge.keys import stored_keys
from fpf_core._state.memory import NO_ROOM

_UNKNOWABLE = (Undecided, Unevaluable)
_MOST_CALLS_NOTED = 100
_NOT_KNOWN = "it is not known whether the call succeeded"
_LASTING = ["lasting"]  # stands where a note names its calls, so that no call clears it


class Result(NamedTuple):
    """What a tool gave, as plain JSON."""

    value: Any = None
    artifact: Any = None
    failed: bool = False
    in_doubt: bool = False  # even if it failed, it may have had its effect

    @classmethod
    def of(cls, value: Any, artifact: Any = None, failed: bool = False) -> "Result":
        try:
            value = plain(parsed(value) if isinstance(value, str) else value)
            return cls(value, plain(artifact), failed)
        except ValueError:  # too deep to read, so it proves nothing
            return cls(failed=True, in_doubt=True)


def also(facts: dict[str, Any], lookup: Lookup) -> Lookup:
    return lambda name: facts[name] if name in facts else lookup(name)


def keys_of(key: Condition, lookup: Lookup, *, clear_too: bool = False) -> list[str] | None:
    try:
        keys, clear = stored_keys(key.evaluate(lookup))
        return [*keys, *clear.values()] if clear_too else keys
    except _UNKNOWABLE:
        return None


def gain(at: Situation, source: Source, lookup: Lookup) -> None:
    """Keep what a result proves. What cannot be read or kept is noted, and never just left out."""
    _forget_notes_of_this_call(at, source, lookup)
    if source.each is None:
        loss = _gain_one(at, source, lookup, lookup("result"))
    else:
        loss = _gain_each(at, source, source.each, lookup)
    if loss and source.evidence.may_forbid and not _has_found_nothing(at, source, lookup):
        _note(at, source, lookup, UNREADABLE_KEY, loss)


def gain_absence(at: Situation, source: Source, lookup: Lookup) -> bool:
    """If the result says that there is no such record, keep that, and give True."""
    if not (source.absent_if and source.absent_if.truth(lookup)):
        return False
    if source.when and source.when.truth(lookup) is False:
        return False
    _forget_notes_of_this_call(at, source, lookup)
    if at.fetched:
        at.fetched.absent.add((at.fetched.finishing, source.evidence.id))
    for key in (keys_of(source.key, lookup) or ()) if source.key else [NO_KEY]:
        if at.memory.has_room(source.evidence, key):
            _store(at, source, key, at.stamp(None, ABSENT))
    return True


def _has_found_nothing(at: Situation, source: Source, lookup: Lookup) -> bool:
    """A lookup that answers null has lost nothing, though no key can be read from it."""
    return _is_a_lookup(at, source) and lookup("result") is None and lookup("artifact") is None


def _is_a_lookup(at: Situation, source: Source) -> bool:
    tool, _ = source.place
    return source.evidence.fetched and tool in at.program.fetched_tools


def gain_nothing_certain(at: Situation, source: Source, lookup: Lookup, *, acts: bool) -> None:
    """The call may have succeeded, so its evidence is not known to be absent.

    If it `acts`, as a move does, an earlier record is no longer known to be the latest either.
    """
    if not source.evidence.may_forbid or (source.when and source.when.truth(lookup) is False):
        return
    held = at.memory.evidence.get(source.evidence.id, {})
    keys = keys_of(source.key, lookup) if source.key else [NO_KEY]
    for key in [UNREADABLE_KEY] if keys is None else keys:
        if acts or not _is_usable(at, source, held.get(key)):
            _note(at, source, lookup, key, _NOT_KNOWN)


def doubt(at: Situation, evidence_id: str, key: str | None, since: Record | None = None) -> None:
    """The same, for a move that was cut off. The ledger keeps such doubts of shared evidence."""
    evidence = at.program.evidence.get(evidence_id)
    if evidence and evidence.may_forbid and not evidence.shared:
        key = key if key and at.memory.has_room(evidence, key) else UNREADABLE_KEY
        unread = (since or at.stamp())._replace(value=_LASTING, problem=_not_accepted(_NOT_KNOWN))
        at.memory.keep(evidence, key, unread)


def _gain_each(at: Situation, source: Source, each: Condition, lookup: Lookup) -> str | None:
    try:
        items = plain(each.evaluate(lookup))
    except (*_UNKNOWABLE, ValueError):
        items = None
    if not isinstance(items, list | dict):
        is_ruled_out = source.when and source.when.truth(lookup) is False
        return None if is_ruled_out else _unevaluable(each)
    losses = [
        _gain_one(at, source, also({"item": item}, lookup), item)
        for item in (items.values() if isinstance(items, dict) else items)
    ]
    return next(filter(None, losses), None)


def _gain_one(at: Situation, source: Source, lookup: Lookup, whole: Any) -> str | None:
    """Gives the cause of a loss that could not be noted under the record's own key."""
    applies = source.when.truth(lookup) if source.when else True
    if applies is False:
        return None
    keys = keys_of(source.key, lookup) if source.key else [NO_KEY]
    if keys is None:
        return _unevaluable(source.key)
    loss = None
    for key in keys:
        if not at.memory.has_room(source.evidence, key):
            loss = NO_ROOM
        elif applies:
            _keep(at, source, lookup, key, whole)
        else:
            _note(at, source, lookup, key, _unevaluable(source.when))
    return loss


def _keep(at: Situation, source: Source, lookup: Lookup, key: str, whole: Any) -> None:
    """Whatever comes of it replaces the earlier record, so that a refusal can name the cause."""
    valid_if = source.valid_if
    is_valid = valid_if.truth(lookup) if valid_if else True
    if valid_if and not is_valid:
        problem = _not_accepted(f"it needs {valid_if.source}")
        _store(at, source, key, at.stamp(_LASTING if is_valid is None else None, problem))
        return
    try:
        value = plain(source.value.evaluate(lookup)) if source.value else whole
        if value is None and source.evidence.fetched and not _is_a_lookup(at, source):
            value = {}  # null would say that nothing was found, and this tool has acted
        _store(at, source, key, at.stamp(value))
    except (*_UNKNOWABLE, ValueError) as error:
        _store(at, source, key, at.stamp(_LASTING, _not_accepted(str(error))))


def _note(at: Situation, source: Source, lookup: Lookup, key: str, cause: str) -> None:
    """Note that there may be evidence under this key, until the same call gives a clear result."""
    key = key if at.memory.has_room(source.evidence, key) else UNREADABLE_KEY
    earlier = at.memory.evidence.get(source.evidence.id, {}).get(key)
    calls = [_call_of(source, lookup)]
    if earlier and earlier.is_unread:
        calls = sorted({*calls, *earlier.value})
    elif _is_usable(at, source, earlier):  # a clear result that gives nothing would have left it
        calls = _LASTING
    note = at.stamp(calls if len(calls) <= _MOST_CALLS_NOTED else _LASTING, _not_accepted(cause))
    _store(at, source, key, note)


def _store(at: Situation, source: Source, key: str, record: Record) -> None:
    evidence = source.evidence
    record = at.for_storage(evidence.id, record)
    at.memory.keep(evidence, key, record)
    may_be_news = evidence.id in at.program.moves_checking or evidence.id in at.program.hints
    if may_be_news and at.gained is not None:
        at.gained[evidence.id, key, source.may_be_partial] = None
    fetched = at.fetched
    if fetched and (record.value is not None or record.problem not in (None, ABSENT)):
        fetched.found.setdefault((fetched.finishing, evidence.id), set()).add(key)
    if fetched and evidence.live and at.memory.evidence.get(evidence.id, {}).get(key) is record:
        fetched.records[evidence.id, key] = record


def _forget_notes_of_this_call(at: Situation, source: Source, lookup: Lookup) -> None:
    records = at.memory.evidence.get(source.evidence.id, {})
    notes = {key: record for key, record in records.items() if record.problem and record.value}
    call = _call_of(source, lookup) if notes else None
    for key, note in notes.items():
        records[key] = note._replace(value=[other for other in note.value if other != call])
        if not records[key].value:
            del records[key]


def _is_usable(at: Situation, source: Source, record: Record | None) -> bool:
    if record is None or record.problem:
        return False
    evidence = source.evidence
    return evidence.lifetime.freshness(record, at) <= (STALE if evidence.accept_stale else CURRENT)


def _call_of(source: Source, lookup: Lookup) -> str:
    return digest([source.place, lookup("args")])[:16]


def _unevaluable(expression: Condition | None) -> str:
    return f"{expression.source if expression else ''} cannot be evaluated"


def _not_accepted(cause: str) -> str:
    return f"was not accepted ({cause})"
