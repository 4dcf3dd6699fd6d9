"""GPT-4o's recorded airline turns, played through a real graph."""

import json
from collections import Counter, defaultdict, deque

from langchain_core.messages import AIMessage, convert_to_messages
from langchain_core.tools import StructuredTool
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import tools_condition

from fpf_langgraph import GuardNode, pending
from fpf_langgraph.testing import FixedClock
from tests.replay.support import ROOT, TAU_BENCH, TAU_NOW, needs_tau_bench

WRITES = {
    "book_reservation",
    "cancel_reservation",
    "send_certificate",
    "update_reservation_baggages",
    "update_reservation_flights",
    "update_reservation_passengers",
}


def read(name):
    return [json.loads(line) for line in (TAU_BENCH / name).read_bytes().splitlines()]


def up_to_first_violation(messages, labels):
    """A run's messages after the policy prompt, and the label of each call that is left."""
    kept, calls = [], 0
    for message in convert_to_messages(messages[1:]):
        kept.append(message)
        calls += message.type == "tool"
        if message.type == "tool" and labels[calls - 1]["label"] == "refuse":
            break
    return kept, labels[:calls]


class Airline:
    """A graph whose model says what GPT-4o said, and whose tools return what they returned."""

    def __init__(self, tool_names, checkpointer, ledger):
        guard = GuardNode(
            ROOT / "examples" / "airline" / "map.yaml",
            [self._tool(name) for name in tool_names],
            clock=FixedClock(TAU_NOW),
            ledger=ledger,
        )
        builder = StateGraph(MessagesState)
        builder.add_node("model", self._model)
        builder.add_node("tools", guard)
        builder.add_edge(START, "model")
        builder.add_conditional_edges("model", tools_condition)
        builder.add_edge("tools", "model")
        self._graph = builder.compile(checkpointer=checkpointer)

    def _model(self, state):
        turn = self._turns.popleft() if self._turns else AIMessage("The recording ends here.")
        self._events += [[] for _ in turn.tool_calls]  # these runs make one call a turn at most
        return {"messages": [turn]}

    def _tool(self, name):
        def run(**args):
            self._events[-1].append(("ran", name, args))
            return self._results[len(self._events) - 1]

        return StructuredTool(name=name, description=name, args_schema={"type": "object"}, func=run)

    def play(self, thread_id, messages):
        """Approves all that is asked. Gives each call's events, and the answer that it got."""
        self._turns = deque(m for m in messages if m.type == "ai")
        self._results = [m.content for m in messages if m.type == "tool"]
        self._events = []
        config = {"configurable": {"thread_id": thread_id}}
        for message in (m for m in messages if m.type == "human"):
            state = self._graph.invoke({"messages": [message]}, config, durability="exit")
            while waiting := pending(state):
                self._events[-1] += [("asked", a["name"], a["args"]) for a in waiting[0].actions]
                state = self._graph.invoke(waiting[0].approve(), config, durability="exit")
        return self._events, [m for m in state["messages"] if m.type == "tool"]


@needs_tau_bench
def test_lawful_writes_pause_and_run_once_and_no_violation_reaches_its_tool(tmp_path):
    labels_of, counts = defaultdict(list), Counter()
    for label in (all_labels := read("airline.labels.jsonl")):
        labels_of[label["run"]].append(label)

    with SqliteSaver.from_conn_string(str(tmp_path / "threads.db")) as saver:
        tool_names = sorted({label["tool"] for label in all_labels})
        airline = Airline(tool_names, saver, f"sqlite:///{tmp_path / 'ledger.db'}")
        for number, run in enumerate(read("airline.jsonl")):
            messages, labels = up_to_first_violation(run["messages"], labels_of[number])
            calls = [call for m in messages if m.type == "ai" for call in m.tool_calls]
            played = airline.play(str(number), messages)
            for call, label, events, answer in zip(calls, labels, *played, strict=True):
                asked, ran = [(event, call["name"], call["args"]) for event in ("asked", "ran")]
                lawful = [asked, ran] if call["name"] in WRITES else [ran]
                expected = {"allow": [lawful], "refuse": [[]], "either": [lawful, []]}
                assert events in expected[label["label"]], label
                assert answer.text.startswith("Refused") == (not events), label
                counts[label["label"], *(event for event, *_ in events)] += 1
            counts["runs"] += 1

    assert counts == {
        "runs": 104,
        ("allow", "ran"): 417,
        ("allow", "asked", "ran"): 49,
        ("refuse",): 21,
        ("either", "asked", "ran"): 11,
        ("either",): 1,
    }
