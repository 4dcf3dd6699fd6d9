"""`fpf ledger`: look after a ledger from outside the application."""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict

import click

from fpf_core._seam.values import parse_duration, printable
from fpf_langgraph._cli import BadInput
from fpf_langgraph._ledger import Ledger, LedgerEntry, LedgerError
from fpf_langgraph._ledger.backends import from_url


@click.group("ledger")
def command() -> None:
    """Settle calls whose outcome is unknown, stop moves, and prune.

    URL is sqlite:///relative/path, sqlite:////absolute/path or postgresql://...
    """


@command.command()
@click.argument("url")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each call.")
def unknown(url: str, as_json: bool) -> None:
    """List the calls whose worker died before it stored a result."""
    with existing_ledger(url) as ledger:
        entries = ledger.unknown()
    for entry in entries:
        click.echo(_as_json(entry) if as_json else _as_text(entry))
    if not as_json:
        click.echo(f"{_calls(len(entries))} with an unknown outcome.")


@command.command()
@click.argument("url")
@click.argument("key")
@click.option("--ran", is_flag=True, help="The call took effect.")
@click.option("--not-ran", is_flag=True, help="It took no effect; its budgets are given back.")
@click.option("--result", metavar="TEXT", help="What became of the call, for the model to read.")
def settle(url: str, key: str, ran: bool, not_ran: bool, result: str | None) -> None:
    """Say what became of the unknown call KEY. This cannot be undone."""
    if ran == not_ran:
        raise BadInput("say either --ran or --not-ran")
    with existing_ledger(url) as ledger:
        ledger.settle(key, result, ran=ran)
    click.echo("Settled: it ran." if ran else "Settled: it did not run.")


@command.command()
@click.argument("url")
@click.option("--older-than", required=True, metavar="DURATION", help="Such as 12h, 90d or 2w.")
@click.option("--trail", is_flag=True, help="Also forget the audit trail of idle threads.")
def prune(url: str, older_than: str, trail: bool) -> None:
    """Forget old finished calls, and charges that no longer count.

    A replay that reaches a forgotten call asks for it and runs it anew.
    """
    try:
        age = parse_duration(older_than)
    except ValueError as error:
        raise BadInput(f"--older-than: {error}") from error
    with existing_ledger(url) as ledger:
        click.echo(f"Forgot {_calls(ledger.prune(age, trail=trail))}.")


@command.command()
@click.argument("url")
@click.argument("tool", required=False)
@click.option("--reason", default="", help="What the model is told.")
@click.option("--by", metavar="NAME", help="Who you are, for the audit trail.")
@click.option("--lift", is_flag=True, help="Undo the stop instead.")
def stop(url: str, tool: str | None, reason: str, by: str | None, lift: bool) -> None:
    """Refuse every move, or every call of TOOL, on all workers at once."""
    with existing_ledger(url) as ledger:
        if lift:
            ledger.lift_stop(tool, by=by)
        else:
            ledger.stop(tool, reason=reason, by=by)
        _list_stops(ledger)


@command.command()
@click.argument("url")
def stops(url: str) -> None:
    """List what is stopped."""
    with existing_ledger(url) as ledger:
        _list_stops(ledger)


def _list_stops(ledger: Ledger) -> None:
    in_force = ledger.stops()
    for tool, reason in in_force.items():
        click.echo(
            printable(f"Stopped: {tool or 'every move'}" + (f" ({reason})" if reason else ""))
        )
    if not in_force:
        click.echo("Nothing is stopped.")


@contextmanager
def existing_ledger(url: str) -> Iterator[Ledger]:
    """Never make a ledger: a new one at a mistyped address would report that all is well."""
    try:
        with closing(from_url(url)) as ledger:
            ledger._prepare(create=False)
            yield ledger
    except (ImportError, LedgerError, ValueError) as error:
        raise BadInput(str(error)) from error


def _as_json(entry: LedgerEntry) -> str:
    return json.dumps(asdict(entry) | {"claimed_at": entry.claimed_at.isoformat()})


def _as_text(entry: LedgerEntry) -> str:
    lines = (
        entry.key,
        f"  call      {entry.tool} {json.dumps(entry.args, ensure_ascii=False)}",
        f"  thread    {entry.thread_id}",
        f"  approver  {entry.approver or '-'}",
        f"  claimed   {entry.claimed_at:%Y-%m-%d %H:%M:%S} UTC",
    )
    return "".join(f"{printable(line)}\n" for line in lines)


def _calls(count: int) -> str:
    return f"{count} call{'' if count == 1 else 's'}"
