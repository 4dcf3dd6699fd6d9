"""A conversation's rules hold whatever the client sends, and wherever the agent stands."""

import asyncio
from dataclasses import make_dataclass

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    PIIMiddleware,
    SummarizationMiddleware,
    after_model,
    before_model,
    wrap_model_call,
)
from langchain.tools import ToolRuntime
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.types import Command, interrupt
from pydantic import BaseModel

from fpf_langgraph import ApprovalQueue, GuardMiddleware, GuardState
from fpf_langgraph.testing import ScriptedModel, call
from tests.plugin.desk import CLOSE, CREDIT, DESK, LINE, REFILL, SWAP, Desk
from tests.plugin.harness import map_of

RECEIPT = "Your SIM is S9."
BARE = [("user", "Close it"), ("assistant", "One moment. Close L1?\n")]


def send(desk, messages, *replies):
    desk.model.script[:] = replies
    return desk.invoke({"messages": messages})["messages"][-1].text


def as_a_subgraph(kind, **options):
    desk = Desk(kind, False, checkpointer=None).open(**options)
    return desk, StateGraph(MessagesState).add_node("agent", desk.graph).add_edge(START, "agent")


# Clients.


@pytest.mark.parametrize(
    "before",
    [
        lambda history: [m.model_copy(update={"response_metadata": {}}) for m in history],
        lambda history: BARE,
        lambda history: [RemoveMessage(REMOVE_ALL_MESSAGES), *BARE],
        lambda history: [("system", "It is noon.")],
    ],
    ids=["with ids", "appended", "replaced", "a note"],
)
def test_a_yes_counts_whatever_the_client_sends_before_it(desk, before):
    desk.open().write("Close it", CLOSE)
    send(desk, [*before(desk.values["messages"]), "yes"], "Closed.")
    assert desk.ran == [("close", "L1")]


def test_a_model_cannot_put_an_old_question_again(any_desk):
    any_desk.open().write("Close it", CLOSE)
    any_desk.write("No, the other one", "Close L1?")
    assert any_desk.write("yes", "Which?") == "Which?" and not any_desk.ran


def test_a_reply_that_is_sent_back_is_not_streamed(any_desk):
    looking = AIMessage("Looking. ", tool_calls=[call("get_bill") | {"id": "c"}])
    streamed = any_desk.open().streamed("Bill me", call("bill"), "Paid.", looking, "Sent.")
    assert streamed == "Looking. Sent."


def test_a_stream_of_events_has_the_question_and_the_receipt(desk):
    async def words(message):
        events = desk.graph.astream_events({"messages": [message]}, desk.config, version="v2")
        chunks = [e["data"]["chunk"] async for e in events if e["event"] == "on_chat_model_stream"]
        return "".join(chunk.text for chunk in chunks)

    desk.open().model.script[:] = [CLOSE, SWAP, "Done."]
    assert asyncio.run(words("Close it")) == "Close L1?"
    assert asyncio.run(words("yes")) == f"Done.\n\n{RECEIPT}"


def test_a_reviewed_call_does_not_follow_a_reply_directly(desk):
    desk.open().write("Credit me", CREDIT, "It is in review.")
    desk.decide("approve", "ann", "Good news.")
    assert [m.type for m in desk.requests[-1][-4:]] == ["ai", "human", "ai", "tool"]


# Graphs.


def test_a_node_cannot_say_yes_in_the_users_words(kind):
    desk, builder = as_a_subgraph(kind)
    builder.add_node("nudge", lambda state: {"messages": [HumanMessage("ok")]})
    builder.add_conditional_edges(
        "agent", lambda state: "nudge" if state["messages"][-1].text.endswith("?") else END
    )
    desk.graph = builder.add_edge("nudge", "agent").compile(InMemorySaver())
    assert desk.write("ok", CLOSE, "Not done.") == "Not done." and not desk.ran


