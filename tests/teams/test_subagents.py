"""Agents of one thread: what they share, also when they run side by side. Models are scripted."""

from threading import Barrier, Event

import pytest
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, Send, interrupt

from fpf_langgraph import ApprovalQueue, GuardMiddleware, pending
from fpf_langgraph.testing import ScriptedModel, call
from tests.plugin.harness import Agent, map_of
from tests.teams.support import COUNT, SHELVES, WIPE_A, delegating, does, member, shelf_tools

pytestmark = pytest.mark.filterwarnings("error::fpf_langgraph.GuardWarning")

FREE = "fpf: 2\nfree_tools: [count, delegate]\n"
TWICE = FREE + "budgets: {twice: {moves: [wipe], max: 2, over: deny}}\n"
TWICE += "transitions: {wipe: {tool: wipe}}"
COUNT_FIRST = FREE + "evidence: {stock: {sources: [count], invalidated_by: [wipe]}}\n"
COUNT_FIRST += "transitions: {wipe: {tool: wipe, required_evidence: [stock]}}"
ONE_WAY = FREE + "start: {state: full}\n"
ONE_WAY += "transitions: {wipe: {tool: wipe, from_state: full, to_state: empty}}"


@pytest.fixture(params=["node", "middleware", "batch"])
def workers(request):
    return request.param


def jobs(names):
    return [call("delegate", job=name) for name in names]


def wipe_it(job):
    return call("wipe", shelf=job)


@pytest.mark.parametrize("turns", [jobs("abcd"), [jobs("abcd")]], ids=["in turn", "at once"])
def test_a_budget_counts_across_subagents_and_messages(agent, workers, turns):
    delegating(agent, workers, TWICE, wipe_it).say(*turns)
    agent.say(WIPE_A)
    assert len(agent.runs_of("wipe")) == 2
    assert sum("budget twice" in answer.partition("\n")[0] for answer in agent.answers) == 3


def test_a_budget_counts_across_send_branches_and_a_redeploy(is_async, workers):
    team = Agent(workers, is_async)

    def deploy():
        worker = member(workers, TWICE, shelf_tools(team.ran), does(wipe_it), "worker")
        builder = StateGraph(MessagesState).add_node("worker", worker)
        builder.add_conditional_edges(
            START, lambda state: [Send("worker", {"messages": [job]}) for job in team.jobs]
        )
        team.graph = builder.compile(team.checkpointer)

    for team.jobs, total in (("a", 1), ("bcd", 2)):
        deploy()
        team.say()
        assert len(team.runs_of("wipe")) == total


def test_a_teams_budget_lasts_as_long_as_the_thread(tmp_path):
    team = Agent("middleware", False)
    for shelves in ("a", "bc"):
        with SqliteSaver.from_conn_string(str(tmp_path / "threads.db")) as team.checkpointer:
            delegating(team, "middleware", TWICE, wipe_it).say(*jobs(shelves))
    assert len(team.runs_of("wipe")) == 2


def test_another_thread_has_a_budget_of_its_own(middleware):
    agent = delegating(middleware, "middleware", TWICE, wipe_it)
    for thread in "12":
        agent.config = {"configurable": {"thread_id": thread}}
        agent.say(jobs("abc"))
    assert len(agent.runs_of("wipe")) == 4


@pytest.mark.parametrize("shared_state", [False, True])
def test_a_subagent_uses_its_parents_evidence_only_if_shared(agent, workers, shared_state):
    delegating(agent, workers, COUNT_FIRST, wipe_it, shared_state=shared_state)
    agent.say(COUNT, *jobs("a"))
    assert agent.runs_of("wipe") == [("a",)] * shared_state


def test_a_subagents_move_takes_away_its_parents_evidence(agent, workers):
    delegating(agent, workers, COUNT_FIRST, wipe_it, shared_state=True)
    agent.say(COUNT, *jobs("b"), WIPE_A)
    assert agent.runs_of("wipe") == [("b",)] and "missing stock" in agent.answers[-1]


def test_a_parent_uses_what_its_subagent_found(agent, workers):
    delegating(agent, workers, COUNT_FIRST, COUNT, shared_state=True).say(*jobs("a"), WIPE_A)
    assert agent.runs_of("wipe") == [("a",)]


