"""What a model reads in place of a refusal: that nothing was done, and why.

It is given an instruction only where another call would help. A small model repeats any other
instruction to the customer, in place of the reason.
"""

from collections.abc import Sequence

from fpf_core import Blocker, Lookup, OutcomeKind
from fpf_core._seam import IN_DOUBT, MAX_DENIAL_CHARS, Cause, Check, Verdict
from fpf_core._seam.values import cut, quoted
from fpf_langgraph._runtime.wording import AGAINST_A_RULE, MAX_REFUSAL_CHARS, NOT_YET, refusal_text

_MOST_LOOKUPS_NAMED = 5
# Objections that no other call would mend.
_BEYOND_THE_MODEL = {"stopped", "ledger", "host", "in_review", "withdrawn"}


def advice_on(verdict: Verdict, refusal: str) -> str:
    """`refusal` is the answer to the call, as it is stored."""
    tool, lookups = verdict.proposal.tool, _lookups_to_ask_for(verdict)
    if lookups:
        # A small model gives up at "Refused" or "missing", even where the remedy follows. It is
        # asked even for a lookup that it made beside the call: told only to retry, it won't.
        calls = " and ".join(map(_call_text, lookups[:_MOST_LOOKUPS_NAMED]))
        return f"{NOT_YET} Call {calls} now. Then call {tool} again."
    advice = f"{refusal}\n{tool} was NOT done."
    if verdict.kind is not OutcomeKind.ABSTAIN:
        return advice
    if _has_expired(verdict):
        return f"{advice} It was not approved in time."
    outcome = verdict.outcome()
    stored = refusal_text(outcome)
    if _breaks_only_rules(verdict) and refusal.endswith(stored):  # after any notice of an edit
        return refusal.removesuffix(stored) + _stating_the_rules(tool, outcome.blockers)
    if any(blocker.rule == IN_DOUBT for blocker in outcome.blockers):
        return f"{refusal}\nThis call of {tool} was not made, but the earlier call may have run."
    if any(blocker.rule in _BEYOND_THE_MODEL for blocker in outcome.blockers):
        return f"{advice} It cannot be done now."
    return f"{advice} Correct the call."


def _breaks_only_rules(verdict: Verdict) -> bool:
    """Of the faults of scope, only a move's place is a rule. The others are in the call itself."""
    move, blockers = verdict.move, verdict.case.blockers
    return bool(move and all(b.guard != "scope_check" or b.rule == move.id for b in blockers))


def _stating_the_rules(tool: str, blockers: Sequence[Blocker]) -> str:
    """Without their ids: a small model reads `pending: Only...` as a fact about the order."""
    rules = dict.fromkeys(b.explanation.removeprefix(f"{b.rule}: ").rstrip(".") for b in blockers)
    return f"{tool} {AGAINST_A_RULE} {cut('; '.join(rules), MAX_REFUSAL_CHARS)}."


def _has_expired(verdict: Verdict) -> bool:
    return verdict.shortfall is not None and verdict.shortfall.cause is Cause.EXPIRED


def _lookups_to_ask_for(verdict: Verdict) -> list[Lookup]:
    """There are none unless they leave nothing for the refusal to explain."""
    guard_has_tried = any(evidence.fetched for evidence, _ in verdict.case.lacking)
    if guard_has_tried or not verdict.lacks_only_lookups:
        return []
    lookups, move = verdict.outcome().lookups, verdict.case.move
    may_be_alternatives = len(lookups) > 1 and move and _offer_a_choice(move.checks)
    return [] if may_be_alternatives else lookups


def _offer_a_choice(checks: Sequence[Check]) -> bool:
    return any(check.any_of or _offer_a_choice(check.all_of) for check in checks)


def _call_text(lookup: Lookup) -> str:
    tool, args = lookup["tool"], lookup["args"]
    return f"{tool} with {quoted(args, MAX_DENIAL_CHARS)}" if args else tool
