"""Secrets: values that a condition reads, and that nothing shows, logs or stores."""

import hmac
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar, Self

STARS = "*" * 10
MASK = re.compile(r"\*{10}(#[0-9a-f]{32})?")


class Secret(str):
    """Stars and a fingerprint, with the real value attached.

    As text it can be shown and stored, and two are equal when their values are. So code that
    knows nothing of secrets compares, hashes and keys them rightly, and cannot leak one.
    """

    in_use: ClassVar[bool] = False  # spares a program with no secrets the search for them
    value: Any

    def __new__(cls, value: Any) -> Self:
        mark = fingerprint(json.dumps(value, sort_keys=True))
        secret = super().__new__(cls, f"{STARS}#{mark[:16].hex()}")
        secret.value, Secret.in_use = value, True
        return secret

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)  # a pickle leaves the value behind


def fingerprint(text: str) -> bytes:
    key = os.environ.get("FPF_FINGERPRINT_KEY", "").encode()
    return hmac.digest(key, text.encode(), "sha256")


def secrets_in(value: Any) -> dict[str, Any]:
    """The real value of each secret in some JSON, by its mask."""
    return {text: text.value for text in _texts_in(value) if isinstance(text, Secret)}


def revealed(value: Any, secrets: Mapping[str, Any]) -> Any:
    """Put each of these values where its mask stands. Any other secret becomes its mask's text."""
    return _with_texts(value, lambda text: secrets.get(text, str(text)))


def concealed(value: Any, public: Any) -> Any:
    """Make a secret of each text in `value` that is not in `public` too."""
    known = set(_texts_in(public))
    return _with_texts(value, lambda text: text if text in known else Secret(text))


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _texts_in(item)


def _with_texts(value: Any, change: Callable[[str], Any]) -> Any:
    if isinstance(value, list):
        return [_with_texts(item, change) for item in value]
    if isinstance(value, dict):
        return {_with_texts(key, change): _with_texts(item, change) for key, item in value.items()}
    return change(value) if isinstance(value, str) else value
