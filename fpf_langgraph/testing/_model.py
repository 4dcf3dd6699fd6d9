"""A chat model that says what it is told to."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from typing import Any, Self

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, ToolCall
from langchain_core.messages.tool import tool_call_chunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import Field

from fpf_langgraph.testing._transcript import last_messages

Reply = str | ToolCall | Sequence[ToolCall] | AIMessage
Replier = Callable[[list[BaseMessage]], Reply]


def call(tool: str, /, **args: Any) -> ToolCall:
    """One tool call for a script. The model gives it an id."""
    if not isinstance(tool, str):
        raise TypeError(f"give the tool's name, not a {type(tool).__name__}")
    return ToolCall(name=tool, args=args, id=None, type="tool_call")


class ScriptedModel(BaseChatModel):
    """Gives the replies of its script in order. Each is text, a `call`, or a list of calls.

    A function in the script is given the messages and returns the reply. A function in place of
    the script answers every time, so it can serve many threads or processes.
    """

    script: Any
    requests: list[list[BaseMessage]] = Field(default_factory=list, repr=False)
    offered: list[str] = Field(default_factory=list)  # the names of the tools last bound

    def __init__(self, script: Iterable[Reply | Replier] | Replier = (), **fields: Any) -> None:
        if isinstance(script, str | dict | AIMessage):  # each is iterable, to no purpose
            raise TypeError(f"a script is a list of replies: write [{script!r}]")
        fields["script"] = script if callable(script) else list(script)
        super().__init__(**fields)

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, tools: Sequence[Any], **kwargs: Any) -> Self:
        self.offered = [_name_of(tool) for tool in tools]
        return self

    def _generate(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=self._reply_to(messages))])

    def _stream(
        self, messages: list[BaseMessage], *args: Any, **kwargs: Any
    ) -> Iterator[ChatGenerationChunk]:
        return (ChatGenerationChunk(message=chunk) for chunk in _chunks(self._reply_to(messages)))

    def _reply_to(self, messages: list[BaseMessage]) -> AIMessage:
        __tracebackhide__ = True
        self.requests.append(messages)
        number = len(self.requests)
        if not self.script:
            raise AssertionError(
                f"the script has no reply {number}, after:\n{last_messages(messages)}"
            )
        reply = self.script if callable(self.script) else self.script.pop(0)
        return _message(reply(messages) if callable(reply) else reply, number)


def _name_of(tool: Any) -> str:
    if isinstance(tool, BaseTool):
        return tool.name
    spec = convert_to_openai_tool(tool)
    return str(spec.get("function", spec).get("name") or spec["type"])


def _message(reply: Reply, number: int) -> AIMessage:
    if isinstance(reply, AIMessage):
        return reply.model_copy(deep=True)
    if isinstance(reply, str):
        return AIMessage(reply)
    calls: Sequence[Any] = reply if isinstance(reply, Sequence) else [reply]
    if not all(isinstance(each, dict) and {"name", "args"} <= each.keys() for each in calls):
        raise TypeError(
            f"reply {number} must be text, a call(), a list of calls or an AIMessage, not {reply!r}"
        )
    numbered = [
        deepcopy(each) | {"id": each.get("id") or f"call_{number}_{position}"}
        for position, each in enumerate(calls)
    ]
    return AIMessage("", tool_calls=numbered)


def _chunks(message: AIMessage) -> Iterator[AIMessageChunk]:
    """The text word by word, and then one chunk with the calls and all else."""
    content = message.content
    if isinstance(content, str):
        for word in re.findall(r"\S+\s*|\s+", content):
            yield AIMessageChunk(content=word, id=message.id)
        content = ""
    calls = [
        *((each, json.dumps(each["args"], default=str)) for each in message.tool_calls),
        *((each, each["args"]) for each in message.invalid_tool_calls),
    ]
    yield AIMessageChunk(
        content=content,
        tool_call_chunks=[
            tool_call_chunk(name=each["name"], args=args, id=each["id"], index=index)
            for index, (each, args) in enumerate(calls)
        ],
        chunk_position="last",
        **message.model_dump(exclude={"type", "content", "tool_calls", "invalid_tool_calls"}),
    )
