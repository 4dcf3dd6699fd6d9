"""The rules of a conversation: the user's own yes, what is owed, receipts, and what is withheld."""

import json
from itertools import pairwise

import pytest
from langchain.agents.middleware import wrap_tool_call
from langchain_core.messages import HumanMessage, ToolMessage
from langchain_core.tools import ToolException, tool
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.prebuilt import tools_condition
from pydantic import BaseModel

from fpf_langgraph.testing import call
from tests.plugin.desk import CLOSE, CREDIT, DESK, IN_REVIEW, LINE, REFILL, SWAP, Desk


def assert_requests_only_grow(desk):
    texts = [[(m.type, m.content) for m in request] for request in desk.requests]
    for earlier, later in pairwise(texts):
        assert later[: len(earlier)] == earlier


# The user's own yes.


def test_a_plain_yes_runs_the_call_with_no_model_call_first(any_desk):
    desk = any_desk.open()
    assert desk.write("More data", LINE, REFILL) == "Add 2 GB for $6?"
    assert not desk.waiting and not desk.runs_of("refill")
    assert desk.write("Yes please", "Added.") == "Added."
    assert desk.runs_of("refill") == [("L1", 2)]
    _, asked, ran = desk.log
    assert (asked["status"], ran["status"], asked["call_id"]) == ("asked", "ran", ran["call_id"])
    assert_requests_only_grow(desk)


@pytest.mark.parametrize(
    "answer",
    [
        "Yes, but only one",
        "no",
        HumanMessage("yes", name="another_agent"),
        HumanMessage([{"type": "text", "text": "yes"}, {"type": "image", "url": "x"}]),
    ],
)
def test_anything_else_goes_to_the_model(desk, answer):
    desk.open().write("Close it", CLOSE)
    assert desk.write(answer, CLOSE) == "Close L1?"
    assert not desk.ran and "Not run" in desk.read


def test_a_yes_to_something_else_is_none(desk):
    desk.open().write("Close it", CLOSE)
    desk.write("Wait", "Shall I tell you more?")
    assert desk.write("yes", CLOSE) == "Close L1?"
    assert not desk.ran


def test_a_yes_that_the_user_did_not_give_the_run_is_none(desk):
    desk.open().write("Close it", CLOSE)
    desk.graph.update_state(desk.config, {"messages": [HumanMessage("yes")]}, as_node="tools")
    desk.model.script[:] = ["Shall I?"]
    desk.invoke(None)
    assert not desk.ran


def test_several_calls_share_one_question(desk):
    both = [CLOSE, call("close", id="L2")]
    assert desk.open().write("Close both", both) == "Close L1?\nClose L2?"
    desk.write("yes", "Closed.")
    assert sorted(desk.runs_of("close")) == [("L1",), ("L2",)]


def test_a_value_that_has_changed_is_asked_about_again(desk):
    desk.open(DESK.replace("key: args.id}, ttl_steps: 1", "key: args.id, fetch: true}, live: true"))
    desk.write("More data", REFILL)
    before = desk.graph.get_state(desk.config).config
    desk.line["price"] = 5
    assert desk.write("yes") == "Add 2 GB for $10?"
    assert desk.write("yes", config=before) == "Add 2 GB for $10?"  # it answers the old one
    assert not desk.runs_of("refill")
    assert desk.write("yes", "Added.") == "Added."
    assert desk.runs_of("refill") == [("L1", 2)]


def test_a_yes_that_is_sent_twice_runs_it_once(any_desk):
    desk = any_desk.open()
    desk.write("Close it", CLOSE)
    asked = desk.graph.get_state(desk.config).config
    desk.write("yes", "Closed.")
    desk.write("yes", "Closed.", config=asked)
    assert desk.write("yes", CLOSE) == "Close L1?"
    assert desk.runs_of("close") == [("L1",)]


