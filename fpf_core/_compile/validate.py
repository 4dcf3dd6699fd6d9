"""Finds dangling names and contradictions in a map, before anything is compiled."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from graphlib import CycleError, TopologicalSorter

from fpf_core._base.conditions import AFTER_A_CALL, ALWAYS_VISIBLE, is_variable_name
from fpf_core._base.errors import MOST_FAULTS_SHOWN, Fault, KeyPath, unknown
from fpf_core._base.fields import TURN, Floor
from fpf_core._compile.claims import faults_in_claims
from fpf_core._compile.expressions import TAKEN
from fpf_core._compile.requirements import checks_in, evidence_and_name, requirements_in
from fpf_core._declare import logic
from fpf_core._declare.declarations import SECTIONS, Declarations, crossing_id, home
from fpf_core._declare.primitives import (
    CommitmentPrimitive,
    DecisionRule,
    EvidencePrimitive,
    GateCheck,
    TransitionPrimitive,
)

# Fields that name other things: (section, field) -> the section that must hold them.
_REFERENCES = {
    ("roles", "incompatible_with"): "roles",
    ("roles", "specializes"): "roles",
    ("assignments", "role_id"): "roles",
    ("commitments", "moves"): "transitions",
    ("work_plans", "moves"): "transitions",
    ("budgets", "moves"): "transitions",
    ("rules", "moves"): "transitions",
    ("rules", "to"): "transitions",
    ("rules", "exclusive_with"): "rules",
    ("rules", "about"): "evidence",
    ("publications", "sources"): "evidence",
    ("publications", "required_gate_id"): "gates",
    ("transitions", "required_gate_id"): "gates",
    ("transitions", "required_work"): "transitions",
    ("transitions", "allowed_roles"): "roles",
    ("transitions", "authorizer_roles"): "roles",
    ("transitions", "safe_alternatives"): "transitions",
    ("transitions", "publishes"): "publications",
}
# Lists that would mean either "all" or "none" if they were empty.
_NEVER_EMPTY = [
    ("transitions", "from_state"),
    ("transitions", "allowed_roles"),
    ("transitions", "authorizer_roles"),
    ("work_plans", "moves"),
    ("budgets", "moves"),
    ("withhold", "tool"),
    ("withhold", "fields"),
]
_FACT_SECTIONS: dict[type[logic.Fact], str] = {
    logic.EvidenceFresh: "evidence",
    logic.GatePasses: "gates",
    logic.RoleActive: "roles",
    logic.TransitionAvailable: "transitions",
}
# CEL would read a constant with one of these names as something else, and say nothing.
_CEL_WORDS = "true false null bool bytes double int list map null_type string type uint"
_RESERVED = {*ALWAYS_VISIBLE, *AFTER_A_CALL, *_CEL_WORDS.split()}
_NO_NAME = "a condition cannot read this name; use letters, digits and _"


def states_by_context(semantic_map: Declarations) -> dict[str, dict[str, None]]:
    """States are not declared: they are whatever transitions and bridges name."""
    states: dict[str, dict[str, None]] = defaultdict(dict)
    for transition in semantic_map.transitions.values():
        named = [*(transition.from_state or ()), *(b.state for b in transition.to_state or ())]
        states[home(semantic_map, transition.context_id)] |= dict.fromkeys(named)
    for context in semantic_map.contexts.values():
        for bridge in context.bridges_to:
            states[bridge.target_context_id] |= dict.fromkeys(bridge.entry_states)
    return states


class Validator:
    def __init__(
        self, semantic_map: Declarations, from_file: bool, unreadable: Collection[KeyPath]
    ) -> None:
        self._map, self._from_file, self._unreadable = semantic_map, from_file, unreadable
        self._states = states_by_context(semantic_map)
        self._faults: list[Fault] = []

    def faults(self) -> list[Fault]:
        self._references()
        self._variables()
        self._start()
        self._contexts()
        self._evidence()
        self._budgets()
        self._duties()
        self._rules()
        self._tools()
        self._fetched_moves()
        self._withholding()
        for gate in self._map.gates.values():
            self._require(gate.checks, ("gates", gate.gate_id), "a gate needs at least one check")
            self._checks(gate.checks, ("gates", gate.gate_id))
        for transition in self._map.transitions.values():
            self._transition(transition)
            self._tiers(transition)
        self._contents_of_checks()
        self._faults += faults_in_claims(self._map, self._states, self._unreadable)
        return self._faults

    def _require(self, holds: object, path: KeyPath, message: str) -> None:
        if not holds:
            self._faults.append(Fault(path, message))

    def _names(self, names: Iterable[str] | str | None, section: str, path: KeyPath) -> None:
        entries = getattr(self._map, section)
        if section == "evidence" and not self._from_file:
            return  # in Python, evidence that was never registered is the host's to supply
        for at, name in enumerate([names] if isinstance(names, str) else names or ()):
            published = section == "evidence" and name in self._map.publications
            if name not in entries and not published and (section, name) not in self._unreadable:
                # Nobody reads the advice on the thousandth fault, and finding it takes time.
                advised = entries if len(self._faults) < MOST_FAULTS_SHOWN else ()
                message = unknown(SECTIONS[section].noun, name, advised)
                self._faults.append(Fault((*path, at), message))

    def _references(self) -> None:
        for (section, key), target in _REFERENCES.items():
            for entry_id, entry in getattr(self._map, section).items():
                self._names(getattr(entry, key), target, (section, entry_id, key))
        for section, key in _NEVER_EMPTY:
            for entry_id, entry in getattr(self._map, section).items():
                self._require(getattr(entry, key) != (), (section, entry_id, key), "it is empty")
        several = len(self._map.contexts) > 1
        for section in SECTIONS:
            for entry_id, entry in getattr(self._map, section).items():
                context_id = getattr(entry, "context_id", None)
                self._names(context_id, "contexts", (section, entry_id, "context_id"))
                if section == "transitions" and several:
                    message = "context_id is required in a map with several contexts"
                    self._require(context_id, (section, entry_id), message)

    def _variables(self) -> None:
        """Constants, definitions and evidence are all read by name, so no two may share one."""
        settings = self._map._settings
        evidence_ids = {*self._map.evidence, *self._map.publications}
        owners = dict.fromkeys(self._map.evidence, "evidence")
        owners |= dict.fromkeys(self._map.publications, "publications")
        for section, names in (("constants", settings.constants), ("define", settings.define)):
            for name in names or ():
                self._require(name not in _RESERVED, (section, name), TAKEN)
                if owners.setdefault(name, section) != section:
                    self._clash(name, section, owners[name])
        taken = _RESERVED | owners.keys()
        for name in settings.define or ():
            self._require(is_variable_name(name) or name in _RESERVED, ("define", name), _NO_NAME)
        for path, written in requirements_in(self._map):
            evidence_id, name = evidence_and_name(written, evidence_ids)
            if path[0] == "publications":  # its sources go by their ids
                continue
            if name == written:
                self._names(evidence_id, "evidence", path)
                self._require(name not in (settings.define or ()), path, TAKEN)
            else:
                self._require(name not in taken, path, TAKEN)
                self._require(is_variable_name(name) or name in taken, path, _NO_NAME)

    def _clash(self, name: str, section: str, other: str) -> None:
        """It names both entries, since the one to rename may be in another file."""
        self._faults.append(Fault((section, name), f"{TAKEN}, for {other}.{name}"))

    def _start(self) -> None:
        start = self._map._settings.start
        context_id, state = (start.context, start.state) if start else (None, None)
        self._names(context_id, "contexts", ("start", "context"))
        if not self._from_file or self._unreadable:
            return
        if len(self._map.contexts) > 1 and context_id is None:
            self._require(False, ("start",), "say which context is first: start: {context: ...}")
            return
        states = self._states[home(self._map, context_id)]
        if states:
            self._require(state, ("start",), "say which state is first: start: {state: ...}")
            anywhere = any(t.from_state is None for t in self._map.transitions.values())
            if state and state not in states and not anywhere:
                self._require(False, ("start", "state"), unknown("state", state, states))

    def _contexts(self) -> None:
        for context_id, context in self._map.contexts.items():
            crossings: set[str] = set()
            for at, bridge in enumerate(context.bridges_to):
                path, target = ("contexts", context_id, "bridges_to", at), bridge.target_context_id
                self._names(target, "contexts", (*path, "target_context_id"))
                self._require(target != context_id, path, "a bridge leads to another context")
                self._require(bridge.entry_states, path, "a bridge needs at least one entry state")
                for name in (crossing_id(target, state) for state in bridge.entry_states):
                    taken = name in crossings or name in self._map.transitions
                    self._require(not taken, path, f"{name!r} already names another move")
                    crossings.add(name)

    def _evidence(self) -> None:
        for evidence_id, evidence in self._map.evidence.items():
            path = ("evidence", evidence_id)
            self._require(evidence_id not in ALWAYS_VISIBLE, path, TAKEN)
            if evidence_id in self._map.publications:
                self._clash(evidence_id, "evidence", "publications")
            self._reach(evidence, path)
            self._require(
                not (evidence.ask and evidence.awaits), path, "give ask or awaits, not both"
            )
            self._require(
                evidence.floor is not Floor.PUBLICATION,
                (*path, "floor"),
                "this floor ages with its sources; declare it under publications",
            )
            moves = [invalidation.move for invalidation in evidence.invalidated_by]
            self._names(moves, "transitions", (*path, "invalidated_by"))
            for at, source in enumerate(evidence.sources):
                self._require(source.tool, (*path, "sources", at), "a source needs a tool")
                self._require(
                    source.key or not source.each,
                    (*path, "sources", at),
                    "`each` gives many records, so it needs a `key`",
                )
        for publication_id, publication in self._map.publications.items():
            self._require(
                publication.sources.keys().isdisjoint(self._map.publications.keys()),
                ("publications", publication_id, "sources"),
                "a source is evidence, not another publication",
            )

    def _reach(self, evidence: EvidencePrimitive, path: KeyPath) -> None:
        """What `live` and `scope: shared` ask of the other keys."""
        if any(source.fetch is not False for source in evidence.sources):
            problem = "give a source with `fetch`, or ask or awaits, not both"
            self._require(not (evidence.ask or evidence.awaits), path, problem)
        else:
            self._require(not evidence.live, (*path, "live"), "it needs a source with `fetch`")
        if evidence.scope == "shared":
            by_the_clock = evidence.max_age or evidence.floor is Floor.STRUCTURAL
            self._require(
                by_the_clock and not evidence.ttl_steps,
                (*path, "scope"),
                "threads share no turns, so give it `max_age` or `floor: structural`,"
                " and no `ttl_steps`",
            )
            problem = "a value is pinned for one thread, so shared evidence cannot be write_once"
            self._require(not evidence.write_once, (*path, "write_once"), problem)

    def _budgets(self) -> None:
        owners: dict[str, str] = {}
        for name, budget in self._map.budgets.items():
            path = ("budgets", name, "account")
            if budget.scope == "shared":
                owner = owners.setdefault(budget.account or name, name)
                problem = f"{owner} has this account too; one budget can list the moves of both"
                self._require(owner == name, path, problem)
                problem = "threads share no turns, so give a shared budget a duration"
                self._require(budget.window != TURN, ("budgets", name, "window"), problem)
            else:
                self._require(not budget.account, path, "an account needs `scope: shared`")

    def _duties(self) -> None:
        for name, commitment in self._map.commitments.items():
            if commitment.after or commitment.met_by:
                self._obligation(commitment, ("commitments", name))
            else:
                self._require(
                    commitment.required_evidence or commitment.modality not in ("must", "should"),
                    ("commitments", name),
                    f"a {commitment.modality} without required_evidence could never be unmet",
                )
            self._require(
                name not in self._map.work_plans, ("commitments", name), "a work plan has this id"
            )
        self._endless_calls()

    def _endless_calls(self) -> None:
        """The guard makes an owed call with no model to stop it, so none may leave itself owed."""
        opened_by, made_by = {}, defaultdict(list)
        for name, each in self._map.commitments.items():
            if each.after and each.met_by and each.met_by.tool and each.met_by.call is not False:
                moves = map(self._map.transitions.get, () if each.after.when else each.after.move)
                opened_by[name] = [tool for m in moves if m and not m.when for tool in m.tool]
                made_by[each.met_by.tool[0]].append(name)
        after = {n: [o for tool in tools for o in made_by[tool]] for n, tools in opened_by.items()}
        try:
            TopologicalSorter(after).prepare()
        except CycleError as error:
            cycle = error.args[1]
            problem = f"the guard would make these calls for ever: {', then '.join(cycle)}"
            self._require(False, ("commitments", cycle[0], "met_by", "call"), problem)

    def _obligation(self, commitment: CommitmentPrimitive, path: KeyPath) -> None:
        after, met_by = commitment.after, commitment.met_by
        if not (after and met_by):
            self._require(False, path, "`after` and `met_by` go together")
            return
        self._names(after.move, "transitions", (*path, "after", "move"))
        self._require(after.move, (*path, "after", "move"), "it is empty")
        self._require(met_by.tool, (*path, "met_by", "tool"), "it is empty")
        problem = "give both `after` and `met_by` a `key`, or neither"
        self._require((after.key is None) == (met_by.key is None), path, problem)
        problem = "an owed call is always a must"
        self._require(commitment.modality == "must", (*path, "modality"), problem)
        for key in ("moves", "required_evidence", "when"):
            problem = "it does not go with `after`, which has a `move` and a `when` of its own"
            self._require(not getattr(commitment, key), (*path, key), problem)

    def _hint(self, rule: DecisionRule, path: KeyPath) -> None:
        self._require(rule.kind == "hint", (*path, "about"), "only a hint is `about` evidence")
        self._require(rule.description or rule.label, path, "give the hint a `description` to tell")
        for key in ("moves", "exclusive_with"):
            problem = "it does not go with `about`: the hint comes with a record, not a move"
            self._require(not getattr(rule, key), (*path, key), problem)

    def _withholding(self) -> None:
        for name, entry in self._map.withhold.items():
            for at, tool in enumerate(entry.tool):
                is_a_glob = any(mark in tool for mark in "*?[")
                self._require(not is_a_glob, ("withhold", name, "tool", at), "name each tool")
            for written, key in entry.until.items():
                evidence = self._map.evidence.get(written)
                if key is None and evidence and evidence.sources:
                    self._require(
                        not all(source.key for source in evidence.sources),
                        ("withhold", name, "until"),
                        f'{written} has keys, so say which: {{{written}: args.id}}, or "*" for any',
                    )

    def _fetched_moves(self) -> None:
        """The guard makes a lookup whenever it must, so one may change nothing that it judges."""
        declared = self._map
        evidence = declared.evidence.values()
        fetched = {t for e in evidence for s in e.sources if s.fetch is not False for t in s.tool}
        for name, move in declared.transitions.items():
            if move.read_only and not fetched.isdisjoint(move.tool):
                shared = [b for b in declared.budgets.values() if b.scope == "shared"]
                effects = {
                    "change the state": move.to_state,
                    "publish": move.publishes,
                    "drop evidence": any(
                        d.move == name for e in evidence for d in e.invalidated_by
                    ),
                    "be a step of a plan": any(
                        name in p.moves for p in declared.work_plans.values()
                    ),
                    "spend a shared budget": any(name in budget.moves for budget in shared),
                }
                for effect in filter(effects.get, effects):
                    problem = f"the guard fetches with this move, so it may not {effect}"
                    self._require(False, ("transitions", name, "read_only"), problem)

    def _rules(self) -> None:
        states = {state for named in self._states.values() for state in named}
        start = self._map._settings.start
        for rule_id, rule in self._map.rules.items():
            path = ("rules", rule_id)
            routes = rule.kind == "route"
            self._require(routes == bool(rule.to), path, "a route, and only a route, has a `to`")
            if rule.about:
                self._hint(rule, path)
            for fact in logic.facts_in(rule.condition):
                section = _FACT_SECTIONS.get(type(fact))
                if section:
                    self._names(fact.subject, section, (*path, "condition"))
                elif isinstance(fact, logic.IsState) and not self._unreadable:
                    known = fact.subject in states or (start and fact.subject == start.state)
                    if not known:
                        message = unknown("state", fact.subject, sorted(states))
                        self._require(False, (*path, "condition"), message)

    def _checks(self, checks: Sequence[GateCheck], owner: KeyPath) -> None:
        seen: set[str] = set()
        for check in checks:
            path = (*owner, "checks", check.check_id)
            self._require(check.check_id not in seen, path, "this check's id is repeated")
            seen.add(check.check_id)

    def _contents_of_checks(self) -> None:
        for path, check in checks_in(self._map):
            self._require(check.any_of != (), (*path, "any_of"), "it is empty")
            self._require(check.all_of != (), (*path, "all_of"), "it is empty")
            can_fail = any(t is not None for t in (check.condition, check.any_of, check.all_of))
            problem = "a check needs a condition or required_evidence"
            self._require(can_fail or check.required_evidence, path, problem)
            problem = "it is told when a condition fails, and there is none"
            self._require(can_fail or check.explain is None, (*path, "explain"), problem)
            self._not_both(check.required_evidence, check.optional_evidence, path)

    def _not_both(self, required: Collection[str], optional: Iterable[str], path: KeyPath) -> None:
        for name in optional:
            problem = f"it is required too; for another key, write `{name} as NAME`"
            self._require(name not in required, (*path, "optional_evidence", name), problem)

    def _tiers(self, transition: TransitionPrimitive) -> None:
        for at, tier in enumerate(transition.approval):
            path = ("transitions", transition.transition_id, "approval", at, "roles")
            self._names(tier.roles, "roles", path)
            self._require(tier.roles != (), path, "it is empty")

    def _transition(self, transition: TransitionPrimitive) -> None:
        path = ("transitions", transition.transition_id)
        self._checks(transition.checks, path)
        problem = "it says which calls of a tool are this move, and there is no `tool`"
        self._require(transition.tool or transition.when is None, (*path, "when"), problem)
        self._not_both(transition.required_evidence, transition.optional_evidence, path)
        self._require(
            all(branch.when for branch in (transition.to_state or ())[:-1]),
            (*path, "to_state"),
            "every branch but the last needs a `when`",
        )

    def _tools(self) -> None:
        """In one state a tool belongs to at most one transition, unless each has a `when`."""
        owners: dict[tuple[str, str], dict[str | None, str]] = defaultdict(dict)
        transitions = self._map.transitions
        # Those with a `when` come last, and take no place that another of them could want.
        for move_id, transition in sorted(transitions.items(), key=lambda t: bool(t[1].when)):
            for tool in dict.fromkeys(transition.tool):
                taken = owners[home(self._map, transition.context_id), tool]
                states: Sequence[str | None] = transition.from_state or [None]
                rivals = (taken[s] for s in (transition.from_state or taken) if s in taken)
                rival = taken.get(None) or next(rivals, None)
                if rival:
                    message = f"{tool!r} already belongs to {rival!r} in the same state"
                    advice = f"; give {rival!r} a `when` too" if transition.when else ""
                    self._require(False, ("transitions", move_id, "tool"), message + advice)
                if not transition.when:
                    taken |= dict.fromkeys(states, move_id)
