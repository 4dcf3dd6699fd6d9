"""Recognises the guard's own words among the results of an agent that was already guarded."""

import json
import re

from fpf_core import Outcome, OutcomeKind
from fpf_core._seam.values import plain
from fpf_langgraph._replay.messages import Call, Reply
from fpf_langgraph._runtime import wording as _wording
from fpf_langgraph._runtime.decisions import Status

_OPENINGS: dict[str, Status] = {
    **{_wording.refusal_text(Outcome(kind)): "refused" for kind in OutcomeKind},
    _wording.rejection_text("", ()).rstrip("."): "rejected",
    _wording.expiry_text("nobody answered", ()).rstrip("."): "expired",
    _wording.expiry_text("its approval ran out", ()).rstrip("."): "expired",
    f"{_wording.NOT_YET} Call ": "refused",
    _wording.WITHDRAWN: "refused",
    _wording.NEVER_RAN: "refused",
    _wording.UNKNOWN: "unknown",
}
_BROKEN_RULE = re.compile(rf"\S+ {re.escape(_wording.AGAINST_A_RULE)}")
_EDIT_NOTICE = re.compile(
    re.escape(_wording.edit_text("TOOL", {}).removesuffix("{}.")).replace("TOOL", r"(\S+)")
)
# News is one line of whole sentences, so it is never JSON.
_NEWS = re.compile(re.escape(_wording.news_text(["WORDS."])).replace("WORDS", r"[^\n]*") + r"\Z")


def without_news(reply: Reply) -> Reply:
    """The tool's own words, where a transcript was logged from requests."""
    return reply._replace(text=_NEWS.sub("", reply.text))


def status_told(reply: Reply) -> Status | None:
    """What became of a call, if the guard answered it in its tool's place."""
    if _BROKEN_RULE.match(reply.text):
        return "refused"
    return next((told for words, told in _OPENINGS.items() if reply.text.startswith(words)), None)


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
