"""Counts what the guard would add to each model call of recorded runs, and what it would save."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import NotRequired, TypedDict

from fpf_core._seam.values import compact
from fpf_langgraph._replay.judging import Replayer
from fpf_langgraph._replay.runs import Run
from fpf_langgraph._runtime.guidance import prerequisites_of
from fpf_langgraph._runtime.wording import MOVE_TOOL, news_text

ENCODING = "o200k_base"

Count = Callable[[str], int]


class NoTokenizer(RuntimeError):
    """tiktoken or its table is missing. The message says how to get it."""


class Billed(TypedDict):
    """Means over the `model_calls` whose usage the transcripts hold."""

    model_calls: int
    input: float
    cached_input: float
    output: float


class Saving(TypedDict):
    """Input tokens for each model call, with the policy in the prompt and with the map instead.

    `before` is the `whole` policy and the `conversation`. `after` is what is `kept` of the policy,
    the `conversation`, and what the guard adds.
    """

    whole: int
    kept: int
    conversation: float
    before: float
    after: float
    saved: float
    saved_per_run: float


class TokenReport(TypedDict):
    """Tokens are means for each model call. `added` is `cacheable` plus `not_cacheable`.

    `slice` is the news: what a call is newly told of where it stands. `notes` come with a
    record: forewarnings, hints, and the calls that have become owed.
    """

    encoding: str
    runs: int
    model_calls: int
    added: float
    most_added: int
    not_cacheable: float
    slice: float
    notes: float
    new_refusals: float
    cacheable: float
    earlier_refusals: float
    earlier_news: float
    earlier_notes: float
    descriptions: float
    generated_tool: float
    system_prompt: float
    billed: Billed | None
    policy: NotRequired[Saving]


def tokenizer() -> Count:
    try:
        import tiktoken
    except ImportError:
        raise NoTokenizer('this needs tiktoken: pip install "fpf-langgraph[tiktoken]"') from None
    try:
        encoding = tiktoken.get_encoding(ENCODING)
    except (OSError, ValueError) as error:
        raise NoTokenizer(
            f"tiktoken could not load its {ENCODING} table ({type(error).__name__}). It downloads "
            "the table once; offline, set TIKTOKEN_CACHE_DIR to a folder that holds it"
        ) from None
    # Slices and system prompts repeat from turn to turn and from run to run.
    return lru_cache(maxsize=256)(lambda text: len(encoding.encode_ordinary(text)))


def count_tokens(
    runs: Iterable[Run],
    replayer: Replayer,
    count: Count,
    form: str = "changes",
    policy: tuple[str, str] | None = None,
) -> TokenReport:
    """Count the runs of a `detailed` replayer. Raises `ValueError` for those of an audit log.

    Refusals and news stay in the history, so they are paid for on every later call: at full price
    on the first, and from the prompt cache after that. The result that a refusal replaces is not
    deducted. `form` is a value of the guard's `slice` keyword. `policy` is a written policy, whole
    and as it would stay in the prompt.
    """
    standing = _standing(replayer, count, form)
    total: Counter[str] = Counter()
    run_count = calls = most = prompts = conversation = 0
    usages = []
    for run in runs:
        if run.audited:
            raise ValueError("an audit log does not show the model's calls: give transcripts")
        run_count += 1
        calls += len(run.turns)
        prompts += count(run.system_prompt) * len(run.turns)
        conversation += sum(_history(run, count)) if policy else 0
        usages += [turn.usage for turn in run.turns if turn.usage]
        for parts in _changing(run, count, form):
            total.update(parts | standing)
            most = max(most, sum((parts | standing).values()))
    billed = None
    if usages:
        sent, cached, output = (_mean(sum(part), len(usages)) for part in zip(*usages, strict=True))
        billed = Billed(model_calls=len(usages), input=sent, cached_input=cached, output=output)
    new = total["slice"] + total["notes"] + total["new_refusals"]
    report = TokenReport(
        encoding=ENCODING,
        runs=run_count,
        model_calls=calls,
        added=_mean(total.total(), calls),
        most_added=most,
        not_cacheable=_mean(new, calls),
        slice=_mean(total["slice"], calls),
        notes=_mean(total["notes"], calls),
        new_refusals=_mean(total["new_refusals"], calls),
        cacheable=_mean(total.total() - new, calls),
        earlier_refusals=_mean(total["earlier_refusals"], calls),
        earlier_news=_mean(total["earlier_news"], calls),
        earlier_notes=_mean(total["earlier_notes"], calls),
        descriptions=_mean(total["descriptions"], calls),
        generated_tool=_mean(total["generated_tool"], calls),
        system_prompt=_mean(prompts, calls),
        billed=billed,
    )
    if policy:
        whole, kept = map(count, policy)
        before = whole * calls + conversation
        after = kept * calls + conversation + total.total()
        report["policy"] = Saving(
            whole=whole,
            kept=kept,
            conversation=_mean(conversation, calls),
            before=_mean(before, calls),
            after=_mean(after, calls),
            saved=_mean(before - after, calls),
            saved_per_run=_mean(before - after, run_count),
        )
    return report


def _history(run: Run, count: Count) -> Iterator[int]:
    """Yield the size of the conversation that each model call reads, without the system prompt."""
    size = 0
    for turn in run.turns:
        size += count(turn.heard)
        yield size
        size += count(turn.said)
        for call in turn.calls:
            size += count(call.decision["tool"] + compact(call.decision["args"]))
            size += count(call.result or "")


def _standing(replayer: Replayer, count: Count, form: str) -> dict[str, int]:
    """The parts that every call has."""
    program = replayer.engine._program
    described = {*program.moves_by_tool, MOVE_TOOL} if form == "changes" else ()
    return {
        "descriptions": sum(count(prerequisites_of(program, tool)) for tool in described),
        "generated_tool": count(compact(replayer.move_tool)) if replayer.move_tool else 0,
    }


def _changing(run: Run, count: Count, form: str) -> Iterator[dict[str, int]]:
    """Yield the other parts for each call of a run. Each is new once, and earlier from then on."""
    refusals = notes = 0
    earlier: Counter[str] = Counter()
    for turn in run.turns:
        news = count(turn.news) if form == "changes" else 0
        yield {"slice": news, "notes": notes, "new_refusals": refusals, **earlier}
        earlier.update(earlier_news=news, earlier_notes=notes, earlier_refusals=refusals)
        said = [call.said for call in turn.calls]
        refusals = sum(count(each.advice) for each in said)
        notes = sum(count(news_text([each.notes])) for each in said if each.notes)


def _mean(total: int, count: int) -> float:
    return round(total / count, 1) if count else 0.0
