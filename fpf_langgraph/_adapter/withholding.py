"""Keeps from a model the parts of a tool's result, or of its error, that the map withholds.

It is done at the tool, so that no middleware can keep or sum up the whole result.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from langchain_core.messages import BaseMessage, ToolMessage, convert_to_messages
from langgraph.errors import GraphBubbleUp

from fpf_core._seam import Result
from fpf_langgraph._adapter import results
from fpf_langgraph._adapter.results import Output, answer_in
from fpf_langgraph._adapter.turn import GuardedTurn
from fpf_langgraph._ledger import LedgerError
from fpf_langgraph._runtime import wording
from fpf_langgraph._runtime.events import Run, ThreadBusyError


class WithheldError(Exception):
    """Stands for the error of a tool whose results are withheld, which is its `__cause__`."""


def redacted(
    turn: GuardedTurn, run: Run, output: Output, result: Result | None, state: Any
) -> Output:
    """The output as the model may have it. With no `result`, that is read from the output."""
    call_id, key = run.call.id, turn.guard.messages_key
    if result is None:
        result = results.result_of(output, answer_in(output, call_id, key))
    text = _in_place_of(turn, run, result)
    if text is None:
        return output
    return _with_only(text, output, call_id, key, turn.guard.messages_of(state))


def is_withheld(turn: GuardedTurn, run: Run, error: BaseException) -> bool:
    if isinstance(error, GraphBubbleUp | LedgerError | ThreadBusyError):  # none is the tool's
        return False
    return _in_place_of(turn, run, Result.of(str(error), failed=True)) is not None


def _in_place_of(turn: GuardedTurn, run: Run, result: Result) -> str | None:
    policy = turn.guard.policy
    if run.call.is_hidden:
        return wording.WITHHELD
    if not (policy.enforcing and run.prepared.proposal.tool in policy.program.withholding):
        return None
    return turn.engine_turn().redacted(run.verdict, result)


def _with_only(
    text: str, output: Output, call_id: str, messages_key: str, history: Sequence[BaseMessage]
) -> Output:
    """The output with this text for its answer, and with no other new message or artifact."""
    if isinstance(output, list):
        parts: Any = [_with_only(text, part, call_id, messages_key, history) for part in output]
        return parts  # type: ignore[no-any-return]
    if isinstance(output, ToolMessage):
        return output.model_copy(update={"content": text, "artifact": None})
    if not (isinstance(output.update, dict) and messages_key in output.update):
        return output
    given = output.update[messages_key]
    messages = convert_to_messages(given if isinstance(given, list) else [given])
    own = [m for m in messages if isinstance(m, ToolMessage) and m.tool_call_id == call_id][-1:]
    earlier = {message.id: message for message in history}  # which a handoff carries
    others = (m if m.type == "remove" else earlier.get(m.id) for m in messages if m not in own)
    kept = [*filter(None, others), *(_with_only(text, m, call_id, messages_key, ()) for m in own)]
    return replace(output, update=output.update | {messages_key: kept})
