"""Makes one dialogue of a conversation's spans.

Each model call records the whole history again, so what a model wrote is always new, and what it
was sent is new only if no earlier span had it. A tool's span gives the result of a call that a
model made, or else is a call of its own.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, Literal, NamedTuple

from fpf_core._seam.values import canonical, quoted
from fpf_langgraph._replay.formats.chat import MADE_UP_ID, Chat, is_message, messages_in
from fpf_langgraph._replay.formats.parts import read_arguments, result_text
from fpf_langgraph._replay.messages import Call, Message, Reply, Transcript

Kind = Literal["model", "tool", "other"]

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("llm", "generation", "chat", "generate_content", "text_completion"), "model"),
    **dict.fromkeys(("tool", "execute_tool"), "tool"),
}
_TITLE = re.compile(r"^(execute_tool|running tool:|tool:) *|\.tool$", re.IGNORECASE)
# Something under a key like `tool_calls`, or with a name and arguments.
_WRITTEN_CALL = re.compile(
    r"\b(tool|function)_?(calls?|use)\W{0,3}[\[{(][^]})]|\b(arguments|args)['\"]?[:=]",
    re.IGNORECASE,
)


class Span(NamedTuple):
    """One step that a tracing tool recorded. `input` is None if that was left out."""

    id: str = ""
    parent: str = ""
    trace: str = ""
    thread: str = ""  # joins the traces of one conversation
    start: float = 0
    kind: Kind = "other"
    name: str = ""
    input: Any = None
    output: Any = None
    failed: bool = False
    error: str = ""
    call_id: str = ""
    may_be_a_call: bool = False  # by a convention that is not read here
    is_fragment: bool = False  # one message of the span with this id

    def merged(self, other: "Span") -> "Span":
        """Return this span with its gaps filled from another record of the same step."""
        if other.is_fragment:
            sent, received = self.input or [], self.output or []
            if isinstance(sent, list) and isinstance(received, list):
                self = self._replace(input=sent + other.input, output=received + other.output)
        filled = {
            name: getattr(other, name)
            for name, blank in self._field_defaults.items()
            if getattr(self, name) == blank
        }
        return self._replace(**filled)


def kind_of(word: Any) -> Kind:
    return _KINDS.get(str(word).lower(), "other")


def read_traces(spans: list[Span]) -> Iterator[Transcript]:
    """One transcript for each thread, and for each trace that names no thread."""
    traces = _by_trace(spans)
    conversations: dict[str, list[Span]] = {}
    for trace, members in traces.items():
        thread = next((span.thread for span in members if span.thread), "")
        name = f"thread {quoted(thread, 200)}" if thread else f"trace {quoted(trace, 200)}"
        conversations.setdefault(name, []).extend(members)
    for name, members in conversations.items():
        yield _stitched(name, sorted(members, key=attrgetter("start")))


def _by_trace(spans: list[Span]) -> dict[str, list[Span]]:
    """Group the spans. One step may have several records, such as a post and its patch."""
    traced = {span.id: span.trace for span in spans if span.id and span.trace}
    by_id: dict[tuple[str, str], Span] = {}
    for number, span in enumerate(spans):
        key = span.trace or traced.get(span.id, ""), span.id or f"{MADE_UP_ID}{number}"
        by_id[key] = by_id[key].merged(span) if key in by_id else span
    parents = {span.id: span.parent for span in by_id.values() if span.id}
    traces: dict[str, list[Span]] = {}
    for (trace, span_id), span in by_id.items():
        root = "" if trace else _root(span_id, parents)
        traces.setdefault(trace or traced.get(root) or root, []).append(span)
    return traces


def _root(span_id: str, parents: dict[str, str]) -> str:
    seen = set()
    while parents.get(span_id) and span_id not in seen:
        seen.add(span_id)
        span_id = parents[span_id]
    return span_id


def _stitched(name: str, spans: list[Span]) -> Transcript:
    spans = list(map(_as_a_tools_span, spans))
    tools = {span.id: span.name for span in spans if span.kind == "tool" and span.id}
    # An MCP client and its server each record the same call.
    spans = [s for s in spans if s.kind != "tool" or tools.get(s.parent) != s.name]
    # So do a framework and the provider's client, of which the inner saw what the model saw.
    answers = [span for span in spans if span.kind == "model" and _read(span.output).messages]
    outer = {span.parent for span in answers} - {""}
    spans = [span for span in spans if span.kind != "model" or span.id not in outer]
    # Without the models' own spans, the states of the graph around them tell the same story.
    dialogue = _Dialogue()
    for span in spans:
        if span.kind == "tool":
            dialogue.add_execution(span)
        elif span.kind == "model":
            dialogue.add_model_call(span)
        elif not answers:
            dialogue.add_history(_read(span.input))
            dialogue.add_history(_read(span.output))
    return dialogue.transcript(name, foreign=sum(span.may_be_a_call for span in spans))


def _as_a_tools_span(span: Span) -> Span:
    """Name a tool's span for its tool. One with no kind is known by the message that it gave."""
    if span.kind == "other" and span.name and is_message(span.output):
        is_tool = [reply.tool for reply in _replies_in(span.output)] == [span.name]
        return span._replace(kind="tool", may_be_a_call=False) if is_tool else span
    return span._replace(name=_TITLE.sub("", span.name)) if span.kind == "tool" else span


