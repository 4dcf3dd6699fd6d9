"""Counts what the guard would add to each model call of recorded runs."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import TypedDict

from fpf_core import Outcome, OutcomeKind
from fpf_core._base.json import compact
from fpf_langgraph._replay.judging import Replayer
from fpf_langgraph._replay.runs import Run, Turn
from fpf_langgraph._runtime.wording import refusal_text, slice_text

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


class TokenReport(TypedDict):
    """Tokens are means for each model call. `added` is `cacheable` plus `not_cacheable`."""

    encoding: str
    runs: int
    model_calls: int
    added: float
    most_added: int
    not_cacheable: float
    slice: float
    new_refusals: float
    cacheable: float
    earlier_refusals: float
    generated_tool: float
    system_prompt: float
    billed: Billed | None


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


def count_tokens(runs: Iterable[Run], replayer: Replayer, count: Count) -> TokenReport:
    """Count the runs of a `detailed` replayer. Raises `ValueError` for those of an audit log.

    A refusal stays in the history, so it is paid for on every later call: at full price on the
    first, and from the prompt cache after that. The result that it replaces is not deducted.
    """
    tool = count(compact(replayer.move_tool)) if replayer.move_tool else 0
    run_count = calls = most = slices = new = earlier = prompts = 0
    usages = []
    for run in runs:
        if run.audited:
            raise ValueError("an audit log does not show the model's calls: give transcripts")
        run_count += 1
        just_refused = refused_before = 0
        for turn in run.turns:
            assert turn.slice is not None
            shown = count(slice_text(turn.slice))
            calls += 1
            slices += shown
            new += just_refused
            earlier += refused_before
            prompts += count(run.system_prompt)
            most = max(most, shown + just_refused + refused_before + tool)
            refused_before += just_refused
            just_refused = sum(map(count, _refusals(turn)))
            if turn.usage:
                usages.append(turn.usage)
    billed = None
    if usages:
        sent, cached, output = (_mean(sum(part), len(usages)) for part in zip(*usages, strict=True))
        billed = Billed(model_calls=len(usages), input=sent, cached_input=cached, output=output)
    return TokenReport(
        encoding=ENCODING,
        runs=run_count,
        model_calls=calls,
        added=_mean(slices + new + earlier + tool * calls, calls),
        most_added=most,
        not_cacheable=_mean(slices + new, calls),
        slice=_mean(slices, calls),
        new_refusals=_mean(new, calls),
        cacheable=_mean(earlier + tool * calls, calls),
        earlier_refusals=_mean(earlier, calls),
        generated_tool=_mean(tool * calls, calls),
        system_prompt=_mean(prompts, calls),
        billed=billed,
    )


def _refusals(turn: Turn) -> list[str]:
    refused = [call.decision for call in turn.calls if not call.decision["legal"]]
    return [refusal_text(Outcome(OutcomeKind(d["outcome"]), d["reason"])) for d in refused]


def _mean(total: int, count: int) -> float:
    return round(total / count, 1) if count else 0.0
