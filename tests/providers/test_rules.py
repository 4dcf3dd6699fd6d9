"""Each provider's rules for a request, held against what its real client sends to a mock."""

import json

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import PIIMiddleware
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import StructuredTool, tool
from langchain_openai import ChatOpenAI, custom_tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic import BaseModel

from fpf_core import MapError, SemanticMap
from fpf_langgraph import GuardMiddleware, GuardNode, pending
from fpf_langgraph.testing import ScriptedModel, call
from tests.providers.clients import KEY, PROVIDERS
from tests.providers.test_requests import extends, only_loopback  # noqa: F401
from tests.testing.server import Reply, serving

THREAD = {"configurable": {"thread_id": "1"}}
ANTHROPIC, RESPONSES = PROVIDERS["anthropic"], PROVIDERS["openai-responses"]
STOCK = {
    "evidence": {"stock": {"sources": ["count_pots"]}},
    "transitions": {"order": {"tool": "order_pots", "required_evidence": ["stock"]}},
}
NEWS = "order_pots is allowed"


def guard(rules):
    return GuardMiddleware(SemanticMap.from_dict({"fpf": 2, **rules}))


def pots(result):
    return [
        StructuredTool.from_function(lambda: result, name="count_pots", description="Count."),
        StructuredTool.from_function(lambda: "ordered", name="order_pots", description="Order."),
    ]


def reply(body):
    return Reply(json.dumps({"id": "reply"} | body).encode())


def output(*items, id="resp_1"):
    return reply({"id": id, "object": "response", "status": "completed", "output": items})


def play(client, replies, tools, rules, *answers, **options):
    """Returns the requests, and the state at each stop. Each of `answers` takes a `Pending`."""
    with serving(replies) as server:
        agent = create_agent(
            client(server.url),
            tools,
            middleware=[guard(rules)],
            checkpointer=InMemorySaver(),
            **options,
        )
        results = [agent.invoke({"messages": ["Go."]}, THREAD)]
        for answer in answers:
            results.append(agent.invoke(answer(*pending(results[-1])), THREAD))
    return [json.loads(request.body) for request in server.requests], results


def done(provider):
    return list(provider.replies(["Done."]))


# A note never changes the kind of a result.

SEARCH_RESULT = {
    "type": "search_result",
    "source": "shed",
    "title": "Pots",
    "content": [{"type": "text", "text": "Three."}],
}


@pytest.mark.parametrize(
    "block", [SEARCH_RESULT, {"type": "tool_reference", "tool_name": "order_pots"}]
)
def test_anthropics_blocks_that_must_stand_alone_do(block):
    answer = Command(update={"messages": [ToolMessage([block], tool_call_id="call00000")]})
    replies = ANTHROPIC.replies([[("count_pots", {})], [("order_pots", {})], "Done."])
    requests, _ = play(ANTHROPIC.client, replies, pots(answer), STOCK)
    result, note = requests[1]["messages"][-1]["content"]
    assert [each["type"] for each in result["content"]] == [block["type"]]
    assert NEWS in note["text"]
    assert extends(ANTHROPIC, requests[1], requests[2])


def test_a_program_gets_results_alone_and_the_model_the_news_later():
    caller = {"type": "code_execution_20250825", "tool_id": "srvtoolu_1"}
    body = ANTHROPIC.body("", [("toolu_1", "count_pots", {})])
    body["content"][-1]["caller"] = caller
    replies = [reply(body), *ANTHROPIC.replies([[("order_pots", {})], "Done."])]
    requests, _ = play(ANTHROPIC.client, replies, pots({"pots": 3}), STOCK)
    (result,) = requests[1]["messages"][-1]["content"]
    assert json.loads(result["content"]) == {"pots": 3}
    assert NEWS in json.dumps(requests[2]["messages"][-1])


def test_a_screenshot_stays_a_picture():
    picture = "data:image/png;base64,AAAA"
    kind = {"type": "computer_call_output"}
    answer = ToolMessage(picture, tool_call_id="call00000", additional_kwargs=kind)
    replies = RESPONSES.replies([[("count_pots", {})], "Done."])
    requests, _ = play(RESPONSES.client, replies, pots(answer), STOCK)
    result, note = requests[1]["input"][-2:]
    assert result["output"]["image_url"] == picture
    assert NEWS in note["content"]


# Free-text tools.


