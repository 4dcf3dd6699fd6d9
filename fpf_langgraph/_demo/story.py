"""Runs the demo's graph, and tells what happens as it happens."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langgraph.errors import GraphRecursionError

from fpf_langgraph import Decision, pending
from fpf_langgraph._demo import screen
from fpf_langgraph._demo.asking import answer_to
from fpf_langgraph._demo.database import Database
from fpf_langgraph._demo.graph import MAP, Graph, build_graph
from fpf_langgraph._demo.models import TASK, live_model, scripted_model
from fpf_langgraph._runtime.wording import edit_text

_MOST_TURNS = 15
_CONFIG: RunnableConfig = {
    "configurable": {"thread_id": "demo"},
    "recursion_limit": 2 * _MOST_TURNS,
}


def play(model: str | None, base_url: str | None, answer: str | None) -> None:
    """Raises `ModelError`."""
    llm = scripted_model() if model is None else live_model(model, base_url)
    _introduce(model)
    with TemporaryDirectory(prefix="fpf-demo-") as folder:
        database = Database(Path(folder, "demo.db"))
        before = database.tables()
        screen.heading("Before")
        screen.tables(before, before)
        try:
            _converse(build_graph(llm, database.tools()), answer)
        except EOFError:
            click.echo("\n")
            screen.note("No answer came, so that call never ran. Try --answer approve or reject.")
        except GraphRecursionError:
            screen.note(f"Stopped: the model had not finished after {_MOST_TURNS} turns.")
        finally:
            screen.heading("After")
            screen.tables(database.tables(), before)
    screen.heading("Next")
    click.echo(f"  Read the rules that did this:    {MAP}")
    click.echo("  Draft a map for your own tools:  fpf init MODULE:TOOLS")


def _introduce(model: str | None) -> None:
    screen.note(
        "A LangGraph agent is about to change a real, temporary SQLite database. Its prompt holds"
        " no rules. A map does: preview first, and a person approves every delete."
    )
    if model is None:
        screen.note("The model is scripted. For a live one, pass --model provider:name.")
    else:
        screen.note(f"The model is live: {model}.")


def _converse(graph: Graph, answer: str | None) -> None:
    screen.heading("The run")
    screen.say("you", TASK)
    given: Any = {"messages": [("user", TASK)]}
    while True:
        _narrate(graph, given)
        waiting = pending(graph.get_state(_CONFIG))
        if not waiting:
            return
        given = answer_to(waiting[0], answer)


def _narrate(graph: Graph, given: Any) -> None:
    """Run to the end or the next pause."""
    decisions: list[Decision] = []
    event: Any
    for mode, event in graph.stream(given, _CONFIG, stream_mode=["custom", "updates"]):
        if mode == "custom":
            decisions.append(event)
        elif "model" in event:
            _show_proposal(*event["model"]["messages"])
        elif "tools" in event:
            for message, decision in zip(event["tools"]["messages"], decisions, strict=True):
                _show_answer(message, decision)
            decisions.clear()


def _show_proposal(message: AIMessage) -> None:
    click.echo()
    calls = [screen.call_text(call["name"], call["args"]) for call in message.tool_calls]
    screen.say("agent", "\n".join([message.text, *calls]))


def _show_answer(message: ToolMessage, decision: Decision) -> None:
    if decision["status"] in ("refused", "rejected"):
        screen.say("guard", message.text, "red")
    else:
        edit = edit_text(decision["tool"], decision["args"])
        screen.say("guard", f"Allowed. {edit if message.text.startswith(edit) else ''}", "green")
        screen.say("tool", message.text.removeprefix(edit))
