"""`fpf test`: unit tests for a map."""

from collections.abc import Sequence
from pathlib import Path

import click

from fpf_core import ThinkingMapTraversal
from fpf_core._seam.authoring import run_scenarios, scenario_report
from fpf_langgraph._cli import BadInput
from fpf_langgraph._cli._inputs import MAP, GivenMap, constants_in, constants_option

_SUFFIXES = (".yaml", ".yml", ".json")


@click.command()
@click.argument("given", metavar="MAP", type=MAP)
@click.argument(
    "paths", metavar="SCENARIO...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@constants_option
@click.option("-v", "--verbose", is_flag=True, help="Show every step and its outcome.")
@click.pass_context
def command(
    ctx: click.Context, given: GivenMap, paths: Sequence[Path], constants: str | None, verbose: bool
) -> None:
    """Run scenario files against a map, with no model.

    A SCENARIO is a file, or a folder of them. Shows each scenario's first difference, and the
    moves and checks that none exercised. Exits 0 if all pass, 1 on a difference, 2 on bad input.
    """
    engine = ThinkingMapTraversal(given.rules, constants=constants_in(constants, given.rules))
    origin = given.rules._document
    inputs = [*(origin.files if origin else ()), constants]
    others = {Path(file).resolve() for file in inputs if file}
    files = dict.fromkeys(file for path in paths for file in _files(path, others))
    runs = run_scenarios(engine, files)
    click.echo(scenario_report(engine._program, runs, verbose=verbose))
    ctx.exit(1 if any(run.difference for run in runs) else 0)


def _files(path: Path, others: set[Path]) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = [
        file
        for file in sorted(path.rglob("*"))
        if file.suffix.lower() in _SUFFIXES
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
        and file.resolve() not in others
    ]
    if not found:
        raise BadInput(f"{path} holds no scenario: no file there ends in {', '.join(_SUFFIXES)}")
    return found
