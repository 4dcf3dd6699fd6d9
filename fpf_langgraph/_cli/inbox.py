"""`fpf inbox`: serve the page on which people approve, edit or reject what waits for them."""

import asyncio
import getpass
import inspect
import socket
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager, AsyncExitStack, suppress
from importlib.util import find_spec
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from typing import Any

import click

from fpf_langgraph._cli import BadInput
from fpf_langgraph._cli._inputs import imported, users_code
from fpf_langgraph._cli.ledger import existing_ledger

LOOPBACK = "127.0.0.1"
# oauth2-proxy's X-Forwarded-User is an opaque subject, and an app seldom has that as its actor.
ALIAS_HEADERS = (
    *("X-Forwarded-Email", "X-Forwarded-Preferred-Username", "X-Forwarded-User"),
    *("X-Auth-Request-Email", "X-Auth-Request-Preferred-Username"),
)


@click.command()
@click.argument("url")
@click.option("--graph", metavar="MODULE:NAME", help="The compiled graph to resume threads with.")
@click.option("--server", metavar="URL", help="Or the LangGraph server that runs them.")
@click.option(
    "--server-header",
    "server_headers",
    metavar="'NAME: VALUE'",
    multiple=True,
    help="A header to send to the server. Its key is read from LANGGRAPH_API_KEY.",
)
@click.option("--notify", metavar="MODULE:NAME", help="A function to call with each new request.")
@click.option(
    "--on-reply", metavar="MODULE:NAME", help="A function to call with what a resumed run said."
)
@click.option(
    "--config",
    metavar="MODULE:NAME",
    help="A function from a thread's id to its run's secret config.",
)
@click.option("--context", metavar="MODULE:NAME", help="The same for its run's context.")
@click.option("--as", "name", metavar="ID", help="Who holds the token.  [default: your login]")
@click.option("--role", "roles", metavar="ROLE", multiple=True, help="A role of theirs.")
@click.option(
    "--operator", is_flag=True, help="Let them see every request, and settle any unknown call."
)
@click.option(
    "--attribute",
    "attributes",
    metavar="NAME=VALUE",
    multiple=True,
    help="What approver_if reads of them. With --trust-proxy, VALUE names a header.",
)
@click.option(
    "--trust-proxy",
    "proxies",
    metavar="ADDRESS",
    multiple=True,
    help="Take identity from the headers of a proxy at this address or network, with no token.",
)
@click.option("--user-header", metavar="NAME", default="X-Forwarded-User", show_default=True)
@click.option(
    "--alias-header",
    "alias_headers",
    metavar="NAME",
    multiple=True,
    help="A header with another name of the user, such as the one that the guard's actor= gives."
    f"  [always: {', '.join(ALIAS_HEADERS)}]",
)
@click.option("--roles-header", metavar="NAME", default="X-Forwarded-Groups", show_default=True)
@click.option("--host", default=LOOPBACK, show_default=True, help="Any other needs --trust-proxy.")
@click.option("--port", type=click.IntRange(0, 65535), default=8400, show_default=True)
def command(
    url: str,
    graph: str | None,
    server: str | None,
    server_headers: Sequence[str],
    name: str | None,
    roles: Sequence[str],
    operator: bool,
    attributes: Sequence[str],
    proxies: Sequence[str],
    user_header: str,
    alias_headers: Sequence[str],
    roles_header: str,
    host: str,
    port: int,
    **hooks: str | None,
) -> None:
    """Serve the page on which people approve, edit or reject what waits for them.

    URL is the guard's ledger. While it runs, it also ends expired requests. With no proxy, only
    this machine can reach it, by the link that it prints.

    \b
      fpf inbox sqlite:///ledger.db --graph app:agent --as lead-1 --role finance
    """
    if (graph is None) == (server is None):
        raise BadInput("say what runs the threads: --graph MODULE:NAME or --server URL")
    if proxies and (name or roles or operator):
        raise BadInput("the proxy says who is there, so drop --as, --role and --operator")
    if not proxies and not _is_loopback(host):
        raise BadInput(f"--host {host} needs --trust-proxy: a token is only for this machine")
    require_the_extra()
    known = _pairs("--attribute", attributes, "=")
    networks = _networks(proxies)

    from fpf_langgraph._inbox.app import OPERATOR, Inbox
    from fpf_langgraph._inbox.queue import ApprovalQueue
    from fpf_langgraph._inbox.serving import Proxy, TokenGate, address_of, serve

    async def run(listener: socket.socket) -> None:
        async with AsyncExitStack() as stack:
            runner = await _graph(graph, stack) if graph else _client(str(server), server_headers)
            with users_code(f"cannot use {graph or server}"):
                given = {option: _hook(option, name) for option, name in hooks.items() if name}
                queue = ApprovalQueue(ledger, runner, **given)
            if networks:
                aliases = [*ALIAS_HEADERS, *alias_headers]
                proxy = Proxy(networks, user_header, roles_header, known, aliases)
                click.echo(f"The inbox is at {address_of(listener)}/, for {', '.join(proxies)}.")
                await serve(Inbox(queue, identify=proxy), listener)
                return
            held = [*roles, OPERATOR] if operator else roles
            person = known | {"id": name or getpass.getuser(), "roles": held}
            gate = TokenGate(Inbox(queue, identify=lambda _: person), listener.getsockname()[1])
            click.echo(f"The inbox of {person['id']}: {address_of(listener)}/?token={gate.token}")
            if not roles:
                click.echo("With no --role, it shows only what anyone may approve.")
            await serve(gate, listener)

    with (
        existing_ledger(url) as ledger,
        listening(host, port) as listener,
        suppress(KeyboardInterrupt),
    ):
        asyncio.run(run(listener))


