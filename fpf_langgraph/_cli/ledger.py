"""`fpf ledger`: look after a ledger from outside the application."""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from datetime import UTC

import click

from fpf_core._seam.values import parse_duration, printable, quoted
from fpf_langgraph._cli import BadInput
from fpf_langgraph._ledger import Ledger, LedgerEntry, LedgerError
from fpf_langgraph._ledger.queue import Job
from fpf_langgraph._ledger.sql import from_url

_by = click.option("--by", metavar="NAME", help="Who you are, for the audit trail.")


@click.group("ledger")
def command() -> None:
    """Settle calls whose outcome is unknown, stop moves, prune, and erase threads.

    URL is sqlite:///relative/path, sqlite:////absolute/path or postgresql://...
    """


@command.command()
@click.argument("url")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each call.")
def unknown(url: str, as_json: bool) -> None:
    """List the calls that may or may not have had their effect."""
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
@_by
def settle(
    url: str, key: str, ran: bool, not_ran: bool, result: str | None, by: str | None
) -> None:
    """Say what became of the unknown call KEY. This cannot be undone."""
    if ran == not_ran:
        raise BadInput("say either --ran or --not-ran")
    with existing_ledger(url) as ledger:
        ledger.settle(key, result, ran=ran, by=by)
    click.echo("Settled: it ran." if ran else "Settled: it did not run.")


@command.command()
@click.argument("url")
@click.option("--older-than", required=True, metavar="DURATION", help="Such as 12h, 90d or 2w.")
@click.option("--trail", is_flag=True, help="Also forget the audit trail of idle threads.")
def prune(url: str, older_than: str, trail: bool) -> None:
    """Drop old calls' arguments and results, and idle threads' evidence.

    What stops a repeat stays, as do each thread's position and spending, and open requests.
    """
    try:
        age = parse_duration(older_than)
    except ValueError as error:
        raise BadInput(f"--older-than: {error}") from error
    with existing_ledger(url) as ledger:
        click.echo(f"Pruned {_calls(ledger.prune(age, trail=trail))}.")


@command.command()
@click.argument("url")
@click.argument("thread_id", metavar="THREAD")
@_by
def forget(url: str, thread_id: str, by: str | None) -> None:
    """Erase a thread's state, calls, requests and trail. This cannot be undone.

    Delete its checkpoints too. What it took from shared budgets still counts.
    """
    with existing_ledger(url) as ledger:
        if not ledger.forget_thread(thread_id, by=by):
            raise BadInput(f"the ledger has nothing of thread {quoted(thread_id)}")
    click.echo(f"Erased thread {quoted(thread_id)}.")


@command.command()
@click.argument("url")
@click.option("--retry", "thread_id", metavar="THREAD", help="Have the queue try this one again.")
def stuck(url: str, thread_id: str | None) -> None:
    """List the threads that the approval queue is failing to resume, or has given up on."""
    with existing_ledger(url) as ledger:
        if thread_id is None:
            jobs = ledger._queue.troubled()
            click.echo("".join(map(_job_as_text, jobs)) or "No thread is stuck.\n", nl=False)
        elif ledger._queue.unpark(thread_id):
            click.echo("The queue will try it again at its next sweep.")
        else:
            raise BadInput(f"the queue has not given up on thread {quoted(thread_id)}")


@command.command()
@click.argument("url")
@click.option("--dismiss", metavar="ID", help="Take this one off the list.")
@_by
def owed(url: str, dismiss: str | None, by: str | None) -> None:
    """List the commitments that agents left open when their runs ended."""
    with existing_ledger(url) as ledger:
        if dismiss is not None:
            ledger.dismiss_commitment(dismiss, by=by)
        found = ledger.open_commitments()
    for each in found:
        lines = (
            each.id,
            f"  owed      {each.description}",
            f"  thread    {each.thread_id}",
            f"  since     {each.left_at.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC",
        )
        click.echo("\n".join(map(printable, lines)))
    if not found:
        click.echo("No commitment is open.")


@command.command()
@click.argument("url")
@click.argument("tool", required=False)
@click.option("--reason", default="", help="What the model is told.")
@_by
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


def _job_as_text(job: Job) -> str:
    task = "resume it" if job.kind == "wake" else "tell people of its request"
    status = "gave up trying" if job.is_parked else "still trying"
    lines = (
        job.thread_id,
        f"  queue     {status} to {task}",
        f"  attempts  {job.attempts}",
        f"  problem   {job.problem}",
    )
    return "".join(f"{printable(line)}\n" for line in lines)


def _calls(count: int) -> str:
    return f"{count} call{'' if count == 1 else 's'}"
