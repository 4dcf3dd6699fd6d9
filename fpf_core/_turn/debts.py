"""The calls that are owed: a commitment's `after` opens a debt, and its `met_by` closes it."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from fpf_core._base.conditions import Undecided, Unevaluable
from fpf_core._base.json import canonical, digest
from fpf_core._base.revealing import Lookup
from fpf_core._base.secret import STARS, Secret, has_a_lost_secret, is_mask, real
from fpf_core._compile.program import NO_KEY, UNREADABLE_KEY, Obligation, Opening, named
from fpf_core._judge.case import Case, Doubt, Fetch, Situation
from fpf_core._judge.guards import binds
from fpf_core._judge.keys import key_text, key_value
from fpf_core._judge.lookups import arguments_for
from fpf_core._turn.gains import keys_of


class Debt(NamedTuple):
    """A call that the agent owes. `text` is for the model, and `call` for the guard to make."""

    id: str  # of this opening, which is the same for as long as it is open
    commitment: str
    key: Any
    text: str
    call: Fetch | None
    is_in_doubt: bool = False  # a move of unknown outcome may have met it


def incur(at: Situation, opening: Opening, lookup: Lookup) -> None:
    """Open what a move that has succeeded leaves owed. In doubt, something is."""
    name = opening.obligation.id
    if not binds(at, name) or (opening.when and opening.when.truth(lookup) is False):
        return
    keys = keys_of(opening.key, lookup) if opening.key else [NO_KEY]
    for key in [UNREADABLE_KEY] if keys is None else keys:
        value = None if key == UNREADABLE_KEY else key_value(key)
        if at.program.sensitive:  # the owed call may need the real value
            at.memory.vault.keep(at.memory.vault.restored(value))
        at.memory.debts.setdefault(name, {})[key] = at.stamp(value)
        _note(at, name, key)


def settle(at: Situation, case: Case, tool: str, lookup: Lookup) -> None:
    """Close the debts that a successful call meets.

    A call of the turn that opened a debt may have run before the move did, so it counts only if
    it is the very call that the guard would make.
    """
    for name, owed in list(at.memory.debts.items()):
        obligation = at.program.obligations.get(name)
        if obligation is None or tool not in obligation.tools:
            continue
        if obligation.when and not obligation.when.truth(lookup):
            continue
        keys = _keys_met(at, obligation, lookup)
        for key in owed.keys() & _candidates(obligation, case, keys, owed):
            is_later = case.at.step >= owed[key].step and key in keys
            if is_later or _is_the_call(case, tool, _call_for(at, obligation, key)):
                del owed[key]
                _note(at, name, key)
        if not owed:
            del at.memory.debts[name]


def open_debts(at: Situation) -> list[Debt]:
    """All that is owed, from the oldest."""
    owed = sorted(
        (opened.step, opened.time, name, key)
        for name, by_key in at.memory.debts.items()
        for key, opened in by_key.items()
    )
    return [debt for _, _, name, key in owed if (debt := debt_under(at, name, key))]


def debt_under(at: Situation, name: str, key: str) -> Debt | None:
    """What a commitment has left owed under this key, if anything."""
    obligation, opened = at.program.obligations.get(name), at.memory.debts.get(name, {}).get(key)
    if obligation is None or opened is None or not binds(at, name):
        return None
    call = named(f"call {' or '.join(obligation.tools)}", None if obligation.hides_keys else key)
    text = f"{obligation.text} ({call})" if obligation.text else f"{name}: {call}"
    value, text = at.displayed([opened.value, text])
    identity = digest([name, key, opened.step, float(opened.time)])[:24]
    is_in_doubt = any(_may_have_met(at, doubt, obligation, key) for doubt in at.doubts)
    return Debt(identity, name, value, text, _call_for(at, obligation, key), is_in_doubt)


def _may_have_met(at: Situation, doubt: Doubt, obligation: Obligation, key: str) -> bool:
    if doubt.tool not in obligation.tools:
        return False
    lookup = Case(at, None, doubt.args if isinstance(doubt.args, dict) else None).lookup
    if obligation.when and obligation.when.truth(lookup) is False:
        return False
    keys = keys_of(obligation.key, lookup) if obligation.key else None
    # The call's record has only stars for a sensitive key.
    return keys is None or key in (*keys, UNREADABLE_KEY) or any(STARS in each for each in keys)


def _note(at: Situation, name: str, key: str) -> None:
    if at.changed_debts is not None:
        at.changed_debts.add((name, key))


def _candidates(obligation: Obligation, case: Case, met: set[str], owed: Iterable[str]) -> set[str]:
    """The keys of the debts that a call may close. Where it names its key, no other is tried."""
    if obligation.call is None or case.args is None:
        return met
    parameter = obligation.call.key_parameter
    if parameter is None or case.at.program.sensitive:
        return set(owed)
    return met | {canonical(case.args.get(parameter))}


def _keys_met(at: Situation, obligation: Obligation, lookup: Lookup) -> set[str]:
    """A debt whose key could not be read is met by any call. One may be under a secret's mask."""
    keys = keys_of(obligation.key, lookup, clear_too=True) if obligation.key else [NO_KEY]
    met = {UNREADABLE_KEY, *(keys or ())}
    if at.program.sensitive and obligation.key:
        clear = [value for value in map(key_value, keys or ()) if not is_mask(value)]
        met.update(key_text(Secret.of(value)) for value in clear)
    return met


def _call_for(at: Situation, obligation: Obligation, key: str) -> Fetch | None:
    """None if it is the model's to make, which it also is when the arguments cannot be told."""
    if obligation.call is None or key == UNREADABLE_KEY:
        return None
    try:
        args = arguments_for(Case(at, None, None), obligation.call, key)
    except (Undecided, Unevaluable, ValueError):
        return None
    return Fetch(obligation.call.tool, canonical(args))


def _is_the_call(case: Case, tool: str, call: Fetch | None) -> bool:
    """The tool may have filled in defaults, and either side may hold a secret's mask."""
    if call is None or call.tool != tool or case.args is None:
        return False
    both = [call.args, {name: case.args.get(name) for name in call.args}]
    both = case.at.memory.vault.restored(both)
    return not has_a_lost_secret(both) and canonical(real(both[0])) == canonical(real(both[1]))
