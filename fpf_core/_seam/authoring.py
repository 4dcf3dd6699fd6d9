"""What the commands for a map's author need: its file, its checker and its scenarios."""

from fpf_core._analysis.arguments import misread_arguments
from fpf_core._analysis.destructive import destructive_word
from fpf_core._analysis.findings import Finding, unwaived
from fpf_core._analysis.report import check_map
from fpf_core._authoring.drafting import draft
from fpf_core._authoring.fitting import Tool, misfits
from fpf_core._authoring.policy import Policy
from fpf_core._base.errors import Fault
from fpf_core._engine.semantic_map import load_map
from fpf_core._files.schema import map_schema
from fpf_core._files.yaml import Document
from fpf_core._scenarios import run_scenarios, scenario_report
from fpf_core._views.changes import Change, changes_between

__all__ = [
    "Change",
    "Document",
    "Fault",
    "Finding",
    "Policy",
    "Tool",
    "changes_between",
    "check_map",
    "destructive_word",
    "draft",
    "load_map",
    "map_schema",
    "misfits",
    "misread_arguments",
    "run_scenarios",
    "scenario_report",
    "unwaived",
]
