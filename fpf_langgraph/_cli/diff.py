"""`fpf diff`: what does this change to a map do?"""

import json
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

import click

from fpf_core._seam.authoring import Change, changes_between
from fpf_core._seam.values import compact, printable
from fpf_langgraph._cli._inputs import MAP, GivenMap
from fpf_langgraph._cli._transcripts import (
    echo,
    host_options,
    recordings_in,
    replayers_for,
    require_calls,
    tell,
)
from fpf_langgraph._replay.comparison import Comparison, Difference
from fpf_langgraph._replay.reading import judged_under_each
from fpf_langgraph._replay.runs import verdict_of
from fpf_langgraph._replay.summary import Gaps, counted


@click.command("diff")
@click.argument("old", type=MAP)
@click.argument("new", type=MAP)
@click.argument("file", metavar="[TRANSCRIPTS]", type=click.File("rb"), required=False)
@host_options
@click.option(
    "--json",
    "as_json",
    is_flag=True,
    help="Print one line of JSON for each call that gets another verdict. "
    "With no TRANSCRIPTS, print one for each change in the rules.",
)
def command(
    old: GivenMap, new: GivenMap, file: BinaryIO | None, as_json: bool, **host: Any
) -> None:
    """Show what changed between two maps, and for which recorded calls.

    TRANSCRIPTS is read as by `fpf replay`, so it may be an audit log. Each call in it is judged
    under OLD and under NEW. No tool or model is called.
    """
    before, after = replayers_for([old.rules, new.rules], detailed=False, **host)
    changes = list(changes_between(old.rules, new.rules))
    if not as_json:
        echo(_change_lines(changes))
    elif file is None:
        echo(json.dumps(change._asdict()) for change in changes)
    if file is None:
        return
    comparison, gaps = Comparison(), Gaps()
    for recording in recordings_in(file):
        under_old, under_new = judged_under_each(recording, [before, after])
        gaps.add(under_new)
        differences = comparison.add(under_old, under_new)
        if as_json and not echo(map(_row, differences)):
            return
    tell(file, [*gaps.notes(), *comparison.notes()])
    require_calls(file, gaps)
    if not as_json:
        echo(["", *comparison.lines()])


def _change_lines(changes: Sequence[Change]) -> Iterator[str]:
    yield f"{counted(len(changes), 'change')} in the rules" if changes else "The rules are the same"
    for kind, path, old, new in changes:
        yield f"  {kind} {printable('.'.join(path))}"
        if kind != "added":
            yield from (f"    - {line}" for line in _value_lines(old))
        if kind != "removed":
            yield from (f"    + {line}" for line in _value_lines(new))


def _value_lines(value: Any) -> list[str]:
    if isinstance(value, dict):
        return [f"{printable(key)}: {_shown(item)}" for key, item in value.items()]
    return [_shown(value)]


def _shown(value: Any) -> str:
    return printable(" ".join(value.split())) if isinstance(value, str) else compact(value)


def _row(difference: Difference) -> str:
    run, call, old, new = difference
    row = {"run": run, "call": call, "tool": new["tool"]}
    return json.dumps(row | {"old": verdict_of(old), "new": verdict_of(new)})
