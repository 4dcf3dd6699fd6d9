"""The secrets that one conversation knows, and the search for them in other text."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import TypeAdapter, ValidationError

from fpf_core._base.json import compact
from fpf_core._base.secret import LOST, STARS, Secret, is_mask, is_starred, leaves_of, with_leaves

_SHORTEST_SOUGHT = 3
# A shorter secret counts only as a whole word, since it is part of so much by chance.
_SHORTEST_WITHIN_A_WORD = 8
_CUT = "…"
_STORED = TypeAdapter(dict[str, tuple[Any, str]])


class Vault:
    """It only grows, so every copy of a state can share one.

    Most of what it knows comes again with the call. What stored data refers to is `kept`.
    """

    def __init__(self) -> None:
        self.kept: dict[str, Secret] = {}
        self._known: dict[str, Secret] = {}
        self._sought: dict[str, Secret] = {}  # by each way to spell it
        self._lengths: dict[str, frozenset[int]] = {}  # of those, by their first characters

    def know(self, secret: Secret, *, sought: bool = False) -> Secret:
        """A secret that is `sought` is also hidden wherever else its text turns up."""
        if secret.is_lost:
            return secret
        self._known.setdefault(secret, secret)
        for text in _spellings_of(secret.value) if sought else ():
            start = text[:_SHORTEST_SOUGHT]
            self._sought.setdefault(text, secret)
            self._lengths[start] = self._lengths.get(start, frozenset()) | {len(text)}
        return secret

    def keep(self, value: Any) -> None:
        for leaf in leaves_of(value):
            if isinstance(leaf, Secret) and not leaf.is_lost:
                self.kept[leaf] = self.know(leaf)

    def keep_all_sought(self) -> None:
        """For a conversation that goes on with a new vault, whose text may yet repeat these."""
        self.keep([*{*self._sought.values()}.difference(self.kept)])

    def restored(self, value: Any) -> Any:
        """Stored JSON with a secret for each mask. One that is not known here is lost."""
        return with_leaves(value, self._restored)

    def _restored(self, leaf: Any) -> Any:
        if isinstance(leaf, Secret) or not is_mask(leaf):
            return leaf
        return self._known.get(leaf) or Secret.under(leaf, LOST)

    def without_echoes(self, text: str) -> str:
        """The text with each secret that it repeats, or was cut short in, replaced by stars."""
        parts, done = [], 0
        for start in range(len(text) if self._sought else 0):
            if start >= done and text[start : start + _SHORTEST_SOUGHT] in self._lengths:
                end, secret = max(self._echoes_at(text, start), default=(start, None))
                if secret:
                    parts += [text[done:start], secret.shown]
                    done = end
        return "".join([*parts, text[done:]]) if parts else text

    def _echoes_at(self, text: str, start: int) -> Iterator[tuple[int, Secret]]:
        lengths = self._lengths[text[start : start + _SHORTEST_SOUGHT]]
        found = {start + n: self._sought.get(text[start : start + n]) for n in lengths}
        cut = text.find(_CUT, start, start + max(lengths))
        if cut > start:
            begun = (s for whole, s in [*self._sought.items()] if whole.startswith(text[start:cut]))
            found[cut] = next(begun, None)
        for end, secret in found.items():
            is_a_word = not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum())
            if secret and (is_a_word or min(end, len(text)) - start >= _SHORTEST_WITHIN_A_WORD):
                yield end, secret

    def to_json(self, masks: Any) -> dict[str, list[Any]]:
        """Those of the kept secrets that some JSON has the masks of, with their real values."""
        held = (self.kept.get(leaf) for leaf in leaves_of(masks) if is_mask(leaf))
        return {str(secret): [secret.value, secret.shown] for secret in held if secret}

    def take_in(self, stored: Mapping[str, list[Any]]) -> None:
        """Raises `ValueError` for anything that `to_json` did not write."""
        try:
            entries = _STORED.validate_python(stored)
        except ValidationError:
            raise ValueError("the saved secrets are damaged") from None
        for mask, (value, shown) in entries.items():
            if is_mask(mask) and mask not in self.kept:
                secret = Secret.under(mask, value, shown)
                self.kept[mask] = self.know(secret, sought=is_starred(shown) and not secret.is_echo)


def _spellings_of(value: Any) -> set[str]:
    """As it is, and as JSON and Python quote it. Of a list or a mapping, each value."""
    if isinstance(value, list | dict):
        items = value.values() if isinstance(value, dict) else value
        return {text for item in items for text in _spellings_of(item)}
    if value is None or isinstance(value, bool):
        return set()
    text = str(value)
    if len(text) < _SHORTEST_SOUGHT or STARS in text:
        return set()
    quotings = {text, compact(text)[1:-1], repr(text)[1:-1]}
    return quotings | {compact(quoting)[1:-1] for quoting in quotings}
