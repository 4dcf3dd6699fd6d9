"""Reads scenario files, and holds every name in them against the map.

A misspelt tool would be refused just as a test of a refusal expects, so it is a fault instead.
"""

from collections.abc import Collection, Iterable
from dataclasses import fields
from itertools import pairwise
from pathlib import Path
from typing import Any

from fpf_core._base.errors import Fault, KeyPath, MapError, nearest, unknown
from fpf_core._compile.program import Program
from fpf_core._files.building import Builder
from fpf_core._files.yaml import Document
from fpf_core._scenarios import steps
from fpf_core._scenarios.expecting import KEYED_BY_MOVE, SLICE_KEYS
from fpf_core._scenarios.steps import ACTIONS, Facts, Heading, Scenario, Step

_TOP_KEYS = [*(key.name for key in fields(Heading)), "steps"]
_STEP_KEYS = [key.name for key in fields(Step)]


def load_scenarios(files: Iterable[Path | Document], program: Program) -> list[Scenario]:
    """Raises `MapError` with the faults of all the files."""
    names, scenarios = _Names(program), []
    faults: list[Fault] = []
    for file in files:
        try:
            document = file if isinstance(file, Document) else Document.read(file)
            scenarios.append(_Reader(document, names).read())
        except MapError as error:
            faults += error.faults
    if faults:
        raise MapError(faults)
    return scenarios


class _Names:
    """All that a scenario may name."""

    def __init__(self, program: Program) -> None:
        contexts = program.contexts.values()
        self.program = program
        self.moves = {move.id: move for move in program.all_moves()}
        self.toolless = [name for name, move in self.moves.items() if not move.tools]
        self.tools = program.named_tools()
        self.owed = [owed.call.tool for owed in program.obligations.values() if owed.call]
        self.fetched = sorted(program.fetched_tools)
        self.states = dict.fromkeys(state for context in contexts for state in context.states)
        self.positions = dict.fromkeys(
            f"{name}/{state}" for name, c in program.contexts.items() if name for state in c.states
        )
        self.duties = program.duties()


