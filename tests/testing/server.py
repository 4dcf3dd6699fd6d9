"""An HTTP server on loopback that gives prepared replies in order."""

from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from types import SimpleNamespace
from typing import NamedTuple


class Reply(NamedTuple):
    body: bytes
    headers: dict | None = None
    status: int = 200


@contextmanager
def serving(replies):
    replies, requests = iter(replies), []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            requests.append(SimpleNamespace(path=self.path, headers=dict(self.headers), body=body))
            reply = next(replies)
            self.send_response(reply.status)
            for header in ({"content-type": "application/json"} | (reply.headers or {})).items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(reply.body)

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}", requests=requests)
        finally:
            server.shutdown()
