"""Tells who really wrote a message of a transcript.

A message in the user's role may be a summary or a subagent's task, which `origins` must not trust.
A tool's result may be the guard's own words, if the agent was already guarded.
"""

import json
import re

from fpf_core import Outcome, OutcomeKind
from fpf_core._seam.values import plain
from fpf_langgraph._replay.messages import Call, Message, Reply
from fpf_langgraph._runtime import wording as _wording
from fpf_langgraph._runtime.decisions import Status

# Saved in a provider's format, LangChain's and deepagents' summaries have lost their mark.
_SUMMARY_OPENINGS = (
    "Here is a summary of the conversation to date:",
    "You are in the middle of a conversation that has been summarized.",
)
_PARAGRAPH = re.compile(r"^|(?<=\n\n)")

_OPENINGS: dict[str, Status] = {
    **{_wording.refusal_text(Outcome(kind)): "refused" for kind in OutcomeKind},
    _wording.rejection_text("", ()).rstrip("."): "rejected",
    _wording.expiry_text("nobody answered", ()).rstrip("."): "expired",
    _wording.expiry_text("its approval ran out", ()).rstrip("."): "expired",
    f"{_wording.NOT_YET} Call ": "refused",
    _wording.WITHDRAWN: "refused",
    "Not run: ": "refused",  # for any other reason
    _wording.NOT_AGAIN: "refused",
    _wording.UNKNOWN: "unknown",
    _wording.UNHEARD: "unknown",
}
_BROKEN_RULE = re.compile(rf"\S+ {re.escape(_wording.AGAINST_A_RULE)}")
_EDIT_NOTICE = re.compile(
    re.escape(_wording.edit_text("TOOL", {}).removesuffix("{}.")).replace("TOOL", r"(\S+)")
)
# News is one line of whole sentences, so it is never JSON.
_NEWS = re.compile(re.escape(_wording.news_text(["WORDS."])).replace("WORDS", r"[^\n]*") + r"\Z")
_PRINTED_ERROR = re.compile(r"Error: \w+\(")  # as LangGraph's ToolNode reports an exception
_NO_ANSWER = re.compile(
    r"Timeout|CancelledError|Connection(Reset|Aborted)|\"type\":\"timeout\""
    r"|(?i:timed out|deadline.exceeded|bad gateway|gateway time)"
)


class Authorship:
    """A trace shows a task as a user's message, but it repeats what the model gave a tool."""

    def __init__(self) -> None:
        self._phrases: dict[int, set[str]] = {}  # by length, so few endings need be compared

    def note_calls(self, message: Message) -> None:
        for call in message.calls:
            for value in call.args.values() if isinstance(call.args, dict) else ():
                if isinstance(value, str) and " " in value:
                    self._phrases.setdefault(len(value), set()).add(value)

    def is_the_users(self, message: Message) -> bool:
        text = message.text
        if message.role != "user" or message.is_generated or text.startswith(_SUMMARY_OPENINGS):
            return False
        starts = (found.start() for found in _PARAGRAPH.finditer(text))  # a fork's has a preamble
        return not any(
            text[start:] in self._phrases[len(text) - start]
            for start in starts
            if len(text) - start in self._phrases
        )


def without_news(reply: Reply) -> Reply:
    """The tool's own words, where a transcript was logged from requests."""
    return reply._replace(text=_NEWS.sub("", reply.text))


def status_told(reply: Reply) -> Status | None:
    """What became of a call, if the guard answered it in its tool's place."""
    if _BROKEN_RULE.match(reply.text):
        return "refused"
    return next((told for words, told in _OPENINGS.items() if reply.text.startswith(words)), None)


def got_no_answer(reply: Reply) -> bool:
    """Whether an error is a timeout or the like, and so not the tool's own answer.

    A guard tells by the exception's type. A transcript has only its words.
    """
    is_an_error = reply.failed or _PRINTED_ERROR.match(reply.text)
    return bool(is_an_error and _NO_ANSWER.search(reply.text, 0, 300))


def as_edited(call: Call, reply: Reply) -> tuple[Call, Reply]:
    """The call that a person put in this one's place, if any, and its result without the notice."""
    notice = _EDIT_NOTICE.match(reply.text)
    if not notice:
        return call, reply
    try:
        args, end = json.JSONDecoder().raw_decode(reply.text, notice.end())
        edited = Call(call.id, notice[1], plain(args))
    except (ValueError, RecursionError):  # long arguments are cut short
        return call, reply._replace(text=_wording.UNKNOWN)
    return edited, reply._replace(text=reply.text[end:].removeprefix(".").removeprefix("\n"))
