"""`fpf schema`: the map file's JSON Schema."""

import json

import click

from fpf_core._seam.authoring import map_schema


@click.command()
def command() -> None:
    """Print the JSON Schema of the map file, for editors."""
    click.echo(json.dumps(map_schema(), indent=2))