def test_the_user_is_asked_before_any_reviewer(desk):
    desk.open().write("Close it", [call("close", id="big"), CREDIT])
    assert not desk.waiting and not desk.guard.ledger.pending()
    desk.write("yes")
    desk.model.script[:] = ["Closed."]
    desk.invoke(desk.ask.approve())
    assert desk.ran == [("close", "big")] and len(desk.guard.ledger.pending()) == 1


def test_the_host_can_say_what_a_yes_is(any_desk):
    async def is_yes(text):
        return text == "ja"

    desk = any_desk.open(is_yes=is_yes)
    desk.write("Close it", CLOSE)
    desk.write("yes", CLOSE)
    desk.write("ja", "Erledigt.")
    assert desk.runs_of("close") == [("L1",)]


def test_an_agent_inside_a_tool_cannot_ask_the_user(chat):
    inner = Desk("middleware", False, checkpointer=None).open()
    inner.model.script[:] = [CLOSE, "I cannot."]

    @tool
    def delegate():
        """Delegate."""
        return inner.graph.invoke({"messages": ["yes"]})["messages"][-2].text

    chat.build("fpf: 2\nfree_tools: [delegate]", [delegate]).say(call("delegate"))
    assert "only the agent that talks to them" in chat.answers[0] and not inner.ran


# What is owed.


def test_a_reply_is_sent_back_while_a_call_is_owed(any_desk):
    desk = any_desk.open()
    assert desk.write("Bill me", call("bill"), "Paid. Bye.", call("get_bill"), "Sent.") == "Sent."
    assert "Look at the bill" in desk.requests[1][-1].text
    assert "Paid. Bye." not in repr(desk.values)
    assert [event for event in desk.trail if event in ("owed", "met")] == ["owed", "met"]
    assert_requests_only_grow(desk)


@pytest.mark.parametrize("back", [None, "model"])
def test_it_is_not_sent_back_to_repeat_a_move_in_doubt(desk, back):
    desk.open(DESK.replace("transitions:\n", "transitions:\n  look: {tool: get_bill}\n"), back=back)
    desk.errors["get_bill"] = TimeoutError()
    with pytest.raises(TimeoutError):
        desk.write("Bill me", call("bill"), call("get_bill"))
    assert desk.write("Well?", "I cannot tell yet.") == "I cannot tell yet."
    assert [debt.commitment for debt in desk.guard.active_state(desk.values).debts] == ["check"]


@pytest.mark.parametrize("back", [None, "model"])
def test_it_is_sent_back_twice_and_then_the_debt_stays_open(desk, back):
    assert desk.open(back=back).write("Bill me", call("bill"), "1", "2", "3") == "3"
    assert [debt.commitment for debt in desk.guard.active_state(desk.values).debts] == ["check"]
    assert desk.trail[-1] == "left_open"
    assert desk.write("And?", "4", call("get_bill"), "5") == "5"
    assert_requests_only_grow(desk)


def test_a_question_is_not_sent_back(desk):
    assert desk.open().write("Both", call("bill"), CLOSE) == "Close L1?"
    assert len(desk.guard.ledger.open_commitments()) == 1  # the user may never answer


def test_a_tool_that_ends_the_run_is_sent_back(chat):
    bye = call("goodbye")
    assert chat.open(direct=["goodbye"]).write("Bill me", call("bill"), bye, bye, bye) == "ok"
    assert chat.trail[-1] == "left_open"


class Summary(BaseModel):
    text: str


def test_so_is_a_structured_answer(chat):
    early, late = call("Summary", text="early"), call("Summary", text="late")
    chat.open(response_format=Summary)
    chat.write("Bill me", [call("bill"), early], early, call("get_bill"), late)
    assert chat.values["structured_response"].text == "late"


def test_the_guard_makes_an_owed_call_itself(any_desk):
    any_desk.open().write("New SIM", SWAP, "Done.")
    assert any_desk.ran == [("swap", "L1"), ("add_note", "L1")]


