import asyncio
from functools import reduce
from operator import add

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import tool
from pydantic import BaseModel

from fpf_langgraph.testing import ScriptedModel, call

USAGE = {"input_tokens": 5, "output_tokens": 2, "total_tokens": 7}
REPLIES = {
    "text": "  Two  words,\nand é. ",
    "empty": "",
    "call": call("find", name="x", tool={"deep": [1, None]}),
    "no arguments": call("find"),
    "calls": [call("find", n=1), call("find", n=2)],
    "one id twice": [call("a") | {"id": "same"}, call("b") | {"id": "same"}],
    "message": AIMessage("Hi there", tool_calls=[call("a") | {"id": "c"}], usage_metadata=USAGE),
    "blocks": AIMessage([{"type": "text", "text": "Hi"}], additional_kwargs={"note": "x"}),
    "malformed": AIMessage("", invalid_tool_calls=[{"name": "a", "args": "oops", "id": "c"}]),
}


class Choice(BaseModel):
    move: str


def test_replies_come_in_order_and_calls_get_their_own_ids():
    again = call("find", n=1)
    model = ScriptedModel([again, [again, again], "done"])

    first, second, third = (model.invoke(text) for text in "abc")

    assert len({each["id"] for each in first.tool_calls + second.tool_calls}) == 3
    assert (first.tool_calls[0]["args"], third.text, model.script) == ({"n": 1}, "done", [])
    assert [request[0].text for request in model.requests] == ["a", "b", "c"]


def test_a_function_reads_the_messages():
    def echo(messages):
        return messages[-1].text

    assert ScriptedModel([echo]).invoke("once").text == "once"
    assert [reply.text for reply in ScriptedModel(echo).batch(["a", "b"])] == ["a", "b"]


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("reply", REPLIES.values(), ids=REPLIES)
def test_a_stream_adds_up_to_the_whole_reply(reply, is_async):
    model = ScriptedModel([reply])

    async def collect():
        return [chunk async for chunk in model.astream("go")]

    streamed = reduce(add, asyncio.run(collect()) if is_async else model.stream("go"))

    whole = ScriptedModel([reply]).invoke("go")
    for field in ("content", "tool_calls", "usage_metadata", "additional_kwargs"):
        assert getattr(streamed, field) == getattr(whole, field)
    assert len(streamed.invalid_tool_calls) == len(whole.invalid_tool_calls)


def test_text_streams_word_by_word_under_the_scripted_id():
    chunks = list(ScriptedModel([AIMessage("It is done.", id="m")]).stream("go"))

    assert [chunk.text for chunk in chunks] == ["It ", "is ", "done.", ""]
    assert {chunk.id for chunk in chunks} == {"m"}


def test_every_kind_of_tool_is_offered_by_name():
    def plain():
        """A function."""

    schema = {"name": "spec", "description": "", "parameters": {}}
    tools = [tool("wrapped")(plain), plain, Choice, schema, {"type": "web_search_preview"}]

    offered = ScriptedModel().bind_tools(tools).offered

    assert offered == ["wrapped", "plain", "Choice", "spec", "web_search_preview"]


def test_structured_output_is_a_call_of_the_schema():
    model = ScriptedModel([call("Choice", move="ship")])

    assert model.with_structured_output(Choice).invoke("go") == Choice(move="ship")


def test_a_script_that_runs_out_shows_the_conversation():
    messages = [
        HumanMessage("go\nnow"),
        AIMessage("", tool_calls=[call("delete", table="logs") | {"id": "c"}]),
        ToolMessage("Refused", tool_call_id="c"),
    ]

    with pytest.raises(AssertionError) as failure:
        ScriptedModel().invoke(messages)

    assert str(failure.value).splitlines() == [
        "the script has no reply 1, after:",
        "  human: go\\nnow",
        "  ai: delete {'table': 'logs'}",
        "  tool: Refused",
    ]


@pytest.mark.parametrize("script", ["done", call("find"), AIMessage("done")])
def test_a_lone_reply_is_not_a_script(script):
    with pytest.raises(TypeError, match="a script is a list of replies"):
        ScriptedModel(script)


@pytest.mark.parametrize("reply", [None, 3, {"tool": "find"}, ["text", call("a")], lambda _: None])
def test_what_is_no_reply_is_named(reply):
    with pytest.raises(TypeError, match="reply 1 must be text, a call"):
        ScriptedModel([reply]).invoke("go")


def test_a_call_takes_a_name_and_not_the_tool():
    with pytest.raises(TypeError, match="give the tool's name, not a function"):
        call(call)
