"""Serves an inbox from the command line, to whoever has its token or comes through a proxy."""

import secrets
import socket
from collections.abc import Sequence
from dataclasses import dataclass, field
from ipaddress import IPv4Network, IPv6Network, ip_address
from typing import Any

import uvicorn
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send


@dataclass(frozen=True, slots=True)
class TokenGate:
    """Lets in whoever has the token. A link with it leaves a cookie, and takes it out of sight."""

    app: ASGIApp
    port: int  # a browser shares its cookies between the ports of a host
    token: str = field(default_factory=lambda: secrets.token_urlsafe(24))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self.app if scope["type"] == "lifespan" else self._app_for(Request(scope))
        await app(scope, receive, send)

    def _app_for(self, request: Request) -> ASGIApp:
        cookie = f"fpf-inbox-{self.port}"
        if request.method == "GET" and self._is_right(request.query_params.get("token", "")):
            welcome: Response = RedirectResponse(str(request.url.remove_query_params("token")), 303)
            welcome.set_cookie(cookie, self.token, httponly=True, samesite="lax")
            return welcome
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        if self._is_right(bearer) or self._is_right(request.cookies.get(cookie, "")):
            return self.app
        return PlainTextResponse("Open the link that the inbox printed when it started.", 401)

    def _is_right(self, given: str) -> bool:
        return secrets.compare_digest(given.encode(errors="replace"), self.token.encode())


@dataclass(frozen=True, slots=True)
class Proxy:
    """Takes a person from the headers of a proxy that has signed them in, and from nobody else."""

    networks: Sequence[IPv4Network | IPv6Network]
    user_header: str
    roles_header: str
    attribute_headers: dict[str, str]
    alias_headers: Sequence[str] = ()  # with the person's other names, such as their email

    def __call__(self, request: Request) -> dict[str, Any] | None:
        if request.client is None or not self._is_trusted(request.client.host):
            return None
        names = [self.user_header, self.roles_header, *self.attribute_headers.values()]
        # A proxy that adds its header to the client's, and does not replace it, proves nothing.
        if any(len(request.headers.getlist(name)) > 1 for name in names):
            return None
        said = {name: _decoded(request.headers.get(name, "")) for name in names}
        aliases = [
            _decoded(v) for name in self.alias_headers for v in request.headers.getlist(name)
        ]
        roles = [role.strip() for role in said[self.roles_header].split(",") if role.strip()]
        known = {
            name: said[header] for name, header in self.attribute_headers.items() if said[header]
        }
        return known | {"id": said[self.user_header], "roles": roles, "aliases": aliases}

    def _is_trusted(self, host: str) -> bool:
        address = ip_address(host)
        address = getattr(address, "ipv4_mapped", None) or address
        return any(address in network for network in self.networks)


def listen(host: str, port: int) -> socket.socket:
    """Port 0 is any that is free. Raises `OSError`."""
    return socket.create_server(
        (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
    )


def address_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


async def serve(app: ASGIApp, listener: socket.socket) -> None:
    """Until it is interrupted."""
    # Forwarded addresses are ignored, since a proxy is known by the address that it connects from.
    config = uvicorn.Config(app, log_level="warning", proxy_headers=False, lifespan="on", ws="none")
    await uvicorn.Server(config).serve([listener])


def _decoded(header: str) -> str:
    """Starlette reads a header as Latin-1, and proxies send names in UTF-8."""
    try:
        return header.encode("latin-1").decode().strip()
    except UnicodeDecodeError:
        return header.strip()
