"""What each call reads and writes, and so which parts of the state a question depends on."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from fpf_core._analysis.blur import (
    SOME_KEY,
    Choices,
    banned_by,
    blurred,
    leaves_that_fire,
    reads_data,
    settled,
)
from fpf_core._analysis.dispatch import exclude_each_other
from fpf_core._base.conditions import Condition
from fpf_core._base.freshness import OPERATIONAL, Lifetime, SourcesLifetime
from fpf_core._compile.program import NO_KEY, Check, Move, Need, Program, Source
from fpf_core._declare import logic
from fpf_core._declare.primitives import DecisionRule
from fpf_core._judge.judge import Judge


class Slot(NamedTuple):
    """One variable of an abstract state. A `count` is of a move's successes, for a claim."""

    kind: Literal["evidence", "work", "plan", "budget", "count"]
    name: str
    key: str = NO_KEY


class Position(NamedTuple):
    context: str
    state: str | None

    def __str__(self) -> str:
        return self.state or self.context or "the start"


@dataclass(frozen=True, slots=True, eq=False)
class Call:
    """Something that the model can propose: a move by one of its tools, or a free source."""

    name: str
    tool: str | None
    move: Move | None
    reads: tuple[Slot, ...] = ()
    gains: tuple[Slot, ...] = ()
    costs: tuple[Slot, ...] = ()  # what it may drop, withdraw or spend
    roles: tuple[str, ...] = ()  # those that its rules ask about
    minds_risk: bool = False
    when: Condition | None = None  # its move's, as the map has it
    may_say_absent: bool = False  # even by failing

    def leaves(self, state: str | None) -> bool:
        move = self.move
        return bool(move and (move.bridge or any(to != state for _, to in move.branches)))


