"""`fpf diagram`: a picture of a map."""

import click

from fpf_core import SemanticMap


@click.command("diagram")
@click.argument("path", metavar="MAP")
@click.option("--markdown", is_flag=True, help="Wrap it in a fence, for a Markdown page.")
def command(path: str, markdown: bool) -> None:
    """Draw a map as a Mermaid flowchart.

    It shows MAP's contexts, states, moves, locks, safe alternatives and bridges.
    """
    semantic_map = SemanticMap.load(path)
    text = semantic_map._repr_markdown_() if markdown else semantic_map.to_mermaid()
    click.echo(text.encode())  # Mermaid reads UTF-8, whatever the terminal's encoding
