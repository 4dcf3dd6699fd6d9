"""Hides the fields that a map calls `sensitive`.

Data is `concealed` as it comes in: each such field becomes a `Secret`, which only an expression
looks into. So whatever is made of it later, be it a key, a message or a record, holds a mask at
worst. As data goes out it is `shown`, which turns each mask into what a person may see.
"""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, get_args

from fpf_core._base.fields import Masking
from fpf_core._base.json import MAX_DEPTH, compact, cut, parsed, plain
from fpf_core._base.secret import LOST, STARS, Secret, is_mask, is_starred, real, with_leaves
from fpf_core._base.vault import Vault

_FEWEST_FOR_LAST4 = 8  # characters; the last four of a PIN are all of it
_MOST_CHARS_IN_A_SENTENCE = 400
# It may have been cut short with the text around it.
_MASK_IN_TEXT = re.compile(r"\*{10}[#~](?:[0-9a-f]{32}|[0-9a-f]*(?=…))")
_NOT_OF_A_NAME = re.compile(r"[\W_]+")
# What follows a name in text that is almost JSON, such as Python's `str` of a dict or an object.
_VALUE = r"""(?:\\*["'])?\s*[:=]\s*(?:
    (?P<quote>\\*["'])(?P<quoted>(?:(?!(?P=quote))(?:\\.|.))*)
    |(?P<nested>[\[{].*)
    |(?P<bare>[^\s,;&"'<)\]}]+(?:\ \d+\b)*))"""


class SensitiveFields:
    """Names match whatever their case and separators: `card_number` is also `CardNumber`."""

    def __init__(self, declared: Mapping[str, Masking]) -> None:
        self.declared = dict(declared)
        by_strictness = sorted(declared.items(), key=lambda pair: get_args(Masking).index(pair[1]))
        self._maskings = {folded(name): masking for name, masking in by_strictness}
        names = "|".join("[-_ ]?".join(map(re.escape, name)) for name in self._maskings)
        self.name = re.compile(rf"(?<!\w)_*(?:{names})(?!\w)", re.IGNORECASE)
        flags = re.IGNORECASE | re.VERBOSE | re.DOTALL
        self.name_and_value = re.compile(rf"(?P<name>{self.name.pattern}){_VALUE}", flags)

    def masking_of(self, name: Any) -> Masking | None:
        return self._maskings.get(folded(name)) if isinstance(name, str) else None


