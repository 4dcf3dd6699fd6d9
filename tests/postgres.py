"""A throw-away Postgres on loopback, for tests and benchmarks.

with PostgresServer() as server:
    url = server.new_database()
"""

import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

_START_SECONDS = 60


class PostgresMissing(RuntimeError):
    """The server's programs are not installed."""


def _find_programs():
    debian = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    newest = max(debian, key=lambda path: float(path.parts[-3]), default=None)
    initdb = newest or shutil.which("initdb")
    if initdb:
        return Path(initdb).resolve().parent
    raise PostgresMissing("Postgres is not installed (apt-get install postgresql)")


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _unprivileged():
    """Postgres refuses to run as root."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


class PostgresServer:
    """Does not flush to disk, so it outlives its own restart but not the machine's."""

    def __init__(self):
        self._programs = _find_programs()
        self._account = _unprivileged()
        self._process = None
        self.password = secrets.token_hex(12)
        self.port = _free_port()

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="fpf-postgres-"))
        try:
            (self._folder / "password").write_text(self.password)
            if self._account:
                for path in (self._folder, self._folder / "password"):
                    os.chown(path, self._account["user"], self._account["group"])
            self._run(
                "initdb",
                *("--pgdata=data", "--username=fpf", "--pwfile=password", "--auth=scram-sha-256"),
                *("--encoding=UTF8", "--locale=C", "--no-sync"),
            )
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self._folder)

    def url(self, database):
        return f"postgresql://fpf:{self.password}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        """Make an empty database, and give its URL."""
        name = f"test_{secrets.token_hex(6)}"
        self._run("createdb", f"--maintenance-db={self.url('postgres')}", name)
        return self.url(name)

    def start(self):
        log = self._folder / "log"
        with log.open("a") as output:
            self._process = subprocess.Popen(
                [
                    *(self._programs / "postgres", "-D", "data", "-F", "-k", ""),
                    *("-h", "127.0.0.1", "-p", str(self.port)),
                ],
                cwd=self._folder,
                stdout=output,
                stderr=output,
                **self._account,
            )
        deadline = time.monotonic() + _START_SECONDS
        probe = [self._programs / "pg_isready", "--quiet", f"--dbname={self.url('postgres')}"]
        while subprocess.call(probe):
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"Postgres did not start:\n{log.read_text()}")
            time.sleep(0.05)

    def stop(self):
        if self._process:
            self._process.send_signal(signal.SIGINT)  # a fast shutdown, which drops its clients
            self._process.wait()
            self._process = None

    def _run(self, program, *arguments):
        done = subprocess.run(
            [self._programs / program, *arguments],
            cwd=self._folder,
            capture_output=True,
            text=True,
            **self._account,
        )
        if done.returncode:
            raise RuntimeError(f"{program} failed:\n{done.stderr}")
