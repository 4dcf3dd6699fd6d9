"""Makes one dialogue of a conversation's spans.

Each model call records the whole history again, so what a model wrote is always new, and what it
was sent is new only if no earlier span had it. A tool's span gives the result of a call that a
model made, or else is a call of its own.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

from fpf_core._seam.values import canonical, quoted
from fpf_langgraph._replay.formats.chat import MADE_UP_ID, Chat
from fpf_langgraph._replay.formats.envelopes import messages_in
from fpf_langgraph._replay.formats.parts import read_arguments, result_text
from fpf_langgraph._replay.formats.spans import Span
from fpf_langgraph._replay.messages import Call, Message, Reply, Transcript

_FOREIGN = "a tool's span with no gen_ai attributes"


def read_traces(spans: Iterable[Span]) -> Iterator[Transcript]:
    """One transcript for each thread, and for each trace that names no thread."""
    traces = _by_trace(spans)
    conversations: dict[str, list[Span]] = {}
    for trace, members in traces.items():
        thread = next((span.thread for span in members if span.thread), "")
        name = f"thread {quoted(thread, 200)}" if thread else f"trace {quoted(trace, 200)}"
        conversations.setdefault(name, []).extend(members)
    for name, members in conversations.items():
        yield _stitched(name, sorted(members, key=attrgetter("start")))


def _by_trace(spans: Iterable[Span]) -> dict[str, list[Span]]:
    by_id: dict[tuple[str, str], Span] = {}
    for number, span in enumerate(spans):
        key = span.trace, span.id or f"{MADE_UP_ID}{number}"
        known = by_id.get(key)
        if known is None:
            by_id[key] = span
        elif known.input is None and known.output is None:  # a log record holds its content
            by_id[key] = known._replace(input=span.input, output=span.output)
    parents = {span.id: span.parent for span in by_id.values() if span.id}
    traced = {span.id: span.trace for span in by_id.values() if span.id}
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
    tools = {span.id: span.name for span in spans if span.kind == "tool" and span.id}
    # An MCP client and its server each record the same call.
    spans = [s for s in spans if s.kind != "tool" or tools.get(s.parent) != s.name]
    # Without the models' own spans, the states of the graph around them tell the same story.
    has_models = any(span.kind == "model" and messages_in(span.output) for span in spans)
    dialogue = _Dialogue()
    for span in spans:
        if span.kind == "tool":
            dialogue.add_execution(span)
        elif span.kind == "model" or not has_models:
            dialogue.add_history(span.input)
            (dialogue.add_answer if span.kind == "model" else dialogue.add_history)(span.output)
    transcript = dialogue.transcript(name)
    # An application may trace each call under two conventions, and then none is missing.
    read = sum(len(message.calls) for message in transcript.messages)
    missing = sum(span.is_foreign_tool for span in spans) - read
    return transcript._replace(unread=(*transcript.unread, *[_FOREIGN] * missing))


@dataclass(slots=True, eq=False)
class _Exchange:
    """One call, however many spans show it. Frameworks may give it another id in each."""

    call: Call
    ids: set[str] = field(default_factory=set)
    sent_back: Reply | None = None
    returned: Reply | None = None
    executed: bool = False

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

    def transcript(self, name: str) -> Transcript:
        messages = [Message("tool", "", replies=tuple(self._strays.values()))]
        for message, exchanges in self._turns:
            messages.append(message._replace(calls=tuple(made.call for made in exchanges)))
            for made in exchanges:
                reply = made.reply()
                if reply:
                    answer = reply._replace(call_id=made.call.id)
                    messages.append(Message("tool", "", replies=(answer,)))
        return Transcript(name, messages, tuple(self._unread))

    def add_answer(self, saved: Any) -> None:
        answer = _read(saved)
        self._unread += answer.unread
        for message in answer.messages:
            self._add_turn(message, message.calls)
            for reply in message.replies:
                self._add_reply(reply, None)

    def add_history(self, saved: Any) -> None:
        history = _read(saved)
        self._unread += (Counter(history.unread) - Counter(self._unread)).elements()
        known = self._recognised(history.messages)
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
        replies = [reply for message in _read(span.output).messages for reply in message.replies]
        reply = replies[-1] if replies else Reply(span.call_id, result_text(span.output))
        call = Call(reply.call_id or span.call_id, span.name, read_arguments(span.input))
        made = self._awaiting(call)
        if made is None and span.input is None:
            self._unread.append(f"{span.name}, traced without its arguments")
            return
        if made is None:
            [made] = self._add_turn(Message("assistant", ""), [call])
        made.executed = True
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

    def _recognised(self, history: list[Message]) -> list[_Exchange | None]:
        """What each call is a copy of, last call first: a trimmed history keeps its end."""
        found: list[_Exchange | None] = []
        taken: set[_Exchange] = set()
        for call in reversed([call for message in history for call in message.calls]):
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
        of_tool = [made for made in reversed(self._exchanges) if made.call.tool == call.tool]
        named = [made for made in of_tool if call.id and call.id in made.ids]
        unexecuted = [made for made in of_tool if not made.executed]
        alike = [made for made in unexecuted if made.call.args == call.args]
        unanswered = [made for made in reversed(unexecuted) if made.sent_back is None]
        return next(iter(named or alike or unanswered), None)


def _likeness(call: Call) -> tuple[str, str]:
    return call.tool, canonical(call.args)


def _read(saved: Any) -> Transcript:
    """A span may hold anything, so what is no dialogue is not an error."""
    chat, problems = Chat(), []
    try:
        for message in messages_in(saved):
            chat.add(message)
    except ValueError as error:
        problems.append(str(error))
    transcript = chat.transcript()
    return transcript._replace(unread=(*transcript.unread, *problems))
