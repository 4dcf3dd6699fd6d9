"""Calls that no tool node runs: a browser's (CopilotKit), and a provider's that the host runs.

The application runs any such call that it finds unanswered when a run stops, even at a pause. So
the model's message is stored with the call *held*: under another name, which takes it to the tool
node. There it is judged like any other, with a stand-in for its tool. Once it has passed, the
message is given back its call, and the run ends so that the application can make it.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any
from uuid import uuid4

from langchain_core.messages import (
    AIMessage,
    AnyMessage,
    HumanMessage,
    RemoveMessage,
    ToolCall,
    ToolMessage,
)
from langchain_core.runnables import ensure_config
from langchain_core.runnables.config import var_child_runnable_config
from langchain_core.tools import BaseTool, StructuredTool, ToolException

from fpf_core._seam.authoring import Fault
from fpf_core._seam.values import parsed
from fpf_langgraph._adapter.messages import HELD, block_in, blocks_of, find_latest_turn, unheld
from fpf_langgraph._adapter.task import GraphTask
from fpf_langgraph._runtime import wording
from fpf_langgraph._runtime.policy import Policy
from fpf_langgraph._runtime.state import Json

COPILOTKIT = "CopilotKitMiddleware"

_CONTENT = "fpf_content"  # in a held message's `response_metadata`: its content as it came
_PASSED = "fpf_passed"  # in a stand-in's artifact: the call as it may be made

_PATCH, _APPROVAL = "apply_patch_call", "mcp_approval_request"
_TYPES_TO_HOLD = {"apply_patch", "mcp"}  # of the providers' tools that make those two
# The host runs these too, but LangChain has no way to send their provider a refusal.
_CANNOT_HOLD = {
    **dict.fromkeys(("computer", "computer_use_preview", "computer_call"), "computer"),
    **dict.fromkeys(("local_shell", "local_shell_call"), "local_shell"),
    **dict.fromkeys(("shell", "shell_call"), "shell"),
}
_RUN_BY_THE_PROVIDER = re.compile(
    "web_search|web_fetch|code_execution|code_interpreter|file_search|image_generation"
)

_UNHELD = (
    "the guard cannot hold a call of {!r} here, since no tool node runs it: give the model an"
    " ordinary tool in its place, or name it in free_tools"
)
_HIDDEN = (
    "the guard holds calls of {!r} under another name, so other middleware cannot ask about them:"
    " take it out of interrupt_on, and have the map ask"
)
_NO_SOURCE = (
    "the application runs {!r}, and the guard never sees its result, so it can give no evidence:"
    " use `ask`, or a tool that runs on the server"
)


def may_need_holding(middleware: Sequence[Any], tools: Sequence[Any]) -> bool:
    """Whether an agent with these can be proposed a call that the guard is able to hold."""
    types = {tool.get("type") for tool in tools if isinstance(tool, dict)}
    return bool(types & _TYPES_TO_HOLD) or any(each.name == COPILOTKIT for each in middleware)


def frontend_tools(task: GraphTask, state: Any) -> dict[str, Json]:
    """The browser's tools, found as CopilotKit finds them, each with its JSON Schema."""
    if not task.internals.has_node(f"{COPILOTKIT}.after_model"):
        return {}
    find = import_module("copilotkit").CopilotKitMiddleware._get_copilotkit_context
    actions = find(state, task.runtime.context).get("actions") or ()
    described = [action.get("function") or action for action in actions]
    schemas = {each["name"]: each.get("parameters") for each in described}
    return {name: its if isinstance(its, dict) else {} for name, its in schemas.items()}


def check_providers_tools(policy: Policy, tools: Sequence[Any]) -> None:
    """Raises `MapError` if a model is to be given a tool that would get round the map."""
    for tool in tools:
        kind = str(tool.get("type")) if isinstance(tool, dict) else ""
        is_remote = kind == "shell" and tool.get("environment", {}).get("type", "local") != "local"
        if is_remote or _RUN_BY_THE_PROVIDER.match(kind):
            if (name := tool.get("name", kind)) in policy.move_tools:
                raise policy.map._error([Fault((), _UNHELD.format(name))])
        elif kind in _CANNOT_HOLD:
            _require_free(policy, _CANNOT_HOLD[kind])


