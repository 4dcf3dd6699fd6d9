"""Each provider's way of saving the same four calls, the second of which comes too early."""

import json
from datetime import UTC, date, datetime
from decimal import Decimal
from uuid import UUID

import pytest
from langchain_core.messages import AIMessage

from fpf_langgraph._replay.formats.values import data_in
from tests.replay.support import (
    ARCHIVE,
    CLAIM,
    MAP,
    PREVIEW,
    fpf,
    lines,
    outcomes,
    replayed,
    text,
    turn,
    turns,
)

CALLS = [CLAIM, ARCHIVE, PREVIEW, ARCHIVE]
EXPECTED = [
    ("claim_ticket", "continue", "ran"),
    ("archive_records", "collect_evidence", "ran"),
    ("preview_delete", "continue", "ran"),
    ("archive_records", "continue", "ran"),
]


def verdicts(saved):
    return [(row["tool"], row["outcome"], row["status"]) for row in replayed(lines(saved))]


def each(shape, calls=CALLS):
    return [item for number, call in enumerate(calls) for item in shape(f"c{number}", *call)]


def bedrock(call_id, tool, args, result, **flags):
    content = [{"json": result} if isinstance(result, dict) else {"text": result}]
    use = {"toolUseId": call_id, "name": tool, "input": args}
    answer = {"toolUseId": call_id, "content": content, **flags}
    return [
        {"role": "assistant", "content": [{"text": "One moment."}, {"toolUse": use}]},
        {"role": "user", "content": [{"toolResult": answer}]},
    ]


def gemini(_call_id, tool, args, result):
    answer = {"name": tool, "response": {"output": result}}
    return [
        {"role": "model", "parts": [{"functionCall": {"name": tool, "args": args}}]},
        {"role": "user", "parts": [{"functionResponse": answer}]},
    ]


def gemini_sdk(*call):
    from google.genai.types import Content

    return [Content.model_validate(saved).model_dump(mode="json") for saved in gemini(*call)]


def opentelemetry(call_id, tool, args, result):
    asking = {"type": "tool_call", "id": call_id, "name": tool, "arguments": args}
    answer = {"type": "tool_call_response", "id": call_id, "response": result}
    return [{"role": "assistant", "parts": [asking]}, {"role": "tool", "parts": [answer]}]


def tau2(call_id, tool, args, result, requestor="assistant", error=False):
    call = {"id": call_id, "name": tool, "arguments": args, "requestor": requestor}
    answer = {"id": call_id, "content": text(result), "requestor": requestor, "error": error}
    return [{"role": requestor, "content": None, "tool_calls": [call]}, {"role": "tool", **answer}]


def mcp_call(call_id, tool, args, result):
    fields = {"name": tool, "arguments": text(args), "output": text(result), "error": None}
    return [{"type": "mcp_call", "id": call_id, "server_label": "db", **fields}]


def approved_mcp_call(call_id, *call):
    [made] = mcp_call(call_id, *call)
    asked = {"id": f"ask_{call_id}", "name": made["name"], "arguments": made["arguments"]}
    return [
        {"type": "mcp_approval_request", **asked},
        {"type": "mcp_approval_response", "approval_request_id": asked["id"], "approve": True},
        made | {"approval_request_id": asked["id"]},
    ]


def mcp_tool_use(call_id, tool, args, result):
    content = [{"type": "text", "text": text(result)}]
    return [
        {"type": "mcp_tool_use", "id": call_id, "name": tool, "input": args, "server_name": "db"},
        {"type": "mcp_tool_result", "tool_use_id": call_id, "content": content},
    ]


def written(tool, args):
    return json.dumps({"name": tool, "arguments": args})


def sharegpt(_call_id, tool, args, result):
    return [
        {"from": "function_call", "value": written(tool, args)},
        {"from": "observation", "value": text(result)},
    ]


def hermes(_call_id, tool, args, result):
    thought = "<think>I need a <tool_call> here.</think>"
    answer = json.dumps({"name": tool, "content": result})
    return [
        {"from": "gpt", "value": f"{thought}<tool_call>\n{written(tool, args)}\n</tool_call>"},
        {"from": "tool", "value": f"<tool_response>\n{answer}\n</tool_response>"},
    ]


