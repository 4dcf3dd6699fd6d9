"""A yes is carried out by the graph that asked, with its settings, once the asking run is over."""

import operator
import threading
from typing import Annotated, TypedDict

import pytest
from langchain.agents import create_agent
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.config import get_config
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Send

from fpf_langgraph import ApprovalQueue, GuardMiddleware, GuardNode, LedgerError
from fpf_langgraph.testing import ScriptedModel, call
from tests.inbox.support import eventually, queue_of, sweep
from tests.plugin.harness import Agent, map_of

PAUSING = "fpf: 2\ntransitions: {drop: {tool: drop, requires_human_authorization: true}}"
IN_REVIEW = "fpf: 2\ntransitions: {drop: {tool: drop, approval: [{background: true}]}}"


def dropping(ran):
    def drop(table: str, config: RunnableConfig):
        """Drop a table."""
        ran.append((table, config["configurable"].get("database")))
        return "dropped"

    return drop


def on(database, **more):
    return {"configurable": {"thread_id": "t", "database": database, **more}}


def approve_all(queue):
    for ask in queue.ledger.pending():
        queue.answer(ask.approve(), by="ann")


@pytest.fixture
def two_reviews(agent):
    agent.build(IN_REVIEW, [dropping(agent.ran)])
    for table, database in [("logs", "production"), ("users", "staging")]:
        agent.config = on(database)
        agent.say(call("drop", table=table))
    return queue_of(agent)


def test_each_review_runs_with_the_settings_of_the_run_that_asked(agent, two_reviews):
    agent.model.script[:] = ["done"] * 2
    approve_all(two_reviews)
    assert [sweep(two_reviews) for _ in range(3)] == [1, 1, 0]
    assert (agent.ran, two_reviews.stuck()) == ([("logs", "production"), ("users", "staging")], [])


def test_a_reviews_run_that_fails_goes_on_with_its_own_settings(agent, two_reviews):
    seen = []
    two_reviews = queue_of(agent, config=lambda _: {"callbacks": [Databases(seen)]})
    approve_all(two_reviews)
    assert sweep(two_reviews) == 0  # the model has nothing to say, and raises
    agent.model.script[:] = ["done"] * 2
    assert [sweep(two_reviews) for _ in range(3)] == [1, 1, 0]
    assert seen == ["production", "production", "staging"]
    assert agent.ran == [("logs", "production"), ("users", "staging")]


class Databases(BaseCallbackHandler):
    """Notes the database under which each model call is made."""

    run_inline = True

    def __init__(self, seen):
        self.seen = seen

    def on_chat_model_start(self, *args, **kwargs):
        self.seen.append(get_config()["configurable"]["database"])


def test_a_replay_that_asks_anew_runs_with_its_own_settings(agent):
    agent.config = on("production")
    agent.build(PAUSING, [dropping(agent.ran)]).say(call("drop", table="users"))
    queue, paused = queue_of(agent), agent.graph.get_state(agent.config).config["configurable"]
    queue.answer(agent.ask.reject("not there"), by="ann")
    sweep(queue)
    agent.model.script[:] = ["done"]
    agent.invoke(None, on("staging", checkpoint_id=paused["checkpoint_id"]))
    approve_all(queue)
    assert (sweep(queue), agent.ran) == (1, [("users", "staging")])


@pytest.mark.parametrize("names", [("billing", "shipping"), ("billing", None)])
@pytest.mark.parametrize("first", [0, 1])
def test_graphs_that_use_one_thread_id_keep_their_requests_apart(ledger, names, first):
    ran, queues = [], []
    for name in names:
        model = ScriptedModel([call("drop", table=str(name)), "done"])
        guards, saver = [GuardMiddleware(map_of(PAUSING), ledger=ledger)], InMemorySaver()
        graph = create_agent(
            model, [dropping(ran)], middleware=guards, checkpointer=saver, name=name
        )
        graph.invoke({"messages": ["go"]}, on(None))
        queues.append(ApprovalQueue(ledger, graph))
    asks, order = ledger.pending(), [first, 1 - first]
    for done, which in enumerate(order, 1):
        queues[which].answer(asks[which].approve(), by="ann")
        assert [sweep(queues[each]) for each in (1 - which, which)] == [0, 1]
        assert len(ledger.pending()) == 2 - done
    assert ran == [(str(names[which]), None) for which in order]