class _Reader(Builder):
    def __init__(self, document: Document, names: _Names) -> None:
        super().__init__(document)
        self._names, self._program = names, names.program

    def read(self) -> Scenario:
        data = self.known(self.top("scenario", steps.SCENARIO_FORMAT), _TOP_KEYS, ())
        listed = data.pop("steps", None)
        heading = self.build(Heading, data, ())[0] or Heading()
        self._facts(heading.start, ("start",))
        if not isinstance(listed, list) or not listed:
            self.fault(("steps",), "expected a list of steps, each beginning with `- `")
            raise self.error()
        tried = [self._step(body, at) for at, body in enumerate(listed)]
        for at, (before, step) in enumerate(pairwise([Step(), *tried])):
            follows_a_call = before is None or isinstance(before, steps.Call | steps.Move)
            if getattr(step, "same_turn", False) and not follows_a_call:
                self.fault(("steps", at, "same_turn"), "the step before it is no `call` or `move`")
        read = [step for step in tried if step]
        if not self.faults and not any(step.expects_something for step in read):
            self.fault(("steps",), "nothing is expected, so nothing is tested; add an `expect`")
        if self.faults:
            raise self.error()
        return Scenario(self._document, heading, read)

    def _step(self, body: Any, at: int) -> Step | None:
        path = ("steps", at)
        if not isinstance(body, dict) or not body:
            self.fault(path, "expected a step, such as `call: TOOL`")
            return None
        actions = [key for key in body if key in ACTIONS]
        if len(actions) > 1:
            problem = f"a step does one thing; begin another for `{actions[1]}` with `- `"
            self.fault((*path, actions[1]), problem)
            return None
        strange = [key for key in body if key not in _STEP_KEYS]
        if strange and not actions:
            guesses = [nearest(key, ACTIONS) for key in strange]
            actions = [guess for guess in guesses if guess]
            if not actions:
                self.fault((*path, strange[0]), unknown("key", strange[0], [*ACTIONS, *_STEP_KEYS]))
                return None
        step, _ = self.build(ACTIONS[actions[0]] if actions else Step, body, path)
        if step:
            self._action(step, path)
            self._expectations(step, path)
        return step

    def _known(self, noun: str, name: str | None, valid: Collection[str], *path: str | int) -> None:
        if name is not None and name not in valid:
            self.fault(path, unknown(noun, name, valid))

    def _action(self, step: Step, path: KeyPath) -> None:
        names, program = self._names, self._program
        match step:
            case steps.Call():
                self._call(step, (*path, "call"))
            case steps.Move(move=name) if name in names.moves and names.moves[name].tools:
                tool = names.moves[name].tools[0]
                self.fault((*path, "move"), f"a tool makes this move; write `call: {tool}`")
            case steps.Move(move=name):
                self._known("move", name, names.toolless, *path, "move")
            case steps.Approve(approve=name):
                self._known("move", name, [*names.tools, *names.moves], *path, "approve")
                self._roles(step.roles, path)
            case steps.Reject(reject=name):
                self._known("move", name, [*names.tools, *names.moves], *path, "reject")
            case steps.Withdraw(withdraw=name):
                self._known("move", name, [*names.tools, *names.moves], *path, "withdraw")
            case steps.Answer(answer=name):
                asked = [evidence.id for evidence in program.evidence.values() if evidence.prompt]
                self._known("evidence with ask or awaits", name, asked, *path, "answer")
            case steps.Supply(evidence=name):
                self._known("evidence", name, program.evidence, *path, "evidence")
            case steps.Release(release=name):
                self._known("commitment or work plan", name, names.duties, *path, "release")
            case steps.Set():
                self._facts(step.set, (*path, "set"))

    def _call(self, step: steps.Call, path: KeyPath) -> None:
        if self._program.covers(step.call):
            if step.unmapped:
                self.fault(path, "the map covers this tool, so it is not `unmapped`")
        elif step.call in self._names.toolless:
            self.fault(path, f"this move has no tool; write `move: {step.call}`")
        elif not step.unmapped:
            problem = unknown("tool", step.call, self._names.tools)
            self.fault(
                path, f"{problem} (if the map leaves it out on purpose, add `unmapped: true`)"
            )

    def _facts(self, facts: Facts, path: KeyPath) -> None:
        contexts = self._program.contexts
        self._known("context", facts.context, contexts, *path, "context")
        context = contexts.get(facts.context) if facts.context else None
        self._known("state", facts.state, (context or self._names).states, *path, "state")
        if context and context.states and not facts.state:
            self.fault(path, f"say which state of {facts.context} is meant, with `state`")
        self._roles(facts.roles or (), path)
        for name in facts.constants or ():
            self._known("constant", name, self._program.constants, *path, "constants", name)

    def _roles(self, roles: Iterable[str], path: KeyPath) -> None:
        for at, role in enumerate(roles):
            self._known("role", role, self._program.implied_roles, *path, "roles", at)

    def _expectations(self, step: Step, path: KeyPath) -> None:
        names = self._names
        if step.at not in names.states and step.at not in self._program.contexts:
            self._known("position", step.at, names.states | names.positions, *path, "at")
        lookups = step.lookups if isinstance(step, steps.Judged) else None
        for at, lookup in enumerate(lookups or ()):
            self._known("tool with fetch", lookup.tool, names.fetched, *path, "lookups", at)
        for at, call in enumerate(getattr(step, "owed_calls", None) or ()):
            self._known("tool with call", call.tool, names.owed, *path, "owed_calls", at)
        for key in ("alternatives", "waiting"):
            for at, name in enumerate(getattr(step, key) or ()):
                self._known("move", name, names.moves, *path, key, at)
        for name in step.owes or ():
            self._known("commitment with after", name, self._program.obligations, *path, "owes")
        for key, part in (step.slice or {}).items():
            self._known("key", key, SLICE_KEYS, *path, "slice", key)
            # To expect that a misspelt move is absent would always pass.
            if key in KEYED_BY_MOVE and isinstance(part, dict):
                for name in [name for name in part if name != "*"]:
                    self._known("move", name, names.moves, *path, "slice", key, name)