@pytest.mark.parametrize("version", ["responses/v1", "v1"])
def test_a_free_text_call_is_always_answered_in_its_own_kind(version):
    @custom_tool
    def jot(text: str) -> str:
        """Write a note."""
        return '{"line": 7}'

    def client(url):
        options = {"use_responses_api": True, "output_version": version, "max_retries": 0}
        return ChatOpenAI(model="gpt-5", base_url=url, api_key=KEY, **options)

    def jotting(n, text):
        item = {"type": "custom_tool_call", "id": f"ctc_{n}", "call_id": f"c{n}", "name": "jot"}
        return output(item | {"input": text}, id=f"resp_{n}")

    rules = {
        "free_tools": ["count_pots"],
        "evidence": {"stock": {"sources": {"tool": "jot", "valid_if": "result.line == 7"}}},
        "transitions": STOCK["transitions"]
        | {"jot": {"tool": "jot", "checks": {"short": "size(args.__arg1) < 9"}}},
    }
    replies = [jotting(1, "far too long a note"), jotting(2, "ferns"), *done(RESPONSES)]
    requests, _ = play(client, replies, [jot, *pots(3)], rules)
    refusal, result = (each for each in requests[2]["input"] if "output" in each)
    assert refusal["type"] == result["type"] == "custom_tool_call_output"
    assert "NOT done" in refusal["output"]
    assert result["output"].startswith('{"line": 7}')
    assert NEWS in result["output"]


# Calls that the host runs.

PATCH = {"type": "apply_patch"}
PATCHING = {
    "transitions": {
        "patch": {
            "tool": "apply_patch",
            "checks": {
                "text": {"condition": 'args.path.endsWith(".md")', "description": "Docs only."}
            },
            "requires_human_authorization": True,
        }
    }
}


def patch(path, n=1):
    about = {
        "type": "apply_patch_call",
        "id": f"apc_{n}",
        "call_id": f"c{n}",
        "status": "completed",
    }
    return about | {"operation": {"type": "delete_file", "path": path}}


def for_the_host(result, kind="apply_patch_call"):
    said = [m for m in result["messages"] if m.type == "ai" and isinstance(m.content, list)]
    return [block for message in said for block in message.content if block["type"] == kind]


def test_a_patch_reaches_the_host_only_if_it_is_legal_and_approved():
    replies = [output(patch("a.py")), output(patch("a.md", 2), id="resp_2")]
    requests, (paused, ended) = play(
        RESPONSES.client, replies, [PATCH], PATCHING, lambda ask: ask.approve()
    )
    asked, refusal = requests[1]["input"][-2:]
    assert (asked["id"], asked["type"]) == ("apc_1", "apply_patch_call")
    assert (refusal["type"], refusal["call_id"]) == ("apply_patch_call_output", "c1")
    assert refusal["status"] == "failed"
    assert "Docs only." in refusal["output"]
    assert for_the_host(paused) == []
    assert [block["operation"]["path"] for block in for_the_host(ended)] == ["a.md"]
    assert ended["messages"][-1].tool_calls == []


def test_the_host_gets_a_patch_as_it_was_edited():
    edited = {"type": "delete_file", "path": "b.md"}
    replies = [output(patch("a.md"), patch("a.py", 2))]
    _, (_, ended) = play(RESPONSES.client, replies, [PATCH], PATCHING, lambda ask: ask.edit(edited))
    assert [block["operation"] for block in for_the_host(ended)] == [edited]


def test_a_hosted_mcp_call_that_is_rejected_is_not_approved():
    server = {"type": "mcp", "server_label": "shop", "server_url": "https://shop.example"}
    asking = {"type": "mcp_approval_request", "id": "mcpr_1", "server_label": "shop"}
    replies = [output(asking | {"name": "buy", "arguments": '{"n": 1}'}), *done(RESPONSES)]
    rules = {"transitions": {"buy": {"tool": "buy", "requires_human_authorization": True}}}
    requests, results = play(RESPONSES.client, replies, [server], rules, lambda ask: ask.reject())
    answer = requests[1]["input"][-1]
    assert (answer["approval_request_id"], answer["approve"]) == ("mcpr_1", False)
    assert [for_the_host(result, "mcp_approval_request") for result in results] == [[], []]


