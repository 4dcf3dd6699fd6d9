"""Whatever happens to a thread, in any order, what its tools did is what the map allows.

Each call carries a tag of its own, and the tools keep their own books. The guard is not asked.
"""

import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)
from langchain.agents.middleware import ToolRetryMiddleware
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langchain_core.tools import tool
from langgraph.graph.message import REMOVE_ALL_MESSAGES

from fpf_core._analysis.report import check_map
from fpf_langgraph._ledger.base import last_seen
from fpf_langgraph.testing import ScriptedModel, call
from tests.plugin.harness import Agent, map_of

MAP = """
fpf: 2
start: {state: open}
free_tools: [weather]
evidence:
  quote: {sources: quote, max_age: 30s, invalidated_by: [refund]}
budgets:
  cash: {moves: refund, sum: args.amount, max: 100, over: deny}
  gifts: {moves: gift, max: 2, scope: shared, over: deny}
transitions:
  pay: {tool: pay, from_state: open, to_state: paid}
  ship: {tool: ship, from_state: paid, to_state: shipped}
  gift: {tool: gift}
  refund: {tool: refund, required_evidence: [quote]}
  buy: {tool: buy, required_evidence: [quote], requires_human_authorization: true}
claims:
  paid_once: {move: pay, at_most: 1}
  paid_first: {move: ship, only_after: pay}
  approved: {move: buy, only_with_authorization: true}
"""
TOOLS = ("pay", "ship", "gift", "refund", "buy", "quote", "weather")
MOVES = TOOLS[:5]

steps = st.tuples(
    st.sampled_from([*TOOLS, "buy", "refund"]),
    st.sampled_from([40, 70]),
    st.sampled_from([0, 0, 0, 1, 2]),  # how often the tool raises before it works
)
turns = st.lists(steps, min_size=1, max_size=3)


class ToolDown(Exception):
    status_code = 429  # a refusal, so the call is known to have had no effect


@dataclass
class Run:
    tool: str
    tag: int
    amount: int
    time: float
    succeeded: bool


