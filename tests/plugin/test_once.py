"""A move never repeats and a yes is never lost, whatever goes wrong, and with no option set."""

import asyncio
import inspect
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from types import SimpleNamespace

import httpx
import pytest
from langchain.agents.middleware import HumanInTheLoopMiddleware, ToolRetryMiddleware, after_model
from langchain_core.tools import StructuredTool, ToolException
from langgraph.cache.memory import InMemoryCache
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_stream_writer
from langgraph.graph import MessagesState, StateGraph
from langgraph.types import CachePolicy, Command, interrupt
from mcp import MCPError
from pydantic import TypeAdapter

from fpf_langgraph import (
    GuardMiddleware,
    LedgerError,
    MemoryLedger,
    SqliteLedger,
    ThreadBusyError,
    idempotency_key,
)
from fpf_langgraph._adapter import failures
from fpf_langgraph._adapter.failures import is_an_answer
from fpf_langgraph._runtime import lifecycle
from fpf_langgraph._runtime.events import Wait
from fpf_langgraph.testing import ScriptedModel, call
from tests.plugin.harness import APPROVE, Agent, map_of, node_graph
from tests.teams.support import Wrapper, delegating

pytestmark = pytest.mark.every_way

ORDERS = """
fpf: 2
start: {state: open}
free_tools: [track]
budgets:
  cash: {moves: [charge, refund], sum: args.amount, max: 100, scope: shared, over: deny}
transitions:
  charge: {tool: charge, from_state: open, to_state: charged}
  ship: {tool: ship, from_state: charged}
  mail: {tool: mail}
  refund: {tool: refund, requires_human_authorization: true}
"""
MAILING = """
fpf: 2
free_tools: [track]
budgets: {once: {moves: mail, max: 1, over: deny}}
transitions: {mail: {tool: mail, idempotent: true}}
"""
CHARGE, REFUND = call("charge", amount=100), call("refund", amount=100)
SHIP, MAIL, TRACK = call("ship"), call("mail"), call("track")


def shop(agent, *first_runs, text=ORDERS, **options):
    """Each of `first_runs` is what one run of a tool does after its effect. Later ones succeed."""
    bodies = list(first_runs)

    def named(name):
        def run(amount: int = 0):
            agent.ran.append(name)
            return bodies.pop(0)() if bodies else f"{name} done"

        run.__name__ = run.__doc__ = name
        return run

    return agent.build(
        text, [*map(named, ["charge", "ship", "mail", "refund", "track"])], **options
    )


def time_out():
    raise TimeoutError


class Held:
    """Work that goes on until it is let go."""

    def __init__(self):
        self.has_begun, self.is_let_go = threading.Event(), threading.Event()

    def __call__(self):
        self.has_begun.set()
        assert self.is_let_go.wait(30)
        return "held and done"


@pytest.fixture
def held(monkeypatch):
    """It is let go as soon as anything waits."""
    work, step = Held(), lifecycle.step

    def watched(snapshot, event):
        made = step(snapshot, event)
        if isinstance(made.action, Wait):
            work.is_let_go.set()
        return made

    monkeypatch.setattr(lifecycle, "step", watched)
    yield work
    work.is_let_go.set()


async def cancel_once_begun(agent, given, work):
    run = asyncio.create_task(agent.graph.ainvoke(given, agent.config))
    assert await asyncio.to_thread(work.has_begun.wait, 30)
    run.cancel()
    await asyncio.wait([run], timeout=0.1)
    work.is_let_go.set()
    with suppress(asyncio.CancelledError):
        await run


def http_error(status):
    return httpx.HTTPStatusError("", request=None, response=httpx.Response(status))


