"""A graph with no tool calling: python rollout.py [--errors RATE] [--model PROVIDER:NAME]

The model picks a move by structured output, and edges branch on the guard's outcome.
The traffic and its error rate are simulated.
"""

import argparse
import json
from pathlib import Path
from typing import Literal

from langchain_core.runnables import RunnableLambda
from langgraph.graph import END, START, StateGraph
from pydantic import BaseModel

from fpf_core import OutcomeKind
from fpf_langgraph import GuardNode, GuardState

PROMPT = "Roll the new version out to everyone, or roll back if it is unhealthy. Status: "
TRAFFIC = {"widen": 50, "finish": 100, "roll_back": 0}


class Choice(BaseModel):
    """The next move of the rollout."""

    move: Literal["widen", "finish", "roll_back"]


class State(GuardState):
    traffic: int  # the percentage that the new version serves


def build_graph(chooser, error_rate_at):
    guard = GuardNode(Path(__file__).with_name("rollout.yaml"))

    def choose(state: State):
        last = [outcome.kind for outcome in guard.decisions(state)]
        choice = chooser.invoke(PROMPT + json.dumps(guard.slice(state) | {"last_outcome": last}))
        return {"messages": [guard.propose(choice.move)]}

    def by_outcome(state: State) -> Literal["shift_traffic", "measure", "choose"]:
        (outcome,) = guard.decisions(state)
        print(f"{outcome.move}: {outcome.kind} {outcome.reason}".rstrip())
        match outcome.kind:
            case OutcomeKind.CONTINUE:
                return "shift_traffic"
            case OutcomeKind.COLLECT_EVIDENCE:
                return "measure"
            case _:
                return "choose"

    def measure(state: State):
        rate = error_rate_at(state["traffic"])
        print(f"  measured {rate:.1%} errors")
        active = guard.active_state(state)
        active.add_evidence("health", {"error_rate": rate})
        return guard.update(state, active)

    def shift_traffic(state: State):
        (outcome,) = guard.decisions(state)
        print(f"  traffic is now {TRAFFIC[outcome.move]}%")
        return {"traffic": TRAFFIC[outcome.move]}

    def until_idle(state: State) -> Literal["choose", "__end__"]:
        return END if guard.slice(state)["outcome"] == OutcomeKind.IDLE else "choose"

    builder = StateGraph(State)
    builder.add_node(choose)
    builder.add_node("guard", guard)
    builder.add_node(measure)
    builder.add_node(shift_traffic)
    builder.add_edge(START, "choose")
    builder.add_edge("choose", "guard")
    builder.add_conditional_edges("guard", by_outcome)
    builder.add_edge("measure", "choose")
    builder.add_conditional_edges("shift_traffic", until_idle)
    return builder.compile().with_config(recursion_limit=50)


def scripted_choice(prompt):
    """Presses on until the guard denies a move."""
    view = json.loads(prompt.removeprefix(PROMPT))
    if view["last_outcome"] == [OutcomeKind.ABSTAIN]:
        return Choice(move="roll_back")
    return Choice(move="widen" if view["at"] == "rollout/canary" else "finish")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", metavar="PROVIDER:NAME", help="a live model")
    parser.add_argument("--errors", type=float, default=0.04, help="the error rate under load")
    options = parser.parse_args()
    if options.model:
        from langchain.chat_models import init_chat_model

        chooser = init_chat_model(options.model).with_structured_output(Choice)
    else:
        print("The model is scripted.")
        chooser = RunnableLambda(scripted_choice)
    graph = build_graph(chooser, lambda traffic: options.errors if traffic >= 50 else 0.002)
    graph.invoke({"messages": [], "traffic": 5})
