"""Turns a map into a `Program`, once, so that deciding a move never searches the map."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from decimal import Decimal
from fnmatch import translate
from typing import TypeVar

from fpf_core._conditions import AFTER_A_CALL, ALWAYS_VISIBLE, Condition, compile_condition
from fpf_core._errors import Fault, KeyPath
from fpf_core._fields import Floor, Predicate
from fpf_core._freshness import EVIDENTIARY, Lifetime, SourcesLifetime
from fpf_core._json import plain
from fpf_core._logic import GatePasses, facts_in
from fpf_core._map import SemanticMap
from fpf_core._outcome import OutcomeKind
from fpf_core._primitives import (
    Budget,
    CommitmentPrimitive,
    DecisionRule,
    EvidencePrimitive,
    GateCheck,
    Invalidation,
    PublicationPrimitive,
    Start,
    TransitionPrimitive,
    WorkPlanPrimitive,
)
from fpf_core._program import (
    NO_CONTEXT,
    Cap,
    Check,
    Context,
    Drop,
    Evidence,
    Move,
    Need,
    Program,
    Source,
    crossing_id,
)
from fpf_core._validate import Validator, home, states_by_context

_Source = str | Predicate | None
_Bearing = TypeVar("_Bearing", CommitmentPrimitive, DecisionRule, WorkPlanPrimitive, Budget)

GUARD_VARIABLES = ("move", "context", "state", "roles", "risk_level")


def compile_map(
    semantic_map: SemanticMap,
    guards: Sequence[Predicate] = (),
    *,
    from_file: bool = False,
    unreadable: Collection[KeyPath] = (),
) -> Program:
    """Raises `MapError`. A file is held to more than Python is: it names its start and evidence."""
    faults = Validator(semantic_map, from_file, unreadable).faults()
    compiler = _Compiler(semantic_map, quiet=() in unreadable)
    program = compiler.program(guards)
    if faults := faults + compiler.faults:
        raise semantic_map._error(list(dict.fromkeys(faults)))
    return program


def _by_move(entries: Mapping[str, _Bearing]) -> dict[str | None, list[_Bearing]]:
    """Index by move. What names no move bears on them all, and is kept under None."""
    index: dict[str | None, list[_Bearing]] = defaultdict(list)
    for entry in entries.values():
        for move_id in dict.fromkeys(entry.moves or [None]):
            index[move_id].append(entry)
    return index


class _Compiler:
    """Carries on past faults and dangling names, so that one error can list them all."""

    def __init__(self, semantic_map: SemanticMap, quiet: bool) -> None:
        self.faults: list[Fault] = []
        self._map, self._quiet = semantic_map, quiet
        self._constants = plain(semantic_map._settings.constants or {})
        acting = {tool for t in semantic_map.transitions.values() for tool in t.tool}
        self._evidence = {i: _evidence(e, acting) for i, e in semantic_map.evidence.items()}
        self._evidence |= {i: self._published(p) for i, p in semantic_map.publications.items()}
        names = {
            *ALWAYS_VISIBLE,
            *AFTER_A_CALL,
            *self._constants,
            *self._evidence,
            *self._required(),
        }
        self._variables = frozenset(
            name for name in names if name.isascii() and name.isidentifier()
        )
        self._commitments = _by_move(semantic_map.commitments)
        self._plans = _by_move(semantic_map.work_plans)
        self._rules = _by_move(semantic_map.rules)
        self._budgets = _by_move(semantic_map.budgets)
        self._work = {m for t in semantic_map.transitions.values() for m in t.required_work}
        self._drops: dict[str, list[tuple[str, int, Invalidation]]] = defaultdict(list)
        for evidence_id, evidence in semantic_map.evidence.items():
            for at, invalidation in enumerate(evidence.invalidated_by):
                self._drops[invalidation.move].append((evidence_id, at, invalidation))
        self._invariants = {i: self._invariants_of(i) for i in semantic_map.contexts}

    def program(self, guards: Sequence[Predicate]) -> Program:
        declared, settings = self._map, self._map._settings
        moves = {move_id: self._move(t) for move_id, t in declared.transitions.items()}
        moves_by_tool = defaultdict(list)
        for move in moves.values():
            for tool in dict.fromkeys(move.tools):
                moves_by_tool[tool].append(move)
        start = settings.start or Start()
        has_start = settings.start or not declared.contexts
        visible = (*ALWAYS_VISIBLE, *GUARD_VARIABLES, *self._constants)
        return Program(
            start_context=home(declared, start.context) if has_start else None,
            start_state=start.state,
            constants=self._constants,
            contexts=self._contexts(moves.values(), start),
            moves=moves,
            moves_by_tool=dict(moves_by_tool),
            sources_by_tool=self._sources(),
            free_tools=re.compile("|".join(map(translate, settings.free_tools)) or "(?!)"),
            failed_if=self._condition(settings.failed_if, ("failed_if",), AFTER_A_CALL[:2]),
            evidence=self._evidence,
            gates=self._standalone_gates(),
            budgets=dict(declared.budgets),
            implied_roles={role_id: self._implied(role_id) for role_id in declared.roles},
            incompatible_roles={
                i: role.incompatible_with
                for i, role in declared.roles.items()
                if role.incompatible_with
            },
            assignments=tuple(declared.assignments.values()),
            custom_guards=[compile_condition(g, visible, self._variables) for g in guards],
        )

    def _required(self) -> Iterable[str]:
        declared = self._map
        for owner in (*declared.transitions.values(), *declared.gates.values()):
            for check in owner.checks:  # type: ignore[attr-defined]
                yield from check.required_evidence
        for transition in declared.transitions.values():
            yield from transition.required_evidence
        for commitment in declared.commitments.values():
            yield from commitment.required_evidence
        for publication in declared.publications.values():
            yield from publication.sources

    def _condition(
        self, source: _Source, path: KeyPath, bound: Iterable[str] = ()
    ) -> Condition | None:
        if source is None:
            return None
        try:
            visible = (*ALWAYS_VISIBLE, *self._constants, *bound)
            return compile_condition(source, visible, self._variables)
        except ValueError as error:
            if not self._quiet:  # with the constants unreadable, every use of one would be a fault
                self.faults.append(Fault(path, str(error)))
            return None

    def _needs(
        self, required: Mapping[str, _Source], path: KeyPath, bound: list[str]
    ) -> tuple[Need, ...]:
        """Compile requirements in order, adding each to what is `bound` for later expressions."""
        needs = []
        for evidence_id, key in required.items():
            evidence = self._evidence.get(evidence_id) or Evidence(evidence_id)
            compiled = None if key == "*" else self._condition(key, (*path, evidence_id), bound)
            needs.append(Need(evidence, compiled, every=key == "*"))
            bound.append(evidence_id)
        return tuple(needs)

    def _checks(
        self, checks: Iterable[GateCheck], owner: KeyPath, bound: list[str]
    ) -> Iterable[Check]:
        for check in checks:
            path = (*owner, "checks", check.check_id)
            when = self._condition(check.when, (*path, "when"), bound)
            # Later expressions see what this one binds, unless it may not be bound or would
            # replace, under another key, a record that they already read.
            rebinds = any(key and name in bound for name, key in check.required_evidence.items())
            private = bool(check.when or check.advisory or rebinds)
            own = list(bound) if private else bound
            needs = self._needs(check.required_evidence, (*path, "required_evidence"), own)
            condition = self._condition(check.condition, (*path, "condition"), own)
            yield Check(
                id=check.check_id,
                complaint=_complaint(check.check_id, check.description or check.label, condition),
                needs=needs,
                when=when,
                condition=condition,
                advisory=check.advisory,
                private=private,
                gate_id=str(owner[1]) if owner[0] == "gates" else None,
            )

    def _gate(self, gate_id: str, bound: list[str]) -> tuple[Check, ...]:
        gate = self._map.gates.get(gate_id)
        return tuple(self._checks(gate.checks, ("gates", gate_id), bound)) if gate else ()

    def _standalone_gates(self) -> dict[str, tuple[Check, ...]]:
        asked = {
            fact.subject
            for rule in self._map.rules.values()
            for fact in facts_in(rule.condition)
            if isinstance(fact, GatePasses)
        }
        used = {g for t in self._map.transitions.values() for g in t.required_gate_id or ()}
        for gate_id in self._map.gates.keys() - asked - used:
            self._gate(gate_id, list(self._evidence))  # compiled only for its faults
        return {gate_id: self._gate(gate_id, []) for gate_id in asked}

    def _commitment(self, commitment: CommitmentPrimitive, bound: list[str]) -> Check:
        name, path = commitment.commitment_id, ("commitments", commitment.commitment_id)
        forbids = commitment.modality.endswith("_not")
        own = list(bound)
        needs = self._needs(commitment.required_evidence, (*path, "required_evidence"), own)
        # A duty's `when` decides whether its evidence is owed; a ban's may read that evidence.
        when = self._condition(commitment.when, (*path, "when"), own if forbids else bound)
        return Check(
            id=name,
            complaint=_complaint(name, commitment.description or commitment.label or "not allowed"),
            needs=needs,
            when=None if forbids else when,
            condition=when if forbids else None,
            advisory=commitment.modality.startswith("should"),
            forbids=forbids,
            private=True,
        )

    def _invariants_of(self, context_id: str) -> tuple[Check, ...]:
        checks = []
        for at, invariant in enumerate(self._map.contexts[context_id].invariants):
            path = ("contexts", context_id, "invariants", at, "condition")
            if condition := self._condition(invariant.condition, path):
                complaint = _complaint("invariant", invariant.description, condition)
                name = f"{context_id}.invariants.{at}"
                checks.append(Check(id=name, complaint=complaint, condition=condition))
        return tuple(checks)

    def _move(self, transition: TransitionPrimitive) -> Move:
        move_id, context_id = transition.transition_id, home(self._map, transition.context_id)
        path = ("transitions", move_id)
        publication = self._map.publications.get(transition.publishes or "")
        bound: list[str] = []
        needs = self._needs(transition.required_evidence, (*path, "required_evidence"), bound)
        gate_ids = transition.required_gate_id or ()
        if publication:
            sources = ("publications", publication.publication_id, "sources")
            needs += self._needs(publication.sources, sources, bound)
            gate_ids += publication.required_gate_id or ()
        checks = [
            check for gate_id in dict.fromkeys(gate_ids) for check in self._gate(gate_id, bound)
        ]
        checks += self._checks(transition.checks, path, bound)
        after = [*bound, *AFTER_A_CALL[:2]]

        def general(entries: Iterable[_Bearing]) -> list[_Bearing]:
            return [e for e in entries if getattr(e, "context_id", None) in (None, context_id)]

        commitments = [*self._commitments[move_id], *general(self._commitments[None])]
        rules = [*self._rules[move_id], *general(self._rules[None])]
        authorization = transition.requires_human_authorization
        return Move(
            id=move_id,
            context_id=context_id,
            label=transition.description or transition.label,
            from_states=transition.from_state,
            branches=tuple(
                (self._condition(branch.when, (*path, "to_state", at, "when"), after), branch.state)
                for at, branch in enumerate(transition.to_state or ())
            ),
            tools=transition.tool,
            failed_if=self._condition(transition.failed_if, (*path, "failed_if"), after),
            allowed_roles=transition.allowed_roles,
            invariants=self._invariants.get(context_id, ()),
            needs=needs,
            checks=tuple(checks),
            commitments=tuple(
                self._commitment(c, bound) for c in commitments if c.modality != "may"
            ),
            required_work=transition.required_work,
            plans=tuple(self._plans[move_id]),
            rules=tuple(rule for rule in rules if rule.to != move_id),
            caps=tuple(self._cap(budget, bound) for budget in self._budgets[move_id]),
            authorization=authorization
            if isinstance(authorization, bool)
            else self._condition(authorization, (*path, "requires_human_authorization"), bound)
            or True,
            authorizer_roles=transition.authorizer_roles,
            self_approval=transition.self_approval,
            alternatives=transition.safe_alternatives,
            drops=tuple(self._drop(*entry, after) for entry in self._drops[move_id]),
            publication=publication,
            leaves_work_record=move_id in self._work,
        )

    def _cap(self, budget: Budget, bound: list[str]) -> Cap:
        path = ("budgets", budget.budget_id)
        amount = self._condition(budget.sum, (*path, "sum"), bound)
        key = self._condition(budget.key, (*path, "key"), bound)
        return Cap(budget, Decimal(str(budget.max)), amount, key)

    def _drop(self, evidence_id: str, at: int, drop: Invalidation, bound: list[str]) -> Drop:
        path = ("evidence", evidence_id, "invalidated_by", at)
        key = self._condition(drop.key, (*path, "key"), bound)
        return Drop(evidence_id, key, self._condition(drop.when, (*path, "when"), bound))

    def _sources(self) -> dict[str, list[Source]]:
        by_tool = defaultdict(list)
        for evidence_id, evidence in self._map.evidence.items():
            for at, source in enumerate(evidence.sources):
                path = ("evidence", evidence_id, "sources", at)
                of_call, of_item = AFTER_A_CALL[:2], AFTER_A_CALL[: 3 if source.each else 2]
                compiled = Source(
                    self._evidence[evidence_id],
                    when=self._condition(source.when, (*path, "when"), of_item),
                    each=self._condition(source.each, (*path, "each"), of_call),
                    key=self._condition(source.key, (*path, "key"), of_item),
                    value=self._condition(source.value, (*path, "value"), of_item),
                    valid_if=self._condition(source.valid_if, (*path, "valid_if"), of_item),
                    failed_if=self._condition(source.failed_if, (*path, "failed_if"), of_call),
                )
                for tool in source.tool:
                    by_tool[tool].append(compiled)
        return dict(by_tool)

    def _contexts(self, moves: Iterable[Move], start: Start) -> dict[str, Context]:
        declared, states = self._map, states_by_context(self._map)
        if start.state:
            states[home(declared, start.context)][start.state] = None
        contexts = {
            context_id: Context(
                declared.contexts.get(context_id),
                states={state: [] for state in states[context_id]},
                crossings=list(self._crossings(context_id)),
                rules=[r for r in declared.rules.values() if r.context_id in (None, context_id)],
                commitments=[
                    c for c in declared.commitments.values() if c.context_id in (None, context_id)
                ],
                plans=[
                    p for p in declared.work_plans.values() if p.context_id in (None, context_id)
                ],
            )
            for context_id in declared.contexts or [NO_CONTEXT]
        }
        for move in moves:
            if context := contexts.get(move.context_id):
                if move.from_states is None:
                    context.anywhere.append(move)
                for state in dict.fromkeys(move.from_states or ()):
                    context.states[state].append(move)
        return contexts

    def _crossings(self, context_id: str) -> Iterable[Move]:
        context = self._map.contexts.get(context_id)
        here = (None, context_id)
        for bridge in context.bridges_to if context else ():
            for state in bridge.entry_states:
                yield Move(
                    id=crossing_id(bridge.target_context_id, state),
                    context_id=context_id,
                    label=f"Cross to {bridge.target_context_id}",
                    branches=((None, state),),
                    bridge=bridge,
                    invariants=self._invariants[context_id],
                    rules=tuple(rule for rule in self._rules[None] if rule.context_id in here),
                )

    def _implied(self, role_id: str) -> frozenset[str]:
        implied = [role_id]
        for name in implied:
            if role := self._map.roles.get(name):
                implied += [general for general in role.specializes if general not in implied]
        return frozenset(implied)

    def _published(self, publication: PublicationPrimitive) -> Evidence:
        name = publication.publication_id
        lifetimes = {
            source: _lifetime(self._map.evidence[source])
            if source in self._map.evidence
            else EVIDENTIARY
            for source in publication.sources
        }
        moves = [i for i, t in self._map.transitions.items() if t.publishes == name]
        return Evidence(name, SourcesLifetime(lifetimes), remedy=f"do {' or '.join(moves) or name}")


def _lifetime(evidence: EvidencePrimitive) -> Lifetime:
    floor = min(evidence.floor, Floor.OPERATIONAL)
    quality = evidence.fidelity * evidence.relevance
    return Lifetime.of(floor, evidence.ttl_steps, evidence.max_age, quality)


def _evidence(evidence: EvidencePrimitive, acting: Collection[str]) -> Evidence:
    tools = dict.fromkeys(tool for source in evidence.sources for tool in source.tool)
    # A write may echo the record, but the model must not be told to write in order to read.
    offered = [tool for tool in tools if tool not in acting] or tools
    if evidence.ask:
        kind, remedy = OutcomeKind.ASK, "a person is asked when you try"
    elif evidence.awaits:
        kind, remedy = OutcomeKind.AWAIT, f"waits for {evidence.awaits}"
    elif evidence.sources:
        kind, remedy = OutcomeKind.COLLECT_EVIDENCE, f"call {' or '.join(offered)}"
    else:
        kind, remedy = OutcomeKind.COLLECT_EVIDENCE, "the host supplies it"
    return Evidence(
        evidence.evidence_id,
        _lifetime(evidence),
        evidence.accept_stale,
        evidence.write_once,
        kind,
        remedy,
        evidence.ask or evidence.awaits,
    )


def _complaint(name: str, description: str, condition: Condition | None = None) -> str:
    if description:
        return f"{name}: {' '.join(description.split())}"
    return (
        f"{name}: needs {condition.source}"
        if condition and not condition.is_python
        else f"{name} fails"
    )
