"""What the model may read of a result, and what the user is told of it."""

from fpf_core._base.conditions import Undecided, Unevaluable
from fpf_core._base.json import compact, joined, parsed
from fpf_core._base.secret import Secret, with_leaves
from fpf_core._compile.expressions import OF_A_CALL
from fpf_core._judge.case import Case, Situation
from fpf_core._judge.discretion import Unfilterable, withheld_from, without
from fpf_core._judge.sentences import sentence_of
from fpf_core._judge.verdict import Verdict
from fpf_core._turn.effects import has_failed, with_result
from fpf_core._turn.gains import Result

_WITHHELD = "The result is withheld from you."
_ERROR_WITHHELD = "The call failed, and its error is withheld from you."


def redacted(at: Situation, verdict: Verdict, result: Result) -> str | None:
    """A result as JSON without its withheld fields. An error, or text, is withheld whole."""
    tool, case = verdict.proposal.tool, verdict.case
    if tool not in at.program.withholding:
        return None
    lookup = with_result(case, result)
    entries = withheld_from(Case(at, None, case.args), tool, {n: lookup(n) for n in OF_A_CALL})
    if not entries:
        return None
    if has_failed(case, tool, result, lookup):
        return _ERROR_WITHHELD
    text = joined(result.value)
    value = parsed(text) if isinstance(text, str) else text
    try:
        kept = _WITHHELD if value is None else without(value, entries)
    except (Unfilterable, RecursionError):
        return _WITHHELD
    shown = with_leaves(kept, lambda leaf: leaf.shown if isinstance(leaf, Secret) else leaf)
    return shown if isinstance(shown, str) else compact(shown)


def receipt_of(verdict: Verdict, result: Result | None) -> str | None:
    """The move's `tell_user`, if it has succeeded and the sentence can be made."""
    case, move, tool = verdict.case, verdict.move, verdict.proposal.tool
    if move is None or move.tell_user is None:
        return None
    lookup = with_result(case, result or Result())
    if result is not None and has_failed(case, tool, result, lookup):
        return None
    try:
        return sentence_of(case, move.tell_user, lookup, tool)[1]
    except (Undecided, Unevaluable):
        return None
