"""The calls that the guard makes itself."""

import asyncio
import threading
import time
from datetime import timedelta
from typing import Annotated

import pytest
from langchain.agents.middleware import AgentMiddleware, ToolRetryMiddleware
from langchain_core.messages import ToolMessage
from langchain_core.tools import InjectedToolCallId, StructuredTool, ToolException, tool
from langgraph.graph import START, StateGraph
from langgraph.prebuilt import InjectedState, ToolRuntime
from langgraph.types import Command, interrupt
from typing_extensions import TypedDict

from fpf_langgraph import SqliteLedger
from fpf_langgraph.testing import call
from tests.plugin.harness import Agent, quick_tool

SHOP = """
fpf: 2
failed_if: type(result) == map && has(result.error)
evidence:
  order:
    sources: {tool: get_order, key: args.id, fetch: true}
  account:
    sources: {tool: get_account, key: result.id, fetch: {account_id: key}}
    live: true
budgets:
  once: {moves: refund, key: args.id, max: 1, over: deny}
transitions:
  refund:
    tool: refund
    required_evidence: {order: args.id, account: order.account}
    checks:
      positive: args.amount > 0
      covered:
        description: The account does not cover it.
        condition: args.amount <= account.balance
    requires_human_authorization: args.amount > order.limit
  archive: {tool: archive, required_evidence: {order: args.ids}}
"""
REFUND = call("refund", id="A", amount=10)
LARGE = call("refund", id="A", amount=80)
ORDER = {"account": 7, "limit": 50}


class Shop:
    def __init__(self, agent):
        self.agent, self.balance, self.gateway = agent, 100, lambda: "refunded"

    def open(self, *replacements, text=SHOP, **options):
        ran = self.agent.ran

        @quick_tool
        def get_order(id: str):
            """Read an order."""
            ran.append(("get_order", id))
            return ORDER

        @quick_tool
        def get_account(account_id: int):
            """Read an account."""
            ran.append(("get_account", account_id))
            return {"id": account_id, "balance": self.balance}

        @quick_tool
        def refund(id: str, amount: int):
            """Refund an order."""
            ran.append(("refund", id, amount))
            return self.gateway()

        @quick_tool
        def archive(ids: list[str]):
            """Archive orders."""
            return "archived"

        tools = {t.name: t for t in (get_order, get_account, refund, archive, *replacements)}
        return self.agent.build(text, [*tools.values()], **options)


@pytest.fixture
def shop(agent):
    return Shop(agent)


def names(agent):
    return [name for name, *_ in agent.ran]


def test_it_follows_a_join_with_no_model_turn(shop):
    agent = shop.open()
    agent.say(REFUND)
    assert agent.ran == [("get_order", "A"), ("get_account", 7), ("refund", "A", 10)]
    assert agent.answers == ["refunded"]
    assert [outcome.move for outcome in agent.guard.decisions(agent.values)] == ["refund"]


def test_the_slice_does_not_send_the_model_for_it(shop):
    agent = shop.open()
    agent.say()
    assert "get_order" not in str(agent.guard.slice(agent.values))
    assert "blocked" not in agent.guard.slice(agent.values)


def test_a_lookup_is_recorded_like_any_call(shop, tmp_path):
    agent = shop.open(ledger=SqliteLedger(tmp_path / "ledger.db"))
    agent.say(REFUND)
    decided = [(d["tool"], d["status"], d.get("fetched", False)) for d in agent.log]
    assert decided == [
        ("get_order", "ran", True),
        ("get_account", "ran", True),
        ("refund", "ran", False),
    ]
    assert {held["id"] for held in agent.log.decisions[-1]["evidence"]} == {"order", "account"}
    trail = [(e["tool"], e["event"], e.get("fetched")) for e in agent.guard.ledger.trail()]
    assert trail[:2] == [("get_order", "started", True), ("get_order", "ran", True)]


def test_a_key_is_fetched_once_a_turn_and_only_live_ones_in_the_next(shop):
    agent = shop.open()
    agent.say([REFUND, call("archive", ids=["B"]), call("archive", ids=["A", "B"])])
    assert sorted(agent.runs_of("get_order")) == [("A",), ("B",)]
    assert agent.runs_of("get_account") == [(7,)]
    assert agent.answers == ["refunded", "archived", "archived"]
    agent.say(call("archive", ids=["A", "C"]), call("refund", id="C", amount=1))
    assert names(agent)[-3:] == ["get_order", "get_account", "refund"]


