"""A recorded dialogue, in the one shape that every format is read into."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, Literal, NamedTuple

from fpf_core._seam import Result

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
    as_judged: Result | None = None  # an audit log has this, in place of the text
    is_bare_success: bool = False  # or says only that the call succeeded


class Usage(NamedTuple):
    """Billed tokens. `input` includes those that were `cached`."""

    input: int
    cached: int
    output: int


class Setting(NamedTuple):
    """How things stood on one turn. An audit log knows this, and a transcript does not."""

    time: datetime
    step: int
    actor: str | None
    roles: tuple[str, ...] = ()
    risk_level: str = "normal"
    constants: Mapping[str, Any] | None = None
    evidence: tuple[tuple[str, Any, Any], ...] = ()  # each an id, a key and a value


class Message(NamedTuple):
    role: Role
    text: str
    calls: tuple[Call, ...] = ()
    replies: tuple[Reply, ...] = ()
    usage: Usage | None = None
    setting: Setting | None = None
    is_generated: bool = False  # it has the user's role, and is a summary or the like


class Transcript(NamedTuple):
    """One run. `unread` names each thing in it that may be a call and could not be read."""

    name: str
    messages: list[Message]
    unread: tuple[str, ...] = ()