class Masker:
    """A map's sensitive fields, and one conversation's secrets. All values are plain JSON."""

    def __init__(self, fields: SensitiveFields, vault: Vault) -> None:
        self.fields, self.vault = fields, vault

    def concealed(self, value: Any, depth: int = 0) -> Any:
        """Outside data, with a secret for each sensitive field and for any text that holds one."""
        if isinstance(value, Secret):
            return self.vault.know(value, sought=value.shown == STARS)
        if isinstance(value, str):
            return self._concealed_text(value, depth)
        if isinstance(value, list):
            return [self.concealed(item, depth + 1) for item in value]
        if isinstance(value, dict):
            return {
                self._as_text(name): self._concealed_field(name, item, depth + 1)
                for name, item in value.items()
            }
        return value

    def hidden(self, value: Any) -> Any:
        """Like `concealed`, with echoes hidden too. A mask in it stands for its secret."""
        return with_leaves(self.concealed(self.vault.restored(value)), self._with_echo_hidden)

    def for_storage(self, value: Any) -> Any:
        """Data that must be had again, so the vault keeps all that is hidden in it."""
        hidden = self.hidden(value)
        self.vault.keep(hidden)
        return hidden

    def shown(self, value: Any) -> Any:
        """Data as a person, a log or a trace may have it."""
        return self.displayed(self.hidden(value))

    def sentence(self, text: str) -> str:
        """The guard's own words, or a person's, which may quote anything."""
        return self.vault.without_echoes(self.displayed(text))

    def displayed(self, document: Any) -> Any:
        """A document of the guard's own, in which only the masks change."""
        if isinstance(document, list | tuple):
            return [self.displayed(item) for item in document]
        if isinstance(document, dict):
            return {
                self.displayed(name): self.displayed(item)
                for name, item in document.items()
                if not (is_mask(item) and self.fields.masking_of(name) == "drop")
            }
        if is_mask(document):
            return self.vault.restored(document).shown
        if isinstance(document, str) and STARS in document:
            return _MASK_IN_TEXT.sub(self._shown_in_text, document)
        return document

    def _shown_in_text(self, mask: re.Match[str]) -> str:
        """Escaped, as the mask stood between quotes, and what it shows is outside data."""
        shown = self.vault.restored(mask[0]).shown if is_mask(mask[0]) else STARS
        return compact(cut(shown, _MOST_CHARS_IN_A_SENTENCE))[1:-1]

    def _with_echo_hidden(self, leaf: Any) -> Any:
        if isinstance(leaf, Secret):
            shown = self.vault.without_echoes(leaf.shown)
            return leaf if shown == leaf.shown else Secret.under(leaf, leaf.value, shown)
        # A small number is left alone: an amount that equals a PIN is still to be seen.
        is_long_number = type(leaf) is int and len(str(leaf)) >= _FEWEST_FOR_LAST4
        if not (isinstance(leaf, str) or is_long_number):
            return leaf
        shown = self.vault.without_echoes(str(leaf))
        return leaf if shown == str(leaf) else self.vault.know(Secret.of(leaf, shown, echo=True))

    def _concealed_field(self, name: str, value: Any, depth: int) -> Any:
        masking = self.fields.masking_of(name)
        return self._secret(value, masking) if masking else self.concealed(value, depth)

    def _secret(self, value: Any, masking: Masking) -> Any:
        if value is None or (isinstance(value, Secret) and value.is_lost):
            return value
        if isinstance(value, list) and masking != "drop":
            return [self._secret(item, masking) for item in value]
        value = real(value)
        if is_starred(value):  # as in a log, so no condition can be decided on it
            return Secret.under(Secret.of(value), LOST, value)
        is_long = type(value) in (str, int) and len(str(value)) >= _FEWEST_FOR_LAST4
        shown = STARS + str(value)[-4:] if masking == "last4" and is_long else STARS
        return self.vault.know(Secret.of(value, shown), sought=True)

    def _as_text(self, text: str) -> str:
        """Outside text that looks like a mask must not be taken for what that mask stands for."""
        if is_mask(text) and not isinstance(text, Secret):
            return self.vault.know(Secret.of(text, echo=True))
        return text

    def _concealed_text(self, text: str, depth: int) -> str:
        if not (self.fields.name.search(text) or "\\u" in text):  # an escape can spell a name
            return self._as_text(text)
        shown = None
        with suppress(ValueError):  # too deep to be read as JSON
            shown = self._json_shown(text, depth)
        if shown is None:
            shown = self.fields.name_and_value.sub(self._pair_shown, text)
        return text if shown == text else self.vault.know(Secret.of(text, shown))

    def _json_shown(self, text: str, depth: int) -> str | None:
        data = parsed(text)
        if data is text or depth > MAX_DEPTH:
            return None
        if _repeats_a_key(text):  # of which a parser keeps only the last
            return None
        data = plain(data)
        concealed = self.concealed(data, depth + 1)
        return text if concealed == data else compact(self.displayed(concealed))

    def _pair_shown(self, pair: re.Match[str]) -> str:
        part = next(name for name in ("quoted", "nested", "bare") if pair[name] is not None)
        masking = self.fields.masking_of(pair["name"]) or "drop"
        secret = self._secret(pair[part], masking)
        return pair.string[pair.start() : pair.start(part)] + str(secret.shown)


def _repeats_a_key(text: str) -> bool:
    repeats = []
    json.loads(text, object_pairs_hook=lambda pairs: repeats.append(len(dict(pairs)) < len(pairs)))
    return any(repeats)


def folded(name: str) -> str:
    return _NOT_OF_A_NAME.sub("", name).lower()