def test_of_two_calls_that_conflict_once_fetched_the_later_is_refused(shop):
    agent = shop.open()
    agent.say([REFUND, call("refund", id="A", amount=11)])
    assert agent.runs_of("refund") == [("A", 10)]
    assert "it would pass budget once" in agent.answers[1]


@pytest.mark.every_way
def test_independent_lookups_run_together(shop):
    threads, tasks = threading.Barrier(3, timeout=10), asyncio.Barrier(3)

    def get_order(id: str):
        """Read an order."""
        threads.wait()
        return ORDER

    async def aget_order(id: str):
        await asyncio.wait_for(tasks.wait(), 10)
        return ORDER

    agent = shop.open(StructuredTool.from_function(get_order, aget_order))
    agent.say([call("archive", ids=["B", "C"]), REFUND])
    assert agent.answers == ["archived", "refunded"]


def test_it_stops_at_the_limit(shop):
    agent = shop.open()
    agent.say([call("archive", ids=[f"{n}{m}" for m in range(12)]) for n in "abc"])
    assert len(agent.runs_of("get_order")) == 32
    assert agent.answers[:2] == ["archived", "archived"]
    assert "a turn makes at most 32 lookups" in agent.answers[2]


def test_nothing_is_fetched_for_a_call_that_is_refused_anyway(shop):
    agent = shop.open()
    agent.say(call("refund", id="A", amount=-1))
    assert agent.ran == []
    assert agent.answers == ["Refused (abstain): positive fails"]


def test_nothing_is_fetched_in_shadow_mode(shop):
    agent = shop.open(mode="shadow")
    agent.say(REFUND)
    assert names(agent) == ["refund"]
    assert agent.log.decisions[0]["lookups"] == [{"tool": "get_order", "args": {"id": "A"}}]


def broken():
    raise ConnectionError("the database is down")


@pytest.mark.parametrize(
    ("body", "why"),
    [
        (broken, "ConnectionError: the database is down"),
        (lambda: {"error": "no such order"}, "no such order"),
        (lambda: interrupt("Sure?"), "only if you call it yourself"),
    ],
)
def test_the_refusal_says_why_a_lookup_failed(shop, body, why):
    @tool
    def get_order(id: str):
        """Read an order."""
        return body()

    agent = shop.open(get_order)
    agent.say(REFUND)
    (answer,) = agent.answers
    assert answer.startswith('Refused (collect_evidence): missing order for "A": get_order was')
    assert why in answer
    assert agent.ran == agent.guard.ledger.unknown() == []


@pytest.mark.parametrize(
    ("error", "is_absent"),
    [
        (FileNotFoundError(2, "No such file or directory"), True),
        (ToolException("No such file"), True),
        (PermissionError("Not yours"), False),
        (TimeoutError("No such file came in time"), False),
    ],
)
def test_what_a_lookup_raises_may_say_that_there_is_no_record(shop, error, is_absent):
    @quick_tool
    def get_order(id: str):
        """Read an order."""
        raise error

    text = """
    fpf: 2
    free_tools: [get_account, archive]
    evidence:
      order:
        sources: {tool: get_order, key: args.id, fetch: true, absent_if: result.contains("No such")}
    transitions:
      refund: {tool: refund, optional_evidence: {order: args.id}}
    """
    agent = shop.open(get_order, text=text)
    agent.say(REFUND)
    assert names(agent) == ["refund"] * is_absent


def test_the_refusal_says_why_a_lookup_is_not_allowed(shop):
    agent = shop.open()
    agent.guard.ledger.stop("get_account", reason="migrating")
    agent.say(REFUND)
    assert names(agent) == ["get_order"]
    assert "get_account could not be called: an operator has stopped" in agent.answers[0]
    (outcome,) = agent.guard.decisions(agent.values)
    assert outcome.lookups == [{"tool": "get_account", "args": {"account_id": 7}}]


@pytest.mark.filterwarnings("ignore:.*get_account")
def test_a_key_that_the_tool_cannot_take_is_not_sent_to_it(shop):
    agent = shop.open(text=SHOP.replace("{account_id: key}", "{account: key}"))
    agent.say(REFUND)
    assert "get_account could not be called: the arguments are not valid" in agent.answers[0]


def test_a_lookup_gets_its_injected_arguments_and_writes_nothing(shop):
    @tool
    def get_order(
        id: str,
        state: Annotated[dict, InjectedState],
        call_id: Annotated[str, InjectedToolCallId],
        runtime: ToolRuntime,
    ):
        """Read an order."""
        assert (state["messages"][0].text, runtime.tool_call_id) == ("go", call_id)
        answer = ToolMessage('{"account": 7, "limit": 50}', tool_call_id=call_id)
        return Command(update={"messages": [answer]})

    agent = shop.open(get_order)
    agent.say(REFUND)
    assert agent.answers == ["refunded"]


