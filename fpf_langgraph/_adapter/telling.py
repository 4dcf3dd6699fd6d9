"""Writes the guard's notes on a turn's answers, for `prompt.py` to join to them in each request."""

from collections.abc import Mapping
from typing import Any

from langchain_core.messages import ToolMessage

from fpf_langgraph._adapter.guard import Guard
from fpf_langgraph._adapter.prompt import changes_told, note_on
from fpf_langgraph._adapter.results import Output, answer_in
from fpf_langgraph._runtime.advice import advice_on
from fpf_langgraph._runtime.calls import Call
from fpf_langgraph._runtime.decisions import NOT_RUN
from fpf_langgraph._runtime.turn import RecordedTurn


def annotate(guard: Guard, turn: RecordedTurn, state: Any, outputs: Mapping[Call, Output]) -> None:
    """Give each refusal its advice and, once the turn is over, the last answer the news."""
    policy, answer = guard.policy, None
    if not policy.enforcing or guard.slice_form == "trailing":
        return
    author = policy.engine.map_sha256
    for call, output in outputs.items():
        own = answer_in(output, call.id, guard.messages_key)
        if own and own.status == "error" and call.status in NOT_RUN:
            note_on(own, author, refusal=own.text, advice=advice_on(call.verdict, own.text))
        answer = own or answer
    if answer and turn.is_over and guard.slice_form == "changes":
        _add_news(guard, turn, state, answer)


def _add_news(guard: Guard, turn: RecordedTurn, state: Any, answer: ToolMessage) -> None:
    author = guard.policy.engine.map_sha256
    told = changes_told(guard.messages_of(state), author)
    news = guard.newsdesk.news(turn.thread.now.memory, told, turn.memory_at_opening, turn.program)
    if news.changes:
        note_on(answer, author, changes=news.changes, news=news.sentences)