def test_a_run_is_not_resumed_while_another_task_of_the_same_node_works():
    ran, may_end = [], threading.Event()
    guard = GuardNode(map_of(PAUSING), [dropping(ran)])
    drop = guard.wrap(dropping(ran))

    class State(TypedDict):
        out: Annotated[list, operator.add]

    def work(job):
        if job == "drop":
            return {"out": [drop.invoke({"table": "logs"})]}
        ran.append(job)
        return {"out": [may_end.wait(30 if ran.count(job) == 1 else 0)]}

    builder = StateGraph(State).add_node("work", work)
    builder.add_conditional_edges(START, lambda _: [Send("work", "drop"), Send("work", "mail")])
    graph = builder.compile(InMemorySaver())
    run = threading.Thread(target=graph.invoke, args=({"out": []}, on(None)))
    run.start()
    eventually(lambda: ran and graph.get_state(on(None)).interrupts)
    queue = ApprovalQueue(guard.ledger, graph)
    approve_all(queue)
    resumed_early = sweep(queue)
    may_end.set()
    run.join()
    eventually(lambda: resumed_early or sweep(queue))
    assert ran == ["mail", ("logs", None)]


def test_a_default_ledger_does_not_pass_for_empty_before_its_graph_is_built(caplog):
    guard = GuardMiddleware(map_of(PAUSING))
    queue = ApprovalQueue(guard.ledger, lambda thread_id: None)
    for use in (queue.sweep, guard.ledger.unknown, lambda: guard.ledger.forget_thread("t")):
        with pytest.raises(LedgerError, match="build the graph first, or pass ledger="):
            use()
    guard.ledger.stop(reason="incident")
    assert "No other worker has this stop" in caplog.text
    create_agent(ScriptedModel(), [dropping([])], middleware=[guard])
    assert (guard.ledger.unknown(), guard.ledger.stops()) == ([], {None: "incident"})


def test_a_review_whose_settings_are_lacking_holds_up_no_other(agent):
    agent.build(IN_REVIEW, [dropping(agent.ran)])
    for table, config in [("logs", on("eu", api_key="s3cret")), ("users", on("us"))]:
        agent.config = config
        agent.say(call("drop", table=table))
    agent.model.script[:], queue = ["done"], queue_of(agent)
    approve_all(queue)
    assert ([sweep(queue), sweep(queue)], agent.ran) == ([1, 0], [("users", "us")])
    assert "api_key" in queue.stuck()[0].problem


def test_a_subagent_does_not_take_up_the_review_of_the_agent_around_it(is_async):
    middleware = Agent("middleware", is_async)
    text = """
    fpf: 2
    free_tools: [task]
    transitions:
      drop: {tool: drop, approval: [{background: true}]}
      ship: {tool: ship, requires_human_authorization: true}
    """

    def ship():
        """Ship."""
        middleware.ran.append("ship")

    def task():
        """Delegate."""
        return worker.invoke({"messages": ["ship"]})["messages"][-1].text

    middleware.build(text, [dropping(middleware.ran), task])
    model = ScriptedModel([call("ship"), "Shipped."])
    worker = create_agent(model, [ship], middleware=[middleware.guard])
    middleware.say(call("drop", table="logs"), call("task"))
    queue = queue_of(middleware)
    approve_all(queue)
    assert (sweep(queue), middleware.ran, queue.stuck()) == (1, ["ship", ("logs", None)], [])


def test_a_guard_in_a_subgraph_finds_its_ledger_before_it_has_run(tmp_path):
    def built(saver):
        guard, model = GuardMiddleware(map_of(PAUSING)), ScriptedModel([call("drop", table="a")])
        builder = StateGraph(MessagesState).add_edge(START, "agent")
        builder.add_node("agent", create_agent(model, [dropping([])], middleware=[guard]))
        return guard, builder.compile(saver)

    with SqliteSaver.from_conn_string(f"{tmp_path}/db") as saver:
        (_, graph), (other, _its_graph) = built(saver), built(saver)
        graph.invoke({"messages": ["go"]}, on(None))
        assert len(other.ledger.pending()) == 1
        other.ledger.close()


def test_a_review_runs_though_its_text_repeats_a_sensitive_value(agent):
    def wallet():
        """Give the card."""
        return {"card": "4111111111114242"}

    text = f"{IN_REVIEW}\nsensitive: {{card: last4}}\nfree_tools: [wallet]"
    agent.build(text, [dropping(agent.ran), wallet])
    agent.say(call("wallet"), call("drop", table="of 4111111111114242"))
    agent.model.script[:], queue = ["done"], queue_of(agent)
    assert "4111111111114242" not in str(queue.ledger.pending())
    approve_all(queue)
    assert (sweep(queue), agent.ran) == (1, [("of 4111111111114242", None)])
