"""A chat model that says what it is told to."""

from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from typing import Any, Self

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, ToolCall
from langchain_core.outputs import ChatGeneration, ChatResult
from pydantic import Field

Reply = str | ToolCall | Sequence[ToolCall] | AIMessage
Replier = Callable[[list[BaseMessage]], Reply]


def call(tool: str, /, **args: Any) -> ToolCall:
    """One tool call for a script. The model gives it an id."""
    return ToolCall(name=tool, args=args, id=None, type="tool_call")


class ScriptedModel(BaseChatModel):
    """Gives the replies of its script in order. Each is text, a `call`, or a list of calls.

    A function in the script is given the messages and returns the reply. A function in place of
    the script answers every time, so it can serve many threads or processes.
    """

    script: Any
    requests: list[list[BaseMessage]] = Field(default_factory=list)
    offered: list[str] = Field(default_factory=list)  # the names of the tools last bound

    def __init__(self, script: Iterable[Reply | Replier] | Replier = (), **fields: Any) -> None:
        fields["script"] = script if callable(script) else list(script)
        super().__init__(**fields)

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, tools: Sequence[Any], **kwargs: Any) -> Self:
        self.offered = [getattr(tool, "name", None) or str(tool) for tool in tools]
        return self

    def _generate(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> ChatResult:
        self.requests.append(messages)
        if not self.script:
            last = "\n".join(f"  {message.type}: {message.text}" for message in messages[-3:])
            raise AssertionError(f"the script has no reply {len(self.requests)}, after:\n{last}")
        reply = self.script if callable(self.script) else self.script.pop(0)
        message = self._message(reply(messages) if callable(reply) else reply)
        return ChatResult(generations=[ChatGeneration(message=message)])

    def _message(self, reply: Reply) -> AIMessage:
        if isinstance(reply, AIMessage):
            return reply.model_copy(deep=True)
        if isinstance(reply, str):
            return AIMessage(reply)
        calls = [
            deepcopy(each) | {"id": each.get("id") or f"call_{len(self.requests)}_{position}"}
            for position, each in enumerate([reply] if isinstance(reply, dict) else reply)
        ]
        return AIMessage("", tool_calls=calls)
