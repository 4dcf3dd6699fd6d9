"""Test a guarded agent with no network: script or record the model, and script the person."""

from fpf_langgraph.testing._approver import ScriptedApprover
from fpf_langgraph.testing._cassettes import cassette_config
from fpf_langgraph.testing._clock import FixedClock
from fpf_langgraph.testing._log import DecisionLog
from fpf_langgraph.testing._model import ScriptedModel, call

__all__ = [
    "DecisionLog",
    "FixedClock",
    "ScriptedApprover",
    "ScriptedModel",
    "call",
    "cassette_config",
]
