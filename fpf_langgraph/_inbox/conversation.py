"""A thread's messages as a reviewer or a log may have them, with sensitive values masked.

The checkpoints hold every value in clear, and a user types a card's number wherever they like. So
the values are first learned from the tool calls and results, where fields have names, and then
sought in all the text.
"""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from fpf_core._seam.sensitive import STARS, Masker, SensitiveFields, Vault, secrets_in
from fpf_core._seam.values import parsed, plain
from fpf_langgraph._inbox.threads import Thread, called
from fpf_langgraph._ledger.records import CallRecord
from fpf_langgraph._runtime.authorship import is_generated

Json = dict[str, Any]

MOST_MESSAGES = 200
MAX_MESSAGE_CHARS = 8000
MAX_TOOL_CHARS = 1000

_LONG_NUMBER = re.compile(r"\d(?:[ -]?\d){11,}")
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
_RESPELLED_LENGTHS = range(6, 65)  # anything shorter is part of too much by chance


class TextMasker:
    """Masks one thread's sensitive values in any text."""

    def __init__(
        self,
        sensitive: Mapping[str, Any] | None,
        messages: Sequence[BaseMessage],
        *,
        saved: Iterable[Json] = (),
        public: Any = None,
    ) -> None:
        """`saved` has the secrets that the guard keeps, and `public` what is shown anyway."""
        self._masker = Masker(SensitiveFields(sensitive), Vault()) if sensitive else None
        self._public = json.dumps(public)
        self._respellings: dict[str, str] = {}
        if self._masker is None:
            return
        for secrets in saved:
            self._masker.vault.take_in(secrets)
        self._learn([*self._masker.vault.kept.values()])
        for message in messages:
            calls = [call["args"] for call in getattr(message, "tool_calls", ())]
            for data in (parsed(message.text), getattr(message, "artifact", None), *calls):
                with suppress(ValueError):  # too deep to read, and so never judged or shown
                    self._learn(data)

    def __call__(self, text: str) -> str:
        if self._masker is None:
            return text
        text = str(self._masker.shown(plain(text)))
        for pattern, shown in self._respellings.items():
            text = shown.join(re.split(pattern, text, flags=re.IGNORECASE))
        return _LONG_NUMBER.sub(self._unless_public, text)

    def _learn(self, data: Any) -> None:
        """A person spaces a number as they like, so it is also sought with any separators."""
        assert self._masker
        concealed = self._masker.concealed(plain(data))
        for mask, value in secrets_in(concealed).items():
            bare = _NOT_ALPHANUMERIC.sub("", str(value))
            if len(bare) in _RESPELLED_LENGTHS:
                self._respellings[r"[\s./()-]{0,2}".join(bare)] = self._masker.displayed(mask)

    def _unless_public(self, number: re.Match[str]) -> str:
        """A long number that no field has named yet may be a card's all the same."""
        digits = _NOT_ALPHANUMERIC.sub("", number[0])
        return number[0] if digits in self._public else STARS + digits[-4:]


def knows_what_is_sensitive(record: CallRecord) -> bool:
    """A call that was pruned, or paused by an earlier release, does not say what its map hides."""
    return record.sensitive is not None or record.paused.settings is not None


async def conversation_of(record: CallRecord, thread: Thread) -> Json:
    """Return what was said in a call's thread up to its pause, or why that cannot be shown."""
    if not record.paused.checkpoint:
        return {"problem": "Nobody was asked about this call, so it is not shown."}
    if not knows_what_is_sensitive(record):
        return {"problem": "It is not shown, as this request does not say what is sensitive."}
    status = await thread.status() if record.is_in_review else None
    if status and status.generation == record.life:  # the user may have changed their mind since
        messages: Sequence[BaseMessage] | None = status.messages
    else:
        messages = await thread.messages_at(record.paused.checkpoint)
    if not messages:
        return {"problem": "The thread no longer has it." if messages is None else "There is none."}
    saved = await thread.saved_secrets() if record.sensitive else []
    public = [record.args, record.shown]

    def masked() -> Json:
        return transcript(
            messages, TextMasker(record.sensitive, messages, saved=saved, public=public)
        )

    return await called(masked)  # type: ignore[no-any-return]


def transcript(messages: Sequence[BaseMessage], mask: TextMasker) -> Json:
    """Return what was said, and the tools' results between. The system's prompt is left out."""
    calls = {
        call["id"]: call
        for message in messages
        if isinstance(message, AIMessage)
        for call in message.tool_calls
    }
    told = [message for message in messages if _is_told(message)]
    lines: list[Json] = []
    for message in told[-MOST_MESSAGES:]:
        if isinstance(message, ToolMessage):
            call: Mapping[str, Any] = calls.get(message.tool_call_id, {})
            parts = [
                json.dumps(call.get("args", {}), ensure_ascii=False, default=str),
                message.text,
            ]
            text = "\n→ ".join(_shown(part, mask, MAX_TOOL_CHARS) for part in parts)
            lines.append({"role": "tool", "name": mask(call.get("name", "tool")), "text": text})
        else:
            text = _shown(message.text, mask, MAX_MESSAGE_CHARS) + _attachments(message)
            name = message.name and mask(message.name)
            lines.append({"role": _role(message), "name": name, "text": text.strip()})
    return {"messages": lines, "left_out": len(told) - len(lines)}


def _is_told(message: BaseMessage) -> bool:
    is_reply = isinstance(message, AIMessage) and bool(message.text.strip())
    return is_reply or isinstance(message, HumanMessage | ToolMessage)


def _role(message: BaseMessage) -> str:
    if isinstance(message, AIMessage):
        return "assistant"
    return "program" if is_generated(message.name, message.additional_kwargs) else "user"


def _attachments(message: BaseMessage) -> str:
    blocks = message.content_blocks if isinstance(message, HumanMessage) else ()
    return "".join(f"\n[{block['type']}, not shown]" for block in blocks if block["type"] != "text")


def _shown(text: str, mask: TextMasker, limit: int) -> str:
    """It is masked before it is cut, so that a cut cannot leave half of a secret unrecognised."""
    masked = mask(text[: 2 * limit] + "…" if len(text) > 2 * limit else text)
    masked = masked.replace("\r\n", "\n")
    if len(text) <= limit:
        return masked
    return f"{masked[:limit]}… [cut here, of {len(text):,} characters]"
