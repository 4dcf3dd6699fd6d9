"""Runs a scenario up to its first difference."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

from fpf_core._base.errors import Fault
from fpf_core._base.outcome import Outcome
from fpf_core._engine.traversal import ThinkingMapTraversal
from fpf_core._files.yaml import Document
from fpf_core._judge.case import Case
from fpf_core._scenarios import steps
from fpf_core._scenarios.expecting import Difference, Events, differences
from fpf_core._scenarios.player import NotWaiting, Player
from fpf_core._scenarios.reading import load_scenarios
from fpf_core._scenarios.steps import Scenario, Step


class Played(NamedTuple):
    step: Step
    outcome: Outcome
    is_verdict: bool  # the outcome is about the step's own move, not the best on offer after it
    events: Events
    guards_calls: Sequence[steps.Lookup] = ()  # its lookups, and the calls that it owed


@dataclass(slots=True)
class Run:
    """What happened, up to the first difference."""

    scenario: Scenario
    cases: list[Case]
    played: list[Played] = field(default_factory=list)
    difference: Difference | None = None


def run_scenarios(engine: ThinkingMapTraversal, files: Iterable[Path | Document]) -> list[Run]:
    """Raises `MapError` with the faults of all the files, before any is run."""
    return [run_scenario(engine, scenario) for scenario in load_scenarios(files, engine._program)]


def run_scenario(engine: ThinkingMapTraversal, scenario: Scenario) -> Run:
    """Raises `MapError` if the host could not do what a step says, such as use a list as a key."""
    player = Player(engine, scenario.heading.start.now)
    run = Run(scenario, player.cases)
    with _located(scenario, "start"):
        player.play(steps.Set(scenario.heading.start))
    for at, step in enumerate(scenario.steps):
        try:
            with _located(scenario, "steps", at):
                verdict = player.play(step, list(_in_the_same_turn(scenario.steps, at)))
        except NotWaiting as surprise:
            run.played.append(Played(step, player.on_offer(), False, Events()))
            run.difference = Difference((), *surprise.args)
            break
        outcome, tools = verdict or player.on_offer(), (player.tools, player.owed_tools)
        made = [call for each in tools for call in each.made]
        run.played.append(Played(step, outcome, verdict is not None, player.events, made))
        found = differences(step, outcome, cache(player.full_slice), verdict is not None)
        unexpected = (tools[0].difference(), tools[1].difference(), next(found, None))
        run.difference = next(filter(None, unexpected), None) or player.events.difference(step)
        if run.difference:
            break
    return run


def _in_the_same_turn(listed: Sequence[Step], at: int) -> Iterator[steps.Call | steps.Move]:
    for later in range(at + 1, len(listed)):
        step = listed[later]
        if not (isinstance(step, steps.Call | steps.Move) and step.same_turn):
            return
        yield step


@contextmanager
def _located(scenario: Scenario, *path: str | int) -> Iterator[None]:
    try:
        yield
    except (ValueError, OverflowError) as error:
        raise scenario.document.error([Fault(path, str(error))]) from None
