"""Six providers' real clients, and replies in each one's format for a mock on loopback to give."""

import json
from collections.abc import Callable
from typing import NamedTuple

from langchain_anthropic import ChatAnthropic
from langchain_aws import ChatBedrockConverse
from langchain_google_genai import ChatGoogleGenerativeAI
from langchain_mistralai import ChatMistralAI
from langchain_openai import ChatOpenAI

from tests.testing.server import Reply

KEY = "not-a-key"


class Provider(NamedTuple):
    client: Callable  # of the mock's URL
    body: Callable  # of a reply's text, and of its calls as (id, name, args)
    history: str  # the key of a request that holds the conversation

    def replies(self, script):
        """Each step of the script is a text, or a list of (name, args)."""
        for turn, step in enumerate(script):
            text, calls = (step, []) if isinstance(step, str) else ("", step)
            calls = [(f"call{turn:03}{n:02}", *call) for n, call in enumerate(calls)]
            yield Reply(json.dumps({"id": f"reply{turn}"} | self.body(text, calls)).encode())


def _chat(text, calls):
    message = {"role": "assistant", "content": text}
    if calls:
        message["tool_calls"] = [
            {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(a)}}
            for id, name, a in calls
        ]
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    return {"choices": [{"message": message, "finish_reason": "stop"}], "usage": usage}


def _responses(text, calls):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    said = {"type": "message", "id": "msg_1", "role": "assistant", "content": content}
    output = [
        {"type": "function_call", "id": id, "call_id": id, "name": name, "arguments": json.dumps(a)}
        for id, name, a in calls
    ]
    return {"object": "response", "status": "completed", "output": output or [said]}


def _anthropic(text, calls):
    thought = {"type": "thinking", "thinking": "Let me see.", "signature": "c2ln"}
    uses = [{"type": "tool_use", "id": id, "name": name, "input": a} for id, name, a in calls]
    content = [thought, *(uses or [{"type": "text", "text": text}])]
    usage = {"input_tokens": 1, "output_tokens": 1}
    return {"type": "message", "role": "assistant", "content": content, "usage": usage}


def _gemini(text, calls):
    parts = [
        {"functionCall": {"name": n, "args": a}, "thoughtSignature": "c2ln"} for _, n, a in calls
    ]
    content = {"role": "model", "parts": parts or [{"text": text}]}
    return {"candidates": [{"content": content, "finishReason": "STOP"}]}


def _bedrock(text, calls):
    uses = [{"toolUse": {"toolUseId": id, "name": name, "input": a}} for id, name, a in calls]
    return {
        "output": {"message": {"role": "assistant", "content": uses or [{"text": text}]}},
        "stopReason": "tool_use" if calls else "end_turn",
        "usage": {"inputTokens": 1, "outputTokens": 1, "totalTokens": 2},
        "metrics": {"latencyMs": 1},
    }


def _client(kind, model, **options):
    return lambda url: kind(model=model, base_url=url, api_key=KEY, max_retries=0, **options)


def _bedrock_client(url):
    keys = {"aws_access_key_id": KEY, "aws_secret_access_key": KEY}
    return ChatBedrockConverse(
        model="amazon.nova-pro-v1:0", base_url=url, region_name="us-east-1", **keys
    )


PROVIDERS = {
    "anthropic": Provider(_client(ChatAnthropic, "claude-sonnet-4-5"), _anthropic, "messages"),
    "openai-chat": Provider(_client(ChatOpenAI, "gpt-4o"), _chat, "messages"),
    "openai-responses": Provider(
        _client(ChatOpenAI, "gpt-4o", use_responses_api=True), _responses, "input"
    ),
    "mistral": Provider(_client(ChatMistralAI, "mistral-large-latest"), _chat, "messages"),
    "gemini": Provider(_client(ChatGoogleGenerativeAI, "gemini-2.5-flash"), _gemini, "contents"),
    "bedrock": Provider(_bedrock_client, _bedrock, "messages"),
}