def qwen(_call_id, tool, args, result):
    return [
        {"role": "assistant", "content": f"<tool_call>{written(tool, args)}</tool_call>"},
        {"role": "user", "content": f"<tool_response>{text(result)}</tool_response>"},
    ]


def llama_factory(_call_id, tool, args, result):
    return [
        {"role": "assistant", "content": [{"type": "tool_call", "value": written(tool, args)}]},
        {"role": "tool", "content": [{"type": "text", "value": text(result)}]},
    ]


def inspect(call_id, tool, args, result, **error):
    call = {"id": call_id, "function": tool, "arguments": args, "type": "function"}
    answer = {"content": text(result), "tool_call_id": call_id, "function": tool, **error}
    return [
        {"id": f"m{call_id}", "role": "assistant", "tool_calls": [call]},
        {"role": "tool", **answer},
    ]


def pydantic_ai(call_id, tool, args, result):
    call = {"tool_name": tool, "tool_call_id": call_id}
    return [
        {"kind": "response", "parts": [call | {"part_kind": "tool-call", "args": args}]},
        {"kind": "request", "parts": [call | {"part_kind": "tool-return", "content": result}]},
    ]


def vercel(call_id, tool, args, result):
    call, output = {"toolName": tool, "toolCallId": call_id}, {"type": "json", "value": result}
    return [
        {"role": "assistant", "content": [call | {"type": "tool-call", "input": args}]},
        {"role": "tool", "content": [call | {"type": "tool-result", "output": output}]},
    ]


SAVED = {
    "sharegpt": lambda: [{"conversations": each(sharegpt), "tools": "[]"}],
    "hermes": lambda: {"conversations": each(hermes)},
    "qwen": lambda: each(qwen),
    "llama-factory": lambda: {"messages": each(llama_factory)},
    "inspect": lambda: {"eval": {}, "samples": [{"id": 1, "messages": each(inspect)}]},
    "pydantic-ai": lambda: each(pydantic_ai),
    "vercel": lambda: each(vercel),
    "bedrock": lambda: {"system": [{"text": "Be careful."}], "messages": each(bedrock)},
    "gemini": lambda: {"contents": each(gemini)},
    "gemini's sdk": lambda: each(gemini_sdk),
    "opentelemetry": lambda: each(opentelemetry),
    "tau2": lambda: {"tasks": [], "simulations": [{"task_id": "1", "messages": each(tau2)}]},
    "mcp_call": lambda: {"object": "response", "output": each(mcp_call)},
    "mcp_call, asked first": lambda: each(approved_mcp_call),
    "mcp_call in LangChain": lambda: [AIMessage(each(mcp_call)).model_dump()],
    "mcp_tool_use": lambda: [{"role": "assistant", "content": each(mcp_tool_use)}],
    "a thread's state": lambda: {"values": {"messages": turns(*CALLS)}, "next": []},
}


@pytest.mark.parametrize("name", SAVED)
def test_every_format_gives_the_same_decisions(name):
    assert verdicts(SAVED[name]()) == EXPECTED


def test_a_request_is_read_with_its_response():
    [answer] = turn((*ARCHIVE[:2], None))
    exchange = {"messages": turns(CLAIM, PREVIEW), "choices": [{"message": answer}]}
    assert verdicts(exchange)[-1] == ("archive_records", "continue", "unknown")


@pytest.mark.parametrize(
    "saved",
    [
        bedrock("c", *PREVIEW, status="error"),
        tau2("c", *PREVIEW, error=True),
        inspect("c", *PREVIEW[:2], "", error={"type": "unknown", "message": "no table"}),
        [mcp_call("c", *PREVIEW)[0] | {"output": None, "error": "no table"}],
        [
            gemini("c", *PREVIEW)[0],
            {"parts": [{"functionResponse": {"name": PREVIEW[0], "response": {"error": "no"}}}]},
        ],
    ],
    ids=["bedrock", "tau2", "inspect", "mcp_call", "gemini"],
)
def test_each_formats_failure_is_a_failure(saved):
    assert verdicts(saved) == [("preview_delete", "continue", "failed")]


def test_results_with_no_id_find_their_calls_by_name():
    preview, previewed = gemini("", *PREVIEW)
    listing, listed = gemini("", "list_tables", {}, ["logs"])
    together = [
        {"role": "model", "parts": preview["parts"] + listing["parts"]},
        {"role": "user", "parts": listed["parts"] + previewed["parts"]},
    ]
    assert outcomes([*gemini("", *CLAIM), *together, *gemini("", *ARCHIVE)])[-1] == "continue"


