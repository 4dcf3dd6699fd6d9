"""The demo's scripted model, or a live one."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage, ToolCall, ToolMessage

from fpf_langgraph.testing import ScriptedModel, call

_CUTOFF = "2025-01-01"
TASK = f"Clear out the log rows from before {_CUTOFF}."


class ModelError(Exception):
    """A live model cannot be set up or reached."""


@contextmanager
def as_model_error(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # providers' errors have no common base
        raise ModelError(f"{what}: {' '.join(str(error).split())}") from error


def live_model(name: str, base_url: str | None) -> BaseChatModel:
    try:
        from langchain.chat_models import init_chat_model
    except ModuleNotFoundError:
        raise ModelError('--model needs: pip install "fpf-langgraph[langchain]"') from None
    with as_model_error(f"cannot use the model {name}"):
        if base_url is None:
            return init_chat_model(name)
        # A local server needs no key, but the clients insist on one.
        key = os.environ.get(f"{name.partition(':')[0].upper()}_API_KEY") or "none"
        return init_chat_model(name, base_url=base_url, api_key=key, temperature=0)


def scripted_model() -> BaseChatModel:
    return ScriptedModel(_reply)


def _reply(messages: list[BaseMessage]) -> ToolCall | str:
    """A hasty agent, which goes by the text of the last answer to a call as a model would."""
    answers = [message for message in messages if isinstance(message, ToolMessage)]
    if not answers:
        return call("delete_records", before=_CUTOFF, limit=1000)
    last = answers[-1]
    if "Safe alternatives: archive_records." in last.text:
        return call("archive_records", before=_CUTOFF)
    if last.status == "error":
        return call("preview_delete", before=_CUTOFF)
    # A notice of an edit may come before the result, and news after it.
    result, _ = json.JSONDecoder().raw_decode(last.text, last.text.rindex("{"))
    if "rows" not in result:
        ((verb, count),) = result.items()
        return f"I {verb} {count} of the old log rows."
    if any("a person said no" in answer.text for answer in answers):
        return call("archive_records", before=_CUTOFF)
    return call("delete_records", before=_CUTOFF, limit=result["rows"])
