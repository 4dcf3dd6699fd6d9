"""A compiled map and the host's options. It holds no conversation, so one serves every thread."""

import logging
import warnings
from collections.abc import Mapping
from os import environ
from typing import Any

from fpf_core import SemanticMap, ThinkingMapTraversal
from fpf_core._seam import MOVE_TOOL, Clock, Fetched, Judge, Memory, Program, Situation
from fpf_core._seam.sensitive import KEY_VARIABLE
from fpf_core._seam.values import GuardWarning
from fpf_langgraph._ledger import MemoryLedger, open_ledger
from fpf_langgraph._ledger.leases import Leases
from fpf_langgraph._runtime.changes import Json
from fpf_langgraph._runtime.decisions import OnDecision
from fpf_langgraph._runtime.host import Host, Pin
from fpf_langgraph._runtime.task import Task

_GUESSABLE = (
    f"{KEY_VARIABLE} is not set, so whoever reads the ledger can find a short sensitive value, such"
    " as a card's number, by trying them all. Set it to one long random text on every worker"
)
_WEAKER_LEDGER = (
    "the checkpointer outlives this process and the guard's ledger does not, so an approved call"
    " could run twice, and what threads or agents share could be forgotten; pass"
    ' ledger="sqlite:///..." or "postgresql://..."'
)


class Policy:
    def __init__(self, semantic_map: SemanticMap, options: Mapping[str, Any]) -> None:
        self.map = semantic_map
        self.engine = ThinkingMapTraversal(
            semantic_map, options.get("clock"), guards=options.get("guards", ())
        )
        self.program, self.judge = self.engine._program, self.engine._judge
        self.clock = self.engine._clock
        self.host = Host(options, self.program.constants)
        self.mode = one_of(options, "mode", "enforce", "shadow")
        self.enforcing = self.mode == "enforce"
        self.fetches = self.enforcing and bool(self.program.fetched_tools)
        shared = {name: each for name, each in self.program.evidence.items() if each.shared}
        self.shared_evidence = shared if self.enforcing else {}
        self.ledger = open_ledger(options.get("ledger"))
        # Shadow mode promises to leave the ledger alone.
        self.ledger_in_use = self.ledger if self.enforcing else MemoryLedger()
        self.leases = Leases(self.ledger_in_use._lease_seconds, self.ledger_in_use._renew)
        self.shares_state = bool(options.get("shared_state"))
        self.on_decision: OnDecision | None = options.get("on_decision")
        self.require_request_id: bool = options.get("require_request_id", False)
        self._warned_of_ledger = False
        if self.program.sensitive and self.ledger_in_use._durable and not environ.get(KEY_VARIABLE):
            logging.getLogger("fpf_langgraph").warning(_GUESSABLE)

    def carry_on_from(self, earlier: "Policy") -> None:
        """Keep what outlives a map. The two must have been given the same ledger."""
        self.ledger_in_use, self.leases = earlier.ledger_in_use, earlier.leases
        self._warned_of_ledger = earlier._warned_of_ledger

    def warn_if_the_ledger_is_weaker(self, task: Task) -> None:
        if task.outlives_the_process and not (self.ledger._durable or self._warned_of_ledger):
            self._warned_of_ledger = True
            warnings.warn(_WEAKER_LEDGER, GuardWarning, stacklevel=2)

    def judge_under(self, said: Pin) -> Judge:
        """The judge, with the constants that the host has given."""
        constants = said.get("constants")
        return self.judge.with_constants(constants) if constants else self.judge

    def fresh_state(self) -> Json:
        return self.engine.build_active_state().to_dict()

    def gives_shared_evidence(self, tool: str) -> bool:
        return any(source.evidence.shared for source in self.program.sources_by_tool.get(tool, ()))

    def needs_the_host(self, tool: str) -> bool:
        """Whether it is a move, or what its result proves depends on the actor or a constant."""
        sources = self.program.sources_by_tool.get(tool, ())
        parts = [(s.when, s.each, s.key, s.value, s.valid_if, s.failed_if) for s in sources]
        tests = [test for part in parts for test in (*part, self.program.failed_if) if test]
        names = {"actor", *self.program.constants}
        return self.is_move(tool) or any(t.is_python or names & {*t.reads} for t in tests)

    def is_move(self, tool: str) -> bool:
        return tool in self.program.moves_by_tool or tool == MOVE_TOOL


def between_turns(program: Program, memory: Memory, clock: Clock) -> Situation:
    """What needs the ledger is left undecided, and what the guard will fetch is not lacking."""
    fetched = Fetched() if program.fetched_tools else None
    return Situation(program, memory, clock, totals={}, fetched=fetched, shared={})


def one_of(options: Mapping[str, Any], name: str, *choices: str) -> str:
    """An option that is one of some words, by default the first."""
    value = options.get(name, choices[0])
    if value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")
    return str(value)
