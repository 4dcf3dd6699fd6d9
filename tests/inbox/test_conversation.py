"""The conversation that a reviewer reads, and what is masked in it."""

import json

import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage

from fpf_langgraph._inbox.conversation import TextMasker, transcript

SENSITIVE = {"iban": "last4", "password": "drop"}
IBAN = "DE02120300000000202051"


def told(*messages, sensitive=SENSITIVE, **options):
    return transcript(messages, TextMasker(sensitive, messages, **options))


def calling(**args):
    return AIMessage("", tool_calls=[{"name": "pay", "args": args, "id": "1"}])


@pytest.mark.parametrize("typed", [IBAN, "de02 1203 0000 0000 2020 51", f"iban: {IBAN}"])
def test_a_value_is_masked_however_the_user_spelled_it(typed):
    (line,) = told(HumanMessage(f"Pay {typed} today"), calling(iban=IBAN))["messages"]
    assert line["text"].endswith("**********2051 today") and "1203" not in line["text"]


def test_a_value_in_a_result_is_masked_there_and_in_what_came_before():
    result = ToolMessage(json.dumps({"password": "hunter2", "plan": "free"}), tool_call_id="1")
    shown = json.dumps(told(HumanMessage("It is hunter2."), calling(), result))
    assert "hunter2" not in shown and "free" in shown


def test_a_long_number_is_masked_unless_the_call_shows_it():
    said = HumanMessage("Order 100200300400500, card 4111-1111-1111-1234")
    (line,) = told(said, public={"order": "100200300400500"})["messages"]
    assert line["text"] == "Order 100200300400500, card **********1234"
    assert told(said, sensitive={})["messages"][0]["text"] == said.text


def test_it_says_who_spoke_and_what_it_leaves_out():
    summary = HumanMessage("They agreed.", additional_kwargs={"lc_source": "summarization"})
    picture = HumanMessage([{"type": "image", "url": "https://example.com/a.png"}])
    lines = told(SystemMessage("Our prompt"), summary, picture, AIMessage("x" * 9000))["messages"]
    assert [line["role"] for line in lines] == ["program", "user", "assistant"]
    assert lines[1]["text"] == "[image, not shown]"
    assert lines[2]["text"].endswith("[cut here, of 9,000 characters]")
    assert told(*[HumanMessage("Hello")] * 203)["left_out"] == 3
