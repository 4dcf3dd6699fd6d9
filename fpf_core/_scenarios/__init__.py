"""Scenario files: unit tests of a map, run by the judge with no model."""

from fpf_core._scenarios.reading import load_scenarios
from fpf_core._scenarios.report import narration, scenario_report
from fpf_core._scenarios.running import Run, run_scenario, run_scenarios

__all__ = ["Run", "load_scenarios", "narration", "run_scenario", "run_scenarios", "scenario_report"]