def check_reply(policy: Policy, reply: AnyMessage) -> None:
    """Raises `MapError` if a message that is not held has a call for the host to make."""
    blocks = blocks_of(reply)
    done = {b.get("call_id") for b in blocks if str(b.get("type")).endswith("_call_output")}
    for block in blocks:
        call = _as_a_call(block)
        name = call["name"] if call else _CANNOT_HOLD.get(block.get("type", ""))
        if name and block.get("call_id", "") not in done:
            _require_free(policy, name)


def check_none_is_hidden(reply: AnyMessage, reviewed_elsewhere: Collection[str]) -> None:
    """Middleware that asks about a tool by its name would not know a held call of it."""
    for call in getattr(reply, "tool_calls", ()):
        name = unheld(call)["name"]
        if name != call["name"] and name in reviewed_elsewhere:
            raise ValueError(_HIDDEN.format(name))


def _require_free(policy: Policy, name: str) -> None:
    if not policy.is_only_free(name):
        raise policy.map._error([Fault((), _UNHELD.format(name))])


# Holding.


@contextmanager
def calls_unstreamed() -> Iterator[None]:
    """Keep a model's calls out of the AG-UI stream, from which a browser would start on them."""
    config = ensure_config()
    silent = dict.fromkeys(("emit-tool-calls", "copilotkit:emit-tool-calls"), False)
    token = var_child_runnable_config.set(config | {"metadata": config["metadata"] | silent})
    try:
        yield
    finally:
        var_child_runnable_config.reset(token)


def held(policy: Policy, reply: AnyMessage, frontend: Mapping[str, Json]) -> AnyMessage:
    """The message as it is to be stored. If one call is held, all that would end the run are."""
    if not isinstance(reply, AIMessage):
        return reply
    own = [call for call in map(_as_a_call, blocks_of(reply)) if call]
    names = [
        call["name"] for call in (*own, *(c for c in reply.tool_calls if c["name"] in frontend))
    ]
    if all(map(policy.is_only_free, names)):
        return reply
    for name in filter(policy.program.sources_by_tool.__contains__, names):
        raise policy.map._error([Fault((), _NO_SOURCE.format(name))])
    calls = [_held(call) if call["name"] in frontend else call for call in reply.tool_calls]
    update: Json = {"tool_calls": [*calls, *map(_held, own)]}
    if own:
        update["content"] = [part for part in reply.content if not _call_in(part)]
        update["response_metadata"] = reply.response_metadata | {_CONTENT: reply.content}
    return reply.model_copy(update=update)


class _StandIn(StructuredTool):
    """No callback hears of it, or a browser would take the call for answered."""

    def run(self, *args: Any, **given: Any) -> Any:
        given["callbacks"] = None
        return super().run(*args, **given)

    async def arun(self, *args: Any, **given: Any) -> Any:
        return self.run(*args, **given)


def stand_ins(message: AIMessage, frontend: Mapping[str, Json]) -> dict[str, BaseTool]:
    """A tool for each held call, which only says that the call has passed."""
    names = [unheld(call)["name"] for call in message.tool_calls if call["name"].startswith(HELD)]
    blocks = [block_in(part) for part in message.response_metadata.get(_CONTENT, ())]
    own = [(block["type"], call) for block in blocks if (call := _as_a_call(block))]
    fixed = [call for kind, call in own if kind == _APPROVAL]  # the provider has their arguments

    def stand_in(name: str) -> BaseTool:
        def hand_over(**args: Any) -> tuple[str, Json]:
            proposed = [call["args"] for call in fixed if call["name"] == name]
            if proposed and args not in proposed:
                raise ToolException(wording.CANNOT_BE_CHANGED)
            return wording.HANDED_OVER, {_PASSED: {"name": name, "args": args}}

        return _StandIn(
            name=name,
            args_schema={"type": "object", "properties": {}} | frontend.get(name, {}),
            func=hand_over,
            response_format="content_and_artifact",
            handle_tool_error=True,
        )

    known = {*frontend, *(call["name"] for _, call in own)}
    return {name: stand_in(name) for name in names if name in known}


def keep_back(answer: ToolMessage) -> None:
    """The application has been given this call before, and must not make it again."""
    if isinstance(answer.artifact, dict) and _PASSED in answer.artifact:
        answer.artifact = None


