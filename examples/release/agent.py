"""A release agent under map.yaml: python agent.py [--model PROVIDER:NAME]

The tools only pretend, and the people, the canary and the clock are scripted.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.prebuilt import tools_condition

from fpf_langgraph import GuardNode, GuardState, pending
from fpf_langgraph.testing import FixedClock, ScriptedModel, call


def commit_fix(message: str) -> str:
    """Commit a fix to the release branch."""
    return f"Committed: {message}"


def run_tests(version: str) -> dict:
    """Run the test suite on a version."""
    return {"passed": 212, "failed": 0}


def tag_release(version: str) -> str:
    """Tag a version as a release."""
    return f"Tagged {version}."


def start_canary(version: str) -> str:
    """Send 5% of traffic to a version."""
    return f"{version} has 5% of traffic."


def roll_back() -> str:
    """Take the canary out of service."""
    return "Rolled back."


def promote(version: str) -> str:
    """Send all traffic to a version, once its canary has finished."""
    return f"{version} is live."


def post_notes(text: str) -> str:
    """Publish the release notes."""
    return "QueuedAnswer."


TOOLS = [commit_fix, run_tests, tag_release, start_canary, roll_back, promote, post_notes]


@dataclass
class User:
    """Whoever starts or resumes a run. In a real app, this comes from your authentication."""

    id: str
    roles: list[str]


MAKER, CHECKER = User("maker-1", ["maker"]), User("checker-1", ["checker"])
DIRECTORY = {user.id: user for user in (MAKER, CHECKER)}


def build_graph(llm, **options):
    guard = GuardNode(
        Path(__file__).with_name("map.yaml"),
        TOOLS,
        actor=lambda runtime: runtime.context.id,
        roles=lambda runtime, actor: DIRECTORY[actor].roles,
        approver=lambda runtime: runtime.context,
        **options,
    )

    def model(state: GuardState):
        # guard.tools adds take_move, with which the model crosses the bridge.
        return {"messages": [llm.bind_tools(guard.tools).invoke(guard.messages(state))]}

    builder = StateGraph(GuardState, context_schema=User)
    builder.add_node("model", model)
    builder.add_node("tools", guard)
    builder.add_edge(START, "model")
    builder.add_conditional_edges("model", tools_condition)
    builder.add_conditional_edges("tools", guard.route("model"))
    return builder.compile(checkpointer=InMemorySaver())


def show(decision):
    line = f"{decision['tool']:<13} {decision['outcome']:<17} {decision['status']:<8}"
    print(f"{line} {decision['reason']}".rstrip())


def release(llm):
    clock = FixedClock()
    graph = build_graph(llm, clock=clock, on_decision=show)
    config = {"configurable": {"thread_id": "2.4.0"}, "recursion_limit": 60}
    state = graph.invoke({"messages": "Release 2.4.0 and announce it."}, config, context=MAKER)

    approvals = [(MAKER, "1m"), (CHECKER, "45m")]  # after these, the checker answers promptly
    while waiting := pending(state):
        ask = waiting[0]
        if ask.problem:
            print(f"  asked again: {ask.problem}")
        if ask.kind == "await":
            print("> the canary finishes with 0.2% errors")
            state = graph.invoke(ask.answer({"error_rate": 0.002}), config, context=MAKER)
        else:
            user, delay = approvals.pop(0) if approvals else (CHECKER, "5m")
            print(f"> {user.id} approves after {delay}")
            clock.advance(delay)
            state = graph.invoke(ask.approve(), config, context=user)
    print(state["messages"][-1].text)


def scripted_model():
    test, tag = call("run_tests", version="2.4.0"), call("tag_release", version="2.4.0")
    return ScriptedModel(
        [
            tag,  # untested
            test,
            tag,  # the checker's yes comes after the results have gone stale
            test,
            tag,
            call("start_canary", version="2.4.0"),  # belongs to the other context
            call("take_move", move="operate/ready"),
            call("start_canary", version="2.4.0"),
            call("promote", version="2.4.0"),
            call("post_notes", text="2.4.0 is out."),
            "2.4.0 is live and announced.",
        ]
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", metavar="PROVIDER:NAME", help="a live model")
    name = parser.parse_args().model
    if name:
        from langchain.chat_models import init_chat_model

        release(init_chat_model(name))
    else:
        print("The model is scripted.")
        release(scripted_model())
