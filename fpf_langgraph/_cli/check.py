"""`fpf check`: what is wrong with a map, before any agent runs on it."""

import json

import click

from fpf_core._seam.authoring import Policy, check_map, misfits
from fpf_core._seam.values import printable
from fpf_langgraph._cli._inputs import (
    MAP,
    POLICY,
    GivenMap,
    constants_in,
    constants_option,
    imported_tools,
)


@click.command("check")
@click.argument("given", metavar="MAP", type=MAP)
@click.option(
    "--tools",
    metavar="MODULE:TOOLS",
    help="Also hold the map to the agent's real tools and the schemas of their arguments.",
)
@click.option(
    "--policy",
    type=POLICY,
    help="Also hold the map's citations to this written policy, and list what nothing cites.",
)
@constants_option
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON for each finding.")
def command(
    given: GivenMap, tools: str | None, policy: Policy | None, constants: str | None, as_json: bool
) -> None:
    """Find a map's faults, and prove its claims.

    Explores every state that MAP can reach, taking each condition on data to be able to go either
    way. It cannot see what a tool really does (a shell tool can do anything), whether a condition
    says what you meant, or what the host does on its own.

    Exits 0 when clean, 1 with findings and 2 when the map does not load.
    """
    rules = given.rules._with_constants(constants_in(constants, given.rules))
    about_tools = None if tools is None else list(misfits(rules, imported_tools(tools)))
    report = check_map(rules, about_tools, policy.stale_citations(rules) if policy else ())
    for finding in report.findings:
        click.echo(json.dumps(finding.to_dict()) if as_json else f"{finding}\n")
    if as_json:
        for passage in policy.uncited(rules) if policy else ():
            click.echo(json.dumps(passage.to_dict()))
    else:
        if policy:
            click.echo(f"{policy.listing_of_uncited(rules)}\n")
        name = f"{given.name} with {constants}" if constants else given.name
        click.echo(printable(f"{name}: {report.summary()}"))
        click.echo("Not checked: what the tools really do, and which way conditions on data go.")
    raise SystemExit(1 if report.findings else 0)
