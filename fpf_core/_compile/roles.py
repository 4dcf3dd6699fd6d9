"""What holding some roles amounts to."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from fpf_core._declare.primitives import RolePrimitive


class Standing(NamedTuple):
    roles: frozenset[str]  # those held, and all that they specialize
    conflicts: tuple[tuple[str, str], ...]  # the incompatible pairs among them


def implied_roles(roles: Mapping[str, RolePrimitive]) -> dict[str, frozenset[str]]:
    def implied(role_id: str) -> frozenset[str]:
        names = [role_id]
        for name in names:
            role = roles.get(name)
            if role:
                names += [general for general in role.specializes if general not in names]
        return frozenset(names)

    return {role_id: implied(role_id) for role_id in roles}


def standings(
    implied: Mapping[str, frozenset[str]], incompatible: Mapping[str, Sequence[str]]
) -> Callable[[tuple[str, ...]], Standing]:
    @lru_cache(maxsize=1024)  # every decision asks, and a host binds few different sets of roles
    def standing(held: tuple[str, ...]) -> Standing:
        roles = frozenset(held).union(*(implied.get(role, ()) for role in held))
        pairs = {
            (min(role, other), max(role, other))
            for role in roles
            for other in incompatible.get(role, ())
            if other in roles and other != role
        }
        return Standing(roles, tuple(sorted(pairs)))

    return standing