class AnyHistory(RuleBasedStateMachine):
    def __init__(self, kind, is_async):
        super().__init__()
        self.script, self.runs, self.errors_left, self.approved = [], [], {}, set()
        self.tags, self.answers_given, self.text = count(), [], MAP
        self.agent = Agent(kind, is_async, model=ScriptedModel(self.reply))
        self.folder = TemporaryDirectory()
        self.ledger = None

    def teardown(self):
        self.close_ledger()
        self.folder.cleanup()

    def close_ledger(self):
        if self.ledger:
            self.agent.guard.ledger.close()

    def reply(self, messages):
        return self.script.pop(0) if self.script else "done"

    def tool(self, name):
        def run(tag: int, amount: int):
            self.errors_left[tag] -= 1
            succeeded = self.errors_left[tag] < 0
            self.runs.append(Run(name, tag, amount, self.agent.clock().timestamp(), succeeded))
            time.sleep(0)  # lets a sibling in
            if not succeeded:
                raise ToolDown
            return "ok"

        return tool(name, description=name)(run)

    def deploy(self):
        retry = [ToolRetryMiddleware(max_retries=1, initial_delay=0, on_failure="error")]
        around = {self.retries: retry} if self.retries else {}
        self.agent.build(self.text, [*map(self.tool, TOOLS)], ledger=self.ledger, **around)

    def invoke(self, input, config=None):
        with suppress(ToolDown):
            self.agent.invoke(input, config)

    def plan(self, turns):
        self.script[:] = [[self.call(*step) for step in turn] for turn in turns]

    def call(self, name, amount, errors):
        tag = next(self.tags)
        self.errors_left[tag] = errors
        return call(name, tag=tag, amount=amount) | {"id": f"call_{tag}"}

    def history(self):
        return list(self.agent.graph.get_state_history(self.agent.config))

    @initialize(durable=st.booleans(), retries=st.sampled_from([None, "inner", "outer"]))
    def start(self, durable, retries):
        self.ledger = f"sqlite:///{Path(self.folder.name, 'ledger.db')}" if durable else None
        self.retries = retries
        self.agent.config = {"configurable": {"thread_id": uuid4().hex}}
        self.deploy()
        self.invoke({"messages": ["hello"]})

    @rule(turns=st.lists(turns, min_size=1, max_size=3), quotes_first=st.booleans())
    def a_person_writes(self, turns, quotes_first):
        self.plan([[("quote", 0, 0)]] * quotes_first + turns)
        self.invoke({"messages": ["go"]})

    @rule()
    def the_host_retries(self):
        self.invoke(None)

    @rule(yes=st.sampled_from([True, True, False]))
    def a_reviewer_answers(self, yes):
        for ask in self.agent.waiting[:1]:  # no precondition: it would depend on timing
            if yes:
                self.approved.update(action["args"]["tag"] for action in ask.actions)
            self.answers_given.append(ask.approve() if yes else ask.reject())
            self.invoke(self.answers_given[-1])

    @rule()
    def an_answer_arrives_again(self):
        for answer in self.answers_given[-1:]:
            self.invoke(answer)

    @rule(wait=st.sampled_from(["10s", "1m"]))
    def time_passes(self, wait):
        self.agent.clock.advance(wait)

    @rule(exchanges=st.integers(1, 2), turn=turns)
    def the_last_exchanges_are_removed(self, exchanges, turn):
        messages = self.agent.values["messages"]
        starts = [at for at, message in enumerate(messages) if isinstance(message, AIMessage)]
        start = starts[-exchanges * 2 :][0] if starts else len(messages)
        self.plan([turn])
        self.invoke({"messages": [RemoveMessage(REMOVE_ALL_MESSAGES), *messages[:start], "again"]})

    @rule()
    def the_last_answers_are_removed_and_their_calls_made_again(self):
        messages = self.agent.values["messages"]
        asked = [at for at, message in enumerate(messages) if getattr(message, "tool_calls", None)]
        if asked:
            kept = [RemoveMessage(REMOVE_ALL_MESSAGES), *messages[: asked[-1] + 1]]
            self.agent.graph.update_state(self.agent.config, {"messages": kept}, as_node="model")
            self.invoke(None)

    @rule(keep=st.sampled_from([0, 2, 4]), turn=turns)
    def a_summary_replaces_the_start(self, keep, turn):
        kept = self.agent.values["messages"][-keep:] if keep else []
        self.plan([turn])
        summary = HumanMessage("So far: nothing.", additional_kwargs={"lc_source": "summarization"})
        self.invoke({"messages": [RemoveMessage(REMOVE_ALL_MESSAGES), summary, *kept]})

    @rule(back=st.integers(1, 12), turn=turns)
    def a_checkpoint_is_replayed(self, back, turn):
        configs = [snapshot.config for snapshot in self.history()]
        self.plan([turn])
        self.invoke(None, configs[: back + 1][-1])

    @rule(changes_the_map=st.booleans())
    def the_process_restarts(self, changes_the_map):
        if changes_the_map:
            self.text = self.text.replace("gift: {", f"new_{next(self.tags)}: {{}}\n  gift: {{")
        self.close_ledger()
        last_seen.clear()
        self.deploy()

    def runs_of(self, name, *, succeeded=False):
        return [run for run in self.runs if run.tool == name and (run.succeeded or not succeeded)]

    @invariant()
    def the_map_holds(self):
        self.no_budget_is_overspent()
        self.no_move_is_repeated()
        self.the_proved_claims_hold()
        self.nothing_starts_on_old_evidence()

    def no_budget_is_overspent(self):
        assert sum({run.tag: run.amount for run in self.runs_of("refund")}.values()) <= 100
        assert len({run.tag for run in self.runs_of("gift")}) <= 2

    def no_move_is_repeated(self):
        tags = [run.tag for run in self.runs if run.tool in MOVES and run.succeeded]
        assert len(tags) == len(set(tags))

    def the_proved_claims_hold(self):
        made = [run.tool for run in self.runs if run.tool in ("pay", "ship") and run.succeeded]
        assert made in ([], ["pay"], ["pay", "ship"])
        bought = [run.tag for run in self.runs_of("buy")]
        assert len(bought) == len(set(bought))
        assert set(bought) <= self.approved

    def nothing_starts_on_old_evidence(self):
        quoted_at, spent_by = None, None
        for run in self.runs:
            if run.tool == "quote" and run.succeeded:
                quoted_at, spent_by = run.time, None
            elif run.tool in ("refund", "buy"):
                assert quoted_at is not None
                assert run.time - quoted_at <= 30
                assert spent_by in (None, run.tag)
                spent_by = run.tag if run.tool == "refund" else spent_by


def test_the_claims_are_proved():
    assert check_map(map_of(MAP)).proved == ["paid_once", "paid_first", "approved"]


@pytest.mark.filterwarnings("ignore::fpf_langgraph.GuardWarning")
def test_no_history_breaks_the_map(kind, is_async):
    quick = settings(
        max_examples=12,
        stateful_step_count=20,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],  # threads make a failure too flaky to shrink
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: AnyHistory(kind, is_async), settings=quick)