@pytest.mark.parametrize("rules", [COUNT_FIRST, ONE_WAY], ids=["evidence", "position"])
@pytest.mark.every_way
def test_of_parallel_subagents_only_one_makes_a_move_that_can_be_made_once(agent, workers, rules):
    together = Barrier(3, timeout=60)

    def at_once(job):
        together.wait()
        return wipe_it(job)

    delegating(agent, workers, rules, at_once, shared_state=True).say(COUNT, jobs("abc"))
    assert len(agent.runs_of("wipe")) == 1


def test_guards_that_each_have_the_default_ledger_wait_for_each_others_moves(workers):
    ran, twice = [], Event()

    def wipe(shelf: str):
        """Empty a shelf."""
        ran.append(shelf)
        if len(ran) == 2:
            twice.set()
        twice.wait(0.5)  # time enough for the other agent to try

    builder = StateGraph(MessagesState)
    for name in "ab":
        agent = member(workers, ONE_WAY, [wipe], [WIPE_A, "done"], name, shared_state=True)
        builder.add_node(name, agent).add_edge(START, name)
    graph = builder.compile(InMemorySaver())
    graph.invoke({"messages": ["Go."]}, {"configurable": {"thread_id": "t"}})
    assert ran == ["a"]


def test_a_yes_to_two_subagents_does_not_spend_the_same_evidence_twice(middleware, workers):
    agent = middleware
    rules = COUNT_FIRST.replace("[stock]}", "[stock], requires_human_authorization: true}")
    delegating(agent, workers, rules, wipe_it, shared_state=True).say(COUNT, jobs("ab"))
    first, second = agent.waiting
    agent.invoke(Command(resume=first.approve().resume | second.approve().resume))
    assert len(agent.runs_of("wipe")) == 1 and "missing stock" in "".join(agent.answers)


def test_a_result_is_no_evidence_if_another_agent_has_outdated_it_meanwhile(middleware):
    agent, counting, wiped = middleware, Event(), Event()
    rules = """
    fpf: 2
    free_tools: [delegate]
    evidence: {stock: {sources: [count], invalidated_by: [wipe]}}
    transitions: {wipe: {tool: wipe}, sell: {tool: sell, required_evidence: [stock]}}
    """

    def count():
        """Count, slowly."""
        counting.set()
        wiped.wait(0.3)  # in vain, if the guard holds the wipe back until this has ended
        return "3 shelves"

    def sell():
        """Sell the stock."""
        agent.ran.append(("sell",))

    def by_job(job):
        return COUNT if job == "a" else counting.wait(60) and WIPE_A

    def note(decision):
        if decision["tool"] == "wipe":
            wiped.set()

    tools = [shelf_tools(agent.ran)[0], count, sell]
    delegating(agent, "middleware", rules, by_job, tools=tools, shared_state=True, on_decision=note)
    agent.say(jobs("ab"), call("sell"))
    assert agent.ran in ([("wipe", "a")], [("sell",)])


@pytest.mark.parametrize("shared_state", [False, True])
def test_parallel_subagents_each_get_their_own_answer_and_run_once(agent, workers, shared_state):
    delegating(agent, workers, SHELVES, COUNT, wipe_it, shared_state=shared_state)
    agent.say([*jobs("ab"), COUNT])
    while agent.waiting:
        ask = agent.waiting[-1]
        agent.invoke(ask.approve() if ask.actions[0]["args"]["shelf"] == "b" else ask.reject("no"))
    assert agent.answers[0].startswith("Not run") and agent.answers[1:] == ["wiped b", "3 shelves"]
    assert (agent.runs_of("wipe"), len(agent.runs_of("count"))) == ([("b",)], 3)


def test_decisions_name_the_agent(agent, workers):
    delegating(agent, workers, TWICE, wipe_it).say(*jobs("a"))
    assert {d["tool"]: d["agent"] for d in agent.log} == {"wipe": "worker", "delegate": None}


def test_one_guard_serves_agents_with_different_tools(middleware):
    agent, guard = middleware, GuardMiddleware(map_of(TWICE))
    model = ScriptedModel(does(WIPE_A))
    worker = create_agent(model, shelf_tools(agent.ran), middleware=[guard])

    def delegate(job: str):
        """Hand a job over."""
        return worker.invoke({"messages": [job]})["messages"][-1].text

    agent.graph = create_agent(
        agent.model, [delegate], middleware=[guard], checkpointer=agent.checkpointer
    )
    agent.say(*jobs("a"))
    assert agent.answers == ["wiped a"]


