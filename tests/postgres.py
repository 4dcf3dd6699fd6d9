"""A throw-away Postgres on loopback, for tests and benchmarks.

with PostgresServer() as server:
    url = server.new_database()
    with Relay(url, latency=0.005) as relay:
        PostgresLedger(relay.url).unknown()
        print(relay.round_trips)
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
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Lock, Thread
from urllib.parse import urlsplit

_START_SECONDS = 60
_READY = b"Z\0\0\0\5"  # the server's ReadyForQuery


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


def _at_port(url, port):
    return url.replace(f":{urlsplit(url).port}/", f":{port}/")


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

    def new_database(self, encoding=None):
        """Make an empty database, and give its URL."""
        name = f"test_{secrets.token_hex(6)}"
        options = ("--template=template0", f"--encoding={encoding}") if encoding else ()
        self._run("createdb", f"--maintenance-db={self.url('postgres')}", *options, name)
        return self.url(name)

    def drop_database(self, url):
        """Its files go far more quickly now than once they have reached the disk."""
        name = urlsplit(url).path.lstrip("/")
        self._run("dropdb", f"--maintenance-db={self.url('postgres')}", "--force", name)

    @contextmanager
    def pgbouncer(self, url):
        """Put PgBouncer in transaction mode before a database, and give the URL through it."""
        program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
        if program is None:
            raise PostgresMissing("PgBouncer is not installed (apt-get install pgbouncer)")
        port = _free_port()
        (self._folder / "users").write_text(f'"fpf" "{self.password}"\n')
        (self._folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = scram-sha-256\nauth_file = users\n"
            "pool_mode = transaction\ndefault_pool_size = 2\n"
        )
        pooled = _at_port(url, port)
        process = self._serve([program, "pgbouncer.ini"], pooled)
        try:
            yield pooled
        finally:
            process.terminate()
            process.wait()

    def start(self):
        command = [self._programs / "postgres", "-D", "data", "-F", "-k", ""]
        address = ["-h", "127.0.0.1", "-p", str(self.port)]
        self._process = self._serve([*command, *address], self.url("postgres"))

    def stop(self):
        if self._process:
            self._process.send_signal(signal.SIGINT)  # a fast shutdown, which drops its clients
            self._process.wait()
            self._process = None

    def _serve(self, command, url):
        log = self._folder / "log"
        with log.open("a") as output:
            process = subprocess.Popen(
                command, cwd=self._folder, stdout=output, stderr=output, **self._account
            )
        deadline = time.monotonic() + _START_SECONDS
        while subprocess.call([self._programs / "pg_isready", "--quiet", f"--dbname={url}"]):
            if process.poll() is not None or time.monotonic() > deadline:
                process.kill()
                raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()}")
            time.sleep(0.05)
        return process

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


class Relay:
    """Stands between a client and one of these servers, as a network does.

    It adds `latency` seconds to each round trip, and counts them: a round trip is all that a client
    sends before it next hears something, once it has logged in. `on_send(data)` sees each packet
    from a client, and may give a fault: "lose request" and "lose reply" cut the connection, and
    "hang" leaves it silent.
    """

    def __init__(self, url, *, latency=0, on_send=None):
        self.latency, self.on_send, self.round_trips = latency, on_send, 0
        self._port, self._lock, self._sockets = urlsplit(url).port, Lock(), []
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
        in_the_clear = f"{'&' if '?' in url else '?'}sslmode=disable&gssencmode=disable"
        self.url = _at_port(url, self._listener.getsockname()[1]) + in_the_clear

    def __enter__(self):
        Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *error):
        _hang_up(self._listener)
        self.cut()

    def cut(self):
        """Drop every connection that is open."""
        while self._sockets:
            _hang_up(self._sockets.pop())

    def _accept(self):
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                Thread(target=self._carry, args=(client,), daemon=True).start()

    def _carry(self, client):
        with client, suppress(OSError):
            server = socket.create_connection(("127.0.0.1", self._port))
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._sockets.append(end)
            line = _Line(client, server)
            for half in (line.deliver_requests, line.deliver_replies):
                Thread(target=half, daemon=True).start()
            try:
                self._listen(line)
            finally:
                line.requests.put((0, None))

    def _listen(self, line):
        while data := line.client.recv(1 << 16):
            if line.has_heard:
                line.has_heard = False
                with self._lock:
                    self.round_trips += 1
            line.fault = line.fault or (self.on_send and self.on_send(data))
            if line.fault == "lose request":
                return
            if line.fault != "hang":
                line.requests.put((time.monotonic() + self.latency, data))


class _Line:
    """One connection through a relay. Packets are late, and do not wait for each other."""

    def __init__(self, client, server):
        self.client, self.server, self.requests = client, server, SimpleQueue()
        self.is_logged_in, self.has_heard, self.fault = False, False, None

    def deliver_requests(self):
        with suppress(OSError):
            while (packet := self.requests.get())[1]:
                time.sleep(max(0, packet[0] - time.monotonic()))
                self.server.sendall(packet[1])
        _hang_up(self.server)

    def deliver_replies(self):
        with suppress(OSError):
            while (data := self.server.recv(1 << 16)) and self.fault != "lose reply":
                self.has_heard = self.is_logged_in = self.is_logged_in or _READY in data
                self.client.sendall(data)
        _hang_up(self.client)


def _hang_up(end):
    with end, suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