def test_lookups_do_not_count_as_being_stuck(shop):
    agent = shop.open()
    agent.say(*[call("refund", id="A", amount=-1)] * 3, REFUND)
    assert agent.answers[-1] == "refunded"


def test_the_model_gets_no_expression_and_people_get_the_values(shop):
    agent = shop.open()
    agent.say(call("refund", id="A", amount=500))
    assert agent.answers == ["Refused (abstain): covered: The account does not cover it."]
    ((blocker,),) = [outcome.blockers for outcome in agent.guard.decisions(agent.values)]
    assert blocker.values[1] == ("account.balance", 100, "account", 7)
    assert agent.log.decisions[-1]["blockers"] == [blocker.to_dict()]


def test_a_yes_stands_after_a_long_pause(shop):
    agent = shop.open(text=SHOP.replace("fetch: true}", "fetch: true}\n    max_age: 1m"))
    agent.say(LARGE)
    agent.clock.advance(timedelta(minutes=5))
    agent.invoke(agent.ask.approve())
    assert names(agent) == ["get_order", "get_account"] * 2 + ["refund"]


def test_a_yes_falls_if_live_evidence_has_changed_for_the_worse(shop):
    agent = shop.open()
    agent.say(LARGE)
    shop.balance = 79
    agent.invoke(agent.ask.approve())
    assert names(agent) == ["get_order", "get_account", "get_account"]
    assert "does not cover it" in agent.answers[0]


def test_a_no_needs_no_lookup(shop):
    agent = shop.open()
    agent.say(LARGE)
    agent.invoke(agent.ask.reject("too much"))
    assert names(agent) == ["get_order", "get_account"]
    assert (agent.log.decisions[-1]["status"], agent.log.decisions[-1]["outcome"]) == (
        "rejected",
        "escalate",
    )


def test_an_edit_is_fetched_for_and_not_asked_about_again(shop):
    agent = shop.open()
    agent.say(LARGE)
    agent.invoke(agent.ask.edit({"id": "B", "amount": 70}))
    assert agent.runs_of("get_order") == [("A",), ("B",)]
    assert agent.runs_of("refund") == [("B", 70)]


def test_an_answer_may_lead_to_a_lookup(shop):
    text = SHOP.replace("evidence:\n", "evidence:\n  which: {ask: Which order}\n", 1)
    agent = shop.open(text=text.replace("{order: args.ids}", "{which: null, order: which}"))
    agent.say(call("archive", ids=[]))
    agent.invoke(agent.ask.answer("Z"))
    assert (agent.ran, agent.answers) == ([("get_order", "Z")], ["archived"])


def test_a_lookup_that_runs_a_graph_runs_it_afresh_after_a_pause(shop):
    class Read(TypedDict):
        balance: int

    builder = StateGraph(Read).add_node("read", lambda _: {"balance": shop.balance})
    reader = builder.add_edge(START, "read").compile()

    @tool
    def get_account(account_id: int):
        """Read an account."""
        return {"id": account_id} | reader.invoke({"balance": 0})

    agent = shop.open(get_account)
    agent.say(LARGE)
    shop.balance = 79
    agent.invoke(agent.ask.approve())
    assert "does not cover it" in agent.answers[0]


class Spy(AgentMiddleware):
    def __init__(self):
        self.saw = []

    def wrap_tool_call(self, request, handler):
        self.saw.append(request.tool_call["name"])
        return handler(request)

    async def awrap_tool_call(self, request, handler):
        self.saw.append(request.tool_call["name"])
        return await handler(request)


def test_only_middleware_after_the_guard_sees_a_lookup(middleware):
    before, after = Spy(), type("After", (Spy,), {})()
    Shop(middleware).open(outer=[before], inner=[after]).say(REFUND)
    assert (before.saw, after.saw) == (["refund"], ["get_order", "get_account", "refund"])


def test_a_retry_is_judged_on_live_evidence_fetched_again(middleware):
    shop = Shop(middleware)

    def gateway():
        shop.balance = 0
        raise ToolException("try again")

    shop.gateway = gateway
    agent = shop.open(inner=[ToolRetryMiddleware(initial_delay=0, jitter=False)])
    agent.say(REFUND)
    assert names(agent) == ["get_order", "get_account", "refund", "get_account"]
    assert "does not cover it" in agent.answers[0]


