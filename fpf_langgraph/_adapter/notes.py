"""The guard's words to a model: advice on a refusal, news, hints and debts.

They are noted on a turn's answers, and joined to them in each request, where a provider accepts
them. A note never changes the kind of a result, and never gives a value that the model has not
seen. Both are decided on the messages as they are sent, after other middleware has redacted them.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, ToolMessage

from fpf_core._seam import Memory
from fpf_core._seam.values import parsed
from fpf_langgraph._adapter.channel import KEY
from fpf_langgraph._adapter.messages import (
    FREE_TEXT_RESULT,
    OWN_NAME,
    already_told,
    blocks_of,
    exchange_in,
    from_the_guard,
    latest_turn,
    note_in,
    note_on,
)
from fpf_langgraph._adapter.results import Output, answer_in, messages_in
from fpf_langgraph._adapter.turn import GuardedTurn
from fpf_langgraph._runtime import wording
from fpf_langgraph._runtime.decisions import NOT_RUN
from fpf_langgraph._runtime.guidance import advice_on
from fpf_langgraph._runtime.policy import Policy
from fpf_langgraph._runtime.snapshot import Report
from fpf_langgraph._runtime.wording import TAKEN_UP, news_text

# Blocks that a provider takes with text beside them. Others, such as Anthropic's `search_result`
# and `tool_reference` or OpenAI's `computer_call_output`, must stand alone.
_GO_WITH_TEXT = {
    *("text", "text-plain", "json", "image", "image_url", "audio", "video", "file", "document"),
    *("input_text", "input_image", "input_file"),
}
_CHARS_COMPARED = 40  # a sentence may cut a long value short
_SHORTEST_VALUE = 3
_SEQUENCE, _NO_TEXT = list | tuple, bool | None
_as_json = json.JSONEncoder(ensure_ascii=False, default=str).encode
_ESCAPED_IN_JSON = re.compile(r'["\\]|[^ -~]')


# Writing notes.


def annotate(
    turn: GuardedTurn, messages: Sequence[AnyMessage], ended: Sequence[tuple[Report | None, Output]]
) -> None:
    """Give each refusal its advice and, once the turn is over, the last answer the news."""
    guard, driver, last = turn.guard, turn.driver, None
    policy = guard.policy
    if not policy.enforcing:
        return
    for about, output in ended:
        own = answer_in(output, about.call.id, guard.messages_key) if about else None
        if about and own and about.record and about.status == "asked":
            note_on(own, policy.sha256, waits_as=about.record.key)
        elif about and own and own.status == "error" and about.status in NOT_RUN:
            note_on(own, policy.sha256, refusal=own.text, advice=advice_on(about.verdict, own.text))
        last = own or last
    if last and driver.progress.is_over:
        _note_the_news(turn, messages, last)
    for _, output in ended:
        for each in messages_in(output, guard.messages_key):
            if isinstance(each, ToolMessage) and "news" in note_in(each):
                _mark_values(each, (driver.first_state.memory, driver.state.memory), policy)


def _note_the_news(turn: GuardedTurn, messages: Sequence[AnyMessage], answer: ToolMessage) -> None:
    guard, driver = turn.guard, turn.driver
    author = guard.policy.sha256
    late = [wording.late_text(r.tool, has_run=r.has_run) for r in driver.progress.late]
    if late:
        note_on(answer, author, news=late)
    debts = turn.debts
    if not (guard.tells_changes or debts):
        return
    (changes, told), unsettled = already_told(messages, author), turn.unsettled
    if guard.tells_changes:
        judge, earlier = driver.progress.judge, driver.first_state.memory
        news = guard.notifier.news(driver.state.memory, changes, earlier, judge, unsettled)
        if news.changes:
            note_on(answer, author, changes=news.changes, news=news.sentences)
    engine, now_told = turn.engine_turn(), dict(told)
    engine.unsettled = unsettled
    gained = (*turn.gained_by_code, *driver.progress.gained)
    engine.gained = dict.fromkeys(gained if guard.tells_changes else ())
    was_refused = len(turn.calls) == 1 and turn.has_a_refusal
    sentences = engine.notes(now_told, warns=not was_refused).splitlines()
    tried = note_in(latest_turn(messages).message).get("debt") if debts else None
    debts = [d for d in debts if d.id not in told and (not d.call or d.id == tried)]
    if debts:
        sentences.append(wording.debts_text(debt.text for debt in debts))
        now_told |= {debt.id: [] for debt in debts}
    if sentences:
        new = {name: ids for name, ids in now_told.items() if told.get(name) != ids}
        note_on(answer, author, told=new, news=sentences)


# Sending them.


def with_notes_joined(messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    """The messages with their advice, and each turn's news after the last answer that takes it."""
    sent: list[AnyMessage] = []
    asker: AIMessage | None = None
    news: list[str] = []
    first_answer, seen = 0, _Seen(sent)
    for index, message in enumerate(messages):
        note = note_in(message)
        if isinstance(message, ToolMessage):
            if name := message.response_metadata.get(OWN_NAME):
                message = message.model_copy(update={"name": name})
            # Other middleware may have cleared or redacted the refusal since, and that must hold.
            if note and message.content == note.get("refusal"):
                message = message.model_copy(update={"content": note["advice"]})
            if asker and not isinstance(asker.content, str):
                message = _as_its_call_demands(message, asker)
            sent.append(message)
            if "news" in note:
                news += seen.sentences(note["news"], note.get("values", ()))
            if news and _ends_its_turn(messages, index):
                news = [] if _add_news(sent, first_answer, asker, _once_each(news)) else news
        else:
            if (
                note
                and index
                and {"review", "debt"} & note.keys()
                and messages[index - 1].type == "ai"
            ):
                sent.append(from_the_guard(TAKEN_UP))  # Gemini takes no call after a reply
            asker = message if isinstance(message, AIMessage) else asker
            if news and isinstance(message, HumanMessage) and _takes_text(message):
                message, news = _with_text(message, after=news_text(_once_each(news))), []
            sent.append(message)
            first_answer = len(sent)
        for exchange in note.get("sent_back", ()):
            sent += exchange_in(exchange)
    return sent


