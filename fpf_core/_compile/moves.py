"""Gathers on each move everything in the map that bears on it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from decimal import Decimal
from typing import Protocol, TypeVar

from fpf_core._compile.checks import checks_of, commitment_of, gate_of, invariants_of
from fpf_core._compile.citations import citations_of
from fpf_core._compile.contexts import crossing_id, home
from fpf_core._compile.conversation import conditions_of, obligations_of
from fpf_core._compile.expressions import OF_A_CALL, Bound, Expressions
from fpf_core._compile.origins import provenances_of
from fpf_core._compile.program import Cap, Drop, Move, Opening, Question
from fpf_core._compile.tiers import tiers_of
from fpf_core._declare.declarations import Declarations
from fpf_core._declare.primitives import (
    After,
    Budget,
    CommitmentPrimitive,
    DecisionRule,
    Invalidation,
    TransitionPrimitive,
    WorkPlanPrimitive,
)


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
            tiers=tuple(tiers_of(transition, bound, expressions)),
            origins=tuple(provenances_of(declared, move_id, bound, expressions)),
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
        citations = citations_of(declared, move)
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
