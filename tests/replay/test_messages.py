import json

import pytest
from langchain_core.load import dumpd
from langchain_core.messages import (
    AIMessage,
    AIMessageChunk,
    HumanMessage,
    SystemMessage,
    ToolMessage,
    convert_to_openai_messages,
    messages_to_dict,
)

from fpf_langgraph._replay.formats.chat import Chat
from fpf_langgraph._replay.messages import Usage
from tests.replay.support import ARCHIVE, CLAIM, PREVIEW, outcomes, replayed, text, turns

CALLS = [CLAIM, ARCHIVE, PREVIEW, ARCHIVE]
LANGCHAIN_SHAPES = {
    "messages_to_dict": messages_to_dict,
    "model_dump": lambda messages: [message.model_dump() for message in messages],
    "dumpd": dumpd,
}


def only_message(saved):
    chat = Chat()
    chat.add(saved)
    [message] = chat.transcript().messages
    return message


def langchain(calls, ai=AIMessage):
    messages = [SystemMessage("Be careful."), HumanMessage("Tidy up.")]
    for tool, args, result in calls:
        # ChatAnthropic keeps each call twice: as a content block and in `tool_calls`.
        block = {"type": "tool_use", "id": "c", "name": tool, "input": args}
        messages.append(ai([block], tool_calls=[{"id": "c", "name": tool, "args": args}]))
        messages.append(ToolMessage(text(result), tool_call_id="c"))
    return messages


def anthropic(tool, args, result, **flags):
    whole = text(result)
    halves = [{"type": "text", "text": part} for part in (whole[:3], whole[3:])]
    use = {"type": "tool_use", "id": "c", "name": tool, "input": args}
    answer = {"type": "tool_result", "tool_use_id": "c", "content": halves, **flags}
    return [
        {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm."}, use]},
        {"role": "user", "content": [answer]},
    ]


def responses(tool, args, result):
    return [
        {"type": "reasoning", "summary": []},
        {"type": "function_call", "id": "f", "call_id": "c", "name": tool, "arguments": text(args)},
        {"type": "function_call_output", "call_id": "c", "output": text(result)},
    ]


def functions(tool, args, result):
    return [
        {"role": "assistant", "function_call": {"name": tool, "arguments": text(args)}},
        {"role": "function", "name": tool, "content": text(result)},
    ]


SHAPES = {
    "openai": turns(*CALLS),
    "converted": convert_to_openai_messages(langchain(CALLS)),
    "chunks": dumpd(langchain(CALLS, AIMessageChunk)),
    **{name: save(langchain(CALLS)) for name, save in LANGCHAIN_SHAPES.items()},
    **{
        shape.__name__: [message for call in CALLS for message in shape(*call)]
        for shape in (anthropic, responses, functions)
    },
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_decisions(shape):
    assert [(row["tool"], row["outcome"], row["status"]) for row in replayed(SHAPES[shape])] == [
        ("claim_ticket", "continue", "ran"),
        ("archive_records", "collect_evidence", "ran"),
        ("preview_delete", "continue", "ran"),
        ("archive_records", "continue", "ran"),
    ]


def test_responses_calls_in_a_row_are_one_turn():
    _, first, _ = responses(*CLAIM)
    assert outcomes([first, first | {"call_id": "d"}]) == ["continue", "revise_plan"]


def test_an_anthropic_error_gives_no_evidence():
    messages = [*anthropic(*CLAIM), *anthropic(*PREVIEW, is_error=True), *anthropic(*ARCHIVE)]
    assert outcomes(messages)[-1] == "collect_evidence"


@pytest.mark.parametrize("save", LANGCHAIN_SHAPES.values(), ids=LANGCHAIN_SHAPES)
@pytest.mark.parametrize(
    ("content", "fields", "expected"),
    [
        (text(PREVIEW[2]), {"status": "error"}, "collect_evidence"),
        ("Five rows.", {"artifact": {"structured_content": PREVIEW[2]}}, "continue"),
        ("Five rows.", {"artifact": PREVIEW[2]}, "collect_evidence"),
        (text(PREVIEW[2]), {"artifact": {"structured_content": {}}}, "collect_evidence"),
    ],
)
def test_langchain_status_and_artifacts(save, content, fields, expected):
    messages = langchain([CLAIM, PREVIEW, ARCHIVE])
    messages[5] = ToolMessage(content, tool_call_id="c", **fields)
    assert outcomes(save(messages))[-1] == expected


@pytest.mark.parametrize(
    "arguments",
    ['{"table": ', "[1]", "null", "7", '"logs"', '{"a":' * 100 + "1" + "}" * 100, "[" * 100_000],
    ids=lambda arguments: arguments[:10],
)
def test_malformed_arguments_are_a_refusal(arguments):
    [row] = replayed(turns(("list_tables", arguments, "Error: bad arguments")))
    assert (row["legal"], row["rules"]) == (False, ["arguments"])


def test_empty_arguments_are_no_arguments():
    assert outcomes(turns(("list_tables", "", "[]"))) == ["continue"]


@pytest.mark.parametrize("save", LANGCHAIN_SHAPES.values(), ids=LANGCHAIN_SHAPES)
def test_an_invalid_langchain_call_is_a_refusal(save):
    broken = {"id": "c", "name": "list_tables", "args": "{oops", "error": "bad JSON"}
    assert outcomes(save([AIMessage("", invalid_tool_calls=[broken])])) == ["abstain"]


def test_a_result_logged_as_data_is_read_like_its_text():
    messages = turns(CLAIM, PREVIEW, ARCHIVE)
    messages[3]["content"] = json.loads(messages[3]["content"])
    assert outcomes(messages)[-1] == "continue"


@pytest.mark.parametrize(
    "fields",
    [
        {
            "usage": {
                "prompt_tokens": 100,
                "completion_tokens": 7,
                "prompt_tokens_details": {"cached_tokens": 60},
            }
        },
        {
            "usage": {
                "input_tokens": 30,
                "cache_creation_input_tokens": 10,
                "cache_read_input_tokens": 60,
                "output_tokens": 7,
            }
        },
        {
            "usage_metadata": {
                "input_tokens": 100,
                "output_tokens": 7,
                "input_token_details": {"cache_read": 60},
            }
        },
    ],
    ids=["openai", "anthropic", "langchain"],
)
def test_billed_input_includes_the_cache(fields):
    assert only_message({"role": "assistant", **fields}).usage == Usage(100, 60, 7)


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ([{"type": "economy", "price": 90}], '[{"type":"economy","price":90}]'),
        ([{"type": "image", "data": "AAAA"}], ""),
        ([{"type": "text", "text": "ok"}, {"type": "novel"}], "ok"),
    ],
)
def test_a_result_logged_as_data_may_have_a_type_of_its_own(content, text):
    [reply] = only_message({"role": "tool", "tool_call_id": "1", "content": content}).replies
    assert reply.text == text
