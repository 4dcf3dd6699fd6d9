"""Tells a person's plain yes, plain no or blank from anything else that they may have typed."""

import re
from typing import Any

from fpf_core._base.json import parsed, scalars_in

_YES = (
    "yes|y|yeah|yep|yup|sure|ok|okay|confirm|confirmed|i confirm|agreed|i agree|correct"
    "|that is correct|that's correct|go ahead|proceed|do it|please do"
)
_COURTESY = "please|thanks|thank you"
_PLAIN_YES = re.compile(rf"(?:(?:{_COURTESY}) )?(?:{_YES})(?: (?:{_YES}|{_COURTESY}))*")
_PAUSES = re.compile(r"[\s,.!\-\u2013\u2014]+")
_NO = (
    "no|n|nope|nah|never|no way|not now|not yet|false|deny|denied|reject|rejected|decline"
    "|declined|cancel|stop|don't|do not|(?:absolutely|certainly|definitely|of course|rather) not"
)
_PLAIN_NO = re.compile(rf"(?:(?:{_COURTESY}) )?(?:{_NO})(?: (?:{_NO}|{_COURTESY}))*")
# "No I did not" and "do not pay", but neither "no longer needed" nor "don't need it".
_OPENS_WITH_A_NO = re.compile(
    r"(?:no|nope|nah) (?:i|we|you|it|that|this|don't|do not|not|please|thanks|thank you"
    r"|because|but|sorry|sir|madam|ma'am)\b"
    r"|(?:(?:i|we) (?:do not|don't|cannot|can't|won't)|not) "
    r"(?:approved?|agreed?|accept(?:ed)?|confirm(?:ed)?|consent|authori[sz]ed?|allow(?:ed)?)\b"
    r"|(?:i|we) (?:decline|refuse|reject|deny|disagree)\b"
    r"|(?:please )?(?:don't|do not) (?!need\b|like\b|use\b|fit\b|have\b)"
)
_ORNAMENTS = re.compile(r"[^\w\s']|_")  # such as Markdown's, quotes and emoji
_CLAUSE_END = re.compile(r"[,.!;:\n\u2013\u2014]| - ")
_LONGEST = 60
_BLANKS = (None, "", 0, "0")


def is_plain_yes(text: str) -> bool:
    """Whether some English says yes and nothing else. "Yes, but only one" and "yes?" do not."""
    words = _words(text)
    return len(words) <= _LONGEST and _PLAIN_YES.fullmatch(words) is not None


def is_a_no(answer: Any) -> bool:
    """Whether an answer, or a form's one field, is false or has a no as its first clause.

    "No, it is too much" is one. "No longer needed" answers some other question.
    """
    answer = _as_sent(answer)
    if isinstance(answer, dict) and len(answer) == 1:
        (answer,) = answer.values()
    if not isinstance(answer, str):
        return answer is False
    clause = _words(_CLAUSE_END.split(answer.strip(), maxsplit=1)[0])
    words = _words(_ORNAMENTS.sub(" ", clause)).strip("'")
    is_plain = len(words) <= _LONGEST and _PLAIN_NO.fullmatch(words)
    return bool(is_plain or _OPENS_WITH_A_NO.match(words))


def flaw_in(answer: Any) -> str | None:
    """Say why an answer that no rule reads cannot be taken for a go-ahead, if it cannot.

    Nothing says which field of a form is the decision, so a no in any of them counts. Zero is how
    many screens send a no.
    """
    parts = list(scalars_in(_as_sent(answer)))
    if any(map(is_a_no, parts)):
        return "the answer was no"
    if all((part.strip() if isinstance(part, str) else part) in _BLANKS for part in parts):
        return "the answer was empty or zero"
    return None


def _as_sent(answer: Any) -> Any:
    """Some screens can send a form only as JSON text."""
    return parsed(answer) if isinstance(answer, str) else answer


def _words(text: str) -> str:
    return _PAUSES.sub(" ", text.lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")).strip()