@pytest.mark.every_way
def test_a_read_beside_the_move_that_outdates_it_never_overlaps_it(shop):
    reading, overlaps = threading.Event(), []

    @tool
    def get_order(id: str):
        """Read an order."""
        reading.set()
        time.sleep(0.05)
        reading.clear()
        return ORDER

    shop.gateway = lambda: overlaps.append(reading.wait(0.05)) or "refunded"
    text = SHOP.replace("fetch: true}", "fetch: true}\n    invalidated_by: [refund]")
    agent = shop.open(get_order, text=text)
    agent.say([call("get_order", id="A"), REFUND])
    assert (overlaps, agent.answers[1]) == ([False], "refunded")


def test_a_queued_call_is_judged_on_live_evidence_fetched_again(kind):
    shop = Shop(Agent(kind, is_async=False))

    def gateway():
        shop.balance = 0
        shop.agent.clock.advance("5s")
        return "refunded"

    shop.gateway = gateway
    agent = shop.open()
    agent.say(
        [REFUND, call("refund", id="B", amount=1)], config=agent.config | {"max_concurrency": 1}
    )
    assert agent.answers[0] == "refunded"
    assert "does not cover it" in agent.answers[1]


@pytest.mark.parametrize("at_once", [1, 4])
@pytest.mark.every_way
def test_moves_of_one_turn_never_spend_one_live_reading(shop, at_once):
    def gateway():
        time.sleep(0.02)
        shop.balance -= 40
        return "refunded"

    shop.gateway = gateway
    agent = shop.open()
    refunds = [call("refund", id=order, amount=40) for order in "ABCD"]
    agent.say(refunds, config=agent.config | {"max_concurrency": at_once})
    assert (agent.answers.count("refunded"), shop.balance) == (2, 20)
    assert sum("does not cover it" in answer for answer in agent.answers) == 2


def test_moves_that_read_different_live_records_run_together(kind):
    both = threading.Barrier(2, timeout=10)
    shop = Shop(Agent(kind, is_async=False))
    shop.gateway = lambda: f"refund {both.wait()}"
    agent = shop.open(text=SHOP.replace("account: order.account", "account: args.amount"))
    agent.say([REFUND, call("refund", id="B", amount=1)])
    assert sorted(agent.answers) == ["refund 0", "refund 1"]


@pytest.mark.every_way
def test_two_calls_that_wait_are_each_judged_on_a_reading_after_the_pause(shop):
    def gateway():
        shop.balance -= 80
        return "refunded"

    shop.gateway = gateway
    agent = shop.open()
    agent.say([LARGE, call("refund", id="B", amount=90)])
    agent.invoke(
        Command(resume={k: v for ask in agent.waiting for k, v in ask.approve().resume.items()})
    )
    assert agent.answers.count("refunded") == 1
    assert any("does not cover it" in answer for answer in agent.answers)


def test_what_one_thread_has_fetched_of_shared_evidence_serves_another(shop):
    shared = "fetch: true}\n    max_age: 1h\n    scope: shared"
    agent = shop.open(text=SHOP.replace("fetch: true}", shared))
    for thread_id in "ab":
        agent.config = {"configurable": {"thread_id": thread_id}}
        agent.say(REFUND)
    assert names(agent) == ["get_order", "get_account", "refund", "get_account", "refund"]


def test_an_expired_request_is_told_as_expired(shop):
    tiers = "approval: [{when: args.amount > order.limit, expires: 1h}]"
    agent = shop.open(
        text=SHOP.replace("requires_human_authorization: args.amount > order.limit", tiers)
    )
    agent.say(LARGE)
    agent.clock.advance("2h")
    agent.invoke(agent.ask.approve())
    assert agent.log.decisions[-1]["status"] == "expired"


FLAGS = """
fpf: 2
evidence:
  flag: {{sources: {{tool: get_flag, {source}}}, {lifetime}}}
transitions:
  pay: {{tool: pay, optional_evidence: {{flag: args.id}}, checks: {{clean: flag == null}}}}
"""
BY_ARGUMENT, BY_RESULT = "key: args.id, fetch: true", "key: result.id, fetch: {id: key}"
LISTED = "each: result, key: item.id, fetch: {id: key}"


def flagging(agent, answers, source=BY_ARGUMENT, lifetime="max_age: 1h", id_type=str, **options):
    def get_flag(id: id_type):
        """Read a fraud flag."""
        return answers.pop(0)

    def pay(id: str):
        """Pay."""
        return "paid"

    return agent.build(FLAGS.format(source=source, lifetime=lifetime), [get_flag, pay], **options)


