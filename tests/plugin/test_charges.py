"""Budgets with an account, a limit that is worked out, and charges that are given back."""

import asyncio
import threading
from contextlib import suppress
from contextvars import copy_context
from itertools import count

import httpx
import pytest
from langchain.agents.middleware import ToolRetryMiddleware, wrap_tool_call
from langchain_core.messages import ToolMessage
from langchain_core.tools import StructuredTool, ToolException, tool
from langgraph.types import interrupt

from fpf_langgraph import MemoryLedger
from fpf_langgraph._runtime import contention
from fpf_langgraph.testing import call
from tests.plugin.harness import Agent

REFUNDS = """
fpf: 2
failed_if: type(result) == map && has(result.error)
evidence:
  order:
    sources: {tool: get_order, key: args.id, fetch: true}
budgets:
  whole:
    moves: refund
    key: args.id
    sum: args.amount
    max: order.total
    scope: shared
    account: shop/whole
    over: deny
    release_on: failure
  attempts: {moves: refund, max: 4, scope: shared, over: deny}
transitions:
  refund: {tool: refund, required_evidence: {order: args.id}}
"""
_threads = count()


def shop(ledger, *replies, text=REFUNDS, kind="node", **options):
    """The gateway gives or raises these replies, and then pays."""
    replies = list(replies)

    @tool
    def get_order(id: str):
        """Read an order."""
        return {"total": 100}

    def refund(id: str, amount: int):
        """Refund an order."""
        reply = replies.pop(0) if replies else "paid"
        if isinstance(reply, Exception):
            raise reply
        return reply() if callable(reply) else reply

    tools = [get_order, StructuredTool.from_function(refund, handle_tool_error=True)]
    return Agent(kind, is_async=False).build(text, tools, ledger=ledger, **options)


def refund(agent, amount):
    """Each is in a thread of its own."""
    agent.config = {"configurable": {"thread_id": str(next(_threads))}}
    agent.say(call("refund", id="A", amount=amount))
    return agent.answers[-1]


def http_error(status):
    return httpx.HTTPStatusError("gateway", request=None, response=httpx.Response(status))


def test_the_limit_is_worked_out_for_each_call(ledger):
    agent = shop(ledger)
    assert [refund(agent, 60), refund(agent, 40)] == ["paid", "paid"]
    assert "has 0 of 100 left" in refund(agent, 1)


def test_maps_share_a_total_only_under_one_account(ledger):
    assert refund(shop(ledger), 100) == "paid"
    assert refund(shop(ledger, text=REFUNDS.replace("shop/", "bank/")), 100) == "paid"
    assert "0 of 100" in refund(shop(ledger, text=REFUNDS.replace("  whole:", "  all:")), 1)


def test_a_total_that_goes_stale_before_the_start_is_corrected(ledger):
    other = shop(ledger)

    def meanwhile(decision):
        if decision["tool"] == "get_order":
            assert refund(other, 70) == "paid"

    text = REFUNDS.replace("max: order.total", "max: 100")  # so it is read before the lookup
    assert "has 30 of 100 left" in refund(shop(ledger, text=text, on_decision=meanwhile), 70)


@pytest.mark.parametrize("failure", [{"error": 503}, ToolException("503")])
def test_a_reported_failure_gives_back_only_what_has_release_on(ledger, kind, failure):
    agent = shop(ledger, failure, failure, failure, kind=kind)
    assert all("503" in refund(agent, 100) for _ in range(3))
    assert refund(agent, 50) == "paid"
    assert "budget attempts has 0 of 4 left" in refund(agent, 50)


@pytest.mark.parametrize("scope", ["shared", "thread"])
@pytest.mark.parametrize(
    ("error", "handled", "is_given_back"),
    [
        (http_error(402), True, True),
        (http_error(503), True, False),
        (RuntimeError("503"), True, False),
        (RuntimeError("503"), False, False),
        (TimeoutError(), True, False),
        (httpx.ReadError("reset"), True, False),
    ],
)
def test_an_error_that_may_have_had_its_effect_stays_charged(scope, error, handled, is_given_back):
    agent = shop(None, error, text=with_scope(scope), handle_tool_errors=handled)
    with suppress(RuntimeError):
        agent.say(call("refund", id="A", amount=100))
    agent.say(call("refund", id="A", amount=99))
    assert (agent.answers[-1] == "paid") is is_given_back


RETRY = ToolRetryMiddleware(initial_delay=0, jitter=False)


def with_scope(scope):
    return REFUNDS.replace("shared\n    account: shop/whole", scope)


def raising(*errors):
    """Middleware that raises these, one a refund, before the tool is reached."""
    errors = list(errors)

    @wrap_tool_call
    def limiter(request, handler):
        if errors and request.tool_call["name"] == "refund":
            raise errors.pop()
        return handler(request)

    return limiter


