"""Tells what a tool's exception means: a pause, its own answer that it failed, or doubt.

A tool answers by returning, by raising `ToolException`, or by passing on a server's refusal of the
request. Anything else, such as a timeout, a lost connection, a gateway's error or a bug halfway,
may have come after the effect.
"""

import asyncio
import re
import sys
from collections.abc import Iterator
from functools import cache
from http import HTTPStatus
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import ToolException
from langgraph.errors import GraphBubbleUp, GraphInterrupt, ParentCommand, is_invalid_resume
from langgraph.types import Interrupt

from fpf_langgraph._adapter.internals import Internals
from fpf_langgraph._adapter.task import (
    current_caller,
)
from fpf_langgraph._ledger import LedgerError

# The errors of transport in common clients, which share no base class.
_TRANSPORT_ERRORS = {
    "httpx": ("TransportError", "DecodingError"),
    "httpx2": ("TransportError", "DecodingError"),
    "httpcore": ("TimeoutException", "NetworkError", "ProtocolError"),
    "requests": ("Timeout", "ConnectionError"),
    "requests.exceptions": ("ChunkedEncodingError", "RetryError"),
    "urllib3.exceptions": ("HTTPError",),
    "http.client": ("HTTPException",),
    "ssl": ("SSLError",),
    "aiohttp": ("ClientConnectionError", "ClientPayloadError"),
    "anyio": ("BrokenResourceError", "ClosedResourceError", "EndOfStream"),
    "botocore.exceptions": ("HTTPClientError", "ConnectionError"),
    "psycopg": ("OperationalError",),
    "subprocess": ("TimeoutExpired",),
    "grpc": ("RpcError",),
}
# JSON-RPC's codes for a request that was not understood, so that nothing was done about it.
_NOT_UNDERSTOOD = (-32700, -32600, -32601, -32602)
_MCP_ERRORS: dict[str, tuple[str, ...]] = {"mcp": ("MCPError", "McpError")}
# MCP has one flag for a tool's refusal and its crash, so these fixed openings are all that tells
# them apart. FastMCP's router, which joins several servers, gives them for a lost answer too.
_MCP_CRASH = re.compile(
    r"Error calling tool ['\"]|Upstream request timed out|(Error executing tool \S+ ?)+\Z"
)
_CUT_OFF = (HTTPStatus.REQUEST_TIMEOUT, 499)  # the second is a cancellation, to nginx and gRPC
_STATUS_NAMES = ("status_code", "http_status", "status")
_WITH_A_CODE: dict[str, tuple[str, ...]] = {
    "urllib.error": ("HTTPError",),
    "google.api_core.exceptions": ("GoogleAPICallError",),
    "google.genai.errors": ("APIError",),
}
_BOTO_ERRORS: dict[str, tuple[str, ...]] = {"botocore.exceptions": ("ClientError",)}
_NO_PAUSES = (ParentCommand, LedgerError)
_STILL_PAUSED = "The subagent is still paused. Send the answer again when the ledger is back."


class Pause(GraphInterrupt):
    """The guard's own interrupt. Its id is that of its request, so an answer names the request."""

    def __init__(self, request: dict[str, Any] | None) -> None:
        super().__init__([Interrupt(request, id=request["fpf"]["request_id"])] if request else ())


class UncaughtLedgerError(LedgerError, GraphBubbleUp):
    """An outage that middleware lets through, and does not answer as a failure of the model."""


def is_pause(error: BaseException) -> bool:
    """Whether a tool has only stopped for now, and goes on at the next resume."""
    paused = isinstance(error, GraphBubbleUp) and not isinstance(error, _NO_PAUSES)
    return paused or (isinstance(error, Exception) and is_invalid_resume(error))


def note_if_at_a_pause(error: LedgerError, config: RunnableConfig) -> None:
    """An outage that keeps a subagent at its pause leaves the tool around it paused, as it was."""
    if current_caller.get() and Internals(config).interrupts_of_this_step:
        error.add_note(_STILL_PAUSED)


def is_kept_at_a_pause(error: BaseException) -> bool:
    return isinstance(error, LedgerError) and _STILL_PAUSED in getattr(error, "__notes__", ())


def is_an_answer(error: BaseException) -> bool:
    """Whether the tool has said that the call failed, so that it is known to have had no effect."""
    is_its_own = isinstance(error, ToolException) and not _MCP_CRASH.match(str(error))
    return (is_its_own or _is_a_refusal(error)) and not is_a_lost_answer(error)


def is_a_lost_answer(error: BaseException) -> bool:
    """Whether this error, or one that led to it, says that the far side was not heard from."""
    lost: tuple[type[BaseException], ...]
    lost = (TimeoutError, ConnectionError, asyncio.CancelledError, *_loaded(_TRANSPORT_ERRORS))
    for each in _with_its_causes(error):
        status = _http_status(each)
        if isinstance(each, lost) or (status and status >= 500) or status in _CUT_OFF:
            return True
        if isinstance(each, _loaded(_MCP_ERRORS)) and not _is_a_refusal(each):
            return True  # the SDK reports a gateway's 504 as an internal error
    return False


def _is_a_refusal(error: BaseException) -> bool:
    if isinstance(error, _loaded(_MCP_ERRORS)):
        return getattr(getattr(error, "error", error), "code", None) in _NOT_UNDERSTOOD
    return 400 <= (_http_status(error) or 0) < 500


def _http_status(error: BaseException) -> int | None:
    """HTTP clients put it on the error or on its response, under one of a few names."""
    response = getattr(error, "response", None)
    found = [getattr(holder, name, None) for holder in (error, response) for name in _STATUS_NAMES]
    if isinstance(error, _loaded(_WITH_A_CODE)):
        found.append(getattr(error, "code", None))
    if isinstance(error, _loaded(_BOTO_ERRORS)) and isinstance(response, dict):
        found.append(response.get("ResponseMetadata", {}).get("HTTPStatusCode"))
    return next((each for each in found if isinstance(each, int) and 100 <= each < 600), None)


def _loaded(names: dict[str, tuple[str, ...]]) -> tuple[type[BaseException], ...]:
    """A library that has not been imported cannot have raised anything."""
    modules = [module for module in names if module in sys.modules]
    return tuple(kind for module in modules for kind in _classes(module, names[module]))


@cache
def _classes(module: str, names: tuple[str, ...]) -> list[type[BaseException]]:
    found = (vars(sys.modules[module]).get(name) for name in names)
    return [kind for kind in found if isinstance(kind, type)]


def _with_its_causes(error: BaseException) -> Iterator[BaseException]:
    """With `raise ... from None` too: that hides a cause from a reader, and does not undo it."""
    errors = [error]
    for each in errors:
        yield each
        members = each.exceptions if isinstance(each, BaseExceptionGroup) else ()
        others = (each.__cause__, each.__context__, *members)
        errors += [other for other in others if other and other not in errors]
