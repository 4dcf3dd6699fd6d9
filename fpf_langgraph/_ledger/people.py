"""A person, as the host describes them, and the other names by which a request may know them.

A sign-in proxy calls someone by an opaque subject, where the app has their email. An alias only
ever takes a right away: it shows them to be the actor, or to have voted.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from fpf_core._seam import Person, Request, Shortfall
from fpf_core._seam.values import digest, plain

_ALIASES = "fpf_aliases"  # the attribute that has their digests, so that a vote stores no address


def person_of(given: Any, wanted: Collection[str] | None = None) -> Person | None:
    """From an id, a mapping or an object. Only the attributes `wanted` are read; None is all."""
    if given is None or isinstance(given, str):
        return Person(given) if given else None
    if isinstance(given, Mapping):
        known = dict(given)
    else:
        public = [name for name in dir(given) if not name.startswith(("_", "model_"))]
        names = ["roles", "email", "aliases", *(public if wanted is None else wanted)]
        known = {name: getattr(given, name) for name in names if hasattr(given, name)}
        known["id"] = given.id
    identifier, roles = identifier_of(known.pop("id", None)), names_in(known.pop("roles", None))
    if aliases := aliases_in(known):
        known[_ALIASES] = sorted(set(map(_digest_of, aliases)))
    return Person(identifier, tuple(roles), plain(only(known, wanted)))


def only(attributes: Mapping[str, Any], wanted: Collection[str] | None) -> dict[str, Any]:
    """Return the attributes that a vote may store."""
    return {
        name: value
        for name, value in attributes.items()
        if (wanted is None or name in wanted or name == _ALIASES) and not callable(value)
    }


def aliases_in(attributes: Mapping[str, Any]) -> list[str]:
    aliases = attributes.get("aliases")
    listed = aliases if isinstance(aliases, list | tuple | set | frozenset) else [aliases]
    return [name for name in (attributes.get("email"), *listed) if name and isinstance(name, str)]


def is_the_same(person: Person, other: Person | None) -> bool:
    """Whether they share a name, whatever its case."""
    return other is not None and not _names_of(person).isdisjoint(_names_of(other))


def has_voted(person: Person, request: Request | None) -> bool:
    return request is not None and any(is_the_same(person, vote.by) for vote in request.votes)


def as_known_to(request: Request, person: Person) -> Person:
    """Return the person under the id that the request has for them, if it has one."""
    known = (Person(request.actor), *(vote.by for vote in request.votes if vote.by))
    return replace(person, id=next((k.id for k in known if is_the_same(person, k)), person.id))


def shortfall_of(person: Person, request: Request, now: float) -> Shortfall | None:
    """Say why their yes would not count, under either of their ids."""
    known = as_known_to(request, person)
    shortfall = request.why_not(known, now) if known.id != person.id else None
    return shortfall or request.why_not(person, now)


def names_in(roles: str | Iterable[str] | None) -> list[str]:
    names = [roles] if isinstance(roles, str) else list(roles or ())
    if not all(isinstance(name, str) for name in names):
        raise TypeError(f"roles are strings, not {names!r}")
    return sorted(names)


def identifier_of(value: Any) -> str | None:
    return None if value is None else str(value)


def _names_of(person: Person) -> set[str]:
    return {*person.attributes.get(_ALIASES, ()), *([_digest_of(person.id)] if person.id else ())}


@lru_cache(maxsize=1024)
def _digest_of(name: str) -> str:
    return digest(name.casefold())[:16]