def put_before(message: ToolMessage, notice: str, asker: AIMessage | None = None) -> bool:
    """Begin a stored answer with a notice. False if it must stay as it is."""
    if not _takes_text(message) or message.tool_call_id in _made_by_a_program(asker):
        return False
    message.content = _with_text(message, before=notice).content
    return True


def _add_news(
    sent: list[AnyMessage], first_answer: int, asker: AIMessage | None, news: Sequence[str]
) -> bool:
    """False if it must wait: while a provider's program runs, it is sent results and no more."""
    for_a_program, text = _made_by_a_program(asker), news_text(news)
    for index in reversed(range(first_answer, len(sent))):
        answer = sent[index]
        is_for_the_model = (
            isinstance(answer, ToolMessage) and answer.tool_call_id not in for_a_program
        )
        if is_for_the_model and _takes_text(answer):
            sent[index] = _with_text(answer, after=text)
            return True
    if not for_a_program:
        sent.append(from_the_guard(text.strip()))
    return not for_a_program


def _ends_its_turn(messages: Sequence[AnyMessage], index: int) -> bool:
    return index + 1 == len(messages) or not isinstance(messages[index + 1], ToolMessage)


def _once_each(sentences: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(sentences))


# The kinds of results.


def _made_by_a_program(asker: AIMessage | None) -> set[str]:
    """The ids of its calls whose results go to code that the provider runs."""
    blocks = blocks_of(asker) if asker else ()
    callers = [(b, b.get("caller") or b.get("extras", {}).get("caller")) for b in blocks]
    return {
        block.get("call_id") or block.get("id", "")
        for block, caller in callers
        if isinstance(caller, Mapping) and caller.get("type") != "direct"
    }


def _takes_text(message: AnyMessage) -> bool:
    if message.additional_kwargs.get("type") == "computer_call_output":  # its text is a picture
        return False
    kinds = {block.get("type", "json") for block in blocks_of(message)}
    return kinds <= _GO_WITH_TEXT or kinds == {FREE_TEXT_RESULT}


def _with_text(message: Any, *, before: str = "", after: str = "") -> Any:
    def around(text: str) -> str:
        return f"{before}\n{text}" if before else text + after

    old, blocks = message.content, blocks_of(message)
    new: Any
    if isinstance(old, str):
        new = around(old)
    elif blocks and blocks[0].get("type") == FREE_TEXT_RESULT:  # nothing beside it would be sent
        new = [blocks[0] | {"output": around(blocks[0].get("output") or "")}]
    else:
        added = {"type": "text", "text": before or after}
        new = [added, *old] if before else [*old, added]
    return message.model_copy(update={"content": new})