@pytest.mark.parametrize("scope", ["shared", "thread"])
def test_a_charge_that_was_given_back_is_not_given_back_again_by_a_retry(ledger, scope):
    layers = {"outer": [RETRY], "inner": [raising(RuntimeError("429"), RuntimeError("429"))]}
    agent = shop(ledger, text=with_scope(scope), kind="middleware", **layers)
    agent.say(call("refund", id="A", amount=100), call("refund", id="A", amount=1))
    assert agent.answers[0] == "paid" and "has 0 of 100 left" in agent.answers[1]


@pytest.mark.parametrize("scope", ["shared", "thread"])
@pytest.mark.parametrize("retried_by", ["outer", "inner", "the host"])
@pytest.mark.parametrize("failure", [{"error": "duplicate"}, ToolException("duplicate")])
def test_a_retry_that_reports_failure_does_not_clear_a_lost_attempt(scope, retried_by, failure):
    layers = {} if retried_by == "the host" else {retried_by: [RETRY]}
    text = with_scope(scope).replace("{tool: refund,", "{tool: refund, idempotent: true,")
    agent = shop(None, TimeoutError(), failure, text=text, kind="middleware", **layers)
    try:
        agent.say(call("refund", id="A", amount=100), call("refund", id="A", amount=1))
    except TimeoutError:
        agent.invoke(None)
    assert "duplicate" in agent.answers[0] and "has 0 of 100 left" in agent.answers[1]


def test_a_tool_that_pauses_has_not_failed_and_keeps_its_charge(kind):
    ledger = MemoryLedger()
    paused = shop(ledger, lambda: interrupt("Which card?"), kind=kind)
    assert "__interrupt__" in paused.say(call("refund", id="A", amount=100))
    assert "has 0 of 100 left" in refund(shop(ledger), 100)


def caused(error, cause):
    error.__cause__ = cause
    return error


@pytest.mark.parametrize(
    ("error", "is_given_back"),
    [
        (caused(RuntimeError("gateway"), TimeoutError()), False),
        (caused(ToolException("gateway"), httpx.ReadTimeout("slow")), False),
        (ExceptionGroup("tasks", [KeyError(), ConnectionResetError()]), False),
        (caused(ToolException("declined"), KeyError()), True),
    ],
)
def test_a_timeout_is_still_one_inside_another_error(error, is_given_back):
    agent = shop(MemoryLedger(), error, handle_tool_errors=True)
    refund(agent, 100)
    assert (refund(agent, 100) == "paid") is is_given_back


ONCE = """
fpf: 2
evidence: {paid: {sources: pay, max_age: 1h}}
budgets: {once: {moves: pay, max: 1, over: deny, release_on: failure}}
transitions:
  pay: {tool: pay}
  cancel: {tool: cancel, optional_evidence: [paid], checks: {unpaid: paid == null}}
"""


def is_taken_as_unpaid(agent, pay, wrapper):
    cancel = StructuredTool.from_function(lambda: "cancelled", name="cancel", description="Cancel.")
    agent.build(ONCE, [pay, cancel], inner=[wrap_tool_call(wrapper)])
    agent.say(call("pay", amount=1), call("cancel"), call("pay", amount=2))
    is_unspent = "budget once" not in agent.answers[2]
    assert agent.answers[1].startswith("Refused") is not is_unspent
    return is_unspent


def reply(request, status):
    return ToolMessage("from middleware", tool_call_id=request.tool_call["id"], status=status)


def test_a_tool_that_middleware_cancels_may_have_had_its_effect():
    begun = asyncio.Event()

    @tool
    async def pay(amount: int):
        """Pay."""
        begun.set()
        await asyncio.Future()

    async def impatient(request, handler):
        running = asyncio.ensure_future(handler(request))
        await begun.wait()
        running.cancel()
        return reply(request, "error")

    assert not is_taken_as_unpaid(Agent("middleware", is_async=True), pay, impatient)


def test_so_may_one_that_it_leaves_running(monkeypatch):
    monkeypatch.setattr(contention, "MAX_WAIT_SECONDS", 0.05)
    begun, over = threading.Event(), threading.Event()

    @tool
    def pay(amount: int):
        """Pay."""
        begun.set()
        return str(over.wait(30))

    def impatient(request, handler):
        threading.Thread(target=copy_context().run, args=(handler, request)).start()
        assert begun.wait(30)
        return reply(request, "error")

    try:
        assert not is_taken_as_unpaid(Agent("middleware", is_async=False), pay, impatient)
    finally:
        over.set()


@pytest.mark.parametrize("status", ["success", "error"])
def test_an_answer_in_the_tools_place_is_a_failure_only_if_it_says_so(status):
    pay = StructuredTool.from_function(lambda amount: "paid", name="pay", description="Pay.")
    agent = Agent("middleware", is_async=False)
    is_unpaid = is_taken_as_unpaid(agent, pay, lambda request, handler: reply(request, status))
    assert is_unpaid is (status == "error")