class TestAnOutcomeThatIsUnknown:
    @pytest.mark.parametrize(
        ("error", "is_known"),
        [
            (ToolException("declined"), True),
            (http_error(409), True),
            (MCPError(-32602, "invalid parameters"), True),
            (http_error(408), False),
            (http_error(499), False),
            (http_error(504), False),
            (MCPError(-32603, "the server returned an error"), False),
            (KeyError("a bug halfway"), False),
            (type("DeclinedError", (Exception,), {})(), False),
        ],
        ids=repr,
    )
    def test_only_a_tools_own_answer_is_a_known_failure(self, error, is_known):
        assert is_an_answer(error) is is_known

    @pytest.mark.parametrize(("status", "is_known"), [(400, True), (504, False)])
    def test_cloud_clients_keep_the_status_in_places_of_their_own(
        self, monkeypatch, status, is_known
    ):
        monkeypatch.setattr(failures, "_classes", failures._classes.__wrapped__)
        held = {"code": status, "response": {"ResponseMetadata": {"HTTPStatusCode": status}}}
        for module, name in (
            ("botocore.exceptions", "ClientError"),
            ("google.api_core.exceptions", "GoogleAPICallError"),
        ):
            kind = type(name, (Exception,), held)
            monkeypatch.setitem(sys.modules, module, SimpleNamespace(**{name: kind}))
            passed_on = ToolException("it failed")
            passed_on.__cause__ = kind()
            assert (is_an_answer(kind()), is_an_answer(passed_on)) == (is_known, is_known)

    @pytest.mark.parametrize("side", ["outer", "inner"])
    def test_retry_middleware_does_not_make_the_move_again(self, middleware, side):
        agent = shop(middleware, time_out, **{side: [ToolRetryMiddleware(initial_delay=0)]})
        agent.say(MAIL, MAIL)
        assert agent.ran == ["mail"]
        assert agent.answers[0].startswith("Outcome unknown")
        assert "the same call was made before" in agent.answers[1]

    def test_an_idempotent_move_is_retried_under_one_key_and_one_yes(self, agent):
        keys = []

        def keyed(then):
            return lambda: keys.append(idempotency_key()) or then()

        text = ORDERS.replace("{tool: refund,", "{tool: refund, idempotent: true,")
        shop(agent, keyed(time_out), keyed(str), keyed(str), text=text).say(REFUND, MAIL)
        with pytest.raises(TimeoutError):
            agent.invoke(agent.ask.approve())
        agent.invoke(None)
        assert agent.ran == ["refund", "refund", "mail"]
        assert keys[0] == keys[1] != keys[2]

    def test_a_person_who_is_told_so_may_approve_a_retry(self, agent):
        shop(agent, time_out).say(*[call("refund", amount=1)] * 2)
        with pytest.raises(TimeoutError):
            agent.invoke(agent.ask.approve())
        agent.invoke(None)
        assert "it is not known whether it took effect" in agent.ask.description
        agent.invoke(agent.ask.approve())
        assert agent.ran == ["refund", "refund"]

    @pytest.mark.parametrize(("ran", "then_legal"), [(True, "ship"), (False, "charge")])
    def test_other_moves_wait_for_the_settlement_and_then_follow_it(self, agent, ran, then_legal):
        with pytest.raises(TimeoutError):
            shop(agent, time_out).say(CHARGE)
        agent.say(SHIP, call("charge", amount=0), MAIL)
        assert agent.ran == ["charge", "mail"]
        (entry,) = agent.guard.ledger.unknown()
        agent.guard.ledger.settle(entry.key, ran=ran)
        agent.say(SHIP, call("charge", amount=99))
        assert agent.ran == ["charge", "mail", then_legal]

    @pytest.mark.parametrize("detour", [[REFUND, MAIL], [MAIL]], ids=["and back", "in place"])
    def test_a_settlement_does_not_undo_where_later_moves_have_led(self, agent, detour):
        text = ORDERS.replace("max: 100", "max: 900").replace("mail}", "mail, to_state: open}")
        text = text.replace("{tool: refund,", "{tool: refund, from_state: open, to_state: paid,")
        shop(agent, time_out, text=text).say(REFUND)
        with pytest.raises(TimeoutError):
            agent.invoke(agent.ask.approve())
        agent.say(*detour)
        for ask in agent.waiting:
            agent.invoke(ask.approve())
        (entry,) = agent.guard.ledger.unknown()
        agent.guard.ledger.settle(entry.key, ran=True)
        agent.say(CHARGE)
        assert agent.ran == ["refund"] * len(detour) + ["mail", "charge"]

    def test_nor_does_a_result_that_comes_after_its_lease_has_lapsed(self, agent, monkeypatch):
        def cut_off():
            time.sleep(0.1)
            with ThreadPoolExecutor() as pool:
                pool.submit(agent.say, MAIL, "mailed").result()

        ledger, text = (
            MemoryLedger(lease_seconds=0.05),
            ORDERS.replace("mail}", "mail, to_state: open}"),
        )
        monkeypatch.setattr(ledger._leases, "hold", lambda *_: None)
        shop(agent, cut_off, text=text, ledger=ledger).say(CHARGE)
        assert (agent.ran, agent.memory["state"], ledger.unknown()) == (
            ["charge", "mail"],
            "open",
            [],
        )

    def test_a_reviewer_hears_that_an_edit_of_the_call_may_have_run(self, agent):
        shop(agent, time_out).say(call("refund", amount=9), call("refund", amount=9))
        with pytest.raises(TimeoutError):
            agent.invoke(agent.ask.edit({"amount": 7}))
        agent.invoke(None)
        warning = 'whether it took effect. A reviewer had edited it to refund {"amount":7}'
        assert warning in agent.ask.description
        agent.invoke(agent.ask.edit({"amount": 7}))
        assert (agent.ran, agent.waiting) == (["refund"] * 2, [])

    def test_or_that_it_has_run_in_messages_that_are_lost(self, agent):
        shop(agent).say(call("refund", amount=9))
        *_, before_the_model, _ = agent.graph.get_state_history(agent.config)
        agent.invoke(agent.ask.edit({"amount": 7}))
        agent.model.script[:] = [call("refund", amount=9)]
        agent.invoke(None, before_the_model.config)
        assert "has run already" in agent.ask.description

    def test_a_move_that_is_left_at_its_own_question_can_be_settled(self, agent):
        shop(agent, lambda: interrupt("Which card?")).say(CHARGE)
        agent.say()
        (entry,) = agent.guard.ledger.unknown()
        agent.guard.ledger.settle(entry.key, ran=False)
        agent.config = {"configurable": {"thread_id": "another"}}
        agent.say(CHARGE)
        assert agent.answers == ["charge done"]

    def test_a_message_that_was_never_saved_is_answered_from_the_record(self, agent):
        shop(agent).say(MAIL)
        *_, before_the_model, _ = agent.graph.get_state_history(agent.config)
        agent.model.script[:] = [MAIL, "done"]
        agent.invoke(None, before_the_model.config)
        assert (agent.ran, agent.answers) == (["mail"], ["mail done"])