def test_a_live_reading_that_another_agents_move_has_overtaken_is_made_again(middleware, workers):
    rules = """
    fpf: 2
    free_tools: [delegate]
    evidence: {balance: {sources: {tool: get_balance, fetch: true}, live: true}}
    transitions: {pay: {tool: pay, required_evidence: [balance], checks: {covered: balance >= 80}}}
    """
    balance, has_read, has_paid = [100], Event(), Event()

    def get_balance():
        """The first reading arrives only after the other agent has paid."""
        reading = balance[0]
        if not has_read.is_set():
            has_read.set()
            assert has_paid.wait(60)
        return reading

    def pay():
        """Pay 80."""
        balance[0] -= 80

    def by_job(job):
        return (job == "a" or has_read.wait(60)) and call("pay")

    def note(decision):
        if decision["tool"] == "pay":
            has_paid.set()

    options = {"tools": [get_balance, pay], "shared_state": True, "on_decision": note}
    delegating(middleware, workers, rules, by_job, **options).say(jobs("ab"))
    assert balance == [20] and "covered" in middleware.answers[0]


def test_the_queue_delivers_a_yes_to_one_subagent_while_an_earlier_one_waits(agent):
    delegating(agent, "node", SHELVES, lambda job: call("wipe", shelf=job), clock=None)
    agent.say([call("delegate", job="a"), call("delegate", job="b")])
    queue = ApprovalQueue(agent.guard.ledger, agent.graph)
    for shelf, wiped in [("b", [("b",)]), ("a", [("b",), ("a",)])]:
        (ask,) = [each for each in agent.guard.ledger.pending() if f'"{shelf}"' in each.description]
        queue.answer(ask.approve(), by="ann")
        queue.sweep()
        assert (agent.runs_of("wipe"), queue.stuck()) == (wiped, [])


def test_the_queue_resumes_an_async_run_as_one_though_a_sync_subagent_asked():
    async def only_async(state):
        return {"messages": [("ai", "over")]}

    agent = delegating(Agent("middleware", True), "node", SHELVES, WIPE_A, clock=None)
    builder = StateGraph(MessagesState).add_sequence([("agent", agent.graph), only_async])
    agent.graph = builder.set_entry_point("agent").compile(agent.checkpointer)
    agent.say(call("delegate", job="a"))
    queue = ApprovalQueue(agent.guard.ledger, agent.graph)
    queue.answer(agent.ask.approve(), by="ann")
    queue.sweep()
    assert agent.values["messages"][-1].text == "over"


OWING = FREE + "commitments: {recount: {after: wipe, met_by: count}}\n"
OWING += "transitions: {wipe: {tool: wipe}}"


def fail(job):
    raise ConnectionError


def owed(agent):
    return [each.commitment for each in agent.guard.ledger.open_commitments()]


@pytest.mark.parametrize("is_resumed", [False, True])
def test_a_debt_is_listed_though_its_subagent_fails(middleware, ledger, is_resumed):
    steps = [fail, lambda job: COUNT]
    calls = WIPE_A, lambda job: steps.pop(0)(job)
    agent = delegating(middleware, "middleware", OWING, *calls, ledger=ledger)
    with pytest.raises(ConnectionError):
        agent.say(call("delegate", job="a"))
    assert owed(agent) == ["recount"]
    agent.invoke(None) if is_resumed else agent.say()
    assert owed(agent) == ([] if is_resumed else ["recount"])


def test_it_is_not_listed_while_a_run_may_yet_meet_it(middleware, ledger):
    def look(job):
        meanwhile.extend(owed(middleware))
        return COUNT

    meanwhile = []
    agent = delegating(middleware, "middleware", OWING, WIPE_A, look, ledger=ledger)
    agent.say(call("delegate", job="a"))
    assert (agent.ran, meanwhile, owed(agent)) == ([("wipe", "a"), ("count",)], [], [])


@pytest.mark.parametrize("order", [1, -1])
def test_a_subagents_request_and_a_tools_own_question_each_get_their_answer(node, workers, order):
    def choose():
        """Ask which shelf."""
        node.ran.append(("choose", interrupt("Which?")))

    rules = SHELVES.replace("[count,", "[choose, count,")
    delegating(node, workers, rules, wipe_it, tools=[*shelf_tools(node.ran), choose])
    result = node.say([call("delegate", job="a"), call("choose")][::order])
    for _ in range(2):
        asks = pending(result)
        result = node.invoke(asks[0].approve() if asks else Command(resume="b"))
    assert sorted(node.ran) == [("choose", "b"), ("wipe", "a")] and "__interrupt__" not in result
