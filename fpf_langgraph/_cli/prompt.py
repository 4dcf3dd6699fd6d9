"""`fpf prompt`: what a model must still be told of a written policy."""

import click

from fpf_core._seam.authoring import Policy
from fpf_langgraph._cli._inputs import MAP, POLICY, GivenMap


@click.command()
@click.argument("given", metavar="MAP", type=MAP)
@click.argument("policy", metavar="POLICY", type=POLICY)
def command(given: GivenMap, policy: Policy) -> None:
    """Print what must stay in the prompt, of a written policy.

    POLICY is Markdown or plain text. A sentence is left out if MAP cites all of it, and so is a
    heading with nothing left under it. A citation that POLICY does not hold gives a warning.
    """
    for finding in policy.stale_citations(given.rules):
        click.echo(f"Warning: {finding}", err=True)
    click.echo(policy.prompt(given.rules).encode(), nl=False)
