"""Secrets: values that a condition reads, and that nothing shows, logs or stores."""

import hmac
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, ClassVar, NoReturn, Self

KEY_VARIABLE = "FPF_FINGERPRINT_KEY"
STARS = "*" * 10
MASK = re.compile(r"\*{10}([#~][0-9a-f]{32})?")

_SECRET, _ECHO = "#", "~"
_MASK_CHARS = len(STARS) + 33
_own_key = ContextVar("fingerprint_key", default="")


class Secret(str):
    """Stars and a fingerprint, which together are its *mask*, with the real value attached.

    As text it can be stored, and two are equal when their values are. So code that knows nothing
    of secrets compares, hashes and keys them rightly, and cannot leak one.

    An *echo* is ordinary data that happens to repeat a secret. It is stored as a secret is, but an
    expression gives it in clear, so that choosing a password cannot change some other key.
    """

    in_use: ClassVar[bool] = False  # some tool's own types have secrets, whatever its map says
    value: Any
    shown: str

    def __new__(cls, value: Any) -> Self:
        Secret.in_use = True
        return cls.of(value)

    @classmethod
    def of(cls, value: Any, shown: str = STARS, *, echo: bool = False) -> Self:
        same = int(value) if type(value) is float and value.is_integer() else value
        mark = fingerprint(json.dumps(same, sort_keys=True, default=str))
        mask = f"{STARS}{_ECHO if echo else _SECRET}{mark[:16].hex()}"
        return cls.under(mask, value, shown)

    @classmethod
    def under(cls, mask: str, value: Any, shown: str = STARS) -> Self:
        secret = str.__new__(cls, mask)
        secret.value, secret.shown = value, shown
        return secret

    @property
    def is_echo(self) -> bool:
        return self[len(STARS)] == _ECHO

    @property
    def is_lost(self) -> bool:
        return self.value is LOST

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)  # a pickle leaves the value behind


class _Lost:
    """The value of a secret of which only the mask is left. An expression fails if it looks."""

    def _fail(self, *_: object) -> NoReturn:
        raise TypeError("this value is no longer held")

    __eq__ = __ne__ = __hash__ = __bool__ = __str__ = __format__ = _fail


LOST = _Lost()


def fingerprint(text: str) -> bytes:
    key = os.environ.get(KEY_VARIABLE) or _own_key.get()
    return hmac.digest(key.encode(), text.encode(), "sha256")


@contextmanager
def fingerprints_keyed_by(key: str) -> Iterator[None]:
    """Use this key where the host has set none. Such fingerprints match no other thread's."""
    token = _own_key.set(key)
    try:
        yield
    finally:
        _own_key.reset(token)


def is_mask(value: Any) -> bool:
    return isinstance(value, str) and len(value) == _MASK_CHARS and bool(MASK.fullmatch(value))


def is_starred(value: Any) -> bool:
    """Whether this is what a person is shown of a secret: stars, and at most its last four."""
    return isinstance(value, str) and value.startswith(STARS) and len(value) <= len(STARS) + 4


def secrets_in(value: Any) -> dict[str, Any]:
    """The real value of each secret in some JSON, by its mask."""
    return {leaf: leaf.value for leaf in leaves_of(value) if isinstance(leaf, Secret)}


def has_a_lost_secret(value: Any) -> bool:
    return any(held is LOST for held in secrets_in(value).values())


def revealed(value: Any, secrets: Mapping[str, Any]) -> Any:
    """Put each of these values where its mask stands. Any other secret becomes its mask's text."""
    return with_leaves(
        value, lambda leaf: secrets.get(leaf, str(leaf)) if isinstance(leaf, str) else leaf
    )


def real(value: Any) -> Any:
    """Some JSON with the value of each secret in its place."""
    return with_leaves(value, lambda leaf: leaf.value if isinstance(leaf, Secret) else leaf)


def leaves_of(value: Any) -> Iterator[Any]:
    """All in some JSON that is neither a list nor a mapping, with the mappings' keys."""
    if isinstance(value, list | tuple | dict):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from leaves_of(item)
    else:
        yield value


def with_leaves(value: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(value, list | tuple):
        return [with_leaves(item, change) for item in value]
    if isinstance(value, dict):
        return {change(key): with_leaves(item, change) for key, item in value.items()}
    return change(value)
