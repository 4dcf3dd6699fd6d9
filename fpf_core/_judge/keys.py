"""The keys that records and charges are kept under."""

import json
from typing import Any

from fpf_core._base.conditions import Unevaluable
from fpf_core._base.json import canonical, plain
from fpf_core._base.secret import Secret

MAX_KEY_CHARS = 2**16


class Unusable(Unevaluable):
    """An expression gave a value of no use. The message is in our words, so a model may read it."""


def key_text(key: Any) -> str:
    """A key as it is stored. Raises `Unusable` if it is not a scalar or a map."""
    if type(key) is str and key.isalnum() and len(key) < MAX_KEY_CHARS - 1:  # as most ids are
        return f'"{key}"'
    try:
        key = plain(key)
    except ValueError as error:
        raise Unusable(str(error)) from None
    if key is None or isinstance(key, list):
        raise Unusable(f"a key is a scalar or a map, not {'null' if key is None else 'a list'}")
    text = canonical(key)
    if len(text) > MAX_KEY_CHARS:
        raise Unusable(f"the key is longer than {MAX_KEY_CHARS:,} characters")
    return text


def stored_keys(value: Any) -> tuple[list[str], dict[str, str]]:
    """One key or a list of them, as stored. Raises `Unusable`.

    With them comes, for each secret among them, the key that a tool gives if it does not hide it.
    """
    texts, clear = [], {}
    for key in value if isinstance(value, list) else [value]:
        texts.append(key_text(key))
        if type(key) is Secret:
            clear[texts[-1]] = key_text(key.value)
    return texts, clear


def key_value(text: str) -> Any:
    """The key that `key_text` made this of. Most are plain text, which needs no parser."""
    return text[1:-1] if text[0] == '"' and "\\" not in text else json.loads(text)