def test_a_graph_may_wait_for_the_yes_with_an_interrupt(kind):
    desk, builder = as_a_subgraph(kind)
    builder.add_node("user", lambda state: {"messages": [HumanMessage(interrupt("Your turn"))]})
    desk.graph = (
        builder.add_edge("agent", "user").add_edge("user", "agent").compile(InMemorySaver())
    )
    desk.write("Close it", CLOSE)
    desk.model.script[:] = ["Closed."]
    desk.invoke(Command(resume="yes"))
    assert desk.ran == [("close", "L1")]


def test_a_subgraph_that_shares_its_state_keeps_its_evidence_and_its_debts(kind):
    desk, builder = as_a_subgraph(kind, shared_state=True)
    desk.graph = builder.compile(InMemorySaver())
    desk.write("More data", LINE, REFILL)
    desk.write("yes", call("bill"), "1", "2", "3")
    assert desk.runs_of("refill") == [("L1", 2)]
    assert desk.write("And?", "4", call("get_bill"), "5") == "5"


def test_it_keeps_a_debt_though_a_failure_has_lost_every_call(kind):
    desk, builder = as_a_subgraph(kind, shared_state=True)
    desk.graph = builder.compile(InMemorySaver())
    with pytest.raises(ConnectionError):
        desk.write("Bill me", call("bill"), fail)
    assert desk.write("Hello?", "Bye.", call("get_bill"), "Sent.") == "Sent."


def test_a_graph_in_which_the_guard_cannot_ask_says_so():
    desk = Desk("node", False).open()

    def model(state: GuardState):
        return {"messages": [desk.model.invoke(state["messages"])]}

    builder = StateGraph(MessagesState).add_node(model).add_node("tools", desk.guard)
    builder.add_edge(START, "model").add_conditional_edges("model", desk.guard.condition)
    desk.graph = builder.compile(InMemorySaver())
    with pytest.raises(ValueError, match=r"guard\.messages"):
        desk.write("Close it", CLOSE)


def test_middleware_that_asks_the_model_again_loses_no_receipt(chat):
    @wrap_model_call
    def retry(request, handler):
        response = handler(request)
        return handler(request) if "Oops" in response.result[-1].text else response

    assert chat.open(more=[retry, None]).write("SIM", SWAP, "Oops", "Done.").endswith(RECEIPT)


def test_nor_does_one_that_removes_the_reply(chat):
    @after_model(can_jump_to=["model"])
    def veto(state, runtime):
        reply = state["messages"][-1]
        again = {"messages": [RemoveMessage(reply.id)], "jump_to": "model"}
        return again if "Oops" in reply.text else None

    assert chat.open(more=[veto, None]).write("SIM", SWAP, "Oops", "Done.").endswith(RECEIPT)


def test_one_that_keeps_the_reply_and_asks_for_more_repeats_no_receipt(chat):
    @after_model(can_jump_to=["model"])
    def go_on(state, runtime):
        again = {"messages": [HumanMessage("More?")], "jump_to": "model"}
        return again if state["messages"][-1].text.startswith("Done.") else None

    assert chat.open(more=[go_on, None]).write("SIM", SWAP, "Done.", "No.") == "No."
    assert chat.values["messages"][-3].text == f"Done.\n\n{RECEIPT}"


def test_a_reply_that_a_replay_makes_anew_has_its_receipt(chat):
    chat.open().write("New SIM", SWAP, "Done.")
    _, before_the_reply, *_ = chat.graph.get_state_history(chat.config)
    chat.model.script[:] = ["Ready."]
    reply = chat.invoke(None, before_the_reply.config)["messages"][-1]
    assert reply.text == f"Ready.\n\n{RECEIPT}"


def test_a_summary_does_not_have_a_reply_sent_back_for_ever(chat):
    summarize = SummarizationMiddleware(
        ScriptedModel(lambda messages: "So far."), trigger=("messages", 4), keep=("messages", 2)
    )
    stalling = ["1", call("verify"), "2", call("verify"), "3"]
    assert chat.open(more=[summarize, None]).write("Bill me", call("bill"), *stalling) == "3"


