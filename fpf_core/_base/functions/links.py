"""Finds the links in free text. It would sooner find one too many than miss one."""

import re
from collections.abc import Iterator
from functools import cache

from publicsuffixlist import PublicSuffixList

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
