"""A deep agent that mends a small repository under `map.yaml`. Its model is scripted.

    python examples/coding/agent.py [--yes]

The repository and its remote are made in a temporary folder. The files, tests and push are real.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from deepagents.backends import LocalShellBackend
from langgraph.checkpoint.memory import InMemorySaver

from fpf_langgraph import GuardMiddleware, pending
from fpf_langgraph.deepagents import create_guarded_deep_agent
from fpf_langgraph.testing import ScriptedModel, call

MAP = Path(__file__).with_name("map.yaml")
FILES = {
    "src/cart.py": "def total(prices):\n    return max(prices)\n",
    "tests/test_cart.py": (
        "import unittest\n\nfrom src.cart import total\n\n\n"
        "class Cart(unittest.TestCase):\n"
        "    def test_total(self):\n"
        "        self.assertEqual(total([1, 2]), 3)\n"
    ),
}


def edit(old, new):
    return call("edit_file", file_path="/src/cart.py", old_string=old, new_string=new)


TEST = call("execute", command="python -m unittest discover -s tests")
PUSH = call("push", message="Sum the prices")
SCRIPT = [
    edit("max", "sum"),  # it has not read the file
    call("read_file", file_path="/src/cart.py"),
    edit("max", "sum"),
    TEST,
    call("task", description="Name the parameter `amounts`.", subagent_type="general-purpose"),
    edit("(prices):\n    return sum(prices)", "(amounts):\n    return sum(amounts)"),
    "Renamed.",  # the subagent's answer
    PUSH,  # the subagent has edited since the tests
    call("execute", command="git diff; git push"),
    TEST,
    PUSH,
    "That is all.",
]


def git(folder, *words):
    identity = ["-c", "user.name=Example", "-c", "user.email=agent@example.invalid"]
    command = ["git", *identity, "-c", "commit.gpgsign=false", *words]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def make_repository(folder):
    git(folder, "init", "--bare", "remote.git")
    git(folder, "clone", "remote.git", "work")
    for name, text in FILES.items():
        path = folder / "work" / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
    return folder / "work"


def build(model, repository, **options):
    def push(message: str) -> str:
        """Commit every change, and push it."""
        git(repository, "add", "--all")
        git(repository, "commit", "--message", message)
        git(repository, "push", "origin", "HEAD")
        return "Pushed."

    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return create_guarded_deep_agent(
        GuardMiddleware(MAP, shared_state=True, batch_asks=True, **options),
        model=model,
        tools=[push],
        backend=LocalShellBackend(repository, env={"PATH": path, "PYTHONDONTWRITEBYTECODE": "1"}),
        checkpointer=InMemorySaver(),
        name="coder",
    )


def narrate(decision):
    why = f": {decision['reason']}" if decision["status"] == "refused" else ""
    print(f"{decision['agent']}: {decision['tool']} {decision['status']}{why}")


def main():
    parser = argparse.ArgumentParser(description="A guarded coding agent with a scripted model.")
    parser.add_argument("--yes", action="store_true", help="approve the push without asking")
    approves = parser.parse_args().yes
    config = {"configurable": {"thread_id": "1"}}
    with tempfile.TemporaryDirectory() as folder:
        agent = build(ScriptedModel(SCRIPT), make_repository(Path(folder)), on_decision=narrate)
        (ask,) = pending(agent.invoke({"messages": ["Mend the cart's total."]}, config))
        print(ask.description)
        is_yes = approves or input("Push? [y/N] ").strip().lower() in ("y", "yes")
        agent.invoke(ask.approve() if is_yes else ask.reject(), config)


if __name__ == "__main__":
    main()
