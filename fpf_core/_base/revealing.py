"""Lets an expression read the real values of secrets, and hides what it makes of them."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from fpf_core._base.secret import LOST, MASK, STARS, Secret, leaves_of, real, with_leaves
from fpf_core._base.vault import Vault

VAULT = "$vault"  # the name under which a case gives its vault; no expression can spell it

Lookup = Callable[[str], Any]


class Revealing:
    """One evaluation. It notes what is read, as a Python function does not say so beforehand."""

    def __init__(self, lookup: Lookup, vault: Vault | None, arguments: Any) -> None:
        self._lookup, self._vault = lookup, vault or Vault()
        # A tool's own types may have secrets in a map that has none. Only arguments are kept then.
        self._is_all_there_is = vault is not None
        if vault is None:
            self._vault.keep(arguments)
        self._read: dict[str, Any] = {}

    def real(self, name: str) -> Any:
        return with_leaves(self._variable(name), self._real)

    def masked(self, name: str) -> Any:
        return with_leaves(self._variable(name), self._masked)

    @property
    def secrets(self) -> list[Secret]:
        """In the variables that have been read."""
        return [leaf for leaf in leaves_of([*self._read.values()]) if isinstance(leaf, Secret)]

    @property
    def has_lost_one(self) -> bool:
        return self._is_all_there_is and any(secret.is_lost for secret in self.secrets)

    def hidden(self, value: Any, from_masks: Any, source: str) -> Any:
        """Compare what the real values gave with what their masks gave, to see what is secret."""
        restored = self._vault.restored(from_masks)
        with suppress(TypeError):  # a lost value cannot be compared
            if with_leaves(restored, self._real) == value:
                return restored
        if isinstance(value, str) and isinstance(from_masks, str):
            sentence = self._filled_in(from_masks, "value")
            if sentence == value:
                return self._vault.know(Secret.of(value, self._filled_in(from_masks, "shown")))
        given = [*leaves_of([from_masks, *self._read.values()])]
        clear = {(type(leaf), leaf) for leaf in given if isinstance(leaf, str | int | float)}
        texts = [source, *(secret.shown for secret in self.secrets)]

        def hide(leaf: Any) -> Any:
            if leaf is None or isinstance(leaf, bool):
                return leaf
            if isinstance(leaf, str | int | float) and (type(leaf), leaf) in clear:
                return leaf
            if isinstance(leaf, str) and any(leaf in text for text in texts):
                return leaf
            return self._secret(leaf)

        return with_leaves(value, hide)

    def as_keys(self, value: Any) -> Any:
        """One key or a list of them, each as a secret whatever it was made of."""
        if isinstance(value, list):
            return [self.as_keys(key) for key in value]
        return value if value is None else self._secret(value, sought=isinstance(value, str | int))

    def _secret(self, value: Any, *, sought: bool = False) -> Secret:
        secret = Secret.of(real(value))
        known: Secret = self._vault.restored(str(secret))
        return self._vault.know(secret if known.is_lost else known, sought=sought)

    def _variable(self, name: str) -> Any:
        if name not in self._read:
            value = self._lookup(name)
            is_data = isinstance(value, str | list | dict)
            self._read[name] = self._vault.restored(value) if is_data else value
        return self._read[name]

    def _real(self, leaf: Any) -> Any:
        if not isinstance(leaf, Secret):
            return leaf
        return str(leaf) if leaf.value is LOST and not self._is_all_there_is else leaf.value

    def _masked(self, leaf: Any) -> Any:
        if not isinstance(leaf, Secret):
            return leaf
        return leaf.value if leaf.is_echo and not leaf.is_lost else str(leaf)

    def _filled_in(self, text: str, part: str) -> str:
        def fill(mask: Any) -> str:
            secret = self._vault.restored(mask[0])
            is_known = isinstance(secret, Secret) and not secret.is_lost
            return str(getattr(secret, part)) if is_known else STARS

        return MASK.sub(fill, text)
