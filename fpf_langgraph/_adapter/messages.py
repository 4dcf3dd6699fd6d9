"""Reads a conversation's messages, and builds from them what a model is sent.

Messages say what was proposed, and are never evidence. The guard's words on a tool's result are
written once, as a *note* in the `response_metadata` of the stored message, which no provider's
client sends. A request joins each note to its message. So each request extends the one before it,
and a pause, a restart or a new release cannot change it. Only an answer in doubt is replaced, once
its call has been settled.

A note never changes the kind of a result, and never gives a value that the model has not seen. Both
are decided on the messages as they are sent, after other middleware has redacted them.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import dropwhile, pairwise, takewhile
from typing import Any, TypedDict, TypeVar, Unpack, cast

from langchain_core.messages import (
    AIMessage,
    AnyMessage,
    BaseMessage,
    HumanMessage,
    ToolCall,
    ToolMessage,
)

from fpf_core._seam import Memory
from fpf_core._seam.values import parsed
from fpf_langgraph._runtime.guidance import Changes
from fpf_langgraph._runtime.policy import Policy
from fpf_langgraph._runtime.snapshot import Interval
from fpf_langgraph._runtime.wording import MALFORMED, TAKEN_UP, UNKNOWN, WITHDRAWN, news_text

NOTE_FORMAT = 1
HELD = "held_by_guard__"  # before the stored name of a call that the application must not yet make

_Message = TypeVar("_Message", bound=BaseMessage)

_KEY, OWN_NAME = "fpf", "fpf_name"  # in a message's `response_metadata`
FREE_TEXT_RESULT = "custom_tool_call_output"
_PLACEHOLDER = "no result was recorded. It may have been cancelled or interrupted."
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


@dataclass(slots=True)
class ModelTurn:
    """A model's message, and what follows it up to the next."""

    id: str
    index: int
    message: AIMessage
    answers: dict[str, ToolMessage] = field(default_factory=dict)
    person_wrote_after: bool = False

    def unanswered(self, *, malformed_too: bool = False) -> dict[int, Any]:
        """The calls that have no answer yet, by their position in the message."""
        malformed = self.message.invalid_tool_calls if malformed_too else ()
        proposed: list[Any] = [*self.message.tool_calls, *malformed]
        return {at: unheld(c) for at, c in enumerate(proposed) if c["id"] not in self.answers}


def unheld(call: Any) -> Any:
    """The call under its own name. See `handover.py`."""
    name = call["name"] or ""
    return call | {"name": name.removeprefix(HELD)} if name.startswith(HELD) else call


def turns_backwards(messages: Sequence[AnyMessage]) -> Iterator[ModelTurn]:
    answers: dict[str, ToolMessage] = {}
    person_wrote = False
    for index in reversed(range(len(messages))):
        message = messages[index]
        if isinstance(message, AIMessage):
            yield ModelTurn(message.id or f"#{index}", index, message, answers, person_wrote)
            answers, person_wrote = {}, False
        elif isinstance(message, ToolMessage):
            if not _is_a_placeholder(message):
                answers[message.tool_call_id] = message
        elif is_from_a_person(message):
            person_wrote = True


def _is_a_placeholder(answer: ToolMessage) -> bool:
    """deepagents fills one in for a call that has no answer. The ledger may know better."""
    return answer.status == "error" and answer.content[-len(_PLACEHOLDER) :] == _PLACEHOLDER


def _is_in_doubt(answer: ToolMessage) -> bool:
    return answer.status == "error" and UNKNOWN in answer.text


def find_latest_turn(messages: Sequence[AnyMessage]) -> ModelTurn | None:
    return next(turns_backwards(messages), None)


def latest_turn(messages: Sequence[AnyMessage]) -> ModelTurn:
    latest = find_latest_turn(messages)
    if latest is None:
        raise ValueError("the guard needs a model's message, and the state holds none")
    return latest


def interval_since(messages: Sequence[AnyMessage], message_id: str | None) -> Interval:
    """What was said from one of the model's messages on, or in all of them if it is gone."""
    person_wrote = False
    for turn in turns_backwards(messages):
        person_wrote |= turn.person_wrote_after
        if turn.id == message_id:
            errors = _shown_to_fail(turn, messages)
            return Interval(is_found=True, person_wrote=person_wrote, errors=errors)
    return Interval(person_wrote=person_wrote or any(map(is_from_a_person, messages)))


def _shown_to_fail(turn: ModelTurn, messages: Sequence[AnyMessage]) -> set[str]:
    """The ids whose every answer is an error. Some providers give all of a turn's calls one id."""
    errors = {call_id for call_id, answer in turn.answers.items() if answer.status == "error"}
    for message in messages[turn.index + 1 :] if errors else ():
        if isinstance(message, AIMessage):
            break
        if isinstance(message, ToolMessage) and message.status != "error":
            errors.discard(message.tool_call_id)
    return errors


def last_prompt(messages: Sequence[AnyMessage]) -> str | None:
    """The id of the last message that a person wrote."""
    return next((each.id for each in reversed(messages) if is_from_a_person(each)), None)


