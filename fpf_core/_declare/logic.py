"""Propositions about a state, and the six operators that combine them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fpf_core._base.errors import unknown
from fpf_core._base.fields import Predicate, parse_risk

Truth = bool | None  # None: the facts at hand do not settle it


class Proposition:
    """Something that is true or false of a state."""

    __slots__ = ()


@dataclass(frozen=True, slots=True)
class Fact(Proposition):
    subject: str


class EvidenceFresh(Fact):
    """Some record of this evidence is current."""


class GatePasses(Fact):
    """Every check of this gate passes."""


class RoleActive(Fact):
    """The actor holds this role, or one that specializes it."""


class RiskAbove(Fact):
    """The risk level is strictly higher than this one."""

    def __init__(self, subject: str) -> None:
        super().__init__(parse_risk(subject))


class TransitionAvailable(Fact):
    """This transition starts from the current state, whether or not its guards allow it."""


class IsState(Fact):
    """This is the current state."""


@dataclass(frozen=True, slots=True)
class Test(Proposition):
    """A CEL expression, or a callable, that is true."""

    source: str | Predicate


@dataclass(frozen=True, slots=True)
class Compound(Proposition):
    operator: str
    operands: tuple[Proposition, ...]


def AND(first: Proposition, *rest: Proposition) -> Proposition:
    """True when all of them are."""
    return Compound("and", (first, *rest))


def OR(first: Proposition, *rest: Proposition) -> Proposition:
    """True when any of them is."""
    return Compound("or", (first, *rest))


def NOT(operand: Proposition) -> Proposition:
    """True when the operand is false. What is unknown stays unknown."""
    return Compound("not", (operand,))


def XOR(left: Proposition, right: Proposition) -> Proposition:
    """True when exactly one of the two is."""
    return Compound("xor", (left, right))


def IMPLIES(premise: Proposition, consequence: Proposition) -> Proposition:
    """True unless the premise is true and the consequence is false."""
    return Compound("implies", (premise, consequence))


def IFF(left: Proposition, right: Proposition) -> Proposition:
    """True when both are true, or both are false."""
    return Compound("iff", (left, right))


def any_true(truths: Sequence[Truth]) -> Truth:
    return True if True in truths else None if None in truths else False


def all_true(truths: Sequence[Truth]) -> Truth:
    return False if False in truths else None if None in truths else True


def negated(truth: Truth) -> Truth:
    return None if truth is None else not truth


# Kleene's logic. Each operator has its number of operands (0 for any) and its meaning.
OPERATORS: dict[str, tuple[int, Callable[[Sequence[Truth]], Truth]]] = {
    "and": (0, all_true),
    "or": (0, any_true),
    "not": (1, lambda truths: negated(truths[0])),
    "xor": (2, lambda truths: None if None in truths else truths[0] != truths[1]),
    "implies": (2, lambda truths: any_true([negated(truths[0]), truths[1]])),
    "iff": (2, lambda truths: None if None in truths else truths[0] == truths[1]),
}

FACTS: dict[str, type[Fact]] = {
    "evidence_fresh": EvidenceFresh,
    "gate_passes": GatePasses,
    "role_active": RoleActive,
    "risk_above": RiskAbove,
    "transition_available": TransitionAvailable,
    "is_state": IsState,
}


def truth_of(proposition: Proposition, holds: Callable[[Fact | Test], Truth]) -> Truth:
    if isinstance(proposition, Compound):
        _, combine = OPERATORS[proposition.operator]
        return combine([truth_of(operand, holds) for operand in proposition.operands])
    assert isinstance(proposition, Fact | Test)
    return holds(proposition)


def facts_in(proposition: Proposition) -> Iterator[Fact]:
    return (leaf for leaf in _leaves(proposition) if isinstance(leaf, Fact))


def expressions_in(proposition: Proposition) -> Iterator[Test]:
    return (leaf for leaf in _leaves(proposition) if isinstance(leaf, Test))


def _leaves(proposition: Proposition) -> Iterator[Proposition]:
    if isinstance(proposition, Compound):
        for operand in proposition.operands:
            yield from _leaves(operand)
    else:
        yield proposition


def parse_proposition(spelled: Any) -> Proposition:
    """Read the file's spelling, such as `{and: [{is_state: a}, {not: {role_active: b}}]}`."""
    if isinstance(spelled, Fact | Test):
        return spelled
    if isinstance(spelled, str | bool) or callable(spelled):
        return Test(str(spelled).lower() if isinstance(spelled, bool) else spelled)
    if isinstance(spelled, Compound):
        spelled = {spelled.operator: list(spelled.operands)}
    if not isinstance(spelled, Mapping) or len(spelled) != 1:
        raise ValueError("expected CEL, or one operator or proposition like {role_active: lead}")
    [(name, body)] = spelled.items()
    if name in FACTS:
        if not isinstance(body, str | int):
            raise ValueError(f"{name} takes one name")
        return FACTS[name](str(body))
    if name not in OPERATORS:
        raise ValueError(unknown("operator or proposition", str(name), [*OPERATORS, *FACTS]))
    operands = body if isinstance(body, list | tuple) else [body]
    arity, _ = OPERATORS[name]
    if not operands or arity not in (0, len(operands)):
        raise ValueError(f"{name} takes {arity or 'one or more'} operands, not {len(operands)}")
    return Compound(name, tuple(map(parse_proposition, operands)))
