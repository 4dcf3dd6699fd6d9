"""A person, as the host describes them."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from fpf_core._seam import Person
from fpf_core._seam.values import plain


def person_of(given: Any, wanted: Collection[str] | None = None) -> Person | None:
    """From an id, a mapping or an object. Only the attributes `wanted` are read; None is all."""
    if given is None or isinstance(given, str):
        return Person(given) if given else None
    if isinstance(given, Mapping):
        known = dict(given)
    else:
        public = [name for name in dir(given) if not name.startswith(("_", "model_"))]
        names = ["roles", *(public if wanted is None else wanted)]
        known = {name: getattr(given, name) for name in names if hasattr(given, name)}
        known["id"] = given.id
    identifier, roles = identifier_of(known.pop("id", None)), names_in(known.pop("roles", None))
    attributes = {
        name: value
        for name, value in known.items()
        if (wanted is None or name in wanted) and not callable(value)
    }
    return Person(identifier, tuple(roles), plain(attributes))


def names_in(roles: str | Iterable[str] | None) -> list[str]:
    names = [roles] if isinstance(roles, str) else list(roles or ())
    if not all(isinstance(name, str) for name in names):
        raise TypeError(f"roles are strings, not {names!r}")
    return sorted(names)


def identifier_of(value: Any) -> str | None:
    return None if value is None else str(value)
