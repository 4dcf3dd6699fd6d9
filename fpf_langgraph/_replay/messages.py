"""A recorded dialogue, in the one shape that every format is read into."""

from typing import Any, Literal, NamedTuple

Role = Literal["system", "user", "assistant", "tool"]


class Call(NamedTuple):
    """`args` is a JSON object or, if they are malformed, the text that the model wrote."""

    id: str
    tool: str
    args: dict[str, Any] | str


class Reply(NamedTuple):
    """What came back for one call. Some formats name the `tool` and give no id."""

    call_id: str
    text: str
    artifact: Any = None
    failed: bool = False
    tool: str = ""


class Usage(NamedTuple):
    """Billed tokens. `input` includes those that were `cached`."""

    input: int
    cached: int
    output: int


class Message(NamedTuple):
    role: Role
    text: str
    calls: tuple[Call, ...] = ()
    replies: tuple[Reply, ...] = ()
    usage: Usage | None = None


class Transcript(NamedTuple):
    """One run. `unread` names each thing in it that may be a call and could not be read."""

    name: str
    messages: list[Message]
    unread: tuple[str, ...] = ()