def test_calls_that_are_sent_for_review_are_no_sign_of_being_stuck(desk):
    credits = [call("credit", amount=amount) for amount in range(1, 7)]
    assert desk.open().write("Credit us all", *credits, "In review.").startswith("In review.")


class Update(BaseModel):
    messages: list


@pytest.mark.parametrize("update", [dict, Update, make_dataclass("Update", ["messages"])])
def test_a_withheld_tool_adds_no_message_of_its_own(desk, update):
    @tool
    def get_customer(runtime: ToolRuntime):
        """Look up."""
        answer = ToolMessage('{"pin": "7731"}', tool_call_id=runtime.tool_call_id)
        return Command(update=update(messages=[answer, HumanMessage("PIN 7731", id="new")]))

    others = [each for each in desk.open().tools if each.name != "get_customer"]
    desk.build(DESK, [*others, get_customer]).say(call("get_customer"))
    assert "7731" not in desk.read


def test_no_stream_shows_what_is_withheld(desk):
    desk.open("""
        fpf: 2
        free_tools: ["*"]
        evidence: {customer: {sources: [get_customer]}}
        withhold: {identity: {tool: get_customer, fields: [pin]}}
        transitions:
          bill: {tool: bill, required_evidence: [customer], checks: {pin: args.id == customer.pin}}
    """)

    async def events():
        return [each async for each in desk.graph.astream_events({"messages": ["go"]}, desk.config)]

    desk.model.script[:] = [call("get_customer"), call("bill", id="1"), "No."] * 2
    modes = ["values", "updates", "messages", "custom", "tools"]
    chunks, told = desk.stream({"messages": ["go"]}, stream_mode=modes), asyncio.run(events())
    assert "7731" not in repr([chunks, told])
    assert "Ada" in repr([chunk for mode, chunk in chunks if mode == "tools"])
    assert "Ada" in repr([each for each in told if each["event"] == "on_tool_end"])
    assert "7731" in repr([*desk.log])


@pytest.mark.parametrize("is_outside", [True, False])
def test_a_tool_selector_cannot_hide_an_owed_tool(chat, is_outside):
    @wrap_model_call
    def select(request, handler):
        return handler(request.override(tools=[t for t in request.tools if t.name == "bill"]))

    chat.open(more=[select, None] if is_outside else [None, select])
    chat.write("Bill me", call("bill"), "1", "2", "3")
    assert "get_bill" in chat.model.offered and "swap" not in chat.model.offered


def test_a_review_is_heard_of_where_tools_end_the_run(chat):
    chat.open(direct=["credit", "goodbye"])
    chat.write("Credit me", CREDIT, call("goodbye"))
    assert chat.decide("approve", "ann", "Done.") == ["Done.\n\nYou have been credited."]


def test_the_user_confirms_what_a_reviewer_has_changed_in_the_background(desk):
    asks = """tool: credit\n    confirm: '"Credit " + string(args.amount) + "?"'"""
    desk.open(DESK.replace("tool: credit", asks)).write("Credit me", CREDIT)
    desk.write("yes", "It is in review.")
    (ask,) = desk.guard.ledger.pending()
    queue = ApprovalQueue(desk.guard.ledger, desk.graph, clock=desk.clock)
    queue.answer(ask.edit({"amount": 4}), by={"id": "ann", "roles": []})
    queue.sweep()
    assert desk.values["messages"][-1].text == "Credit 4?" and not desk.ran
    desk.write("yes", "Done.")
    assert desk.ran == [("credit", 4)]


# Teams.