def require_the_extra() -> None:
    if not (find_spec("starlette") and find_spec("uvicorn")):
        raise BadInput("the inbox needs its extra: pip install 'fpf-langgraph[inbox]'")


def listening(host: str, port: int) -> socket.socket:
    from fpf_langgraph._inbox.serving import listen

    try:
        return listen(host, port)
    except OSError as error:
        raise BadInput(f"cannot listen on {host} port {port}: {error.strerror}") from None


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _networks(addresses: Sequence[str]) -> list[IPv4Network | IPv6Network]:
    try:
        return [ip_network(address.strip()) for address in addresses]
    except ValueError as error:
        raise BadInput(f"--trust-proxy takes an address such as 10.0.0.0/24: {error}") from None


async def _graph(target: str, stack: AsyncExitStack) -> Any:
    """A graph or, as for a LangGraph server, a function or a context manager that gives one."""
    found = _named("--graph", target)
    with users_code(f"cannot get a graph from {target}"):
        if callable(found) and _needs_no_argument(found):
            found = found()
        if isinstance(found, AbstractAsyncContextManager):
            return await stack.enter_async_context(found)
        if isinstance(found, AbstractContextManager):
            return stack.enter_context(found)
        return await found if inspect.isawaitable(found) else found


def _needs_no_argument(function: Any) -> bool:
    try:
        inspect.signature(function).bind()
    except TypeError:  # it takes a thread's id
        return False
    return True


def _client(url: str, headers: Sequence[str]) -> Any:
    from langgraph_sdk import get_client

    if not url.startswith(("http://", "https://")):
        raise BadInput("--server takes a URL such as http://127.0.0.1:2024")
    return get_client(url=url, headers=_pairs("--server-header", headers, ":"))


def _hook(option: str, target: str) -> Any:
    hook = _named(f"--{option.replace('_', '-')}", target)
    if not callable(hook):
        raise TypeError(f"{target} is not a function")
    return hook


def _named(option: str, target: str) -> Any:
    if ":" not in target.strip(":"):
        raise BadInput(f"{option} expects MODULE:NAME, such as app:agent, not {target!r}")
    return imported(target)


def _pairs(option: str, given: Sequence[str], separator: str) -> dict[str, str]:
    parts = [each.partition(separator) for each in given]
    if not all(name.strip() and value.strip() for name, _, value in parts):
        # What was given is not repeated, as it may hold a key.
        raise BadInput(f"{option} expects NAME{separator}VALUE")
    return {name.strip(): value.strip() for name, _, value in parts}