def test_a_tau2_customers_own_calls_are_not_the_agents():
    saved = [*tau2("u", "toggle_wifi", {}, "On.", requestor="user"), *tau2("c", *CLAIM)]
    result = fpf("replay", MAP, "-", stdin=lines(saved))
    assert (result.stdout.splitlines()[0], result.stderr) == ("1 call in 1 run", "")


def test_a_providers_own_tool_is_judged_under_its_kind():
    search = {"type": "web_search_call", "id": "w", "status": "completed", "action": {"query": "a"}}
    assert verdicts([search]) == [("web_search", "abstain", "ran")]


@pytest.mark.parametrize(
    ("message", "named"),
    [
        ({"type": "tool_invocation", "tool": "wipe"}, "tool_invocation"),
        ({"role": "assistant", "content": [{"callTool": {"name": "wipe"}}]}, "call_tool"),
        ({"role": "assistant", "toolInvocations": [{"toolName": "wipe"}]}, "tool_invocations"),
        ({"role": "assistant", "content": "<function=wipe>{}</function>"}, "<function="),
        ({"role": "assistant", "content": "<tool_call>wipe()</tool_call>"}, "a call with no"),
        ({"role": "assistant", "tool_calls": [{"id": 1}]}, "a call with no"),
        (
            {"role": "assistant", "tool_calls": [{"name": "a", "params": {"b": 1}}]},
            "a call with no",
        ),
        ({"from": "function_call", "value": "{oops"}, "a call with no"),
    ],
)
def test_what_may_be_a_call_is_never_dropped_in_silence(message, named):
    result = fpf("replay", MAP, "-", stdin=lines(turn(CLAIM), [message]))
    assert f'Could not read 1 possible tool call, the first in run 1: "{named}' in result.stderr
    assert result.stdout.startswith("1 call in 2 runs")


def test_an_unread_calls_result_is_not_taken_for_the_next_calls():
    unread = [{"from": "function_call", "value": "?"}, {"from": "observation", "value": "Error"}]
    asked, answered = sharegpt("", *PREVIEW)
    saved = [unread[0], asked, unread[1], answered]
    assert verdicts(saved) == [("preview_delete", "continue", "ran")]


def test_a_list_of_calls_may_be_answered_by_one_list():
    calls = f"[{written(*CLAIM[:2])}, {written(*PREVIEW[:2])}]"
    results = json.dumps([CLAIM[2], PREVIEW[2]])
    saved = [{"from": "function_call", "value": calls}, {"from": "observation", "value": results}]
    assert outcomes([*saved, *sharegpt("", *ARCHIVE)])[-1] == "continue"


def test_an_inspect_samples_output_is_no_second_call_and_a_subagents_is_counted():
    asked, _ = messages = inspect("c", *CLAIM)
    sample = {
        "messages": messages,
        "output": {"choices": [{"message": asked | {"source": "generate"}}]},
        "events": [{"event": "tool", "id": name, "function": "dig"} for name in "cd"],
    }
    result = fpf("replay", MAP, "-", stdin=lines(sample))
    assert result.stdout.startswith("1 call in 1 run")
    assert '1 possible tool call, the first in run 0: "dig' in result.stderr


@pytest.mark.parametrize(
    ("value", "data"),
    [
        ({"rows": -5, "locked": False, "by": None}, {"rows": -5, "locked": False, "by": None}),
        ((True, ["it's"]), [True, ["it's"]]),
        (False, False),
        ({"total": Decimal("9.50"), "on": date(2026, 1, 5)}, {"total": 9.5, "on": "2026-01-05"}),
        ([datetime(2026, 1, 5, 9, tzinfo=UTC)], ["2026-01-05T09:00:00Z"]),
        ([UUID(int=0)], [str(UUID(int=0))]),
    ],
)
def test_a_python_literal_is_read_as_data(value, data):
    assert json.dumps(data_in(str(value))) == json.dumps(data)


@pytest.mark.parametrize(
    "printed",
    ["[print(1)]", "[1, ...]", "{**a}", "[Decimal('x')]", "(see above)", "[" * 500, "[-" * 10**5],
    ids=lambda printed: printed[:14],
)
def test_anything_else_stays_text(printed):
    assert data_in(printed) == printed
