"""What the commands that read recorded runs share: their arguments, and reading the file."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import click

from fpf_core import SemanticMap
from fpf_core._seam.values import parsed, quoted
from fpf_langgraph._cli import BadInput
from fpf_langgraph._cli._inputs import MAP, constants_in, constants_option
from fpf_langgraph._replay.judging import Host, Replayer
from fpf_langgraph._replay.reading import Recording, read_recordings, run_of
from fpf_langgraph._replay.records import BadRecord
from fpf_langgraph._replay.runs import Run
from fpf_langgraph._replay.summary import Gaps, counted

PROGRESS_SECONDS = 2.0

_Command = TypeVar("_Command", bound=Callable[..., Any])


def _time(_context: click.Context, _option: click.Parameter, text: str | None) -> datetime:
    if text is None:
        return datetime.now(UTC)
    try:
        given = datetime.fromisoformat(text.strip().upper())
        return given.astimezone(UTC) if given.tzinfo else given.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        example = "2024-05-15T15:00:00Z"
        raise click.BadParameter(f"{quoted(text)} is not an ISO 8601 time like {example}") from None


def replay_inputs(command: _Command) -> _Command:
    """Gives a command `given`, `file`, and the keywords of `replayer_for`."""
    given = click.argument("given", metavar="MAP", type=MAP)
    file = click.argument("file", metavar="TRANSCRIPTS", type=click.File("rb"))
    return given(file(host_options(command)))


def host_options(command: _Command) -> _Command:
    parameters = [
        click.option(
            "--now",
            metavar="TIME",
            callback=_time,
            help="When the runs took place, in ISO 8601; UTC if it has no zone. Default: now.",
        ),
        click.option("--actor", metavar="ID", help="Who the agent acted for."),
        click.option(
            "--role", "roles", metavar="ID", multiple=True, help="A role of the actor. Repeatable."
        ),
        click.option(
            "--evidence",
            metavar="ID[=JSON]",
            multiple=True,
            help="Evidence from the host or a person, held on every turn. Repeatable.",
        ),
        constants_option,
    ]
    for parameter in reversed(parameters):
        command = parameter(command)
    return command


def replayer_for(semantic_map: SemanticMap, **options: Any) -> Replayer:
    return replayers_for([semantic_map], **options)[0]


def replayers_for(
    maps: Sequence[SemanticMap],
    *,
    detailed: bool,
    now: datetime,
    actor: str | None,
    roles: tuple[str, ...],
    evidence: tuple[str, ...],
    constants: str | None,
) -> list[Replayer]:
    """A role, evidence or constant need be known to only one of the maps."""
    pairs = (entry.partition("=") for entry in evidence)
    held = {name: parsed(value) if given else None for name, given, value in pairs}
    host = Host(now, actor, roles, held, constants_in(constants, *maps))
    for kind, problem in host.faults(*maps):
        raise BadInput(f"--{kind}: {problem}")
    try:
        return [Replayer(rules, host, detailed=detailed) for rules in maps]
    except ValueError as error:
        raise BadInput(f"--evidence: {error}") from None


def recordings_in(file: BinaryIO) -> Iterator[Recording]:
    """With progress on stderr, once reading takes long enough to wonder."""
    on_terminal, shown, due = sys.stderr.isatty(), False, time.monotonic() + PROGRESS_SECONDS
    try:
        for count, recording in enumerate(read_recordings(file), 1):
            yield recording
            if time.monotonic() >= due:
                shown, due = True, time.monotonic() + PROGRESS_SECONDS
                line = f"{counted(count, 'run')} replayed{_share_read(file)}"
                click.echo(f"{line}\r" if on_terminal else line, err=True, nl=not on_terminal)
    except BadRecord as error:
        raise BadInput(f"{name_of(file)}:{error.line}: {error}") from None
    finally:
        if shown and on_terminal:
            click.echo("\x1b[K", err=True, nl=False)


def runs_in(file: BinaryIO, replayer: Replayer, gaps: Gaps | None = None) -> Iterator[Run]:
    """The file's runs, and then on stderr what was left out of them."""
    gaps = gaps or Gaps()
    for recording in recordings_in(file):
        run = run_of(recording, replayer)
        gaps.add(run)
        yield run
    tell(file, gaps.notes())


def echo(lines: Iterable[str]) -> bool:
    """False if the reader has gone, as `head` does once it has enough."""
    try:
        click.echo("".join(f"{line}\n" for line in lines), nl=False)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes at exit
        return False
    return True


def tell(file: BinaryIO, notes: Iterable[str]) -> None:
    for note in notes:
        click.echo(f"{name_of(file)}: {note}", err=True)


def require_calls(file: BinaryIO, gaps: Gaps) -> None:
    fault = gaps.fault()
    if fault:
        raise BadInput(f"{name_of(file)}: {fault}")


def name_of(file: BinaryIO) -> str:
    return click.format_filename(str(getattr(file, "name", "<stdin>")))


def _share_read(file: BinaryIO) -> str:
    path = Path(name_of(file))
    share = file.tell() / path.stat().st_size if path.is_file() else 1
    return f", {share:.0%} of the file" if share < 1 else ""  # plain JSON is read all at once