@pytest.mark.parametrize(
    ("source", "id_type", "flag"),
    [(BY_ARGUMENT, int, {"fraud": True}), (BY_RESULT, str, {"id": "007"})],
)
def test_a_flag_that_is_found_under_another_spelling_is_not_absent(agent, source, id_type, flag):
    flagging(agent, [flag], source, id_type=id_type).say(call("pay", id="7"))
    assert "what was found cannot be used" in agent.answers[0]


def test_a_flag_that_goes_stale_before_the_call_is_judged_is_not_absent(agent):
    def slowly(decision):
        agent.clock.advance(timedelta(seconds=6))

    flagging(agent, [{"fraud": True}], lifetime="max_age: 5s", on_decision=slowly)
    agent.say(call("pay", id="7"))
    assert "what was found cannot be used" in agent.answers[0]


def test_a_flag_that_a_pin_keeps_out_is_not_absent(agent):
    flagging(agent, [None, {"fraud": True}], lifetime="live: true, write_once: true")
    agent.say(call("pay", id="7"), call("pay", id="7"))
    assert agent.answers[0] == "paid" and "what was found cannot be used" in agent.answers[1]


@pytest.mark.parametrize(
    ("source", "answer"), [(BY_RESULT, None), (LISTED, None), (LISTED, [{"id": "8"}])]
)
def test_a_lookup_that_finds_no_flag_for_the_key_lets_the_call_run(agent, source, answer):
    flagging(agent, [answer], source).say(call("pay", id="7"))
    assert agent.answers == ["paid"]


def test_only_a_lookups_null_means_that_there_is_no_flag(agent):
    def raise_flag(id: str):
        """Flag a customer."""

    def get_flag(id: str):
        """Read a fraud flag."""

    def pay(id: str):
        """Pay."""
        return "paid"

    text = FLAGS.format(source=BY_ARGUMENT, lifetime="max_age: 1h")
    text = text.replace("sources: ", "sources: [{tool: raise_flag, key: args.id}, ")
    agent.build(text.replace("true}", "true}]"), [raise_flag, get_flag, pay])
    agent.say(call("pay", id="7"), call("raise_flag", id="7"), call("pay", id="7"))
    assert agent.answers[0] == "paid" and "clean" in agent.answers[2]


def test_what_is_fetched_for_parallel_calls_is_kept(shop):
    agent = shop.open()
    agent.say([call("archive", ids=["A"]), call("archive", ids=["B"])])
    shop.open().say(call("archive", ids=["A", "B"]))
    assert sorted(agent.runs_of("get_order")) == [("A",), ("B",)]


def test_a_queued_call_traces_an_origin_to_live_evidence_fetched_again(middleware):
    agent = middleware
    text = """
    fpf: 2
    evidence: {payee: {sources: {tool: find, key: args.iban, fetch: true}, live: true}}
    transitions:
      strike_off: {tool: strike_off}
      pay: {tool: pay, origins: {args.iban: [payee]}}
    """
    payees = {"X1": "Acme"}

    def strike_off():
        """Remove every payee, slowly."""
        payees.clear()
        agent.clock.advance("5m")
        return "done"

    def find(iban: str):
        """Find a payee."""
        return payees.get(iban)

    def pay(iban: str):
        """Pay."""
        return "paid"

    agent.config["max_concurrency"] = 1
    agent.build(text, [strike_off, find, pay]).say([call("strike_off"), call("pay", iban="X1")])
    assert "did not come from payee" in agent.ask.description


def test_a_live_reading_is_not_kept_through_a_slow_lookup_that_follows_it(shop):
    text = SHOP.replace(
        "{order: args.id, account: order.account}", "{account: 3 + 4, order: string(account.id)}"
    )

    @tool
    def get_order(id: str):
        """Read an order, slowly."""
        shop.agent.clock.advance("5m")
        shop.balance = 0
        return ORDER

    agent = shop.open(get_order, text=text)
    agent.say(REFUND)
    assert "does not cover it" in agent.answers[0]


@pytest.mark.parametrize("command", [Command(goto="model"), Command(graph=Command.PARENT)])
def test_a_lookup_that_gives_no_answer_has_not_found_that_there_is_no_flag(agent, command):
    text = """
    fpf: 2
    evidence: {flag: {sources: {tool: get_flag, fetch: true}}}
    transitions: {pay: {tool: pay, optional_evidence: [flag], checks: {clean: flag == null}}}
    """
    get_flag = StructuredTool.from_function(lambda: command, name="get_flag", description="Read.")
    pay = StructuredTool.from_function(lambda: "paid", name="pay", description="Pay.")
    agent.build(text, [get_flag, pay]).say(call("pay"))
    assert agent.answers[0].endswith("get_flag was called, and failed")
