"""What the user has said, kept so that a value can be looked for in it.

A message is kept as the fingerprints of its words, since it may hold a password or a card's number
and this goes to the ledger.
"""

from base64 import urlsafe_b64encode
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from fpf_core._base.json import plain
from fpf_core._base.secret import fingerprint
from fpf_core._base.words import words_in

MAX_WORDS = 10_000
CHARS_AT_EACH_END = 10_000  # of a long message, whose middle is most likely pasted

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
    return _fingerprints(islice(_words_at_the_ends(text), MAX_WORDS))


def _words_at_the_ends(text: str) -> Iterator[str]:
    if len(text) <= 2 * CHARS_AT_EACH_END:
        return words_in(plain(text))
    # What is cut through must go, or a part of it would count as a whole.
    start = " ".join(text[:CHARS_AT_EACH_END].split()[:-1])
    end = " ".join(text[-CHARS_AT_EACH_END:].split()[1:])
    return words_in(plain(f"{start} … {end}"))


def _fingerprints(words: Iterable[str]) -> str:
    """All are of one length and follow a space, so a search finds only whole ones."""
    return "".join(f" {urlsafe_b64encode(fingerprint(word)[:9]).decode()}" for word in words)
