"""One part of a message (text, a call or a result), as any provider writes it."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from fpf_core._seam.values import MEDIA_BLOCKS, compact, plain
from fpf_langgraph._replay.formats.values import (
    Fields,
    decoded,
    fields_of,
    first,
    first_text,
    nested,
    snake_case,
)
from fpf_langgraph._replay.messages import Call, Reply


class Unread(NamedTuple):
    """Something that may be a call, in a shape that is not known here."""

    kind: str


Part = str | Call | Reply | Unread

_TEXTS = ("text", "input_text", "output_text", "user_prompt")
# Providers add a kind for each tool that they run themselves, so kinds are known by their endings.
_CALL = re.compile(r"(.*)_call|.*tool_use|mcp_approval_request")
_RESULT = re.compile(
    r".*(tool_result|tool_return|_call_output|_call_response)|(function|tool)_response"
)
_ABOUT_TOOLS = re.compile(r"tool|call|function")
_ABOUT_ARGUMENTS = re.compile(r"arg|param|input")
_LISTS_TOOLS = ("additional_tools", "mcp_list_tools", "mcp_tool_listing", "tool_search_output")

# Gemini and Bedrock give a part no type. Its one key says what it is.
_KEYED = (
    *("function_call", "function_response", "executable_code", "code_execution_result"),
    *("tool_call", "tool_response", "tool_use", "tool_result"),
)
_ARGUMENTS = ("arguments", "args", "input", "action", "operation")
_RESULTS = ("content", "output", "outputs", "response", "result", "results")
_MEDIA_KEYS = (
    *("base64", "data", "file", "file_data", "file_id", "file_url"),
    *("image_url", "resource", "source", "uri", "url"),
)
_CALL_ID = ("tool_call_id", "tool_use_id", "call_id", "approval_request_id", "id")
_TYPED_OUTPUTS = ("text", "json", "error-text", "error-json")  # of Vercel's AI SDK

# Open models write a call in their text. Only the first two tags hold JSON.
_TAGGED_CALL = re.compile(
    r"<think>.*?(?:</think>|\Z)"
    r"|<(?:tool_call|functioncall)>(?P<call>.*?)(?:</tool_call>|</functioncall>|<\|endoftext\|>|\Z)"
    r"|(?P<other><function=|<invoke name=|\[TOOL_CALLS]|<\|python_tag\|>|<tool_calls>)",
    re.DOTALL,
)
_TAGGED_RESULT = re.compile(r"<tool_response>(.*?)(?:</tool_response>|\Z)", re.DOTALL)


def parts_in(content: Any) -> Iterator[Part]:
    """A message's content. Data that was logged in place of its text becomes JSON."""
    if not isinstance(content, list):
        yield _as_text(content)
        return
    for block in content:
        if isinstance(block, dict):
            yield from _parts_of(fields_of(block))
        else:
            yield _as_text(block)


def _parts_of(block: Fields) -> Iterator[Part]:
    key = next((key for key in _KEYED if isinstance(block.get(key), dict)), None)
    kind = key or snake_case(first_text(block, "type", "part_kind"))
    fields = nested(block, key) if key else block
    if kind == "non_standard":  # LangChain's wrapping of a provider's own block
        yield from _parts_of(nested(block, "value"))
    elif kind in _TEXTS or (not kind and "text" in block):
        yield "" if block.get("thought") else _as_text(first(block, "text", "content", "value"))
    elif kind == "retry_prompt" and "tool_name" in block:  # pydantic-ai's word for an error
        yield read_reply(block)._replace(failed=True)
    elif kind == "executable_code":
        yield Call(first_text(fields, "id"), "code_execution", plain(fields))
    elif kind == "function_response":
        yield _gemini_reply(fields)
    elif _RESULT.fullmatch(kind) or kind == "code_execution_result":
        yield read_reply(fields)
    elif _CALL.fullmatch(kind) and "value" in fields:
        yield from calls_in(fields["value"])
    elif _CALL.fullmatch(kind):
        yield from _call_and_result(kind, fields)
    elif kind not in _LISTS_TOOLS:
        yield from map(Unread, [*filter(_ABOUT_TOOLS.search, [kind] if kind else block)][:1])


def _call_and_result(kind: str, fields: Fields) -> Iterator[Part]:
    """OpenAI saves a call that it ran itself together with the result, and often with no name."""
    call = read_call(dict(fields))
    if kind == "invalid_tool_call":
        call = call._replace(args=str(fields.get("args")))
    if not call.tool and not _ABOUT_TOOLS.search(kind.removesuffix("_call")):
        given = {key: plain(fields[key]) for key in ("queries", "code") if key in fields}
        call = Call(call.id, kind.removesuffix("_call"), call.args or given)
    yield call
    has_result = any(key in fields for key in ("error", *_RESULTS))
    has_ended = fields.get("status") in ("completed", "failed")
    run_by_provider = kind.endswith("_call") and not fields.keys() & {"call_id", "tool_call_id"}
    if (run_by_provider or "tool_type" in fields) and (
        has_result or (has_ended and kind != "function_call")
    ):
        yield read_reply(fields)