def released(messages: Sequence[AnyMessage]) -> list[Any]:
    """The update that gives the latest message back the calls that have passed, if any have.

    The turn's messages get new ids, since a browser looks for calls only in those new to it.
    """
    latest = find_latest_turn(messages)
    if latest is None or latest.person_wrote_after:
        return []
    message, answers = latest.message, latest.answers
    ids = [call["id"] or "" for call in message.tool_calls if call["name"].startswith(HELD)]
    artifacts = {id: answers[id].artifact for id in ids if id in answers}
    passed = {id: a[_PASSED] for id, a in artifacts.items() if isinstance(a, dict) and _PASSED in a}
    if not passed:
        return []
    calls = [call | passed.get(call["id"] or "", {}) for call in message.tool_calls]
    update: Json = {"tool_calls": calls}
    if _CONTENT in message.response_metadata:
        update = _with_its_own_calls(message, calls, passed)
    rest = [m for m in messages[latest.index + 1 :] if getattr(m, "tool_call_id", 0) not in passed]
    return [
        *(RemoveMessage(str(each.id)) for each in messages[latest.index :]),
        *(
            m.model_copy(update={"id": str(uuid4())})
            for m in (message.model_copy(update=update), *rest)
        ),
    ]


def _with_its_own_calls(message: AIMessage, calls: Sequence[Any], passed: Json) -> Json:
    """A provider's calls go back into the content, each with any edit."""
    metadata, whole, shown, own = dict(message.response_metadata), [], [], set()
    for part in metadata.pop(_CONTENT):
        call = _call_in(part)
        made = passed.get(call["id"] or "") if call else None
        if call and made and made["name"] == call["name"]:
            own.add(call["id"])
            if made["args"] != call["args"]:
                part = block_in(part) | {"operation": made["args"]}
        whole.append(part)
        shown += [part] if not call or call["id"] in own else []
    return {
        "tool_calls": [call for call in calls if call["id"] not in own],
        "content": shown,
        "response_metadata": metadata if shown == whole else metadata | {_CONTENT: whole},
    }


def as_the_model_made_them(messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    """The history with no call held, and each answered in the form that its provider demands."""
    sent: list[AnyMessage] = []
    blocks: dict[str, Json] = {}
    for message in messages:
        if isinstance(message, AIMessage):
            content = message.response_metadata.get(_CONTENT, message.content)
            parts = content if _CONTENT in message.response_metadata else ()
            blocks = {c["id"] or "": block_in(p) for p in parts if (c := _call_in(p))}
            if blocks or any(call["name"].startswith(HELD) for call in message.tool_calls):
                calls = [unheld(call) for call in message.tool_calls if call["id"] not in blocks]
                message = message.model_copy(update={"tool_calls": calls, "content": content})
        elif isinstance(message, ToolMessage) and message.tool_call_id in blocks:
            message = HumanMessage([_refusal_of(blocks[message.tool_call_id], str(message.text))])
        elif isinstance(message, ToolMessage) and (message.name or "").startswith(HELD):
            message = message.model_copy(update={"name": str(message.name).removeprefix(HELD)})
        sent.append(message)
    return sent


def _held(call: ToolCall) -> ToolCall:
    return call | {"name": HELD + call["name"]}


# OpenAI's forms.


def _call_in(part: Any) -> ToolCall | None:
    return _as_a_call(block_in(part))


def _as_a_call(block: Json) -> ToolCall | None:
    if block.get("type") == _PATCH:
        name, args, call_id = "apply_patch", block["operation"], block["call_id"]
    elif block.get("type") == _APPROVAL:
        name, args, call_id = block["name"], parsed(block["arguments"] or "{}"), block["id"]
    else:
        return None
    return ToolCall(name=name, args=args, id=call_id, type="tool_call")


def _refusal_of(block: Json, text: str) -> Json:
    if block["type"] == _PATCH:
        about = {"type": "apply_patch_call_output", "call_id": block["call_id"]}
        return about | {"status": "failed", "output": text}
    about = {"type": "mcp_approval_response", "approval_request_id": block["id"]}
    return about | {"approve": False, "reason": text}
