"""Compiles all that a transition says about asking a person into tiers."""

from collections.abc import Iterator
from dataclasses import replace

from fpf_core._base.errors import KeyPath
from fpf_core._base.syntax import paths_in
from fpf_core._compile.expressions import APPROVER, Bound, Expressions
from fpf_core._compile.program import Tier
from fpf_core._declare.primitives import ApprovalTier, TransitionPrimitive


def tiers_of(
    transition: TransitionPrimitive, bound: Bound, expressions: Expressions
) -> Iterator[Tier]:
    move_id, rule = transition.transition_id, transition.requires_human_authorization
    path, roles = ("transitions", move_id), transition.authorizer_roles or ()
    if rule is not False:
        where = (*path, "requires_human_authorization")
        when = None if rule is True else expressions.compile(rule, where, bound)
        yield Tier(id=move_id, when=when, roles=roles)
    for at, declared in enumerate(transition.approval):
        tier = Tier(id=f"{move_id}.approval[{at}]", roles=declared.roles or roles)
        yield _with_terms(tier, declared, (*path, "approval", at), bound, expressions)


def _with_terms(
    tier: Tier, declared: ApprovalTier, path: KeyPath, bound: Bound, expressions: Expressions
) -> Tier:
    terms = {} if isinstance(declared.remember, bool) else declared.remember
    test = expressions.compile(declared.approver_if, (*path, "approver_if"), [*bound, APPROVER])
    text = None
    if test and not test.is_python:
        text = expressions.expanded(str(declared.approver_if))
    return replace(
        tier,
        when=expressions.compile(declared.when, (*path, "when"), bound),
        approver_if=test,
        approver_if_text=text,
        approver_if_paths=tuple(p for p in paths_in(text or "") if test and p[0] in test.reads),
        count=declared.count,
        background=declared.background,
        description=" ".join(declared.description.split()),
        allow=declared.allow,
        expires=declared.expires.total_seconds() if declared.expires else None,
        remembers=declared.remember is not False,
        remember_key=expressions.compile(terms.get("key"), (*path, "remember", "key"), bound),
        remember_for=terms["for"].total_seconds() if "for" in terms else None,
    )
