"""Puts the real values back into arguments that a person was shown with stars, and has edited."""

from typing import Any

from fpf_core._base.json import compact, parsed, plain
from fpf_core._base.masking import Masker
from fpf_core._base.secret import STARS, Secret, leaves_of, real, secrets_in


class Unmatched(ValueError):
    """There is no telling which real value is meant. The message is for the person."""


_STARS_LEFT = "it has stars that stand for no value; leave them as they were, or type the value"
_ITEM_UNCLEAR = "it is not clear which item of a list the hidden values belong to"


def unmasked(masker: Masker, edited: Any, original: Any, *, dropped_too: bool = True) -> Any:
    """What was left as it was shown keeps its value. So does a field that was not shown at all.

    Raises `Unmatched`, so that stars are never taken for a value.
    """
    hidden = masker.hidden(original)
    merged = _Unmasking(masker, dropped_too).merged(edited, hidden)
    own_stars = {leaf for leaf in leaves_of(real(hidden)) if _has_stars(leaf)}
    if any(_has_stars(leaf) and leaf not in own_stars for leaf in leaves_of(merged)):
        raise Unmatched(_STARS_LEFT)
    return merged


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
