"""What leaves each provider's client: every request extends the one before it."""

import json
from itertools import pairwise

import pytest
from langchain.agents import create_agent
from langchain_core.messages import SystemMessage
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.prebuilt import tools_condition

from fpf_core import SemanticMap
from fpf_langgraph import GuardMiddleware, GuardNode, GuardState, pending
from fpf_langgraph.testing import FixedClock
from tests.providers.clients import PROVIDERS
from tests.testing.server import serving

MAP = {
    "fpf": 1,
    "start": {"state": "open"},
    "evidence": {"order": {"sources": {"tool": "get_order", "key": "args.id"}, "max_age": "1h"}},
    "transitions": {
        "refund": {
            "tool": "refund",
            "from_state": "open",
            "to_state": "paid",
            "required_evidence": {"order": "args.id"},
            "requires_human_authorization": True,
        },
        "close": {
            "from_state": "paid",
            "to_state": "closed",
            "checks": {"rated": "args.stars > 3"},
        },
    },
}
THREAD = {"configurable": {"thread_id": "1"}}
REFUND = "refund", {"id": "A1"}


def get_order(id: str) -> dict:
    """Look up an order."""
    return {"total": 80}


def refund(id: str) -> str:
    """Refund an order."""
    return "refunded"


def with_middleware(llm, saver, **options):
    guard = GuardMiddleware(SemanticMap.from_dict(MAP), **options)
    return create_agent(
        llm, [get_order, refund], system_prompt="Help.", middleware=[guard], checkpointer=saver
    )


def with_node(llm, saver, **options):
    guard = GuardNode(SemanticMap.from_dict(MAP), [get_order, refund], **options)

    def model(state: GuardState):
        messages = [SystemMessage("Help."), *guard.messages(state)]
        return {"messages": [llm.bind_tools(guard.tools).invoke(messages)]}

    graph = StateGraph(GuardState).add_node("model", model).add_node("tools", guard)
    graph.add_edge(START, "model").add_edge("tools", "model")
    return graph.add_conditional_edges("model", tools_condition).compile(saver)


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


def converse(provider, build, folder, **options):
    """A refusal, two calls at once, a pause, and a second user message, each after a restart."""
    script = [
        [REFUND],
        [("get_order", {"id": "A1"}), ("get_order", {"id": "B2"})],
        [REFUND],
        "Refunded.",
        [("take_move", {"move": "close", "args": '{"stars": 5}'})],  # as text, the way of Gemini
        "Closed.",
    ]
    clock, ledger = FixedClock(), f"sqlite:///{folder}/ledger.db"
    with (
        serving(provider.replies(script)) as server,
        SqliteSaver.from_conn_string(":memory:") as db,
    ):
        llm = provider.client(server.url)

        def restarted():
            return build(llm, db, clock=clock, ledger=ledger, **options)

        (ask,) = pending(restarted().invoke({"messages": ["Refund A1."]}, THREAD))
        restarted().invoke(ask.approve(), THREAD)
        clock.advance("90m")
        restarted().invoke({"messages": ["Five stars."]}, THREAD)
    return [json.loads(request.body) for request in server.requests]


def extends(provider, earlier, later):
    """Compared as text, so that the order of keys counts too."""
    rewound = later | {provider.history: later[provider.history][: len(earlier[provider.history])]}
    return json.dumps(rewound) == json.dumps(earlier)


@pytest.mark.parametrize("build", [with_node, with_middleware])
@pytest.mark.parametrize("provider", PROVIDERS.values(), ids=PROVIDERS)
def test_requests_only_grow(provider, build, tmp_path):
    requests = converse(provider, build, tmp_path)

    assert [extends(provider, *pair) for pair in pairwise(requests)] == [True] * 5
    last = json.dumps(requests[-1])
    once = "Call get_order first.", "Not done yet.", "now paid.", "now closed.", "Now stale: order"
    assert [last.count(words) for words in once] == [1] * 5
    assert "fpf" not in last
    assert users_words(requests[-1][provider.history]) == ["Refund A1.", "Five stars."]


def users_words(history):
    """Some providers put tool results in a user's message too, in blocks that hold no `text`."""
    contents = [m.get("content") or m["parts"] for m in history if m.get("role") == "user"]
    blocks = [b for c in contents for b in ([{"text": c}] if isinstance(c, str) else c)]
    return [block["text"] for block in blocks if "text" in block]
