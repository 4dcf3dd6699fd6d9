"""The `fpf` command. Each subcommand is the `command` of the module with its name."""

import warnings
from importlib import import_module
from typing import Any

import click

from fpf_core import MapError

_COMMANDS = (
    "demo",
    "init",
    "check",
    "test",
    "prompt",
    "replay",
    "diff",
    "tokens",
    "diagram",
    "schema",
    "inbox",
    "ledger",
    "audit",
    "mcp",
)


class BadInput(click.ClickException):
    """Something that the user gave cannot be used. The message names the cause."""

    exit_code = 2


class _Commands(click.Group):
    """Imports only the subcommand that runs, because LangGraph takes a second to import."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"{__name__}.{cmd_name}").command if cmd_name in _COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.showwarning = _show_warning
                return super().invoke(ctx)
        except MapError as error:
            # Bare `file:line: cause` lines, which editors can jump to.
            click.echo(error, err=True)
            ctx.exit(BadInput.exit_code)


def _show_warning(message: Warning | str, *_where: Any, **_how: Any) -> None:
    """Without the line of source that Python adds, which means nothing to a command's user."""
    click.echo(f"Warning: {message}", err=True)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="fpf-langgraph")
def main() -> None:
    """Write, check and try out the map that guards an agent's tool calls.

    Wherever a command takes MAP, give a file, or MODULE:NAME for a map built in Python.
    """
