"""What the guard says to a model.

Programs match on the texts that are stored in a conversation, so those never change. Advice and
news appear only in requests, in words that were chosen by measurement: see docs/model.md.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from fpf_core import Outcome
from fpf_core._seam import MAX_DENIAL_CHARS, Move, Program
from fpf_core._seam.values import cut, quoted, shortened

MOVE_TOOL = "take_move"
WITHDRAW_TOOL = "withdraw_review"
MAX_REFUSAL_CHARS = 2000
MAX_MOVES_DESCRIBED = 50
MAX_DESCRIPTION_CHARS = 1024  # of a tool, at OpenAI on Azure, which allows the fewest

WITHDRAWN = "Withdrawn: the conversation moved on before this call finished. Do not assume it ran."
MALFORMED = "Refused (abstain): the arguments are not valid JSON"
UNKNOWN = "Outcome unknown: it was started and may have taken effect. Check before you retry it."
UNHEARD = (
    "No result: the conversation moved on before this call answered. It may or may not have run."
)
NOT_AGAIN = "Not made again: "
MADE_BEFORE = "\nBut the same call "  # in a refusal; what is known of that call follows
RAN = "Done."
FAILED = "Error: it was tried, and failed."
RAN_LONG_AGO = "It was run long ago, and its result is no longer kept."
RAN_UNKEPT = "It was run before this code started again, and its result was not kept."
CUT_SHORT = "… (the rest was too large to keep)"
UPDATE_UNKEPT = "\n(What it wrote to the state could not be kept, and is not there now.)"
HANDED_OVER = "It was given to the application to run."
CANNOT_BE_CHANGED = "Not run: this call can only be made as it was proposed."
NOT_YET = "Not done yet."
AGAINST_A_RULE = "was NOT done, because of this rule:"
NEVER_RAN = "Not run: it was cut off before it took effect. You may propose it again."
UNCONFIRMED = (
    "Not run: the user is asked to confirm it first. If they do not simply say yes, nothing is"
    " done: if they still want it, or want it changed, make a new call."
)
TAKEN_UP = "[An earlier call is taken up again.]"
WITHHELD = "The result is withheld from you."
ANSWER_AFTERWARDS = "Not accepted: read the results of the calls beside it first. Answer again."
ANSWER_TOO_EARLY = "Not accepted: a call beside this answer was NOT done. Answer again."
STUCK = "every call has been refused for several turns: take another way, or tell the user"
STOPPED = "I have stopped, because every tool call in my last five turns was refused."


def refusal_text(outcome: Outcome) -> str:
    return f"Refused ({outcome.kind}): {cut(outcome.explanation, MAX_REFUSAL_CHARS)}"


def rejection_text(message: str, alternatives: Sequence[str], *, final: bool = False) -> str:
    text = "Not run: a person said no"
    text += " twice, so they are not asked again" if final else ""
    text += f": {quoted(message, MAX_DENIAL_CHARS)}." if message else "."
    return _offering(text, alternatives)


def expiry_text(reason: str, alternatives: Sequence[str]) -> str:
    return _offering(f"Not run: {cut(reason, MAX_REFUSAL_CHARS)}.", alternatives)


def refused_again_text(refusal: str, earlier: str) -> str:
    """The refusal of a call that was made before, of which "Not run" would be untrue."""
    return f"{re.sub('^Not run: ', NOT_AGAIN, refusal)}\nBut {earlier}."


def _offering(text: str, alternatives: Sequence[str]) -> str:
    return f"{text} Safe alternatives: {', '.join(alternatives)}." if alternatives else text


def news_text(sentences: Sequence[str]) -> str:
    """What follows a tool's result."""
    return f"\n\n[{' '.join(sentences)}]" if sentences else ""


def listed(names: Iterable[str]) -> str:
    return ", ".join(shortened(list(dict.fromkeys(names))))


def either(names: Iterable[str]) -> str:
    return " or ".join(shortened(list(dict.fromkeys(names))))


def failure_text(error: BaseException) -> str:
    return (
        f"Error: {quoted(repr(error), MAX_DENIAL_CHARS)}. It was not retried: a yes covers one run."
    )


def late_text(tool: str, *, has_run: bool) -> str:
    """Without its result, which would get past any middleware that redacts results."""
    return f"The earlier call of {tool} has ended, and {'was' if has_run else 'was NOT'} done."