@pytest.mark.parametrize("resumes", [True, False])
def test_it_makes_it_once_across_a_crash(desk, resumes):
    desk.open().errors["add_note"] = TimeoutError()
    with pytest.raises(TimeoutError):
        desk.write("New SIM", SWAP)
    desk.errors.clear()
    desk.model.script[:] = ["1", "2", "3"]
    reply = desk.invoke(None if resumes else {"messages": ["Hello?"]})["messages"][-1]
    assert desk.runs_of("add_note") == [("L1",)] and reply.text.endswith("Your SIM is S9.")


def test_an_owed_call_shows_the_model_no_withheld_key(desk):
    text = DESK.replace("{move: swap, key: args.id}", "{move: swap, key: result.sim}")
    text = text.replace("withhold:", "withhold:\n  sim: {tool: swap, fields: [sim]}")
    desk.open(text).write("New SIM", SWAP, "Done.")
    assert desk.runs_of("add_note") == [("S9",)] and "S9" not in repr(desk.values["messages"])


def test_a_graph_that_cannot_send_a_reply_back_makes_no_such_move():
    desk = Desk("node", False).open(condition=tools_condition)
    with pytest.raises(ValueError, match=r"guard\.condition"):
        desk.write("Bill me", call("bill"))
    assert not desk.ran


# Receipts.


def test_a_receipt_is_in_the_reply_once(any_desk):
    desk = any_desk.open()
    assert desk.streamed("New SIM", SWAP, "Done.") == "Done.\n\nYour SIM is S9."
    assert desk.values["messages"][-1].text == "Done.\n\nYour SIM is S9."
    assert desk.write("Thanks", "Bye.") == "Bye."


def test_a_receipt_comes_before_a_question(desk):
    assert desk.open().streamed("Both", [SWAP, CLOSE]) == "Your SIM is S9.\nClose L1?"


@pytest.mark.parametrize("asks_about_the_note", [False, True])
def test_a_yes_counts_though_an_owed_call_came_before_the_question(desk, asks_about_the_note):
    note = """  add_note: {tool: add_note, confirm: '"Note it?"'}\n""" * asks_about_the_note
    desk.open(DESK + note).write("Both", [SWAP, CLOSE])
    desk.write("yes", "Done.")
    assert sorted(desk.ran) == [("add_note", "L1"), ("close", "L1"), ("swap", "L1")]


def test_a_move_that_fails_has_no_receipt(desk):
    desk.open().errors["swap"] = ToolException("no stock")
    desk.tools[8].handle_tool_error = True
    assert desk.write("New SIM", SWAP, "Sorry.") == "Sorry."


def test_a_tool_that_ends_the_run_carries_the_receipts(chat):
    chat.open(direct=["goodbye"])
    assert chat.write("New SIM", SWAP, call("goodbye")) == "ok\n\nYour SIM is S9."
    assert chat.write("Thanks", "Bye.") == "Bye."


# What is withheld, and what is told.


def test_a_field_is_withheld_until_the_evidence_exists(desk):
    desk.open().write("Hi", call("get_customer"), call("verify"), call("get_customer"), "Hello.")
    first, _, second = (json.loads(text) if "{" in text else text for text in desk.answers)
    assert first == {"name": "Ada"} and second == {"name": "Ada", "pin": "7731"}
    assert_requests_only_grow(desk)


@pytest.mark.parametrize("is_outside", [True, False])
def test_no_middleware_can_show_the_model_a_withheld_error(chat, is_outside):
    @wrap_tool_call
    def explain(request, handler):
        try:
            return handler(request)
        except Exception as error:
            return ToolMessage(repr(error), tool_call_id=request.tool_call["id"], status="error")

    chat.open(more=[explain, None] if is_outside else [None, explain])
    chat.errors["get_customer"] = ValueError("bad record: pin 7731")
    chat.write("Hi", call("get_customer"), "Sorry.")
    assert "7731" not in chat.read