def open_prompts(messages: Sequence[AnyMessage]) -> set[str | None]:
    """The ids of a person's last message, and of those that no model's message follows."""
    said = [each for each in messages if is_from_a_person(each) or isinstance(each, AIMessage)]
    unanswered = (one for one, after in pairwise(said) if is_from_a_person(after))
    return {last_prompt(messages), *(each.id for each in unanswered if is_from_a_person(each))}


def tools_that_ran_earlier(messages: Sequence[AnyMessage]) -> set[str]:
    """Those from which an earlier run had an answer, asked at a run's first turn.

    A run loses no state, so if the guard has not seen one of its own results, middleware made it.
    """
    latest, *earlier = turns_backwards(messages)

    def is_of_this_run(turn: ModelTurn) -> bool:
        is_own = turn.message.name == latest.message.name
        return is_own and bool(turn.message.tool_calls) and not turn.person_wrote_after

    return {
        call["name"]
        for turn in dropwhile(is_of_this_run, earlier)
        for call in turn.message.tool_calls
        if call["id"] in turn.answers and turn.answers[call["id"]].status != "error"
    }


def is_from_a_person(message: AnyMessage) -> bool:
    # LangChain's summaries are human messages too, and say so under this key.
    return isinstance(message, HumanMessage) and "lc_source" not in message.additional_kwargs


def mark_as_a_tools(given: Iterable[BaseMessage], history: Sequence[AnyMessage]) -> None:
    """A tool may add a human message, say to show an image. That is no person writing.

    But a handoff gives the whole history again, with what people did write.
    """
    earlier = {message.id for message in history}
    for message in given:
        if isinstance(message, HumanMessage) and not (message.id and message.id in earlier):
            message.additional_kwargs.setdefault("lc_source", "tool")


def error_message(call: ToolCall | dict[str, Any], text: str) -> ToolMessage:
    return ToolMessage(text, tool_call_id=call["id"] or "", name=call["name"], status="error")


def under_another_name(message: ToolMessage, name: str) -> ToolMessage:
    """It gets its own name back on its way to the model."""
    metadata = message.response_metadata | {OWN_NAME: message.name}
    return message.model_copy(update={"name": name, "response_metadata": metadata})


def is_in_order(messages: Sequence[AnyMessage]) -> bool:
    """Whether each call is followed by how it ended, and the model has had its turns.

    Most histories are, and so need neither mending nor a look at the ledger.
    """
    waiting: list[Any] = []
    is_the_models_turn = False
    for message in messages:
        if isinstance(message, AIMessage) and not waiting:
            waiting = [*message.tool_calls, *message.invalid_tool_calls]
            is_the_models_turn = bool(waiting)
        elif waiting and isinstance(message, ToolMessage):
            if waiting.pop(0)["id"] != message.tool_call_id:
                return False
            if message.status == "error" and (_is_a_placeholder(message) or _is_in_doubt(message)):
                return False
        elif is_the_models_turn:
            return False
    return not (waiting or ends_in_two_prompts(messages))


def ends_in_two_prompts(messages: Sequence[AnyMessage]) -> bool:
    """Whether a person has written again, with no reply from the model in between."""
    return len(messages) > 1 and is_from_a_person(messages[-1]) and is_from_a_person(messages[-2])


def unanswered_calls(messages: Sequence[AnyMessage]) -> list[tuple[str, int, Any]]:
    """The calls that the conversation has gone on without, each after its message and position."""
    turns = list(turns_backwards(messages))
    passed = turns if turns and turns[0].person_wrote_after else turns[1:]
    return [
        (turn.id, at, call)
        for turn in passed
        if len(turn.answers) < len(turn.message.tool_calls)
        for at, call in turn.unanswered().items()
    ]


def calls_in_doubt(messages: Sequence[AnyMessage]) -> list[tuple[str, int, Any]]:
    """The same for the calls whose outcome was unknown when a person last wrote."""
    return [
        (turn.id, at, unheld(call))
        for turn in dropwhile(lambda each: not each.person_wrote_after, turns_backwards(messages))
        for at, call in enumerate(turn.message.tool_calls)
        if call["id"] in turn.answers and _is_in_doubt(turn.answers[call["id"]])
    ]


