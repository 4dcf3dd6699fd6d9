"""Cuts text into the words by which a value is matched whole.

An address, a link, a path or a number is one word, so that no part of it passes for the whole. Each
mark of punctuation around a word is a word too. In doubt text stays joined, and a person is asked.
"""

import re
from collections.abc import Iterator

from fpf_core._base.functions import REST

_SEPARATORS = r'\s,;<>()\[\]{}"|`«»“”„—…\u3001-\u3011\uff01\uff08\uff09\uff0c\uff1a\uff1b\uff1f'
# Thai, Japanese, Chinese and Korean, which put no space between their words and a Latin one.
_UNSPACED = r"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_CHUNK = re.compile(
    rf"""
        (?:[a-zA-Z]++://|[a-zA-Z0-9-]++(?:\.[a-zA-Z0-9-]++)++[/?\#]){REST}
      | [{_UNSPACED}]++
      | (?:[^{_SEPARATORS}{_UNSPACED}]|(?<=\d),(?=\d))++
      | \S
    """,
    re.VERBOSE,
)
_APOSTROPHES = "'\N{LEFT SINGLE QUOTATION MARK}\N{RIGHT SINGLE QUOTATION MARK}"
_OPENING = f"{_APOSTROPHES}*#@$€£¥¿¡"
_CLOSING = f"{_APOSTROPHES}*.,;:!?€”»。"
_POSSESSIVE = re.compile(rf"(.+)([{_APOSTROPHES}]s)")
_LABELLED = re.compile(r"([^\W\d_]++[:=])([^:=/\\][^:=]*)")  # as in to:mark@example.org
# Without a host after it, a scheme is part of a name: s3://reports is not the word "reports".
_SCHEME = re.compile(r"\A(?:https?://|mailto:|tel:|[a-z][a-z0-9+]*+://(?=[\w-]++\.))")
_DASH = r"\-\u2010-\u2015"
_IN_A_WORD = rf"@|[^\W{_UNSPACED}]"
_JOINT = rf"[./]|[^\S\n]?(?:\)[^\S\n]?[{_DASH}]|[{_DASH}()])[^\S\n]?|[^\S\n]{{1,2}}"
_MINUTES = r"(?<=\d:)\d\d\b"  # of a time, so they begin no longer number
_DIGITS = rf"(?:\+[^\S\n]?)?\(?\d++(?:(?:{_JOINT})\(?\d++)*+"
# The second group is set if the last digits begin a word, as in "2GB".
_DIGIT_RUN = re.compile(rf"(?<!{_IN_A_WORD})({_MINUTES}|{_DIGITS})({_IN_A_WORD})?")
_PUNCTUATED_NUMBER = re.compile(rf"[\d\s+./(){_DASH}]+")
# Where a number has ended, though more digits follow it.
_END_OF_A_NUMBER = re.compile(
    rf"""
        (?: (?<=\d[.{_DASH}]\d{{4}})                    # 555-010-2030
          | (?<=\d{{10}})                               # 5550102030
          | (?<=\b\d{{3}}\s\d{{3}}\s\d{{4}})            # 555 010 2030
          | (?<=\d{{3}}\)\s\d{{3}}\s\d{{4}})            # (555) 010 2030
          | (?<=\d{{4}}-\d\d-\d\d) | (?<=/\d\d/\d{{4}}) # a date
        ) (?: \s | /(?=\(?\d{{3}}) )
      | (?<=[\d\s]{{8}}\d\d) \s (?=\d\Z)                # no long number ends in a group of one
    """,
    re.VERBOSE,
)
# Digits that are no country code, and then a number whose own punctuation shows where it begins.
_AFTER_OTHER_DIGITS = re.compile(
    rf"""
        (?!\+|\(?00) (.+?) \s
        ( \(\d{{3}}\) [\s{_DASH}]* \d{{3}} [\s.{_DASH}]* \d{{4}} | (?:\d[.{_DASH}]?){{10,}}+ )
    """,
    re.VERBOSE,
)


def numbers_in(text: str) -> Iterator[str]:
    """The digits of each number in a text, such as a phone's, however it is punctuated.

    Digits that stand side by side are one number. They are also several, where the way in which
    they are grouped shows that.
    """
    for run, word in _DIGIT_RUN.findall(text):
        parts = _END_OF_A_NUMBER.split(run)
        numbers = [] if word else [run]
        for part in parts[:-1] if word else parts:
            both = _AFTER_OTHER_DIGITS.fullmatch(part)
            numbers += [part, *(both.groups() if both else ())]
        yield from filter(None, map(digits_of, dict.fromkeys(numbers)))


def digits_of(value: str) -> str | None:
    """None unless the value is only digits and their punctuation: letters are never ignored."""
    if not _PUNCTUATED_NUMBER.fullmatch(value):
        return None
    return "".join(str(int(char)) for char in value if char.isdecimal()) or None


def words_in(text: str) -> Iterator[str]:
    """Each is given as `comparable` spells it."""
    for match in _CHUNK.finditer(text):
        chunk = match[0]
        opened = chunk.lstrip(_OPENING)
        word = opened if opened.endswith("/*") else opened.rstrip(_CLOSING)
        yield from chunk[: len(chunk) - len(opened)]
        if word:
            yield from _parts_of(comparable(word))
        yield from opened[len(word) :]


def comparable(value: str) -> str:
    """The value less its case, a link's scheme and a slash at its end."""
    lower = value.lower() if value.isascii() else "".join(map(_lower, value))
    return _SCHEME.sub("", lower).removesuffix("/") or lower


def _parts_of(word: str) -> tuple[str, ...]:
    parts = _LABELLED.fullmatch(word) or _POSSESSIVE.fullmatch(word)
    return parts.groups() if parts else (word,)


def _lower(letter: str) -> str:
    """Python would also make a k of the Kelvin sign, and an address with that is another one."""
    return letter.lower() if letter.lower().upper() == letter else letter
