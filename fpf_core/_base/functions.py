"""The functions that conditions have beyond CEL's own. Each raises where it would have to guess."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import cache
from pathlib import PurePosixPath
from typing import Any

from publicsuffixlist import PublicSuffixList

# Dates as APIs write them.

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# Unix time gives no unit, but for dates from 2001 to 2286 its length does.
_UNIX_TIME = re.compile(r"(\d{9,10}|\d{13}|\d{16}|\d{19})(\.\d+)?", re.ASCII)
_UNITS_IN_A_SECOND = {9: 1, 10: 1, 13: 10**3, 16: 10**6, 19: 10**9}
_NAMED_UTC = re.compile(r" ?(UTC|GMT|z)\Z")
# Only layouts that can be read one way: 01/02/2024 is not among them.
_DAYS = ("%Y/%m/%d", "%a, %d %b %Y", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y")
_TIMES = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S%z", " %H:%M:%S %z")


def date(value: object, layout: str | None = None) -> datetime:
    """The moment that a text or a Unix time names. One that gives no zone is in UTC."""
    if isinstance(value, datetime):
        return value
    if type(value) not in (str, int, float):
        raise TypeError("date takes text or a number")
    if layout is not None and "%" not in layout:
        raise ValueError(f"the format {layout} has no codes; write them as in '%d/%m/%Y'")
    text = str(value).strip()
    moment = _recognized(text) if layout is None else _parsed(text, layout)
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def days(count: object) -> timedelta:
    """A duration of so many times 24 hours."""
    if isinstance(count, bool) or not isinstance(count, int | float):
        raise TypeError("days takes a number")
    return timedelta(days=count)


def _recognized(text: str) -> datetime:
    unix_time = _UNIX_TIME.fullmatch(text)
    if unix_time:
        seconds = Decimal(text) / _UNITS_IN_A_SECOND[len(unix_time[1])]
        return _EPOCH + timedelta(microseconds=int(seconds * 10**6))
    text = _NAMED_UTC.sub("Z", text)
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    for day in _DAYS:
        for time in _TIMES:
            with suppress(ValueError):
                return _parsed(text, day + time)
    raise ValueError("not a date that reads one way; give a format: date(x, '%d/%m/%Y')")


def _parsed(text: str, layout: str) -> datetime:
    try:
        return datetime.strptime(text, layout)  # noqa: DTZ007 (`date` supplies the zone)
    except ValueError:
        raise ValueError(f"not a date in the format {layout}") from None


# POSIX paths, read as text. No disk is consulted, so a symbolic link is not followed.

# What one tool reads as a plain name, and another as a different place.
_AMBIGUOUS = {
    "is empty": re.compile(r"\A\Z"),
    "has a backslash or a control character": re.compile(r"[\\\x00-\x1f\x7f]"),
    "starts or ends with a space": re.compile(r"\A\s|\s\Z"),
    "starts with ~ or a variable": re.compile(r"\A[~$]"),
    "starts with a drive or a scheme": re.compile(r"\A[A-Za-z](:|[\w+.-]*:/)"),
}


def path(text: str, base: str = ".") -> str:
    """The one spelling of a path, with no `.`, `..` or spare slash. `base` is where it starts."""
    for problem, pattern in _AMBIGUOUS.items():
        if pattern.search(text) or pattern.search(base):
            raise ValueError(f"the path {problem}")
    normal = posixpath.normpath(posixpath.join(base, text))
    if normal.partition("/")[0] == "..":
        raise ValueError("the path climbs out of the folder where it starts")
    return normal.replace("//", "/")  # normpath keeps two leading slashes


def inside(text: str, folder: str) -> bool:
    """Whether a path is the folder, or anything below it."""
    inner, outer = PurePosixPath(path(text)), PurePosixPath(path(folder))
    if inner.is_absolute() != outer.is_absolute():
        raise ValueError(f"the path must be {'absolute' if outer.is_absolute() else 'relative'}")
    return inner.is_relative_to(outer)


# Shell commands, for those whose words can be known without running a shell.

MAX_COMMAND = 100_000

# All that a POSIX shell takes literally. Whatever is not listed here is refused.
_LITERAL = re.compile(
    r"""(?:
        [\w@%+=:,./^\ \t-]
      | (?<=[\w^])[~\#]                       # as in HEAD~1; they act only at a word's start
      | \\[^\w\n]
      | '[^']*'
      | "(?:[^"\\$`]|\\[^$`\n])*+"
    )*+""",
    re.VERBOSE,
)
_ASSIGNMENT = re.compile(r"\w+\+?=")


def words(command: str) -> list[str]:
    """The program and its arguments, for one command in which the shell would expand nothing."""
    if len(command) > MAX_COMMAND:
        raise ValueError(f"the command is longer than {MAX_COMMAND:,} characters")
    command = command.strip("\n")
    rest = _LITERAL.sub("", command, count=1)
    if rest.startswith(("'", '"')):
        raise ValueError("the command has an unclosed quote, or $ or ` in double quotes")
    if rest:
        raise ValueError(f"give one plain command: the shell would act on {rest[0]!r}")
    found = shlex.split(command)
    if not found:
        raise ValueError("the command is empty")
    if _ASSIGNMENT.match(found[0]):
        raise ValueError("give one plain command: this one sets a variable")
    return found


def starts_with(items: list[Any], prefix: list[Any]) -> bool:
    return items[: len(prefix)] == prefix


# Finds the links in free text. It would sooner find one too many than miss one.

_PRIVATE_DOMAINS = {"example", "internal", "invalid", "local", "localhost", "test"}
_CLOSING_PUNCTUATION = ".,;:!?'*_~…\N{RIGHT SINGLE QUOTATION MARK}”»。"

# The rest of a link. Brackets belong to it only in pairs, as in /wiki/Rust_(game).
_PLAIN = r"""[^\s<>"`()\[\]]"""
REST = rf"(?:{_PLAIN}|\({_PLAIN}*+\)|\[{_PLAIN}*+\])++"
_LABEL = r"(?:[^\W_]|-)++"
_CANDIDATE = re.compile(
    rf"""
        (?P<certain>
            (?<![a-z0-9])[a-z][a-z0-9+]{{0,30}}+:[/\\]{{2}}{REST}
          | (?<![a-z0-9])(?:https?|mailto|tel|sms|javascript):{REST}
          | (?<![a-z0-9])data:\w++/{REST}
          | (?<![\w/])//(?=\w++[.:&%\\-]|\d{{8}}|\[){REST}
          | (?:(?<=\]\()|(?<=href=["'])|(?<=src=["']))(?!\#){REST}  # however it is spelt
          | (?<![a-z0-9])(?:www\.|localhost:(?=\d)){REST}
        )
      | (?P<mailbox>(?<![\w.+-])[\w.+-]++@)?
        (?<![^\W_])(?<!-)(?P<host>{_LABEL}(?:\.{_LABEL})++)(?P<tail>(?::\d++)?(?:\.?[/?\#]{REST}|/)?)
    """,
    re.IGNORECASE | re.VERBOSE,
)
_IP_ADDRESS = re.compile(r"\d{1,3}(\.\d{1,3}){3}")


def links(text: object) -> list[str]:
    """Each link once, as written and in order. Null has none."""
    if text is None:
        return []
    if not isinstance(text, str):
        raise TypeError("links takes text")
    found = (link.rstrip(_CLOSING_PUNCTUATION) for word in text.split() for link in _links_in(word))
    return list(dict.fromkeys(filter(None, found)))


def _links_in(word: str) -> Iterator[str]:
    follows_a_link = False
    for match in _CANDIDATE.finditer(word):
        # To a browser, the host of https://good.example)x@evil.example is the second one.
        is_address = match["mailbox"] and not match["tail"] and not follows_a_link
        if match["certain"] or (not is_address and _is_host(match["host"])):
            follows_a_link = True
            yield match[0]


def _is_host(name: str) -> bool:
    # Other text may follow with no space: after a full stop, or in a script that uses no spaces.
    labels = name.lower().split(".")[1:]
    endings = {*labels, *(re.split(r"[^a-z0-9]", label, maxsplit=1)[0] for label in labels)}
    return bool(_IP_ADDRESS.fullmatch(name)) or any(map(_is_top_level_domain, endings - {""}))


def _is_top_level_domain(label: str) -> bool:
    # Some countries list only the names below their domain, such as co.za.
    return label in _PRIVATE_DOMAINS or _public_suffixes().publicsuffix(f"co.{label}") is not None


@cache
def _public_suffixes() -> PublicSuffixList:
    return PublicSuffixList(accept_unknown=False, only_icann=True)
