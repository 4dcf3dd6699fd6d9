"""Tells a person's plain yes or no from anything else that they may have typed."""

import re
from typing import Any

_YES = (
    "yes|y|yeah|yep|yup|sure|ok|okay|confirm|confirmed|i confirm|agreed|i agree|correct"
    "|that is correct|that's correct|go ahead|proceed|do it|please do"
)
_COURTESY = "please|thanks|thank you"
_PLAIN_YES = re.compile(rf"(?:(?:{_COURTESY}) )?(?:{_YES})(?: (?:{_YES}|{_COURTESY}))*")
_PAUSES = re.compile(r"[\s,.!\-\u2013\u2014]+")
_NO = re.compile(
    r"(?:no|n|nope|nah|never|false|deny|denied|reject|rejected|decline|declined|cancel|stop"
    r"|don't|do not)(?: |$)"
)
_LONGEST_YES = 60


def is_plain_yes(text: str) -> bool:
    """Whether some English says yes and nothing else. "Yes, but only one" and "yes?" do not."""
    words = _words(text)
    return len(words) <= _LONGEST_YES and _PLAIN_YES.fullmatch(words) is not None


def is_a_no(answer: Any) -> bool:
    """Whether an answer is false, or English that begins with a no, alone or in a form's field."""
    if isinstance(answer, dict) and len(answer) == 1:
        (answer,) = answer.values()
    return answer is False or (isinstance(answer, str) and _NO.match(_words(answer)) is not None)


def _words(text: str) -> str:
    return _PAUSES.sub(" ", text.lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")).strip()