class TestAClientThatDisconnects:
    def test_while_the_tool_runs_its_result_is_kept(self, kind):
        agent = shop(Agent(kind, is_async=True), work := Held())
        agent.model.script[:] = [CHARGE]
        asyncio.run(cancel_once_begun(agent, {"messages": ["go"]}, work))
        agent.say(CHARGE, SHIP)
        assert agent.ran == ["charge", "ship"]
        assert "held and done" in [message.text for message in agent.model.requests[1]]

    def test_while_the_start_commits_its_yes_and_budget_are_kept(self, kind, tmp_path, monkeypatch):
        ledger, work = SqliteLedger(tmp_path / "ledger.db"), Held()
        agent, commit = shop(Agent(kind, is_async=True), ledger=ledger), ledger._commit
        agent.say(REFUND)
        yes = agent.ask.approve()
        monkeypatch.setattr(ledger, "_commit", lambda it: (it.reservations and work(), commit(it)))
        asyncio.run(cancel_once_begun(agent, yes, work))
        assert agent.ran == []
        agent.invoke(yes)
        assert (agent.ran, agent.answers) == (["refund"], ["refund done"])


@pytest.mark.parametrize("mode", ["updates", "values", "messages", "custom"])
class TestAStreamThatIsLeftOpen:
    """It is read until the first move has run, and then no further for a while."""

    @pytest.fixture(autouse=True)
    def impatience(self, monkeypatch):
        monkeypatch.setattr("fpf_langgraph._runtime.driver._UNREAD_SECONDS", 0.02)

    async def read(self, agent, stream, until=lambda: False):
        while not until() and await self.next_of(agent, stream):
            pass

    async def next_of(self, agent, stream):
        return await anext(stream, None) if agent.is_async else next(stream, None)

    async def left_open(self, agent, mode, *bodies):
        shop(agent, *bodies).model.script[:] = [CHARGE, SHIP, "done"]
        streaming = agent.graph.astream if agent.is_async else agent.graph.stream
        stream = streaming({"messages": ["go"]}, agent.config, stream_mode=mode)
        await self.read(agent, stream, until=lambda: agent.ran)
        return stream

    def test_it_gives_way_to_the_next_message_and_then_does_nothing(self, agent, mode):
        async def story():
            stream = await self.left_open(agent, mode, lambda: get_stream_writer()("busy"))
            agent.model.script[:] = [MAIL, "mailed", SHIP, "done"]
            await asyncio.to_thread(agent.invoke, {"messages": ["Mail it."]})
            with pytest.raises(ThreadBusyError):
                await self.read(agent, stream)

        asyncio.run(story())
        assert (agent.ran, agent.values["messages"][-1].text) == (["charge", "mail"], "mailed")

    def test_even_if_its_last_checkpoint_is_saved_late(self, kind, mode):
        class Slow(InMemorySaver):
            def put(self, *args):
                time.sleep(0.01)
                return super().put(*args)

        agent = Agent(kind, is_async=False, checkpointer=Slow())
        stream = asyncio.run(self.left_open(agent, mode, lambda: get_stream_writer()("busy")))
        agent.say(CHARGE, MAIL)
        assert (agent.ran, inspect.getgeneratorstate(stream)) == (
            ["charge", "mail"],
            "GEN_SUSPENDED",
        )

    def test_a_slow_reader_with_no_rival_loses_nothing(self, agent, mode):
        async def story():
            stream = await self.left_open(agent, mode)
            await asyncio.sleep(0.05)
            await self.read(agent, stream)

        asyncio.run(story())
        assert agent.ran == ["charge", "ship"]


