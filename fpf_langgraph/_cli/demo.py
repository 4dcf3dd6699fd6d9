"""`fpf demo`: watch the guard at work."""

import click

from fpf_core._base.errors import printable
from fpf_langgraph._cli import BadInput


@click.command()
@click.option(
    "--answer",
    type=click.Choice(["approve", "reject"], case_sensitive=False),
    help="Give this answer to the guard's question, and run unattended.",
)
@click.option(
    "--model",
    metavar="PROVIDER:NAME",
    help="Use a live model. Needs the langchain extra, the provider's package and its key.",
)
def command(answer: str | None, model: str | None) -> None:
    """Watch a guarded agent clean up a temporary SQLite database.

    The agent tries a delete, is refused, previews, and waits for your answer. After a no it
    archives instead. The model is scripted unless you give --model.
    """
    if model is not None and not all(model.partition(":")):
        raise BadInput(f"--model expects PROVIDER:NAME, such as openai:gpt-4o, not {model!r}")

    from fpf_langgraph._demo.models import ModelError
    from fpf_langgraph._demo.story import play

    try:
        play(model, answer)
    except ModelError as error:
        raise BadInput(printable(str(error))) from None