def _as_its_call_demands(answer: ToolMessage, asker: AIMessage) -> ToolMessage:
    """OpenAI rejects a function's kind of answer, such as a refusal, to a free-text call."""
    if isinstance(answer.content, str):
        for block in blocks_of(asker):
            its_id = block.get("call_id") or block.get("id")
            if its_id == answer.tool_call_id and _is_a_free_text_call(block):
                content = [{"type": FREE_TEXT_RESULT, "output": answer.content}]
                return answer.model_copy(update={"content": content})
    return answer


def _is_a_free_text_call(block: dict[str, Any]) -> bool:
    return "custom_tool_call" in (block.get("type"), block.get("extras", {}).get("type"))


# Values that the model has not seen.


def _mark_values(answer: ToolMessage, memories: Sequence[Memory], policy: Policy) -> None:
    """Note which values of the evidence the answer's news gives. The map's own words are none."""
    news = " ".join(note_in(answer)["news"])
    tables = (table for memory in memories for table in memory.evidence.values())
    records = {(key, id(record)): record for table in tables for key, record in table.items()}
    held = {*_leaves([[parsed(key), record.value] for (key, _), record in records.items()])}
    owed = (key for memory in memories for by_key in memory.debts.values() for key in by_key)
    # A debt's key that no answer gives is the model's to hear, as it could not otherwise meet it.
    held.update(filter(_Seen([answer]).has, _leaves([*map(parsed, owed)])))
    values = [value for value in held if _gives(news, value) and value not in policy.map_text]
    if values:
        note_on(answer, policy.sha256, values=sorted(values))


def _leaves(value: Any) -> Iterator[str]:
    """The texts in some JSON that are long enough to give something away."""
    unread = [value]
    for each in unread:
        if isinstance(each, dict):
            unread += each.values()
        elif isinstance(each, _SEQUENCE):
            unread += each
        elif not isinstance(each, _NO_TEXT) and len(text := str(each)) >= _SHORTEST_VALUE:
            yield text[:_CHARS_COMPARED]


def _gives(sentence: str, value: str) -> bool:
    if not any(map(sentence.__contains__, _spellings(value))):
        return False
    is_like_the_guards_words = re.fullmatch("[a-z]+", value) and len(value) < _CHARS_COMPARED
    return not is_like_the_guards_words or f'"{value}"' in sentence


def _spellings(value: str) -> set[str]:
    if not _ESCAPED_IN_JSON.search(value):
        return {value}
    return {value, json.dumps(value)[1:-1], json.dumps(value, ensure_ascii=False)[1:-1]}


def redacted_notes(messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    """Copies of the last answers, without what middleware has redacted from all but their notes."""
    copies, seen = [], _Seen(messages)
    for message in takewhile(lambda each: isinstance(each, ToolMessage), reversed(messages)):
        note: Any = note_in(message)
        unseen = [value for value in note.get("values", ()) if not seen.has(value)]
        is_rewritten = note.get("refusal", message.content) != message.content
        if not (unseen or is_rewritten):
            continue
        kept = {n: v for n, v in note.items() if not (is_rewritten and n in ("refusal", "advice"))}
        for name in kept.keys() & {"news", "values", "changes"}:
            left = [
                each for each in kept[name] if not any(_gives(each, v) or each == v for v in unseen)
            ]
            kept[name] = {each: note[name][each] for each in left} if name == "changes" else left
        metadata = message.response_metadata | {KEY: kept}
        copies.append(message.model_copy(update={"response_metadata": metadata}))
    return copies


def gives_an_unseen(sentence: str, value: Any, messages: Sequence[AnyMessage]) -> bool:
    return not _Seen(messages).sentences([sentence], _leaves(value))


class _Seen:
    """What a model has read in some messages, to which more may be added meanwhile."""

    def __init__(self, messages: Sequence[AnyMessage]) -> None:
        self._messages = messages
        self._texts: dict[int, str] = {}  # of those that have been looked at

    def sentences(self, sentences: Sequence[str], values: Iterable[str]) -> list[str]:
        """Leave out each sentence that gives one of these values, unless the model has seen it."""
        unseen = [value for value in values if not self.has(value)]
        return [each for each in sentences if not any(_gives(each, value) for value in unseen)]

    def has(self, value: str) -> bool:
        for spelling in map(str.casefold, _spellings(value)):
            for index in reversed(range(len(self._messages))):
                if spelling in (self._texts.get(index) or self._read(index)):
                    return True
        return False

    def _read(self, index: int) -> str:
        message = self._messages[index]
        parts = [message.content, *(call["args"] for call in vars(message).get("tool_calls", ()))]
        texts = (part if isinstance(part, str) else _as_json(part) for part in parts)
        return self._texts.setdefault(index, " ".join(texts).casefold())