class TestLedgerTrouble:
    @pytest.mark.parametrize("is_written", [False, True], ids=["lost request", "lost reply"])
    def test_a_blip_at_every_commit_changes_nothing(self, kind, ledger, monkeypatch, is_written):
        commit, sent = ledger._commit, []

        def flaky(made):
            is_the_first_try = not any(each is made for each in sent)
            sent.append(made)
            if is_written or not is_the_first_try:
                commit(made)
            if is_the_first_try:
                raise LedgerError("the connection dropped")

        monkeypatch.setattr(ledger, "_commit", flaky)
        text = ORDERS.replace("requires_human_authorization: true", "approval: {count: 2}")
        people = {"actor": "ada", "approver": lambda runtime: runtime.context}
        agent = shop(Agent(kind, is_async=False), text=text, ledger=ledger, **people)
        agent.say(REFUND)
        for name in ("ben", "cy"):
            agent.invoke(agent.ask.approve(), context=name)
        assert (agent.ran, agent.answers, ledger.unknown()) == (["refund"], ["refund done"], [])
        events = [event["event"] for event in ledger.trail()]
        assert events == ["asked", "voted", "voted", "started", "ran"]

    def test_an_outage_is_never_told_to_the_model_as_a_refusal(self, agent, monkeypatch):
        def down(*_):
            raise LedgerError("down")

        ledger = MemoryLedger(lease_seconds=0.02)
        shop(agent, ledger=ledger).say(MAIL)
        history = agent.graph.get_state_history(agent.config)
        before_the_call = next(each.config for each in history if "tools" in each.next)
        with monkeypatch.context() as patch, pytest.raises(LedgerError):
            patch.setattr(ledger, "_read", down)
            patch.setattr(ledger, "_commit", down)
            agent.invoke(None, before_the_call)
        agent.model.script[:] = ["done"]
        agent.invoke(None, before_the_call)
        assert (agent.ran, agent.answers) == (["mail"], ["mail done"])


class TestTwoRunsAtOnce:
    def start_a_refund(self, agent, held, **options):
        def reply(messages):
            return {"go": REFUND, "held and done": MAIL}.get(messages[-1].text, "done")

        agent.model = ScriptedModel(reply)
        shop(agent, held, **options).invoke({"messages": ["go"]})
        yes, pool = agent.ask.approve(), ThreadPoolExecutor(1)
        first = pool.submit(agent.invoke, yes)
        pool.shutdown(wait=False)
        assert held.has_begun.wait(30)
        return yes, first

    def test_the_loser_of_a_double_click_makes_no_move(self, agent, held):
        yes, first = self.start_a_refund(agent, held)
        with pytest.raises(ThreadBusyError):
            agent.invoke(yes)
        first.result()
        assert agent.ran == ["refund", "mail"]
        assert agent.answers == ["held and done", "mail done"]

    @pytest.mark.parametrize("outer", [[], [Wrapper()]], ids=["alone", "with its own node"])
    def test_an_agent_keeps_both_the_running_call_and_a_new_message(self, middleware, held, outer):
        _, first = self.start_a_refund(middleware, held, outer=outer)
        middleware.invoke({"messages": ["Any news?"]})
        first.result()
        said = [message.text for message in middleware.values["messages"] if message.text]
        assert said == ["go", "held and done", "mail done", "done", "Any news?", "done"]

    def test_with_other_nodes_the_host_is_told_to_send_the_message_again(self, agent, held):
        _, first = self.start_a_refund(agent, held, inner=[after_model(lambda *_: None)])
        with pytest.raises(ThreadBusyError, match="send this run's message again"):
            agent.invoke({"messages": ["Any news?"]})
        first.result()
        assert agent.answers == ["held and done", "mail done"]

    def test_parallel_subagents_do_not_spend_one_live_reading_twice(self, agent):
        rules = """
        fpf: 2
        free_tools: [delegate]
        evidence: {stock: {sources: {tool: count, fetch: true}, live: true}}
        transitions: {take: {tool: take, required_evidence: [stock], checks: {any: stock > 0}}}
        """
        stock = [1]

        def count():
            """Count what is left."""
            return stock[0]

        def take():
            """Take one."""
            time.sleep(0.05)
            stock[0] -= 1

        delegating(agent, agent.kind, rules, call("take"), tools=[count, take])
        agent.say([call("delegate", job=job) for job in "abc"])
        assert stock == [0]


