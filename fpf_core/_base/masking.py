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
from fpf_core._base.secret import (
    LOST,
    STARS,
    Secret,
    is_mask,
    is_starred,
    leaves_of,
    real,
    secrets_in,
    with_leaves,
)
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

_STARS_LEFT = "it has stars that stand for no value; leave them as they were, or type the value"
_ITEM_UNCLEAR = "it is not clear which item of a list the hidden values belong to"


class Unmatched(ValueError):
    """There is no telling which real value is meant. The message is for the person."""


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

    def unmasked(self, edited: Any, original: Any, *, dropped_too: bool = True) -> Any:
        """Put the real values back into data that a person was shown with stars, and has edited.

        What was left as it was shown keeps its value. So does a field that was not shown at all.
        Raises `Unmatched`, so that stars are never taken for a value.
        """
        hidden = self.hidden(original)
        merged = _Unmasking(self, dropped_too).merged(edited, hidden)
        own_stars = {leaf for leaf in leaves_of(real(hidden)) if _has_stars(leaf)}
        if any(_has_stars(leaf) and leaf not in own_stars for leaf in leaves_of(merged)):
            raise Unmatched(_STARS_LEFT)
        return merged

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


class _Unmasking:
    def __init__(self, masker: Masker, dropped_too: bool) -> None:
        self._masker, self._dropped_too = masker, dropped_too

    def merged(self, edited: Any, hidden: Any) -> Any:
        if not secrets_in(hidden):
            return edited
        if isinstance(hidden, Secret):
            return self._secret(edited, hidden)
        if isinstance(edited, str):  # some screens send every field as text
            edited = parsed(edited)
        if isinstance(edited, dict) and isinstance(hidden, dict):
            return self._fields(edited, hidden)
        if isinstance(edited, list) and isinstance(hidden, list):
            return self._items(edited, hidden)
        return edited

    def _secret(self, edited: Any, secret: Secret) -> Any:
        if edited in (secret.shown, str(secret)) and not secret.is_lost:
            return secret.value
        if not isinstance(edited, str):
            return edited
        if edited.startswith("***"):
            raise Unmatched(_STARS_LEFT)
        was, now = parsed(secret.value) if isinstance(secret.value, str) else None, parsed(edited)
        if isinstance(was, dict | list) and isinstance(now, dict | list):  # JSON within a text
            return compact(self.merged(now, self._masker.hidden(plain(was))))
        return edited

    def _fields(self, edited: dict[str, Any], hidden: dict[str, Any]) -> dict[str, Any]:
        merged = {
            name: self.merged(value, hidden[name]) if name in hidden else value
            for name, value in edited.items()
        }
        for name, value in hidden.items() if self._dropped_too else ():
            if isinstance(value, Secret) and self._masker.fields.masking_of(name) == "drop":
                merged.setdefault(name, real(value))
        return merged

    def _items(self, edited: list[Any], hidden: list[Any]) -> list[Any]:
        """An item that is as it was shown is that item, wherever it has been moved."""
        shown = self._masker.displayed(hidden)
        if edited[: len(shown)] == shown:
            return [*real(hidden), *edited[len(shown) :]]
        merged = []
        for at, item in enumerate(edited):
            alike = [real(each) for each, seen in zip(hidden, shown, strict=True) if seen == item]
            in_place = len(edited) == len(shown) and (shown[at] == item or shown[at] not in edited)
            if alike and all(each == alike[0] for each in alike):
                merged.append(alike[0])
            elif in_place:
                merged.append(self.merged(item, hidden[at]))
            elif alike or (isinstance(item, dict) and any(seen not in edited for seen in shown)):
                raise Unmatched(_ITEM_UNCLEAR)
            else:
                merged.append(item)
        return merged


def _has_stars(leaf: Any) -> bool:
    return isinstance(leaf, str) and STARS in leaf
