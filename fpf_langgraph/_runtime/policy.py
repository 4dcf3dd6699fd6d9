"""A compiled map and the host's options. It holds no conversation, so one serves every thread."""

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property
from itertools import product
from typing import Any

from fpf_core import SemanticMap, ThinkingMapTraversal
from fpf_core._seam import MOVE_TOOL, Clock, Debt, Judge, Move, is_plain_yes
from fpf_langgraph._ledger import Ledger
from fpf_langgraph._runtime.decisions import OnDecision
from fpf_langgraph._runtime.host import Host, Identity
from fpf_langgraph._runtime.state import Json

MOST_SENT_BACK = 2  # final replies, for one message of the user, while a call is owed


class Policy:
    def __init__(
        self, semantic_map: SemanticMap, options: Mapping[str, Any], ledger: Ledger
    ) -> None:
        self.map, self.own_clock = semantic_map, options.get("clock")
        self.clock: Clock = self.own_clock or ledger._now
        self.engine = ThinkingMapTraversal(
            semantic_map, self.clock, guards=options.get("guards", ())
        )
        self.program, self.judge = self.engine._program, self.engine._judge
        self.sha256 = self.engine.map_sha256
        self.host = Host(options, self.program.constants)
        self.mode = one_of(options, "mode", "enforce", "shadow")
        self.enforcing = self.mode == "enforce"
        self.fetches = self.enforcing and bool(self.program.fetched_tools)
        shared = {name: each for name, each in self.program.evidence.items() if each.shared}
        self.shared_evidence = shared if self.enforcing else {}
        budgets = self.program.budgets.values() if self.enforcing else ()
        self.shares_between_threads = bool(self.shared_evidence) or any(
            budget.scope == "shared" for budget in budgets
        )
        moves, obligations = self.program.moves.values(), self.program.obligations.values()
        self.has_background_reviews = self.enforcing and any(
            tier.background for move in moves for tier in move.tiers
        )
        self.has_a_conversation = self.has_background_reviews or (
            self.enforcing and any(move.confirm or move.tell_user or move.opens for move in moves)
        )
        self.reads_the_participants = bool(
            self.host.says_anything or self.program.hears_the_user or self.has_a_conversation
        )
        sources = self.program.sources_by_tool.items()
        writes = {each.call.tool for each in obligations if each.call}
        writes |= {tool for tool, its in sources if any(s.evidence.shared for s in its)}
        self.move_tools = {MOVE_TOOL, *self.program.moves_by_tool}
        self.recorded_tools = self.move_tools | writes  # whose calls are on record before they run
        self.other_effects = writes.difference(self.program.fetched_tools)  # of what is no move
        self.is_yes: Callable[[str], Any] = options.get("is_yes") or is_plain_yes
        self.shares_state = bool(options.get("shared_state"))
        self.barred: dict[str, str] = {}  # tools that the map cannot hold to its rules, and why
        self.on_decision: OnDecision | None = options.get("on_decision")
        self.require_request_id: bool | None = options.get("require_request_id")

    @cached_property
    def map_text(self) -> str:
        """All that the map's author has written."""
        return self.map._as_text()

    def judge_under(self, identity: Identity) -> Judge:
        """The judge, with the constants that the host has given."""
        constants = identity.get("constants")
        return self.judge.with_constants(constants) if constants else self.judge

    def fresh_state(self) -> Json:
        return self.engine.build_active_state().to_dict()

    def owed_by(self, tools: Collection[str], debts: Iterable[Debt]) -> list[Debt]:
        """The debts to ask an agent with these tools to meet. Of a team's, those that it can."""
        return [
            debt
            for debt in debts
            if not debt.is_in_doubt
            if not self.shares_state
            or any(tool in tools for tool in self.program.obligations[debt.commitment].tools)
        ]

    def needs_the_host(self, tool: str) -> bool:
        """Whether it is a move, or what its result proves depends on the actor or a constant."""
        sources = self.program.sources_by_tool.get(tool, ())
        parts = [(s.when, s.each, s.key, s.value, s.valid_if, s.failed_if) for s in sources]
        tests = [test for part in parts for test in (*part, self.program.failed_if) if test]
        names = {"actor", *self.program.constants}
        return tool in self.move_tools or any(t.is_python or names & {*t.reads} for t in tests)

    def depends_on(self, tool: str, earlier: str) -> bool:
        """Whether a call of it may be illegal for what another has spent, or for where that led."""
        moves = self.program.moves_by_tool
        return any(
            (before.branches and move.from_states is not None)
            or _threads_budgets(before) & _threads_budgets(move)
            for move, before in product(moves.get(tool, ()), moves.get(earlier, ()))
        )

    def is_only_free(self, tool: str) -> bool:
        """Whether the map allows it, and has nothing else to say of it."""
        program = self.program
        is_named = tool in self.move_tools or tool in program.sources_by_tool
        is_owed = any(tool in each.tools for each in program.obligations.values())
        return program.covers(tool) and not (is_named or is_owed or tool in program.withholding)


def _threads_budgets(move: Move) -> set[str]:
    budgets = (cap.budget for cap in move.caps)
    return {b.budget_id for b in budgets if b.scope == "thread" and b.window != "turn"}


def one_of(options: Mapping[str, Any], name: str, *choices: str) -> str:
    """An option that is one of some words, by default the first."""
    value = options.get(name, choices[0])
    if value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")
    return str(value)