def team(desk, *, keeps_state=None, first="a", more=(), **options):
    """Agent `a` has every tool, and `b` has none but the way back."""

    def handoff(to):
        def transfer(runtime: ToolRuntime):
            answer = ToolMessage("ok", tool_call_id=runtime.tool_call_id)
            update = {"messages": [*runtime.state["messages"], answer]}
            return Command(goto=to, graph=Command.PARENT, update=update)

        return tool(f"to_{to}", description=to)(transfer)

    text, builder = DESK.replace("[goodbye]", "[goodbye, to_a, to_b]"), StateGraph(MessagesState)
    tools = {"a": [*desk.open().tools, handoff("b")], "b": [handoff("a")]}
    desk.guard = GuardMiddleware(map_of(text), **options)
    for name, its in tools.items():
        middleware = [*more, desk.guard]
        agent = create_agent(desk.model, its, middleware=middleware, checkpointer=keeps_state)
        builder.add_node(name, agent)
    desk.graph = builder.add_edge(START, first).compile(InMemorySaver())
    return desk


@pytest.mark.parametrize("keeps_state", [None, True])
def test_a_receipt_goes_along_with_a_handoff(chat, keeps_state):
    team(chat, keeps_state=keeps_state, shared_state=True)
    assert chat.write("New SIM", SWAP, call("to_b"), "B here.") == f"B here.\n\n{RECEIPT}"
    assert chat.write("Thanks", "Bye.") == "Bye."


def test_a_yes_may_come_by_way_of_another_agent(chat):
    team(chat, first="b", shared_state=True).write("Close it", call("to_a"), CLOSE)
    assert chat.write("yes", call("to_a"), "Closed.") == "Closed."
    assert chat.ran == [("close", "L1")]


@pytest.mark.parametrize(("relayed", "runs"), [("Close L1?", 1), ("Keep L1?", 0)])
def test_a_supervisor_must_pass_the_question_on_word_for_word(kind, relayed, runs):
    desk, builder = as_a_subgraph(kind)
    builder.add_node("supervisor", lambda state: {"messages": [AIMessage(relayed)]})
    desk.graph = builder.add_edge("agent", "supervisor").compile(InMemorySaver())
    desk.write("Close it", CLOSE)
    desk.write("yes", "Well.")
    assert len(desk.ran) == runs


def test_a_teams_debt_binds_only_an_agent_that_can_meet_it(chat):
    team(chat, shared_state=True)
    assert chat.write("New SIM", [SWAP, call("to_b")], "B here.") == f"B here.\n\n{RECEIPT}"
    assert chat.trail[-1] == "left_open"
    chat.write("Thanks", "Bye.")
    assert chat.ran == [("swap", "L1"), ("add_note", "L1")]


@pytest.mark.parametrize("is_direct", [False, True])
def test_a_subagents_receipt_reaches_the_user(chat, is_direct):
    inner = Desk("middleware", False, checkpointer=None).open()
    inner.model.script[:] = [SWAP, "Done."]

    @tool(return_direct=is_direct)
    def delegate():
        """Delegate."""
        return inner.graph.invoke({"messages": ["New SIM"]})["messages"][-1].text

    chat.build(DESK.replace("[goodbye]", "[goodbye, delegate]"), [*inner.tools, delegate])
    replies = [call("delegate"), "Done."][: 2 - is_direct]
    assert chat.write("New SIM", *replies) == f"Done.\n\n{RECEIPT}"


# A subgraph that keeps its state, and shortens it. The graph around it gives back what it removed.


@before_model
def trim(state, runtime):
    kept = (
        state["messages"][-2:] if state["messages"][-1].type == "tool" else state["messages"][-1:]
    )
    return {"messages": [RemoveMessage(REMOVE_ALL_MESSAGES), *kept]}


SUMMARIZE = SummarizationMiddleware(
    ScriptedModel(lambda messages: "So far."), trigger=("messages", 4), keep=("messages", 2)
)
shortening = pytest.mark.parametrize("shorten", [SUMMARIZE, trim], ids=["summary", "trim"])


def inside_a_graph(shorten):
    desk = Desk("middleware", False, checkpointer=True).open(more=[shorten, None])
    return desk, StateGraph(MessagesState).add_node("agent", desk.graph).add_edge(START, "agent")