class TestDefaults:
    @pytest.mark.parametrize(("require_request_id", "refunds"), [(None, 1), (False, 2)])
    def test_a_bare_yes_counts_only_for_a_threads_only_request(
        self, agent, require_request_id, refunds
    ):
        shop(agent, require_request_id=require_request_id)
        agent.say(call("refund", amount=1), call("refund", amount=99))
        for _ in range(2):
            agent.invoke(Command(resume=APPROVE))
        assert agent.ran == ["refund"] * refunds

    def test_nor_once_other_code_has_asked_something(self, middleware):
        agent = shop(middleware, outer=[HumanInTheLoopMiddleware({"mail": True})])
        agent.say(MAIL, REFUND)
        for _ in range(2):
            agent.invoke(Command(resume=APPROVE))
        assert agent.ran == ["mail"] and "request_id" in agent.ask.problem

    def test_or_for_the_request_at_the_checkpoint_that_it_names(self, agent):
        shop(agent).say(call("refund", amount=1), call("refund", amount=99))
        for _ in range(2):
            agent.invoke(Command(resume=APPROVE), agent.graph.get_state(agent.config).config)
        assert agent.ran == ["refund"] * 2

    def test_a_node_that_is_cached_runs_nothing(self, node):
        builder = node_graph(shop(node).guard, node.model)
        builder.nodes["tools"].cache_policy = CachePolicy()
        node.graph = builder.compile(node.checkpointer, cache=InMemoryCache())
        with pytest.raises(ValueError, match="cache_policy"):
            node.say(MAIL)
        assert node.ran == []

    def test_beside_an_unknown_checkpointer_reads_go_on_and_no_move_starts(self, agent):
        inner, ways = InMemorySaver(), ("get_tuple", "list", "put", "put_writes")
        methods = {name: getattr(inner, name) for way in ways for name in (way, f"a{way}")}
        agent.checkpointer = type("Elsewhere", (BaseCheckpointSaver,), methods)()
        with pytest.raises(LedgerError, match=r"where a Elsewhere keeps those\. Pass ledger="):
            shop(agent).say(TRACK, MAIL)
        assert agent.ran == ["track"]
        shop(agent, ledger=MemoryLedger()).invoke(None)
        assert agent.ran == ["track", "mail"]


def test_a_run_that_another_overtook_while_its_model_thought_makes_no_move(agent):
    def overtaken(messages):
        agent.model.script[:] = [MAIL, "mailed"]
        with ThreadPoolExecutor() as pool:
            pool.submit(agent.invoke, {"messages": ["Mail it."]}).result()
        return CHARGE

    shop(agent)
    with pytest.raises(ThreadBusyError, match="send this run's message again"):
        agent.say(overtaken)
    assert agent.ran == ["mail"]
    assert [m.text for m in agent.values["messages"]][-2:] == ["mail done", "mailed"]
    agent.say(CHARGE)
    assert agent.ran == ["mail", "charge"]


@pytest.mark.parametrize("earlier", [[], [TRACK]])
def test_nor_does_one_whose_user_has_written_again_and_been_answered(agent, earlier):
    def overtaken(messages):
        agent.model.script[:] = ["I will not."]
        with ThreadPoolExecutor() as pool:
            pool.submit(agent.invoke, {"messages": ["No, stop!"]}).result()
        return CHARGE

    with pytest.raises(ThreadBusyError):
        shop(agent).say(*earlier, overtaken, durability="sync")
    assert "charge" not in agent.ran
    assert [m.text for m in agent.values["messages"]][-2:] == ["No, stop!", "I will not."]
    agent.say(CHARGE)
    assert agent.ran[-1] == "charge"