class Footprints:
    """A blurred program with its calls, indexed by the slots that they touch."""

    def __init__(self, original: Program) -> None:
        self.original = original
        self.choices = Choices()
        self.program = program = blurred(original, self.choices)
        self.judge = Judge(program)
        assert program.start_context is not None
        self.start = Position(program.start_context, program.start_state)
        self.hindering: set[Slot] = set()  # evidence whose presence can block a move
        self._wanted: set[Slot] = set()  # evidence whose presence may let one through
        self.spendable = {Slot("budget", name) for name in self._bounding_budgets()}
        self._frames = {i: _restricting(c.rules) for i, c in program.contexts.items()}
        self._sourced = {s.evidence.id for ss in program.sources_by_tool.values() for s in ss}

        self.calls = {move: self._calls(move) for move in program.all_moves()}
        self.lookups = [
            self._with_sources(Call(tool, tool, None))
            for tool in program.sources_by_tool
            if tool not in program.moves_by_tool
        ]
        self.providers: dict[Slot, list[Call]] = defaultdict(list)
        self._spenders: dict[Slot, list[Call]] = defaultdict(list)
        for call in (*self.lookups, *(call for calls in self.calls.values() for call in calls)):
            for slot in call.gains:
                self.providers[slot].append(call)
            for slot in call.costs:
                self._spenders[slot].append(call)
        # What can be had anywhere and with no side effect, and the first call that gives it.
        self.free = {
            slot: call
            for call in reversed(self.lookups)
            if self.hindering.isdisjoint((*call.gains, *call.costs))
            for slot in call.gains
        }
        # The guard makes these by itself, in no turn of their own.
        owed = {each.call.tool for each in original.obligations.values() if each.call}
        self._made_by_the_guard = program.fetched_tools | owed
        self.guarded_lookups = [
            call
            for move, calls in self.calls.items()
            for call in calls
            if move.read_only and call.tool in program.fetched_tools
        ]
        self._steering = {
            slot for move, calls in self.calls.items() if move.branches for slot in calls[0].reads
        }

    def moves_at(self, position: Position) -> list[Move]:
        context = self.program.contexts[position.context]
        return [*context.moves_from(position.state), *context.crossings]

    def rules_on(self, move: Move) -> list[DecisionRule]:
        """Those that can stop it."""
        return [*self._frames[move.context_id], *_restricting(move.rules)]

    def is_supplied(self, slot: Slot) -> bool:
        """Whether the host, a person, an event, the guard or another thread can give it at will."""
        if slot.kind != "evidence":
            return False
        evidence = self.program.evidence_named(slot.name)
        if isinstance(evidence.lifetime, SourcesLifetime):
            return False
        # Other threads are no help against a ban that no call lifts.
        others_help = evidence.shared and (slot in self._wanted or self._spenders[slot])
        givers = self.providers[slot]
        if any(others_help or (not c.move and c.tool in self._made_by_the_guard) for c in givers):
            return True
        return bool(evidence.prompt) or slot.name not in self._sourced

    def accepts_stale(self, slot: Slot) -> bool:
        return slot.kind == "evidence" and self.program.evidence_named(slot.name).accept_stale

    def expires(self, slot: Slot) -> bool:
        lifetime = self.lifetime(slot)
        return bool(lifetime.steps or lifetime.seconds)

    def lifetime(self, slot: Slot) -> Lifetime:
        """For a publication, the longest that its sources allow."""
        if slot.kind != "evidence":
            return OPERATIONAL if slot.kind == "work" else Lifetime()
        lifetime = self.program.evidence_named(slot.name).lifetime
        if isinstance(lifetime, Lifetime):
            return lifetime
        sources = lifetime.sources.values()
        return Lifetime(
            max((source.steps for source in sources if source.steps), default=None),
            max((source.seconds for source in sources if source.seconds), default=None),
        )

    def cone(
        self, moves: Iterable[Move], exact: Callable[[Slot], bool], *, lookups: bool = False
    ) -> frozenset[Slot]:
        """The slots that decide where a run can go and whether these moves can fire there.

        What a free tool gives can be had at any time, so it is left out unless `lookups` asks for
        it, or the turn that it takes could let something else go stale.
        """
        seeds = self._steering.union(*(self.calls[move][0].reads for move in moves))
        if not lookups:
            lean = self._closure(seeds, exact, self.free)
            if not any(self.lifetime(slot).steps for slot in lean):
                return lean
        return self._closure(seeds, exact, ())

    def _closure(
        self, seeds: Iterable[Slot], exact: Callable[[Slot], bool], ignored: Collection[Slot]
    ) -> frozenset[Slot]:
        found: set[Slot] = set()
        waiting = list(seeds)
        while waiting:
            slot = waiting.pop()
            if slot not in found and slot not in ignored and not self.is_supplied(slot):
                found.add(slot)
                for call in (*self.providers[slot], *(self._spenders[slot] if exact(slot) else ())):
                    waiting += call.reads
        return frozenset(found)

    def _bounding_budgets(self) -> set[str]:
        """A window passes, a key or a limit varies, an amount can be 0, a person can say yes."""
        original = self.original
        return {
            cap.budget.budget_id
            for move in original.moves.values()
            for cap in move.caps
            if cap.budget.over == "deny"
            and not (cap.budget.window or cap.key)
            and not (cap.amount and reads_data(original, cap.amount))
            and not (isinstance(cap.limit, Condition) and reads_data(original, cap.limit))
        }

    def _calls(self, move: Move) -> list[Call]:
        rules = self.rules_on(move)
        facts = [fact for rule in rules for fact in logic.facts_in(rule.condition)]
        for rule in rules:
            self.hindering.update(*map(self._seen_by, _may_fire(rule.condition)))
        checks = (*move.checks, *move.commitments)
        self.hindering.update(_slots_in(check for check in checks if check.forbids))
        bans = list(slots_of(_bans_in(move.checks)))
        self.hindering.update(bans)

        plans = [Slot("plan", plan.plan_id) for plan in move.plans]
        charged = (Slot("budget", cap.budget.budget_id) for cap in move.caps)
        budgets = [slot for slot in charged if slot in self.spendable]
        # A condition on data is taken to be true, so other optional evidence decides nothing here.
        required = [need for need in move.all_needs() if not need.optional]
        reads = [*slots_of(required), *bans, *plans, *budgets]
        reads += [Slot("work", work) for work in move.required_work]
        reads += [slot for fact in facts for slot in self._seen_by(fact)]
        self._wanted.update(slots_of(required), *map(self._seen_by, facts))
        gains = plans + [Slot("work", move.id)] * move.leaves_work_record
        if move.publication:
            gains.append(Slot("evidence", move.publication.publication_id))
        costs = budgets + [slot for drop in move.drops for slot in _either_key(drop.evidence_id)]
        calls = [
            Call(
                tool or move.id,
                tool,
                move,
                reads=tuple(dict.fromkeys(reads)),
                gains=tuple(gains),
                costs=tuple(costs),
                when=move.when and self.original.moves[move.id].when,
                roles=tuple({f.subject: 0 for f in facts if isinstance(f, logic.RoleActive)}),
                minds_risk=any(isinstance(fact, logic.RiskAbove) for fact in facts),
            )
            for tool in move.tools or [None]
        ]
        return list(map(self._with_sources, calls))

    def _seen_by(self, fact: logic.Fact) -> Iterable[Slot]:
        if isinstance(fact, logic.GatePasses):
            return list(_slots_in(self.program.gates[fact.subject]))
        return _either_key(fact.subject) if isinstance(fact, logic.EvidenceFresh) else ()

    def _with_sources(self, call: Call) -> Call:
        """With what its tool's result may give or withdraw."""
        program = self.original
        sources = program.sources_by_tool.get(call.tool or "", ())
        sources = [source for source in sources if not exclude_each_other(source.when, call.when)]
        gained = [
            source
            for source in sources
            if False not in [settled(program, part) for part in (source.when, source.valid_if)]
            and not settled(program, source.failed_if)
        ]
        withdrawn = [s for s in sources if s.when or s.valid_if or s.value or s.absent_if]
        return replace(
            call,
            gains=(*call.gains, *map(_slot_of, gained)),
            costs=(*call.costs, *map(_slot_of, withdrawn)),
            may_say_absent=any(source.absent_if for source in sources),
        )


