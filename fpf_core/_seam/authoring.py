"""What the commands for a map's author need: its file, its checker and its scenarios."""

from fpf_core._analysis.arguments import misread_arguments
from fpf_core._analysis.borrowing import unused_gates
from fpf_core._analysis.destructive import (
    begins_with_a_write,
    destructive_word,
    is_clearly_a_read,
    needs_what_exists,
    nouns_in,
)
from fpf_core._analysis.findings import Finding, is_waived, located
from fpf_core._analysis.report import check_map
from fpf_core._base.errors import MOST_FAULTS_SHOWN, Fault, KeyPath, nearest
from fpf_core._declare.declarations import citations_in
from fpf_core._engine.semantic_map import load_map
from fpf_core._files.loading import MAP_FORMAT
from fpf_core._files.schema import map_schema
from fpf_core._files.yaml import MAX_BYTES, Document
from fpf_core._scenarios import load_scenarios, run_scenario, scenario_report
from fpf_core._views.changes import Change, changes_between

__all__ = [
    "MAP_FORMAT",
    "MAX_BYTES",
    "MOST_FAULTS_SHOWN",
    "Change",
    "Document",
    "Fault",
    "Finding",
    "KeyPath",
    "begins_with_a_write",
    "changes_between",
    "check_map",
    "citations_in",
    "destructive_word",
    "is_clearly_a_read",
    "is_waived",
    "load_map",
    "load_scenarios",
    "located",
    "map_schema",
    "misread_arguments",
    "nearest",
    "needs_what_exists",
    "nouns_in",
    "run_scenario",
    "scenario_report",
    "unused_gates",
]
