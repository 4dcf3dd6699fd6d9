"""What the guard says to the user in the map's words: a question before a move, a receipt after."""

from contextlib import suppress

from fpf_core._base.conditions import Condition, Undecided, Unevaluable
from fpf_core._base.json import canonical, digest, inert
from fpf_core._base.outcome import Blocker, OutcomeKind
from fpf_core._base.revealing import Lookup
from fpf_core._base.secret import STARS
from fpf_core._compile.program import Move
from fpf_core._judge.case import Case, Confirmation
from fpf_core._judge.discretion import as_the_model_sees

GUARD = "confirm"
MAX_SENTENCE_CHARS = 2000

_NEEDS = "needs the user's yes"


def find_what_to_confirm(case: Case, move: Move) -> None:
    """Only a call that is otherwise legal is put to the user. If `when` fails, it is put."""
    if case.args is None or case.blockers or move.confirm is None:
        return
    try:
        with suppress(Unevaluable):
            if move.confirm.when and not move.confirm.when.test(case.lookup):
                return
        text, shown = sentence_of(case, move.confirm.say, case.lookup)
    except Undecided:
        case.wait(GUARD, GUARD)
    except Unevaluable as error:
        problem = "the question for the user cannot be made from this call"
        case.block(GUARD, GUARD, OutcomeKind.ABSTAIN, f"{problem}: {error}", problem)
    else:
        case.confirmation = Confirmation(shown, digest([move.id, canonical(case.args), text]))


def reason_to_confirm(confirmation: Confirmation) -> Blocker:
    message = f"{_NEEDS}: {confirmation.sentence}"
    return Blocker(GUARD, GUARD, OutcomeKind.ESCALATE, message, _told=_NEEDS)


def sentence_of(
    case: Case, say: Condition, lookup: Lookup, tool: str | None = None
) -> tuple[str, str]:
    """The text that an expression gives, and that text as it is shown. Raises `Unevaluable`.

    It joins the conversation, so it reads only what the model may. It is never cut short, as
    the end might be what matters, and it is one line, so that no argument can pass for more of it.
    """
    text = say.evaluate(as_the_model_sees(case, lookup, tool))
    if not isinstance(text, str):
        raise Unevaluable(f"its result is of type {type(text).__name__}, not text")
    shown = case.at.masker.sentence(text) if case.at.program.sensitive else text
    shown = inert(" ".join(getattr(shown, "shown", shown).split()))
    if shown in ("", STARS):
        raise Unevaluable("it gives nothing that can be shown")
    if len(shown) > MAX_SENTENCE_CHARS:
        raise Unevaluable(f"it is longer than {MAX_SENTENCE_CHARS:,} characters")
    return text, shown
