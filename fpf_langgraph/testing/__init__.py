"""Test a guarded agent with no network: script the model and the person, and hold the clock."""

from fpf_langgraph.testing._approver import ScriptedApprover
from fpf_langgraph.testing._clock import FixedClock
from fpf_langgraph.testing._log import DecisionLog
from fpf_langgraph.testing._model import ScriptedModel, call

__all__ = ["DecisionLog", "FixedClock", "ScriptedApprover", "ScriptedModel", "call"]
