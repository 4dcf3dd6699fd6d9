"""`fpf demo`: watch the guard at work."""

import asyncio
from contextlib import suppress

import click

from fpf_core._seam.values import printable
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
    help="Use a live model. Needs the langchain extra, the provider's package and any key.",
)
@click.option(
    "--base-url",
    metavar="URL",
    help="Where the live model is served, such as http://127.0.0.1:8080/v1 for openai:NAME.",
)
@click.option("--inbox", is_flag=True, help="Show a two-person approval in the browser instead.")
def command(answer: str | None, model: str | None, base_url: str | None, inbox: bool) -> None:
    """Watch a guarded agent clean up a temporary SQLite database.

    The agent tries a delete, is refused, previews, and waits for your answer. After a no it
    archives instead. The model is scripted unless you give --model.
    """
    if inbox:
        if answer or model or base_url:
            raise BadInput("--inbox takes no other option")
        _show_the_inbox()
        return
    if model is not None and not all(model.partition(":")):
        raise BadInput(f"--model expects PROVIDER:NAME, such as openai:gpt-4o, not {model!r}")
    if base_url is not None and model is None:
        raise BadInput("--base-url needs --model, such as openai:NAME for an OpenAI-compatible one")

    from fpf_langgraph._demo.models import ModelError
    from fpf_langgraph._demo.story import play

    try:
        play(model, base_url, answer)
    except ModelError as error:
        raise BadInput(printable(str(error))) from None


def _show_the_inbox() -> None:
    from fpf_langgraph._cli.inbox import LOOPBACK, listening, require_the_extra

    require_the_extra()
    from fpf_langgraph._demo.refunds import serve_inboxes, waiting_tickets

    with listening(LOOPBACK, 0) as listener, suppress(KeyboardInterrupt):
        asyncio.run(serve_inboxes(waiting_tickets(), listener))