def slots_of(needs: Iterable[Need]) -> Iterator[Slot]:
    for need in needs:
        if need.every:
            yield from _either_key(need.evidence.id)
        else:
            yield Slot("evidence", need.evidence.id, SOME_KEY if need.key else NO_KEY)


def _slots_in(checks: Iterable[Check]) -> Iterator[Slot]:
    return slots_of(need for check in checks for need in check.all_needs())


def _bans_in(checks: Iterable[Check]) -> Iterator[Need]:
    for check in checks:
        yield from filter(None, [banned_by(check)])
        yield from _bans_in((*check.all_of, *check.any_of))


def _slot_of(source: Source) -> Slot:
    return Slot("evidence", source.evidence.id, SOME_KEY if source.key else NO_KEY)


def _either_key(evidence_id: str) -> tuple[Slot, Slot]:
    return Slot("evidence", evidence_id), Slot("evidence", evidence_id, SOME_KEY)


def _restricting(rules: Sequence[DecisionRule]) -> list[DecisionRule]:
    """A hint or a warning stops nothing, unless it contradicts another rule."""
    rivals = {other for rule in rules for other in rule.exclusive_with}
    return [
        r for r in rules if r.kind in ("block", "route") or r.exclusive_with or r.rule_id in rivals
    ]


def _may_fire(proposition: logic.Proposition) -> Iterator[logic.Fact]:
    """The facts that, by being true, can make the proposition true."""
    for leaf, truth in leaves_that_fire(proposition):
        # A gate may also fail on what it finds.
        if isinstance(leaf, logic.Fact) and (truth or isinstance(leaf, logic.GatePasses)):
            yield leaf