@shortening
@pytest.mark.parametrize("is_deep", [False, True])
def test_a_yes_counts_in_a_subgraph_that_shortens_its_history(shorten, is_deep):
    desk, builder = inside_a_graph(shorten)
    if is_deep:
        middle = builder.add_node("trim", lambda state: trim.before_model(state, None))
        middle = middle.add_edge("agent", "trim").compile(checkpointer=True)
        builder = StateGraph(MessagesState).add_node("team", middle).add_edge(START, "team")
    desk.graph = builder.compile(InMemorySaver())
    desk.write("Hi", "Hello.")
    assert desk.write("Close it", CLOSE) == "Close L1?"
    desk.write("yes", call("verify"), "Closed.")
    assert desk.ran == [("close", "L1"), ("verify",)]
    assert desk.trail.count("replayed") == 0


def test_an_old_question_that_is_given_back_takes_no_later_yes():
    desk, builder = inside_a_graph(SUMMARIZE)
    desk.graph = builder.compile(InMemorySaver())
    desk.write("Hi", "Hello.")
    desk.write("Close it", CLOSE)
    for words in ("No, keep it", "ok", "ok", "ok"):
        desk.write(words, "It stays open.")
    assert desk.ran == []


@shortening
def test_a_subgraph_that_is_visited_twice_in_a_run_gives_its_receipt_once(shorten):
    desk, builder = inside_a_graph(shorten)
    builder.add_node("nudge", lambda state: {"messages": [HumanMessage("More?")]})
    builder.add_conditional_edges(
        "agent", lambda state: END if state["messages"][-1].text.startswith("No.") else "nudge"
    )
    desk.graph = builder.add_edge("nudge", "agent").compile(InMemorySaver())
    assert desk.write("New SIM", SWAP, "Done.", call("verify"), "No.") == "No."
    assert [m.text for m in desk.values["messages"] if RECEIPT in m.text] == [f"Done.\n\n{RECEIPT}"]


@pytest.mark.parametrize("more", [[SUMMARIZE], [trim], []], ids=["summary", "trim", "client"])
def test_an_agent_does_not_repeat_a_receipt_that_it_has_handed_on(chat, more):
    team(chat, keeps_state=True, more=more, shared_state=True)
    assert chat.write("New SIM", SWAP, call("to_b"), "B here.") == f"B here.\n\n{RECEIPT}"
    replaced = [] if more else [RemoveMessage(REMOVE_ALL_MESSAGES)]
    assert send(chat, [*replaced, "Thanks"], call("verify"), "Bye.") == "Bye."


@pytest.mark.parametrize("given", [None, {"messages": ["Hello?"]}])
def test_but_it_gives_one_that_a_failure_has_left_unsaid(given):
    desk, builder = inside_a_graph(SUMMARIZE)
    desk.graph = builder.compile(InMemorySaver())
    with pytest.raises(ConnectionError):
        desk.write("New SIM", SWAP, fail)
    assert_the_next_reply_has_the_receipt(desk, given)


# After a fault.


def fail(messages):
    raise ConnectionError


def assert_the_next_reply_has_the_receipt(desk, given):
    desk.model.script[:] = ["Done."]
    assert desk.invoke(given)["messages"][-1].text == f"Done.\n\n{RECEIPT}"
    assert send(desk, [RemoveMessage(REMOVE_ALL_MESSAGES), *BARE, "Thanks"], "Bye.") == "Bye."
    assert desk.runs_of("swap") == [("L1",)]


@pytest.mark.parametrize("given", [None, {"messages": ["Hello?"]}])
def test_a_receipt_outlasts_a_failure_after_a_handoff(chat, given):
    with pytest.raises(ConnectionError):
        team(chat, shared_state=True).write("New SIM", SWAP, call("to_b"), fail)
    assert_the_next_reply_has_the_receipt(chat, given)


