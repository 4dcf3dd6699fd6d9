"""`fpf diagram`: a picture of a map."""

import click

from fpf_langgraph._cli._inputs import MAP, GivenMap


@click.command("diagram")
@click.argument("given", metavar="MAP", type=MAP)
@click.option("--markdown", is_flag=True, help="Wrap it in a fence, for a Markdown page.")
def command(given: GivenMap, markdown: bool) -> None:
    """Draw a map as a Mermaid flowchart.

    It shows MAP's contexts, states, moves, locks, safe alternatives and bridges.
    """
    text = given.rules._repr_markdown_() if markdown else given.rules.to_mermaid()
    click.echo(text.encode())  # Mermaid reads UTF-8, whatever the terminal's encoding