def _calls_in(transcript: Transcript) -> list[Call]:
    return [call for message in transcript.messages for call in message.calls]


def _replies_in(saved: Any) -> list[Reply]:
    return [reply for message in _read(saved).messages for reply in message.replies]


@dataclass(slots=True, eq=False)
class _Exchange:
    """One call, however many spans show it. Frameworks may give it another id in each."""

    call: Call
    ids: set[str] = field(default_factory=set)
    sent_back: Reply | None = None
    returned: Reply | None = None
    executed: bool = False
    is_the_models: bool = True  # and not known from a tool's span alone

    def reply(self) -> Reply | None:
        """What the model was sent, with what only the tool's span knows."""
        if not self.sent_back or not self.returned:
            return self.sent_back or self.returned
        return self.sent_back._replace(
            artifact=self.sent_back.artifact or self.returned.artifact,
            failed=self.sent_back.failed or self.returned.failed,
        )


class _Dialogue:
    def __init__(self) -> None:
        self._turns: list[tuple[Message, list[_Exchange]]] = []
        self._exchanges: list[_Exchange] = []
        self._alike: dict[tuple[str, str], list[_Exchange]] = {}
        self._said: Counter[tuple[str, str]] = Counter()
        self._strays: dict[str, Reply] = {}
        self._unread: list[str] = []
        self._calls_in_answers = self._unread_answers = 0
        self._last_model_call: object = None

    def transcript(self, name: str, foreign: int) -> Transcript:
        """Spans that could not be read count as unread calls, unless other spans showed as many."""
        messages = [Message("tool", "", replies=tuple(self._strays.values()))]
        for message, exchanges in self._turns:
            messages.append(message._replace(calls=tuple(made.call for made in exchanges)))
            for made in exchanges:
                reply = made.reply()
                if reply:
                    answer = reply._replace(call_id=made.call.id)
                    messages.append(Message("tool", "", replies=(answer,)))
        read = len(self._exchanges)
        missing = max(foreign - read, self._unread_answers - (read - self._calls_in_answers))
        unread = [*self._unread, *["a span in a shape that is not known"] * missing]
        return Transcript(name, messages, tuple(unread))

    def add_model_call(self, span: Span) -> None:
        history, answer = _read(span.input), _read(span.output)
        calls = _calls_in(answer)
        content = _calls_in(history), calls
        if span.input is not None and calls and content == self._last_model_call:
            return  # a second instrumentation's record of it
        self._last_model_call = content
        self.add_history(history)
        self._unread += answer.unread
        self._calls_in_answers += len(calls)
        if not calls and not answer.unread:
            self._unread_answers += bool(_WRITTEN_CALL.search(str(span.output)))
        for message in answer.messages:
            self._add_turn(message, message.calls)
            for reply in message.replies:
                self._add_reply(reply, None)

    def add_history(self, history: Transcript) -> None:
        self._unread += (Counter(history.unread) - Counter(self._unread)).elements()
        known = self._recognised(_calls_in(history))
        said: Counter[tuple[str, str]] = Counter()
        by_id: dict[str, _Exchange] = {}
        for message in history.messages:
            matches = [(call, known.pop()) for call in message.calls]
            new_calls = [call for call, made in matches if made is None]
            words = message.role, message.text
            said[words] += not message.calls
            by_id |= {call.id: made for call, made in matches if made}
            if new_calls or said[words] > self._said[words]:
                by_id |= {made.call.id: made for made in self._add_turn(message, new_calls)}
            for reply in message.replies:
                self._add_reply(reply, by_id.get(reply.call_id))

    def add_execution(self, span: Span) -> None:
        replies = _replies_in(span.output)
        text = span.error if span.output is None else result_text(span.output)
        reply = replies[-1] if replies else Reply(span.call_id, text)
        call = Call(reply.call_id or span.call_id, span.name, read_arguments(span.input))
        made = self._awaiting(call)
        if made is None and not (span.name and isinstance(span.input, dict)):
            self._unread.append(f"{span.name or 'a tool'}, traced without its arguments")
            return
        if made is None:
            [made] = self._add_turn(Message("assistant", ""), [call])
            made.is_the_models = False
        made.executed, self._last_model_call = True, None
        if span.output is not None or span.failed:
            made.returned = reply._replace(failed=reply.failed or span.failed)

    def _add_turn(self, message: Message, calls: Iterable[Call]) -> list[_Exchange]:
        exchanges = [_Exchange(call, {call.id}) for call in calls]
        for made in exchanges:
            self._exchanges.append(made)
            self._alike.setdefault(_likeness(made.call), []).append(made)
        if message.role != "tool":
            self._turns.append((message, exchanges))
            self._said[message.role, message.text] += not exchanges
        return exchanges

    def _add_reply(self, reply: Reply, made: _Exchange | None) -> None:
        named = (each for each in reversed(self._exchanges) if reply.call_id in each.ids)
        made = made or next(named, None)
        if made:
            made.sent_back = made.sent_back or reply
        elif reply.call_id:  # with none, it is a tool's definition as Langfuse saves it
            self._strays[reply.call_id] = reply

    def _recognised(self, calls: list[Call]) -> list[_Exchange | None]:
        """What each call is a copy of, last call first: a trimmed history keeps its end."""
        found: list[_Exchange | None] = []
        taken: set[_Exchange] = set()
        for call in reversed(calls):
            alike = [made for made in self._alike.get(_likeness(call), []) if made not in taken]
            has_id = not call.id.startswith(MADE_UP_ID)
            same = [made for made in alike if not has_id or call.id in made.ids]
            same = same or [made for made in alike if made.sent_back is None]
            if same:
                same[-1].ids.add(call.id)
                taken.add(same[-1])
            found.append(same[-1] if same else None)
        return found

    def _awaiting(self, call: Call) -> _Exchange | None:
        """The call that a tool's span is of. After a pause, one call has several spans."""
        latest = self._exchanges[::-1]
        of_tool = [made for made in latest if made.call.tool == call.tool]
        if not of_tool:  # then the span's name may be a title
            words = re.split(r"[^\w-]+", call.tool)
            of_tool = [
                made
                for made in latest
                if (call.id and call.id in made.ids)
                or (made.call.tool in words and made.call.args == call.args)
            ]
        named = [made for made in of_tool if call.id and call.id in made.ids]
        unexecuted = [made for made in of_tool if not made.executed]
        alike = [made for made in unexecuted if made.call.args == call.args]
        unanswered = [made for made in reversed(unexecuted) if made.sent_back is None]
        # A retry, or a second instrumentation, is no second call by the model.
        still_open = [made for made in of_tool if made.is_the_models and made.sent_back is None]
        again = [made for made in still_open if made.call.args == call.args]
        return next(iter(named or alike or unanswered or again), None)


def _likeness(call: Call) -> tuple[str, str]:
    return call.tool, canonical(call.args)


def _read(saved: Any) -> Transcript:
    """Read a span's messages. It may hold anything, so a bad one is noted and the rest are read."""
    chat, problems = Chat(), []
    try:
        found = messages_in(saved)
    except ValueError as error:
        found, problems = [], [str(error)]
    for message in found:
        try:
            chat.add(message)
        except ValueError as error:
            problems.append(str(error))
    transcript = chat.transcript()
    return transcript._replace(unread=(*transcript.unread, *problems))
