"""`fpf tokens`: what does the guard add to each model call?"""

import json
from collections.abc import Iterator
from typing import Any, BinaryIO

import click

from fpf_core._seam.authoring import Policy
from fpf_langgraph._cli import BadInput
from fpf_langgraph._cli._inputs import POLICY, GivenMap
from fpf_langgraph._cli._transcripts import name_of, replay_inputs, replayer_for, runs_in
from fpf_langgraph._replay.summary import counted
from fpf_langgraph._replay.tokens import NoTokenizer, Saving, TokenReport, count_tokens, tokenizer

_METHOD = """\
Every assistant message is one model call. What the guard says counts on every later call of
its run, and the result that a refusal would replace is not deducted. Only text is counted,
not the tools' schemas or the few tokens with which a provider frames each message."""


@click.command("tokens")
@replay_inputs
@click.option(
    "--slice",
    "form",
    type=click.Choice(["changes", "none"]),
    default="changes",
    show_default=True,
    help="Count for this value of the guard's `slice` keyword.",
)
@click.option(
    "--policy",
    type=POLICY,
    help="The written policy. Count the saving if the prompt keeps only what `fpf prompt` prints.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the figures as one JSON object.")
def command(
    given: GivenMap, file: BinaryIO, form: str, policy: Policy | None, as_json: bool, **host: Any
) -> None:
    """Count the tokens that the guard adds to each model call.

    TRANSCRIPTS is read as by `fpf replay`. Counts are by tiktoken's o200k_base.
    """
    replayer = replayer_for(given.rules, detailed=True, **host)
    texts = (policy.text, policy.prompt(given.rules)) if policy else None
    try:
        report = count_tokens(runs_in(file, replayer), replayer, tokenizer(), form, texts)
    except NoTokenizer as error:
        raise BadInput(str(error)) from None
    except ValueError as error:
        raise BadInput(f"{name_of(file)}: {error}") from None
    click.echo(json.dumps(report) if as_json else "\n".join(_table(report)))
    if not report["model_calls"]:
        click.echo(f"{name_of(file)}: no assistant message was recognised", err=True)


def _table(report: TokenReport) -> Iterator[str]:
    calls, runs = counted(report["model_calls"], "model call"), counted(report["runs"], "run")
    yield f"Mean tokens for each of {calls} in {runs}, by {report['encoding']}"
    yield ""
    yield _row("Added by the guard", report["added"]) + f"  (at most {report['most_added']:,})"
    yield _row("  not cacheable", report["not_cacheable"])
    yield _row("    news", report["slice"])
    yield _row("    forewarnings and hints", report["notes"])
    yield _row("    new refusals", report["new_refusals"])
    yield _row("  cacheable", report["cacheable"])
    yield _row("    earlier refusals", report["earlier_refusals"])
    yield _row("    earlier news", report["earlier_news"])
    yield _row("    earlier forewarnings, hints", report["earlier_notes"])
    yield _row("    what tools need first", report["descriptions"])
    yield _row("    the generated tool", report["generated_tool"])
    yield ""
    yield _row("The transcripts' system prompt", report["system_prompt"])
    billed = report["billed"]
    if billed:
        of_calls = f"  (from {counted(billed['model_calls'], 'call')})"
        yield _row("Billed input", billed["input"]) + of_calls
        yield _row("  read from the cache", billed["cached_input"])
        yield _row("Billed output", billed["output"])
    else:
        yield "The transcripts hold no billed usage."
    if "policy" in report:
        yield from _saving(report["policy"])
    yield ""
    yield _METHOD


def _saving(saving: Saving) -> Iterator[str]:
    yield ""
    yield _row("With the policy in the prompt", saving["before"])
    yield _row("  the policy", saving["whole"])
    yield _row("  the conversation", saving["conversation"])
    yield _row("With the map in its place", saving["after"])
    yield _row("  what stays of the policy", saving["kept"])
    share = saving["saved"] / saving["before"] if saving["before"] else 0
    in_all = f"  ({share:.0%}; {saving['saved_per_run']:,.0f} for each run)"
    yield _row("Saved", saving["saved"]) + in_all


def _row(label: str, tokens: float) -> str:
    return f"{label:<31}{tokens:>9,.1f}"
