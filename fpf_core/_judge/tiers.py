"""Which of a move's tiers apply to a call, and what they want of a request."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from fpf_core._base.conditions import Undecided, Unevaluable
from fpf_core._base.fields import RISK_LEVELS
from fpf_core._compile.program import APPROVER, Move, Tier
from fpf_core._declare.approval import ANSWERS, Answer
from fpf_core._judge.case import Case
from fpf_core._judge.requests import Person, Quorum, Request, Test, passes, tallied

GUARD = "speech_act_validity"

# All that a model is told of a yes that falls short, since who may give one is an expression.
UNAPPROVED = "it is not approved yet"

_NEEDS = "needs a person's yes"
_RISKY = RISK_LEVELS[RISK_LEVELS.index("high") :]


def find_reasons_to_ask(case: Case, move: Move) -> None:
    risk = case.at.memory.risk_level
    if move.bridge and not move.bridge.substitution_license and risk in _RISKY:
        case.escalate(GUARD, move.id, f"the bridge is unlicensed, and the risk is {risk}")
    for tier in move.tiers:
        needs = _NEEDS if tier.count == 1 else f"needs a yes from {tier.count} people"
        try:
            if tier.when and not tier.when.test(case.lookup):
                continue
            words = tier.description or (tier.when and tier.when.source)
            why = f": {words}" if words else ""
        except Undecided:
            case.wait(GUARD, "authorization")
            continue
        except Unevaluable as error:
            why = f", as the rule failed: {error}"
            why += f" ({tier.description})" if tier.description else ""
        case.tiers += (tier,)
        case.escalate(GUARD, tier.id, needs + why, needs if why else None)


def tiers_for(case: Case, request: Request | None = None) -> list[Tier]:
    """Those that apply now, and those that did when people were asked: a request never shrinks."""
    move = case.move
    if move is None:
        return []
    ids = {tier.id for tier in case.tiers} | {q.tier for q in (request.quorums if request else ())}
    tiers = [tier for tier in move.tiers if tier.id in ids]
    # Whatever the reason to ask, someone must say yes, and one of any `authorizer_roles` must.
    roles = move.authorizer_roles or ()
    if not tiers or (roles and all(tier.roles != roles for tier in tiers)):
        tiers.append(Tier(id=move.id, roles=roles))
    return tiers


def counted(case: Case, request: Request) -> Request:
    """The request with what it wants, and whose yeses count, as things stand now."""
    request = replace(
        request,
        quorums=tuple(_quorum(case, tier) for tier in tiers_for(case, request)),
        actor=case.at.memory.actor,
        self_approval=case.move is None or case.move.self_approval,
    )
    return tallied(request, on_the_case(case)) if request.votes else request


def on_the_case(case: Case) -> Test:
    conditions = {tier.id: tier.approver_if for tier in (case.move.tiers if case.move else ())}

    def test(quorum: Quorum, person: Person) -> bool:
        condition = conditions.get(quorum.tier)
        return condition is None or passes(condition, person, case.lookup)

    return test


def allowed_by(tiers: Sequence[Tier]) -> tuple[Answer, ...]:
    """Anyone may always say no."""
    lists = [tier.allow for tier in tiers if tier.allow]
    return tuple(a for a in ANSWERS if a == "reject" or all(a in allowed for allowed in lists))


def deadline_of(case: Case, earlier: Request | None) -> float | None:
    """A call that is edited or asked about again gets no more time than it had."""
    times = [case.at.time + tier.expires for tier in case.tiers if tier.expires]
    lapses = [evidence.lapse_of(record, case.at) for evidence, _, record in case.relied_on]
    shown = earlier.expires_at if earlier else None
    return min((time for time in (*times, *lapses, shown) if time is not None), default=None)


def _quorum(case: Case, tier: Tier) -> Quorum:
    implied = case.at.program.implied_roles if tier.roles else {}
    return Quorum(
        tier=tier.id,
        roles=tier.roles,
        holders=tuple(role for role in sorted(implied) if implied[role].intersection(tier.roles)),
        count=tier.count,
        description=tier.description,
        approver_if=tier.approver_if_text,
        values=_pinned(case, tier.approver_if_paths),
    )


def _pinned(case: Case, paths: Sequence[tuple[str, ...]]) -> dict[str, Any]:
    """Of each variable, only the fields that are read: the rest has no place in the ledger."""
    values = {}
    for name in dict.fromkeys(path[0] for path in paths if path[0] not in (APPROVER, "now")):
        with suppress(Undecided):
            values[name] = _part(case.lookup(name), [p[1:] for p in paths if p[0] == name])
    return case.at.masker.hidden(values) if case.at.program.sensitive else values


def _part(value: Any, paths: Iterable[tuple[str, ...]]) -> Any:
    paths = list(paths)
    if () in paths or not isinstance(value, dict):
        return value
    fields = dict.fromkeys(path[0] for path in paths if path[0] in value)
    return {name: _part(value[name], (p[1:] for p in paths if p[0] == name)) for name in fields}
