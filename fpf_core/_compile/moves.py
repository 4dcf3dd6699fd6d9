"""Gathers on each move everything in the map that bears on it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from decimal import Decimal
from typing import Protocol, TypeVar

from fpf_core._base.errors import Fault, KeyPath, unknown
from fpf_core._base.syntax import paths_in
from fpf_core._compile.checks import checks_of, commitment_of, gate_of, invariants_of
from fpf_core._compile.conversation import conditions_of, obligations_of
from fpf_core._compile.expressions import OF_A_CALL, VALUE, Bound, Expressions
from fpf_core._compile.program import APPROVER, Cap, Drop, Move, Opening, Provenance, Question, Tier
from fpf_core._declare.content import fields_in
from fpf_core._declare.declarations import Declarations, crossing_id, home
from fpf_core._declare.origins import USER_MESSAGE, rule_of
from fpf_core._declare.primitives import (
    After,
    ApprovalTier,
    Budget,
    CommitmentPrimitive,
    DecisionRule,
    Invalidation,
    TransitionPrimitive,
    WorkPlanPrimitive,
)

Passages = tuple[str, ...]


class _HasContext(Protocol):
    @property
    def context_id(self) -> str | None: ...


_Placed = TypeVar("_Placed", bound=_HasContext)
_Bearing = TypeVar("_Bearing", CommitmentPrimitive, DecisionRule, WorkPlanPrimitive, Budget)


def within(context_id: str, entries: Iterable[_Placed]) -> list[_Placed]:
    """What names no context belongs to them all."""
    return [entry for entry in entries if entry.context_id in (None, context_id)]


def _by_move(entries: Iterable[_Bearing]) -> dict[str | None, list[_Bearing]]:
    """Index by move. What names no move bears on them all, and is kept under None."""
    index: dict[str | None, list[_Bearing]] = defaultdict(list)
    for entry in entries:
        for move_id in dict.fromkeys(entry.moves or [None]):
            index[move_id].append(entry)
    return index


class MoveCompiler:
    def __init__(self, declared: Declarations, expressions: Expressions) -> None:
        self._map, self._expressions, self._compile = declared, expressions, expressions.compile
        self._commitments = _by_move(c for c in declared.commitments.values() if not c.after)
        self._plans = _by_move(declared.work_plans.values())
        self._rules = _by_move(rule for rule in declared.rules.values() if not rule.about)
        self._budgets = _by_move(declared.budgets.values())
        self.obligations = obligations_of(declared, expressions)
        self._openers: dict[str, list[tuple[str, After]]] = defaultdict(list)
        for name, commitment in declared.commitments.items():
            if commitment.after and name in self.obligations:
                for move_id in dict.fromkeys(commitment.after.move):
                    self._openers[move_id].append((name, commitment.after))
        self._work = {move for t in declared.transitions.values() for move in t.required_work}
        self._drops: dict[str, list[tuple[str, int, Invalidation]]] = defaultdict(list)
        for evidence_id, evidence in declared.evidence.items():
            for at, invalidation in enumerate(evidence.invalidated_by):
                self._drops[invalidation.move].append((evidence_id, at, invalidation))
        self._invariants = {
            context_id: tuple(invariants_of(context, expressions))
            for context_id, context in declared.contexts.items()
        }

    def move(self, transition: TransitionPrimitive) -> Move:
        declared, expressions = self._map, self._expressions
        move_id, context_id = transition.transition_id, home(declared, transition.context_id)
        path = ("transitions", move_id)
        bound: Bound = {}
        needs = expressions.needs(transition.required_evidence, (*path, "required_evidence"), bound)
        optional = (*path, "optional_evidence")
        needs += expressions.needs(transition.optional_evidence, optional, bound, optional=True)
        gate_ids = transition.required_gate_id or ()
        publication = declared.publications.get(transition.publishes or "")
        if publication:
            sources = ("publications", publication.publication_id, "sources")
            needs += expressions.needs(publication.sources, sources, bound)
            gate_ids += publication.required_gate_id or ()
        gates = [gate_of(declared, name, bound, expressions) for name in dict.fromkeys(gate_ids)]
        gates.append(tuple(checks_of(transition.checks, path, bound, expressions)))
        after = [*bound, *OF_A_CALL]
        commitments = self._commitments[move_id] + within(context_id, self._commitments[None])
        rules = self._rules[move_id] + within(context_id, self._rules[None])
        rules = [rule for rule in rules if rule.to != move_id]
        move = Move(
            id=move_id,
            context_id=context_id,
            label=transition.description or transition.label,
            from_states=transition.from_state,
            branches=tuple(
                (self._compile(branch.when, (*path, "to_state", at, "when"), after), branch.state)
                for at, branch in enumerate(transition.to_state or ())
            ),
            tools=transition.tool,
            failed_if=self._compile(transition.failed_if, (*path, "failed_if"), after),
            allowed_roles=transition.allowed_roles,
            invariants=self._invariants.get(context_id, ()),
            needs=needs,
            checks=tuple(check for gate in gates for check in gate),
            commitments=tuple(
                commitment_of(c, bound, expressions) for c in commitments if c.modality != "may"
            ),
            required_work=transition.required_work,
            plans=tuple(self._plans[move_id]),
            rules=tuple(rules),
            tests=conditions_of(rules, bound, expressions),
            caps=tuple(self._cap(budget, bound) for budget in self._budgets[move_id]),
            tiers=tuple(_tiers_of(transition, bound, expressions)),
            origins=tuple(_provenances_of(declared, move_id, bound, expressions)),
            authorizer_roles=transition.authorizer_roles,
            self_approval=transition.self_approval,
            alternatives=transition.safe_alternatives,
            drops=tuple(self._drop(*entry, after) for entry in self._drops[move_id]),
            publication=publication,
            leaves_work_record=move_id in self._work,
            when=self._compile(transition.when, (*path, "when")),
            read_only=transition.read_only,
            idempotent=transition.idempotent,
            confirm=self._question(transition, bound),
            tell_user=self._expressions.sentence(transition.tell_user, (*path, "tell_user"), after),
            opens=tuple(self._opening(*entry, after) for entry in self._openers[move_id]),
        )
        citations = _citations_of(declared, move)
        return replace(move, citations=citations) if citations else move

    def crossings(self, context_id: str) -> Iterator[Move]:
        context = self._map.contexts.get(context_id)
        rules = within(context_id, self._rules[None])
        for bridge in context.bridges_to if context else ():
            for state in bridge.entry_states:
                yield Move(
                    id=crossing_id(bridge.target_context_id, state),
                    context_id=context_id,
                    label=f"Cross to {bridge.target_context_id}",
                    branches=((None, state),),
                    bridge=bridge,
                    invariants=self._invariants[context_id],
                    rules=tuple(rules),
                    tests=conditions_of(rules, (), self._expressions),
                )

    def _cap(self, budget: Budget, bound: Bound) -> Cap:
        path = ("budgets", budget.budget_id)
        amount = self._compile(budget.sum, (*path, "sum"), bound)
        key = self._compile(budget.key, (*path, "key"), bound)
        hides = self._expressions.may_be_withheld(budget.sum, budget.key, budget.max)
        if isinstance(budget.max, float):
            return Cap(budget, Decimal(str(budget.max)), amount, key, hides)
        limit = self._compile(budget.max, (*path, "max"), bound)
        return Cap(budget, limit or Decimal(0), amount, key, hides)

    def _question(self, transition: TransitionPrimitive, bound: Bound) -> Question | None:
        confirm, path = transition.confirm, ("transitions", transition.transition_id, "confirm")
        if confirm is None:
            return None
        say = self._expressions.sentence(confirm.say, (*path, "say"), bound)
        when = self._compile(confirm.when, (*path, "when"), bound)
        return Question(say, when) if say else None

    def _opening(self, name: str, after: After, bound: list[str]) -> Opening:
        path = ("commitments", name, "after")
        key = self._compile(after.key, (*path, "key"), bound)
        when = self._compile(after.when, (*path, "when"), bound)
        return Opening(self.obligations[name], key, when)

    def _drop(self, evidence_id: str, at: int, drop: Invalidation, bound: list[str]) -> Drop:
        path = ("evidence", evidence_id, "invalidated_by", at)
        key = self._expressions.key(evidence_id, drop.key, (*path, "key"), bound)
        when = self._compile(drop.when, (*path, "when"), bound)
        reads = {name for part in (key, when) if part for name in part.reads}
        return Drop(evidence_id, key, when, reads_the_result=not reads.isdisjoint(OF_A_CALL))


def _tiers_of(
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


def _provenances_of(
    declared: Declarations, move_id: str, bound: Bound, expressions: Expressions
) -> Iterator[Provenance]:
    for source, written in declared.transitions[move_id].origins.items():
        path = ("transitions", move_id, "origins", source)
        rule = rule_of(written)
        origins = rule.from_
        names = [origin for origin in origins if isinstance(origin, str)]
        conditions = [
            expressions.compile(origin["when"], (*path, at, "when"), [*bound, VALUE])
            for at, origin in enumerate(origins)
            if isinstance(origin, Mapping)
        ]
        for name in names:
            expressions.faults += _faults_of(name, (*path, origins.index(name)), declared)
        values = expressions.compile(source, path, bound)
        if values:
            read = [each.path for each in expressions.inputs(source, bound)]
            yield Provenance(
                values=values,
                arguments=tuple(path[1] for path in read if path[0] == "args" and path[1:]),
                user_message=USER_MESSAGE in names,
                evidence=tuple(expressions.evidence[n] for n in names if n in declared.evidence),
                constants=tuple(name for name in names if name in expressions.constants),
                conditions=tuple(filter(None, conditions)),
                by_digits=rule.compare == "digits",
                refuses=rule.otherwise == "refuse",
            )


def _faults_of(name: str, path: KeyPath, declared: Declarations) -> Iterator[Fault]:
    constants = declared._settings.constants or {}
    evidence = declared.evidence.get(name)
    if name == USER_MESSAGE:
        if evidence or name in constants:
            yield Fault(path, f"this means the user's own words; give your {name} another name")
    elif evidence:
        if evidence.sources and not any(source.key for source in evidence.sources):
            yield Fault(
                path, f"a value is looked for among the keys of {name}, and it has no `key`"
            )
    elif name not in constants:
        yield Fault(path, unknown("origin", name, [USER_MESSAGE, *declared.evidence, *constants]))
    elif not isinstance(constants[name], list | tuple | set | frozenset):
        yield Fault(path, f"the constant {name} is not a list")


def _citations_of(declared: Declarations, move: Move) -> Mapping[str, Passages]:
    """By the id that a blocker gives as its `rule`."""
    found: dict[str, Passages] = {}
    for rule, passages in _cited(declared, move):
        if passages:
            found[rule] = tuple(dict.fromkeys([*found.get(rule, ()), *passages]))
    return found


def _cited(declared: Declarations, move: Move) -> Iterator[tuple[str, Passages]]:
    transition = declared.transitions[move.id]
    yield move.id, transition.cites
    yield "confirm", transition.confirm.cites if transition.confirm else ()
    for name in {need.evidence.id for need in move.all_needs()}:
        yield name, _within(declared.evidence.get(name) or declared.publications.get(name))
    for name in move.allowed_roles or ():
        yield "allowed_roles", _within(declared.roles.get(name))
    gates = {check.gate_id for check in move.checks}
    for gate in (gate for name, gate in declared.gates.items() if name in gates):
        yield from ((check.check_id, _within(check) or gate.cites) for check in gate.checks)
    yield from ((check.check_id, _within(check)) for check in transition.checks)
    context = declared.contexts.get(move.context_id)
    for at, invariant in enumerate(context.invariants if context else ()):
        yield f"{move.context_id}.invariants.{at}", invariant.cites
    for at, tier in enumerate(transition.approval):
        yield f"{move.id}.approval[{at}]", tier.cites
    for source, written in transition.origins.items():
        yield " ".join(source.split()), rule_of(written).cites
    yield from ((check.id, declared.commitments[check.id].cites) for check in move.commitments)
    yield from ((plan.plan_id, plan.cites) for plan in move.plans)
    yield from ((rule.rule_id, rule.cites) for rule in move.rules)
    yield from ((cap.budget.budget_id, cap.budget.cites) for cap in move.caps)


def _within(entry: object) -> Passages:
    """What an entry cites, with all that its branches do."""
    if not (getattr(entry, "any_of", None) or getattr(entry, "all_of", None)):
        return getattr(entry, "cites", ())
    return tuple(text for _, part in fields_in(entry) for text in getattr(part, "cites", ()))