def with_every_call_answered(
    messages: Sequence[AnyMessage], known: Mapping[tuple[str, str], ToolMessage] | None = None
) -> list[AnyMessage]:
    """Providers reject a request unless each call is directly followed by its answer.

    `known` has answers for some calls that lack one or are in doubt, by the ids of the message and
    of the call.
    """
    mended: list[AnyMessage] = []
    waiting: list[Any] = []  # not by id, as some providers leave every id empty
    held_back: list[AnyMessage] = []
    asker = ""

    def close_turn() -> None:
        for call in waiting:
            text = WITHDRAWN if isinstance(call.get("args"), dict) else MALFORMED
            mended.append((known or {}).get((asker, call["id"] or "")) or error_message(call, text))
        mended.extend(held_back)
        waiting.clear()
        held_back.clear()

    for index, message in enumerate(messages):
        if isinstance(message, ToolMessage):
            if _is_a_placeholder(message):
                continue
            for at, call in enumerate(waiting):
                if (call["id"] or "") == message.tool_call_id:
                    del waiting[at]
                    break
            truth = known and _is_in_doubt(message) and known.get((asker, message.tool_call_id))
            said = {"content": truth.content, "status": truth.status} if truth else None
            mended.append(message.model_copy(update=said) if said else message)
        elif isinstance(message, AIMessage):
            if waiting or held_back:
                close_turn()
            mended.append(message)
            asker = message.id or f"#{index}"
            waiting += message.tool_calls
            waiting += message.invalid_tool_calls
        else:
            (held_back if waiting or held_back else mended).append(message)
    close_turn()
    return mended


# Notes, as they are stored.


class Asked(TypedDict):
    """A call that the guard's question is about. Field names are the stored format's keys."""

    record: str
    token: str
    name: str
    args: Any


class Question(TypedDict):
    """The guard's question to the user. Field names are the stored format's keys."""

    id: str  # of its message
    text: str
    calls: list[Asked]
    origin: dict[str, str]  # the debt or review, if the call is the guard's own
    run: str  # that put it
    checkpoint: str


class Note(TypedDict, total=False):
    """The guard's words on one message. Field names are the stored format's keys."""

    map: str  # the start of its digest
    refusal: str  # the message's text, for as long as `advice` stands in for it
    advice: str
    changes: Changes
    news: list[str]
    values: list[str]  # of the evidence, that the news gives
    told: dict[str, list[str]]  # what the news says of each record, and of each debt
    waits_as: str  # the key of its call, which waits for a review or for the user
    is_sent_back: bool  # it would have ended the run, while a call was owed
    sent_back: list[list[str]]  # the replies that followed it, each with what the model was told
    receipts: list[str]  # the keys of the calls whose receipts it has

    # On a message that the guard has written in a model's place.
    is_the_guards: bool
    asks: Question
    debt: str
    review: str


def note_in(message: AnyMessage) -> Note:
    note = message.response_metadata.get(_KEY)
    if isinstance(note, dict) and note.get("format") == NOTE_FORMAT:
        return cast(Note, note)
    return {}


def exchange_in(sent_back: Sequence[str]) -> list[AnyMessage]:
    reply, reminder = sent_back
    return [AIMessage(reply), from_the_guard(reminder)]


def from_the_guard(text: str) -> HumanMessage:
    return HumanMessage(text, additional_kwargs={"lc_source": _KEY})


def receipts_said(messages: Sequence[AnyMessage]) -> set[str]:
    return {
        key for note in filter(None, map(note_in, messages)) for key in note.get("receipts", ())
    }


def times_sent_back(messages: Sequence[AnyMessage]) -> int:
    """How often the model has been kept from finishing since a person last wrote."""
    times = 0
    for message in reversed(messages):
        note = note_in(message)
        times += len(note.get("sent_back", ())) + note.get("is_sent_back", False)
        if is_from_a_person(message):
            break
    return times


def note_on(message: AnyMessage, map_sha256: str, **note: Unpack[Note]) -> None:
    """Add to the message's note."""
    earlier = message.response_metadata.get(_KEY, {})
    if "news" in note:
        note["news"] = [*earlier.get("news", ()), *note["news"]]
    whole = {**earlier, **note, "format": NOTE_FORMAT, "map": map_sha256[:12]}
    message.response_metadata = message.response_metadata | {_KEY: whole}


def already_told(
    messages: Sequence[AnyMessage], map_sha256: str
) -> tuple[Changes, dict[str, list[str]]]:
    """What these messages say about one map. So what was trimmed away is news again."""
    changes: dict[str, str | None] = {}
    told: dict[str, list[str]] = {}
    for note in filter(None, map(note_in, messages)):
        if map_sha256.startswith(note["map"]):
            changes |= note.get("changes", {})
            told |= note.get("told", {})
    return changes, told


def followed_by(message: _Message, text: str) -> _Message:
    old = message.content
    new = old + text if isinstance(old, str) else [*old, {"type": "text", "text": text}]
    return message.model_copy(update={"content": new})


def blocks_of(message: AnyMessage) -> list[dict[str, Any]]:
    """Its content blocks in the provider's own form, which LangChain may have wrapped."""
    blocks = () if isinstance(message.content, str) else message.content
    return [block_in(part) for part in blocks if isinstance(part, dict)]


def block_in(part: Any) -> dict[str, Any]:
    """One part of a message's content in the provider's own form. Plain text gives nothing."""
    block = part if isinstance(part, dict) else {}
    return block["value"] if block.get("type") == "non_standard" else block


# Notes, as they are sent.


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


def mark_values(answer: ToolMessage, memories: Sequence[Memory], policy: Policy) -> None:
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
        metadata = message.response_metadata | {_KEY: kept}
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