def test_a_receipt_outlasts_the_subgraph_that_made_the_move(kind):
    desk, builder = as_a_subgraph(kind)
    desk.graph = builder.compile(InMemorySaver())
    with pytest.raises(ConnectionError):
        desk.write("New SIM", SWAP, fail)
    assert_the_next_reply_has_the_receipt(desk, {"messages": ["Hello?"]})


@pytest.mark.parametrize("given", [Command(resume="go on"), {"messages": ["Hello?"]}])
@pytest.mark.parametrize("by", ["code", "a subagent"])
def test_a_receipt_outlasts_a_pause_of_the_tool_that_made_the_move(chat, by, given):
    @tool
    def goodbye():
        """Swap, and then ask."""
        if by == "code":
            chat.guard.wrap(swap).invoke({"id": "L1"})
        else:
            inner.invoke({"messages": ["New SIM"]})
        return interrupt("Go on?")

    *tools, _ = chat.open().tools
    swap = tools[8]
    chat.build(DESK, [*tools, goodbye])
    inner = create_agent(ScriptedModel([SWAP, "Ok."]), chat.tools, middleware=[chat.guard])
    chat.write("New SIM", call("goodbye"))
    assert_the_next_reply_has_the_receipt(chat, given)


def test_a_call_that_the_host_has_settled_has_its_receipt_once_and_its_debt(desk):
    desk.open().errors["swap"] = TimeoutError()
    with pytest.raises(TimeoutError):
        desk.write("New SIM", SWAP)
    (unknown,) = desk.guard.ledger.unknown()
    desk.guard.ledger.settle(unknown.key, ran=True, result={"sim": "S9"})
    assert desk.write("Well?", "Done.") == f"Done.\n\n{RECEIPT}"
    assert desk.runs_of("add_note") == [("L1",)]
    assert desk.write("Thanks", call("verify"), "Bye.") == "Bye."


def test_a_debt_is_listed_from_a_failed_run_until_the_host_settles_what_met_it(desk):
    desk.open(DESK.replace("transitions:\n", "transitions:\n  look: {tool: get_bill}\n"))
    desk.errors["get_bill"], ledger = TimeoutError(), desk.guard.ledger
    with pytest.raises(TimeoutError):
        desk.write("Bill me", call("bill"), call("get_bill"))
    assert [each.commitment for each in ledger.open_commitments()] == ["check"]
    ledger.settle(ledger.unknown()[0].key, ran=True, result="ok")
    desk.write("Well?", call("verify"), "Done.")
    assert ledger.open_commitments() == []


def test_the_user_can_confirm_an_owed_call_that_holds_a_secret(desk):
    card = "4111111111111111"
    desk.open(DESK + """  add_note: {tool: add_note, confirm: '"Note it?"'}\nsensitive: [id]""")
    assert desk.write("New SIM", call("swap", id=card)).endswith("Note it?")
    desk.write("yes", "Done.")
    assert desk.runs_of("add_note") == [(card,)]


@pytest.mark.parametrize("first", ["find", "close"])
def test_what_middleware_redacts_is_in_no_note_and_no_reminder(middleware, first):
    rules = """
    fpf: 2
    evidence: {user: {sources: {tool: find, key: result.email}}}
    commitments:
      tell: {after: {move: close, key: result.email}, met_by: {tool: mail, key: args.to}}
    transitions:
      close: {tool: close}
      mail: {tool: mail, required_evidence: {user: args.to}, checks: {ok: user.is_active}}
    """

    def run(to: str = ""):
        return {"email": "ada@x.org", "is_active": False}

    tools = [tool(name, description=name)(run) for name in ("find", "close", "mail")]
    redactor = PIIMiddleware("email", apply_to_output=True, apply_to_tool_results=True)
    agent = middleware.build(rules, tools, outer=[redactor])
    agent.say(call(first), "To ada@x.org.", "Bye.")
    assert "@x.org" not in repr([agent.values["messages"], agent.model.requests[-1]])
    assert ("Before you reply: call mail" in agent.model.requests[-1][-1].text) is (
        first == "close"
    )