def read_call(value: Any) -> Call:
    """Read a call. Its `tool` is empty if it is in a shape that is not known here."""
    call = fields_of(value)
    named = nested(call, "function") or nested(call, "custom") or call
    tool = first(named, "name", "tool_name", "function", "tool_type")
    given = first(named, *_ARGUMENTS, "parameters")
    if given is None and any(map(_ABOUT_ARGUMENTS.search, named)):
        tool = None  # judged with no arguments, it would be another call
    args = str(call["parse_error"]) if "parse_error" in call else read_arguments(given)
    return Call(first_text(call, *_CALL_ID), plain(tool) if isinstance(tool, str) else "", args)


def calls_in(value: Any) -> list[Call]:
    """Read one call or a list of them, as training data holds them: usually as JSON text."""
    found = decoded(value)
    return [read_call(decoded(call)) for call in (found if isinstance(found, list) else [found])]


def with_tagged_calls(text: str) -> Iterator[Part]:
    """Split a model's text into its words and the calls that it wrote between tags."""
    end = 0
    for found in _TAGGED_CALL.finditer(text):
        if found["other"]:
            yield Unread(found["other"])
        elif found["call"] is not None:
            yield text[end : found.start()].strip()
            yield from calls_in(found["call"])
            end = found.end()
    yield text[end:].strip() if end else text


def tagged_results(text: str) -> list[Reply]:
    """Read the results in a message that is nothing but `<tool_response>` tags."""
    replies = []
    for tagged in _TAGGED_RESULT.findall(text) if text.lstrip().startswith("<tool_resp") else ():
        fields = fields_of(decoded(tagged))
        is_labelled = {"content"} < fields.keys() <= {"content", "name", "tool_call_id"}
        replies.append(read_reply(fields) if is_labelled else Reply("", tagged.strip()))
    return replies


def read_arguments(given: Any) -> dict[str, Any] | str:
    if given is None or given == "":
        return {}
    try:
        args = plain(json.loads(given, strict=False) if isinstance(given, str) else given)
    except (ValueError, RecursionError):
        args = None
    return args if isinstance(args, dict) else _as_text(given)


def read_reply(fields: Fields) -> Reply:
    content, error = first(fields, *_RESULTS), fields.get("error")
    if content in (None, "") and isinstance(error, str | dict):
        content = error
    kind = first_text(fields_of(content), "type")
    return Reply(
        first_text(fields, *_CALL_ID),
        result_text(content),
        fields.get("artifact"),
        failed=first(fields, "status", "outcome") in ("error", "failed")
        or bool(fields.get("is_error") or error)
        or kind.endswith(("_tool_result_error", "error-text", "error-json")),
        tool=first_text(fields, "name", "tool_name", "function"),
    )


def _gemini_reply(fields: Fields) -> Reply:
    """The response must be an object, so any other result is put under a key."""
    reply, response = read_reply(fields), fields.get("response")
    if not isinstance(response, dict):
        return reply
    if list(response) in (["output"], ["result"]):
        return reply._replace(text=result_text(*response.values()))
    return reply._replace(failed=bool(response.get("error")))


def result_text(content: Any) -> str:
    """Content blocks are joined. Records like `{"type": "economy"}` only look like them."""
    if _is_typed_output(content):
        return _as_text(content["value"])
    if not isinstance(content, list) or not content:
        return _as_text(content)
    texts = [_block_text(block) for block in content]
    has_text = any(fields_of(block).get("type") in _TEXTS for block in content)
    if all(isinstance(block, str) for block in content) or (None in texts and not has_text):
        return compact(content)
    return "".join(filter(None, texts))


def _is_typed_output(content: Any) -> bool:
    return fields_of(content).keys() == {"type", "value"} and content.get("type") in _TYPED_OUTPUTS


def _block_text(block: Any) -> str | None:
    """None if this is no content block."""
    if not isinstance(block, dict):
        return block if isinstance(block, str) else None
    if block.get("type") in _TEXTS:
        return _as_text(first(block, "text", "content", "value"))
    if list(block) in (["text"], ["json"]):  # Bedrock's
        return _as_text(*block.values())
    is_media = block.get("type") in MEDIA_BLOCKS and any(key in block for key in _MEDIA_KEYS)
    return "" if is_media or list(block) in (["image"], ["document"]) else None


def _as_text(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else compact(value)