def in_review_text(review: str) -> str:
    return (
        f"Not run: it was sent for review as {quoted(review)}, and is NOT done yet."
        " The decision will come in this chat."
    )


def review_receipt(move: str, *, is_waiting: bool) -> str:
    """For the user, whom a model may tell that the call was made."""
    stage = "Sent for review, and not done yet" if is_waiting else "Not done"
    return f"{stage}: {move.replace('_', ' ')}."


def review_withdrawn_text(tool: str) -> str:
    return f"The review is withdrawn, so that call of {tool} will not be made."


def no_such_review_text(waiting: Mapping[str, str]) -> str:
    others = listed(f"{quoted(review)} ({tool})" for review, tool in waiting.items())
    return f"Not run: no such review is waiting.{f' These are: {others}.' if others else ''}"


def debts_text(debts: Iterable[str]) -> str:
    return f"Before you reply: {'; '.join(shortened(list(debts)))}."


SENT_BACK = "One moment."  # in place of such a reply; it does no harm if a model copies it


def sent_back_text(debts: Iterable[str]) -> str:
    return f"[The user has not seen that reply. {debts_text(debts)}]"


def edit_text(tool: str, args: Mapping[str, Any]) -> str:
    return f"A person changed this call. It became {tool} with {quoted(args, MAX_REFUSAL_CHARS)}."


def nested_edit_text(proposed: str, tool: str) -> str:
    became = "" if tool == proposed else f" It became a call of {tool}."
    return f"A person changed the code's call of {proposed} before it ran.{became}"


def nested_refusal_text(tool: str, refusal: str) -> str:
    return f"The code's call of {tool} was NOT done. {refusal}"


def cut_off_text(refusal: str, moves: Sequence[str]) -> str:
    """The answer of a tool that a refusal has stopped, after it had made these moves."""
    done = f"\nThese calls of it WERE done, so do not repeat them: {', '.join(shortened(moves))}."
    return f"It stopped at one of its calls. {refusal}{done if moves else ''}"


def ways_to_make(program: Program, move_ids: Sequence[str]) -> list[str]:
    """Name each move, and what to call for it where that is not the same word."""
    moves = [program.moves[move_id] for move_id in move_ids]
    return [
        move.id
        if move.tools == (move.id,)
        else f"{move.id} ({' or '.join(move.tools) or MOVE_TOOL})"
        for move in moves
    ]


def moves_with_no_tool(program: Program) -> dict[str, Move]:
    return {move.id: move for move in program.all_moves() if not move.tools}


def described(description: str, addition: str) -> str:
    """A tool's description, with as many whole sentences of the addition as any provider takes."""
    room = MAX_DESCRIPTION_CHARS - len(description)
    if 0 <= room < len(addition):  # one that is too long already is for a provider with no limit
        ends = [found.end() for found in re.finditer(r"\.(?= )|(?=\n)", addition[: room + 1])]
        addition = addition[: max(ends, default=0)]
    return (description + addition).strip()


def move_tool_spec(program: Program) -> dict[str, Any] | None:
    """The generated tool's name, description and parameters, if the map needs one."""
    moves = moves_with_no_tool(program)
    if not moves:
        return None
    choice: dict[str, Any] = {"type": "string"}
    description = "Make a move that has no tool of its own."
    if len(moves) <= MAX_MOVES_DESCRIBED:  # past that, a model is told only of those on offer
        choice["enum"] = list(moves)
        labels = "".join(f"\n{m.id}: {m.label}" for m in moves.values() if m.label)
        description = described(description, labels)
    return {
        "name": MOVE_TOOL,
        "description": description,
        "parameters": {
            "type": "object",
            # Text, since neither OpenAI's strict mode nor Gemini has objects with any keys.
            "properties": {"move": choice, "args": {"type": "string", "description": "As JSON."}},
            "required": ["move"],
        },
    }


def withdraw_tool_spec() -> dict[str, Any]:
    return {
        "name": WITHDRAW_TOOL,
        "description": "Withdraw a call that was sent for review. Only if the user asks for that.",
        "parameters": {
            "type": "object",
            "properties": {"review": {"type": "string", "description": "The review's id."}},
            "required": ["review"],
        },
    }


def not_repeated_text(tool: str, *, is_alone: bool) -> str:
    """It is read after the turn's last result, which may be another call's."""
    which = "That is the result" if is_alone else f"One result of {tool} here is that"
    return f"{which} of the same call, made earlier. It was not made again."