@pytest.mark.parametrize(
    ("given", "rules"),
    [
        ({"type": "computer_use_preview"}, {}),
        ({"type": "local_shell"}, {}),
        ({"type": "shell"}, {}),
        ({"type": "web_search"}, {"transitions": {"search": {"tool": "web_search"}}}),
    ],
)
def test_a_tool_that_cannot_be_held_is_refused_before_the_model_is_called(given, rules):
    with pytest.raises(MapError, match="cannot hold"):
        play(RESPONSES.client, [], [given], {"free_tools": ["other"]} | rules)


def test_a_free_one_is_left_alone():
    tools = [{"type": "computer_use_preview"}, {"type": "web_search"}, PATCH]
    free = {"free_tools": ["computer", "apply_patch"]}
    _, (ended,) = play(RESPONSES.client, [output(patch("a.py"))], tools, free)
    assert len(for_the_host(ended)) == 1


def test_the_node_refuses_a_reply_with_a_call_that_it_cannot_hold():
    node = GuardNode(SemanticMap.from_dict({"fpf": 2, **STOCK}), pots(3))
    with pytest.raises(MapError, match="apply_patch"):
        node.condition({"messages": [AIMessage([patch("a.py")])]})


# Tools' declarations.


class Answer(BaseModel):
    text: str


def is_strict(schema):
    if schema.get("type") != "object":
        return "type" in schema
    fields = schema.get("properties", {})
    is_closed = schema.get("additionalProperties") is False
    return is_closed and schema["required"] == list(fields) and all(map(is_strict, fields.values()))


@pytest.mark.parametrize("args", ["", "{}", "null"])
def test_the_generated_tools_are_valid_in_strict_mode(args):
    chat = PROVIDERS["openai-chat"]
    script = [[("take_move", {"move": "close", "args": args})], '{"text": "Closed."}']
    review = {"approval": [{"background": True}]}
    rules = {"transitions": {"close": {}, "reopen": review}}
    requests, _ = play(chat.client, chat.replies(script), [], rules, response_format=Answer)
    functions = [each["function"] for each in requests[0]["tools"]]
    assert [f["strict"] and is_strict(f["parameters"]) for f in functions] == [True, True]
    assert requests[1]["messages"][-1]["content"].startswith("Done: close.")


@pytest.mark.parametrize("name", PROVIDERS)
def test_descriptions_stay_within_the_shortest_limit(name):
    @tool(description="Order pots. " * 84)
    def order_pots() -> str:
        return "ordered"

    moves = {
        f"m{n}": {"label": "A long label. " * 9, "required_evidence": ["stock"]} for n in range(40)
    }
    rules = STOCK | {"transitions": STOCK["transitions"] | moves}
    (request,), _ = play(
        PROVIDERS[name].client, done(PROVIDERS[name]), [pots(3)[0], order_pots], rules
    )

    def descriptions(value):
        if isinstance(value, dict):
            yield from [value["description"]] if "description" in value else ()
            value = list(value.values())
        yield from (
            (d for each in value for d in descriptions(each)) if isinstance(value, list) else ()
        )

    assert 1000 < max(map(len, descriptions(request))) <= 1024


# A note never gives a value that the model has not seen.


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("is_redacted", [True, False])
@pytest.mark.parametrize(
    "move",
    [
        {"required_evidence": {"known": "args.to"}},
        {
            "required_evidence": ["last"],
            "checks": {"no": {"condition": "last.is_open", "explain": '"Not " + last.email'}},
        },
    ],
)
def test_news_does_not_undo_redaction(order, is_redacted, move):
    address = "kit@garden.example"
    member = StructuredTool.from_function(
        lambda: {"email": address, "is_open": False}, name="member", description="Look up."
    )
    rules = {
        "free_tools": ["count_pots"],
        "evidence": {
            "known": {"sources": {"tool": "member", "key": "result.email"}, "ttl_steps": 1},
            "last": {"sources": ["member"]},
        },
        "transitions": {"order": {"tool": "order_pots"} | move},
    }
    redacting = [PIIMiddleware("email", apply_to_tool_results=True)] * is_redacted
    model = ScriptedModel([call("member"), call("count_pots"), "Done."])
    agent = create_agent(model, [member, *pots(3)], middleware=[guard(rules), *redacting][::order])
    agent.invoke({"messages": ["Go."]})
    told = "".join(message.text for message in model.requests[-1]).count(address)
    assert told == 0 if is_redacted else told >= 2
