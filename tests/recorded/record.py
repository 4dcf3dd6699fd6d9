"""Records the cassettes again: `python -m tests.recorded.record`. See cassettes/README.md."""

import os
import re
import shutil
import traceback
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from tests.recorded.cassettes import FOLDER, ROUTES, TAKES, Endpoint, recording, replaying

LOCAL_PATH = re.compile(r"/(home|Users|root|tmp|var|opt|mnt)/|\.gguf|\b[A-Z]:\\\\")
_SHORTEST_KEY = 8  # a local server takes any word, which a model may well say too


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(map(str, TAKES))), metavar="[NAME]...")
@click.option("--folder", default=FOLDER, type=click.Path(True, file_okay=False, path_type=Path))
def command(names, folder):
    """Record the named cassettes, or all. None is replaced unless every one passes and replays."""
    endpoints = {api: endpoint for api in ROUTES if (endpoint := _endpoint(api))}
    takes = [take for take in TAKES if (str(take) in names if names else take.api in endpoints)]
    lacking = {take.api for take in takes or TAKES} - endpoints.keys()
    if lacking:
        raise click.UsageError(f"set {' or '.join(_variable(a, 'URL') for a in sorted(lacking))}")
    with TemporaryDirectory() as scratch:
        for take in takes:
            click.echo(f"recording {take}")
            _record(take, endpoints[take.api], Path(scratch))
        for take in takes:
            shutil.copyfile(take.path(Path(scratch)), take.path(folder))
    click.echo(f"Recorded {len(takes)} of {len(TAKES)}. Name the model in cassettes/README.md.")


def _variable(api, part):
    return f"CASSETTE_{api.upper()}_{part}"


def _endpoint(api):
    url, model, key = (os.environ.get(_variable(api, part)) for part in ("URL", "MODEL", "KEY"))
    if url and not model:
        raise click.UsageError(f"set {_variable(api, 'MODEL')}")
    return Endpoint(url, model, key or "no-key") if url else None


def _record(take, endpoint, folder):
    with recording(take, endpoint, folder) as agent:
        try:
            take.scenario(agent)
        except Exception as error:
            said = "\n".join(message.pretty_repr() for message in agent.messages)
            raise _failure(take, f"{_explained(error)}\n{said}") from error
    text = take.path(folder).read_text()
    if len(endpoint.key) >= _SHORTEST_KEY and endpoint.key in text:
        raise _failure(take, "the server echoed the key")
    if LOCAL_PATH.search(text):
        raise _failure(take, "the server echoed a local path; serve the model under an alias")
    with replaying(take, take.way, folder) as agent:
        take.scenario(agent)


def _explained(error):
    if isinstance(error, AssertionError) and not error.args:  # only pytest explains a bare assert
        return f"the model took another path: {traceback.extract_tb(error.__traceback__)[-1].line}"
    return f"{type(error).__name__}: {error}"


def _failure(take, problem):
    return click.ClickException(f"{take}: {problem}\nNo cassette was changed.")


if __name__ == "__main__":
    command()