def test_a_crash_that_the_tool_reports_as_bad_input_leaves_the_outcome_unknown(agent):
    def charge(amount: int):
        """Charge."""
        agent.ran.append("charge")
        return TypeAdapter(int).validate_python("the bank's reply")

    tool = StructuredTool.from_function(charge, handle_validation_error=True)
    agent.build("fpf: 2\ntransitions: {charge: {tool: charge}}", [tool]).say(CHARGE, CHARGE)
    assert (agent.ran, len(agent.guard.ledger.unknown())) == (["charge"], 1)


def test_half_an_emoji_does_not_make_a_resumed_call_a_new_one(agent):
    def mail(text: str):
        """Mail."""
        agent.ran.append(text)
        raise TimeoutError

    with pytest.raises(TimeoutError):
        agent.build("fpf: 2\ntransitions: {mail: {tool: mail}}", [mail]).say(
            call("mail", text="hi \ud83d")
        )
    agent.invoke(None)
    assert agent.ran == ["hi ?"]


def test_runs_that_race_to_a_threads_first_move_keep_one_ledger(agent):
    """The first to begin naming the thread is the last to finish."""
    others = [lambda: agent.invoke({"messages": ["Charge it."]})]

    class Slow(InMemorySaver):
        def put(self, config, *args):
            if config["configurable"]["checkpoint_ns"] == "fpf-life" and others:
                with ThreadPoolExecutor() as pool:
                    pool.submit(others.pop()).result()
            return super().put(config, *args)

    agent.checkpointer = Slow()
    shop(agent, text=ORDERS.replace("max: 100", "max: 900"))
    with suppress(ThreadBusyError):
        agent.say(CHARGE, CHARGE, "charged")
    assert agent.ran == ["charge"]


def test_a_model_that_repeats_a_call_in_doubt_is_not_told_that_it_failed(agent):
    with suppress(TimeoutError):
        shop(agent, time_out).say(MAIL)
    agent.say(MAIL)
    told = agent.model.requests[-1][-1].text
    assert "This call of mail was not made, but the earlier call may have run." in told
    assert "NOT done" not in told


def test_a_call_whose_code_has_made_a_move_is_not_reported_as_withdrawn(agent):
    def mail():
        """Mail."""

    def track():
        """Mail, and then fail."""
        agent.guard.wrap(mail).invoke({})
        raise ValueError

    with suppress(ValueError):
        agent.build(MAILING, [mail, track]).say(TRACK)
    agent.say()
    assert agent.model.requests[-1][-2].text.endswith("It may or may not have run.")


def test_code_retries_an_idempotent_move_under_its_key_with_no_new_charge(agent):
    keys = []

    def mail():
        """Mail."""
        keys.append(idempotency_key())
        if len(keys) == 1:
            raise TimeoutError
        return "sent"

    def track():
        """Mail, twice if need be."""
        with suppress(TimeoutError):
            agent.guard.wrap(mail).invoke({})
        return agent.guard.wrap(mail).invoke({})

    agent.build(MAILING, [mail, track]).say(TRACK)
    assert (agent.answers, len(keys), len(set(keys))) == (["sent"], 2, 1)
    assert agent.guard.ledger.unknown() == []


def test_new_input_does_not_repeat_the_move_of_a_node_that_failed_after_it():
    mailed, failures = [], [ValueError()]

    def mail():
        """Mail."""
        mailed.append(True)

    def node(state):
        guarded.invoke({})
        if failures:
            raise failures.pop()

    guarded = GuardMiddleware(map_of(MAILING.replace("max: 1", "max: 9"))).wrap(mail)
    builder = StateGraph(MessagesState).add_node(node).set_entry_point("node")
    graph, counts = builder.compile(InMemorySaver()), []
    for _ in range(3):
        with suppress(ValueError):
            graph.invoke({"messages": ["Mail."]}, {"configurable": {"thread_id": "t"}})
        counts.append(len(mailed))
    assert counts == [1, 1, 2]


def test_the_model_hears_of_an_edit_to_a_call_whose_outcome_is_unknown(agent):
    shop(agent, time_out).say(REFUND)
    with suppress(TimeoutError):
        agent.invoke(agent.ask.edit({"amount": 7}))
    agent.invoke(None)
    assert 'It became refund with {"amount":7}.\nOutcome unknown' in agent.answers[-1]
