"""`fpf audit`: export a ledger's trail, and check that nobody has altered it."""

import json
from collections.abc import Iterator

import click

from fpf_core._seam.values import printable, quoted
from fpf_langgraph._cli import BadInput
from fpf_langgraph._cli.ledger import existing_ledger
from fpf_langgraph._ledger.records import Event
from fpf_langgraph._ledger.trail import FORGOTTEN, HOST_CHAIN, TRAIL_FORMAT, faults_in

_WHAT_TO_GIVE = "Give an export, or a ledger as sqlite:///path"
_LINK = {"chain": str, "number": int, "previous": str | None, "hash": str}
_NOT_PROVED = """\
This shows that no event was changed, reordered or taken from the middle of a chain. Whoever can
write to the ledger could still have rewritten a whole chain, cut off its end or deleted it: keep an
export where they cannot reach it, and give it later as --against. Nor does it show that a tool did
what it reported, or that the host named the right people."""


@click.group("audit")
def command() -> None:
    """Export and verify the trail of every ask, vote, start and result.

    URL is sqlite:///relative/path, sqlite:////absolute/path or postgresql://...
    """


@command.command()
@click.argument("url")
@click.option("--thread", "thread_id", metavar="ID", help="Only this thread's events.")
def export(url: str, thread_id: str | None) -> None:
    """Print the trail as JSON Lines, chain by chain."""
    with existing_ledger(url) as ledger:
        event = None
        for event in ledger.trail(thread_id):
            click.echo(json.dumps(event))
    if event is None:
        whose = "" if thread_id is None else f" of thread {quoted(thread_id)}"
        click.echo(f"The trail has no events{whose}.", err=True)


@command.command()
@click.argument("source", metavar="URL_OR_EXPORT")
@click.option(
    "--against", metavar="EXPORT", help="An earlier export, all of which must still hold."
)
def verify(source: str, against: str | None) -> None:
    """Check every hash and link. Exits 1 if the trail is broken. "-" is standard input."""
    count = erased = 0

    def counted() -> Iterator[Event]:
        nonlocal count, erased
        for event in _events(source):
            count += 1
            erased += (event["chain"], event.get("event")) == (HOST_CHAIN, FORGOTTEN)
            yield event

    faults = list(faults_in(counted(), _events(against) if against else ()))
    for fault in faults:
        click.echo(printable(fault))
    if faults:
        raise SystemExit(1)
    click.echo(f"{count:,} event{'s' * (count != 1)}, and no break.")
    if erased:
        click.echo(f"Threads erased with `forget`: {erased:,}. See the {FORGOTTEN} events.")
    click.echo(_NOT_PROVED)


def _events(source: str) -> Iterator[Event]:
    if "://" in source:
        with existing_ledger(source) as ledger:
            for number, event in enumerate(ledger.trail(), 1):
                yield _checked(event, f"row {number} of the trail")
    else:
        yield from _exported(source)


def _exported(source: str) -> Iterator[Event]:
    is_empty = True
    try:
        with click.open_file(source, encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):
                if line.strip():
                    is_empty = False
                    yield _checked(_parsed(line), f"{source}:{number}")
    except OSError as error:
        raise BadInput(f"{source}: cannot read it: {error.strerror}") from None
    except UnicodeError:
        raise BadInput(f"{source}: it is not UTF-8 text. {_WHAT_TO_GIVE}") from None
    if is_empty:  # as a failed export leaves it, and it would pass any check
        raise BadInput(f"{source}: it has no events")


def _parsed(line: str) -> object:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


def _checked(event: object, where: str) -> Event:
    if not isinstance(event, dict) or not all(
        key in event and isinstance(event[key], kind) for key, kind in _LINK.items()
    ):
        raise BadInput(f"{where}: this is not an event of `fpf audit export`. {_WHAT_TO_GIVE}")
    if event.get("format") != TRAIL_FORMAT:
        found = quoted(event.get("format"))
        raise BadInput(f"{where}: this release reads trail format {TRAIL_FORMAT}, not {found}")
    return event