def test_a_record_brings_its_warning_and_its_hint_once(desk):
    desk.open().line.update(active=False, abroad=True)
    desk.write("Hi", LINE, LINE, "Hello.")
    assert desk.read.count("rules out refill: Only an active line gets data.") == 1
    assert desk.read.count("Offer roaming.") == 1


def test_a_refusal_after_the_guards_own_lookup_brings_a_hint_but_no_warning(desk):
    desk.open(DESK.replace("key: args.id}, ttl", "key: args.id, fetch: true}, ttl"))
    desk.line.update(active=False, abroad=True)
    desk.write("Hi", REFILL, "Sorry.")
    assert "Offer roaming." in desk.read and "rules out" not in desk.read
    desk.write("Why?", LINE, "It is not active.")
    assert desk.read.count("rules out refill") == desk.read.count("Offer roaming.") == 1


# Reviews in the background.


def test_a_review_outlasts_the_chat(any_desk):
    desk = any_desk.open()
    assert desk.streamed("Credit me", CREDIT, "It is done.") == f"It is done.\n\n{IN_REVIEW}"
    assert desk.write("Any news?", CREDIT, "Not yet.") == "Not yet."
    assert "already" in desk.answers[-1] and not desk.waiting and not desk.ran
    assert desk.decide("approve", "ann", "Good news.") == ["Good news.\n\nYou have been credited."]
    assert desk.decide(None) == [] and desk.ran == [("credit", 5)]
    assert_requests_only_grow(desk)


def test_the_first_of_two_votes_says_nothing(desk):
    desk.open().write("Credit me", call("credit", amount=500), "It is in review.")
    before = desk.values["messages"]
    assert desk.decide("approve", "ann") == [] and desk.values["messages"] == before
    assert desk.decide("approve", "ben", "Done.") and desk.ran == [("credit", 500)]


def test_the_user_hears_of_a_no_and_of_a_deadline(desk):
    desk.open().write("Credit me", CREDIT, "It is in review.")
    assert desk.decide("reject", "ann", "Done.") == ["Done.\n\nNot done: credit."]
    desk.write("Again", CREDIT, "It is in review.")
    desk.clock.advance("3d")
    assert desk.decide(None, None, "Too late.") == ["Too late.\n\nNot done: credit."]
    assert not desk.ran and not desk.guard.ledger.pending()


def test_the_user_is_not_told_of_a_review_that_is_over_before_the_reply(desk):
    def withdraw(messages):
        return call("withdraw_review", review=messages[-1].text.split('"')[1])

    assert desk.open().write("Credit me", CREDIT, withdraw, "I did nothing.") == "I did nothing."


def test_the_model_can_withdraw_a_review(desk):
    desk.open().write("Credit me", [CREDIT, CREDIT], "It is in review.")
    assert len(desk.guard.ledger.pending()) == 1
    review = next(text for text in desk.answers if "as " in text).split('"')[1]
    desk.write("Never mind", call("withdraw_review", review="x"), "Hm.")
    assert review in desk.answers[-1]
    desk.write("Well?", call("withdraw_review", review=review), "Withdrawn.")
    assert not desk.guard.ledger.pending() and not desk.ran


# On a database, with a restart between messages.


def test_a_secret_reaches_a_confirmed_call_and_an_owed_one(kind, tmp_path):
    card, path = "4111111111111111", tmp_path / "chat.db"
    for _ in range(2):  # the second time on a new file of the same name
        with SqliteSaver.from_conn_string(str(path)) as saver:
            desk = Desk(kind, False, checkpointer=saver)
            for message, *replies in [
                ("Close it", call("close", id=card)),
                ("yes", call("swap", id=card), "Done."),
            ]:
                desk.open(DESK + "sensitive: [id]").write(message, *replies)
            assert desk.ran == [("close", card), ("swap", card), ("add_note", card)]
            assert card not in repr(list(desk.guard.ledger.trail("t")))
        for file in tmp_path.iterdir():
            file.unlink()
