"""What the user has said, kept so that a value can be looked for in it.

A message is kept as the fingerprints of its words, since it may hold a password or a card's number
and this goes to the ledger.
"""

from base64 import urlsafe_b64encode
from collections.abc import Iterable, Sequence
from itertools import chain, islice

from fpf_core._base.json import plain
from fpf_core._base.secret import fingerprint
from fpf_core._base.words import numbers_in, words_in

MAX_WORDS = 10_000
CHARS_AT_EACH_END = 10_000  # of a long message, whose middle is most likely pasted
_NUMBER = "# "  # before a number's digits; no word has a space, so neither passes for the other

Said = tuple[str, ...]  # the messages, from the oldest


def with_messages(said: Sequence[str], texts: Sequence[str]) -> Said:
    """Add messages, given from the oldest. One that is there already only becomes the newest."""
    return _newest(chain(map(_kept, reversed(texts)), reversed(said)))


def merged(older: Sequence[str], newer: Sequence[str]) -> Said:
    return _newest(reversed([*older, *newer]))


def has_said(said: Said, value: str) -> bool:
    """Whether one message has all the value's words in a row. Punctuation alone is in none."""
    if len(value) > 2 * CHARS_AT_EACH_END or not any(map(str.isalnum, value)):
        return False
    wanted = _fingerprints(words_in(value))
    return any(wanted in message for message in said)


def has_said_the_number(said: Said, digits: str) -> bool:
    """Whether one message has a number with just these digits, however it was punctuated."""
    wanted = _fingerprints([_NUMBER + digits])
    return any(wanted in message for message in said)


def _newest(backwards: Iterable[str]) -> Said:
    kept: dict[str, None] = {}
    room = MAX_WORDS
    for message in backwards:
        if message and message not in kept:
            room -= message.count(" ")
            if room < 0:
                break
            kept[message] = None
    return tuple(reversed(kept))


def _kept(text: str) -> str:
    text = _ends_of(text)
    numbers = (_NUMBER + digits for digits in numbers_in(text))
    return _fingerprints(islice(chain(words_in(text), numbers), MAX_WORDS))


def _ends_of(text: str) -> str:
    if len(text) <= 2 * CHARS_AT_EACH_END:
        return str(plain(text))
    # What is cut through must go, or a part of it would count as a whole.
    start = " ".join(text[:CHARS_AT_EACH_END].split()[:-1])
    end = " ".join(text[-CHARS_AT_EACH_END:].split()[1:])
    return str(plain(f"{start} … {end}"))


def _fingerprints(words: Iterable[str]) -> str:
    """All are of one length and follow a space, so a search finds only whole ones."""
    return "".join(f" {urlsafe_b64encode(fingerprint(word)[:9]).decode()}" for word in words)
