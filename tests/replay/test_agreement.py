"""A replay of a guarded graph's messages must decide as the graph did. The model is scripted."""

import random

import pytest
from langchain_core.messages import AIMessage, messages_to_dict
from langchain_core.tools import StructuredTool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from fpf_core import SemanticMap
from fpf_langgraph import AuditLog, GuardNode, pending
from fpf_langgraph._runtime.wording import MOVE_TOOL
from tests.replay.support import MAP, replayed

RESULTS = {
    "claim_ticket": "Claimed.",
    "close_ticket": "Error: not yet",
    "list_tables": "logs",
    "preview_delete": {"rows": 5, "locked": False},
    "check_backup": {"verified": True},
    "archive_records": "Archived.",
    "delete_records": "Deleted.",
}


def tool(name):
    def run(table: str, limit: int):
        return RESULTS[name]

    return StructuredTool.from_function(run, name=name, description=name)


def proposal(chance, mode):
    names = chance.choices([*RESULTS, MOVE_TOOL], [2, 1, 1, 5, 3, 2, 5, mode == "enforce"], k=2)
    args = {"table": chance.choice(["logs", "logs", "carts"]), "limit": chance.choice([5, 5, 9])}
    calls = [
        {"id": f"c{n}", "name": name, "args": {"move": "hand_back"} if name == MOVE_TOOL else args}
        for n, name in enumerate(names[: chance.randint(1, 2)])
    ]
    return AIMessage("", tool_calls=calls)


@pytest.mark.parametrize(("seed", "mode"), [(0, "enforce"), (1, "shadow"), (2, "enforce")])
def test_the_transcript_and_the_audit_log_of_a_graph_agree(tmp_path, seed, mode):
    chance, log = random.Random(seed), tmp_path / "audit.jsonl"
    tools = [tool(name) for name in RESULTS]
    guard = GuardNode(SemanticMap.load(MAP), tools, mode=mode, on_decision=AuditLog(log))
    builder = StateGraph(MessagesState).add_node("tools", guard).add_edge(START, "tools")
    graph, config = builder.compile(InMemorySaver()), {"configurable": {"thread_id": "t"}}
    for _ in range(40):
        state = graph.invoke({"messages": [("user", "Go on."), proposal(chance, mode)]}, config)
        for request in pending(state):
            state = graph.invoke(chance.choice([request.approve, request.reject])(), config)

    def verdicts(rows):
        return [(row["tool"], row["legal"], row["rules"], row["status"]) for row in rows]

    recorded = verdicts(replayed(log.read_bytes()))
    assert verdicts(replayed(messages_to_dict(state["messages"]))) == recorded
    assert {legal for name, legal, *_ in recorded if name == "archive_records"} == {True, False}
