"""What approval screens send, where that is not LangChain's `{"decisions": [...]}`."""

from typing import Any, Final

from fpf_core._seam.values import parsed

CANCELLED: Final = object()

_AG_UI_CANCELLED, _AG_UI_SEVERAL = "__agui_cancelled__", "__agui_resume_map__"
_INBOX_TYPES = ("accept", "edit", "response", "ignore")


def as_review(sent: Any, request_id: str) -> Any:
    """The answer to a request for a yes in LangChain's format if it can be, or CANCELLED."""
    answer = _from_ag_ui(sent, request_id)
    if isinstance(answer, str):  # some AG-UI clients can send only text
        return parsed(answer)
    if not _is_agent_inboxs(answer):
        return answer
    if any(response["type"] == "ignore" for response in answer):
        return CANCELLED
    return {"decisions": [_decision(response["type"], response["args"]) for response in answer]}


def as_fact(sent: Any, request_id: str) -> Any:
    """The answer to a question without the screen's wrapping, or CANCELLED."""
    answer = _from_ag_ui(sent, request_id)
    read = parsed(answer) if isinstance(answer, str) else None
    if isinstance(read, dict) and read.keys() & {"decisions", "request_id"}:
        return read
    if not _is_agent_inboxs(answer):
        return answer
    is_reply = [response["type"] for response in answer] == ["response"]
    return answer[0]["args"] if is_reply else as_review(answer, request_id)


def _from_ag_ui(sent: Any, request_id: str) -> Any:
    if not isinstance(sent, dict):
        return sent
    if _AG_UI_CANCELLED in sent:
        return CANCELLED
    if _AG_UI_SEVERAL not in sent:
        return sent
    entries = sent[_AG_UI_SEVERAL]
    entry = entries.get(request_id) if isinstance(entries, dict) else None
    is_resolved = isinstance(entry, dict) and entry.get("status") == "resolved"
    return entry.get("payload") if entry and is_resolved else CANCELLED


def _is_agent_inboxs(answer: Any) -> bool:
    def is_response(item: Any) -> bool:
        has_the_keys = isinstance(item, dict) and item.keys() == {"type", "args"}
        return has_the_keys and item["type"] in _INBOX_TYPES

    return isinstance(answer, list) and bool(answer) and all(map(is_response, answer))


def _decision(kind: str, args: Any) -> dict[str, Any]:
    if kind == "accept":
        return {"type": "approve"}
    if kind == "response":  # it offers this box where `reject` is allowed
        return {"type": "reject", "message": args}
    action = args if isinstance(args, dict) else {}
    edited = {"name": action.get("action"), "args": action.get("args")}
    return {"type": "edit", "edited_action": edited}
