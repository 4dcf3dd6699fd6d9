"""`Inbox`: the reviewer's page and its JSON API, as an ASGI app."""

import json
import logging
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Message, Receive, Scope, Send

from fpf_core._seam.values import quoted, unknown
from fpf_langgraph._inbox import forms, views
from fpf_langgraph._inbox.answers import (
    AnswerError,
    NotAllowedError,
    NotFoundError,
    RequestChangedError,
    Reviewer,
)
from fpf_langgraph._inbox.conversation import conversation_of
from fpf_langgraph._inbox.queue import ApprovalQueue
from fpf_langgraph._inbox.session import LISTS, ReviewerSession
from fpf_langgraph._inbox.threads import called
from fpf_langgraph._ledger import LedgerError, OpenCommitment
from fpf_langgraph._ledger.queue import Cursor, Search
from fpf_langgraph._runtime.state import Json

logger = logging.getLogger("fpf_langgraph")

OPERATOR = "operator"
PAGE_SIZE = 50
MAX_BODY_BYTES = 2**20

_ASSETS = Path(__file__).with_name("assets")
_MOST_WORDS = 16
_CURSOR = re.compile(r"(\d{1,18})\.([\w-]+)\.([\w-]+)", re.ASCII)
_STATUSES: dict[type[Exception], int] = {
    AnswerError: 400,
    NotAllowedError: 403,
    NotFoundError: 404,
    RequestChangedError: 409,
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
        " connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Inbox:
    """A page on which people approve, edit or reject what waits for them. It is an ASGI app.

    ```python
    queue = ApprovalQueue(guard.ledger, agent)
    app.mount("/approvals", Inbox(queue, identify=lambda request: request.session.get("user")))
    ```

    Served on its own it keeps the queue running. A mounted app is told of no start or end, so put
    `async with queue.running()` in the host's lifespan.

    Args:
        queue: The requests to show, and the graph that is resumed.
        identify: A function, sync or async, from a Starlette `Request` to the person who sent it:
            a mapping or an object with an `id`, `roles` and what `approver_if` reads. None is
            nobody, who sees nothing. If the guard's `actor=` knows them by another name, give
            that as `email` or among `aliases`.
        operators: The roles that see every request, settle any unknown outcome and look after
            stuck threads. Others see and settle only the calls that they could have approved.
    """

    def __init__(
        self,
        queue: ApprovalQueue,
        *,
        identify: Callable[[Request], Any],
        operators: Iterable[str] = (OPERATOR,),
    ) -> None:
        if not isinstance(queue, ApprovalQueue):
            raise TypeError("an Inbox takes an ApprovalQueue(ledger, graph)")
        if not callable(identify):
            raise TypeError("identify= must be a function from a request to a person")
        self._queue, self._identify = queue, identify
        self._operators = frozenset([operators] if isinstance(operators, str) else operators)
        routes = [
            Route("/", _page),
            Route("/api/requests", self._list),
            Route("/api/requests/{id}", self._show),
            Route("/api/requests/{id}/conversation", self._conversation),
            Route("/api/requests/{id}/answer", self._answer, methods=["POST"]),
            Route("/api/requests/{id}/settle", self._settle, methods=["POST"]),
            Route("/api/requests/{id}/retry", self._retry, methods=["POST"]),
            Route("/api/requests/{id}/dismiss", self._dismiss, methods=["POST"]),
            Mount("/assets", StaticFiles(directory=_ASSETS)),
        ]
        failures = (HTTPException, LedgerError, *_STATUSES)
        self._app = Starlette(
            routes=routes,
            lifespan=self._lifespan,
            exception_handlers=dict.fromkeys(failures, _failure),
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        # Starlette would put itself there, and `identify` expects the host's app.
        await self._app({**scope, "fpf.host": scope.get("app")}, receive, with_headers)

    @asynccontextmanager
    async def _lifespan(self, app: Starlette) -> AsyncIterator[None]:
        async with self._queue.running():
            yield

    async def _list(self, request: Request) -> Response:
        session, asked = await self._session(request), request.query_params
        name, after = asked.get("list", "waiting"), _cursor(asked.get("after"))
        if name not in LISTS:
            raise HTTPException(400, unknown("list", name, LISTS))
        exact: Json = {
            name: asked.get(name) or None for name in ("tool", "thread_id", "request_id")
        }
        search = Search(text=asked.get("q", ""), **exact)
        if len(search.words) > _MOST_WORDS:
            raise HTTPException(400, f"A search can have at most {_MOST_WORDS} words.")
        return self._reply(await run_in_threadpool(_page_of, session, name, search, after))

    async def _show(self, request: Request) -> Response:
        session = await self._session(request)
        return self._reply(await run_in_threadpool(_details, session, _id_in(request)[0]))

    async def _conversation(self, request: Request) -> Response:
        session = await self._session(request)
        record, _ = await run_in_threadpool(session.look_at, _id_in(request)[0])
        try:
            thread = await self._queue._jobs.host.thread(
                record.thread_id, is_async=record.paused.is_async
            )
            return _json(await conversation_of(record, thread), 200)
        except Exception as error:  # whose text may quote the thread
            logger.warning(
                "Cannot read thread %s: %s", quoted(record.thread_id), type(error).__name__
            )
            raise HTTPException(503, "The conversation could not be read.") from None

    async def _answer(self, request: Request) -> Response:
        session, (key, request_digest) = await self._session(request), _id_in(request)
        form = forms.read(forms.ANSWER, await _body_of(request))
        await run_in_threadpool(session.answer, key, request_digest, form)
        return self._reply({"status": "received"}, 202)

    async def _settle(self, request: Request) -> Response:
        session, (key, _) = await self._session(request), _id_in(request)
        form = forms.read(forms.SETTLEMENT, await _body_of(request))
        await run_in_threadpool(session.settle, key, ran=form.ran, note=form.note)
        return self._reply({"status": "settled"})

    async def _retry(self, request: Request) -> Response:
        session = await self._session(request)
        record = await run_in_threadpool(session.as_operator, _id_in(request)[0])
        await run_in_threadpool(self._queue.retry, record.thread_id)
        return self._reply({"status": "received"}, 202)

    async def _dismiss(self, request: Request) -> Response:
        session, (key, _) = await self._session(request), _id_in(request)
        if key.startswith(views.OWED):
            await run_in_threadpool(_dismiss_commitment, session, key)
        else:
            record = await run_in_threadpool(session.as_operator, key)
            await self._queue._jobs.give_up(record.thread_id, by=session.reviewer.person.id)
        return self._reply({"status": "dismissed"})

    async def _session(self, request: Request) -> ReviewerSession:
        if request.method == "POST" and not _is_from_the_page(request):
            raise HTTPException(403, "Only the inbox's own page can answer.")
        as_the_host_sees_it = Request({**request.scope, "app": request.scope["fpf.host"]})
        try:
            reviewer = Reviewer.of(await called(self._identify, as_the_host_sees_it))
        except HTTPException:
            raise
        except Exception:
            logger.exception("The inbox's identify= failed")
            raise HTTPException(500, "The inbox could not tell who you are.") from None
        if reviewer is None:
            raise HTTPException(401, "You are not signed in.")
        await run_in_threadpool(self._queue.ledger._prepare)
        return ReviewerSession(self._queue.ledger, self._queue._clock, reviewer, self._operators)

    def _reply(self, content: Json, status: int = 200) -> Response:
        attend: Callable[[], Awaitable[None]] = partial(self._queue._attend, at_once=status == 202)
        return _json(content, status, background=BackgroundTask(attend))


async def _page(request: Request) -> Response:
    if not request.url.path.endswith("/"):  # the page's links are relative
        return RedirectResponse(f"{request.url.path.rpartition('/')[2]}/")
    return FileResponse(_ASSETS / "inbox.html")


def _page_of(session: ReviewerSession, name: str, search: Search, after: Cursor | None) -> Json:
    """Return one page of a list. The first also has the counts of every list, and of each tool."""
    now, person = session.clock(), session.reviewer.person
    rows: Iterator[tuple[Cursor, Json]]
    if name == "owed":
        owed = enumerate(map(views.commitment, session.owed(search)))
        rows = ((Cursor(n, name, name), row) for n, row in owed if not after or n > after.moment)
    else:
        calls = session.find(name, search, after)
        rows = ((s.cursor, views.summary(r, s.terms, now.timestamp())) for s, r in calls)
    found = list(islice(rows, PAGE_SIZE + 1))
    page, more = found[:PAGE_SIZE], found[PAGE_SIZE:]
    listed = {
        "requests": [row for _, row in page],
        "next": ".".join(map(str, page[-1][0])) if more else None,
    }
    if after:
        return listed
    tools = session.count(name, replace(search, tool=None))
    counts = {name: tools[search.tool] if search.tool else tools.total()}
    in_any_thread = replace(search, thread_id=None, request_id=None)
    # The history only grows, so it is counted only for someone who is looking for something.
    uncounted = (name,) if search.words or search.tool else (name, "history", "all")
    counts |= {e: session.total(e, in_any_thread) for e in LISTS if e not in uncounted}
    return listed | {
        "counts": counts,
        "tools": dict(sorted(tools.items())),
        "person": {"name": person.id, "roles": person.roles},
        "now": now.isoformat(),
    }


def _details(session: ReviewerSession, key: str) -> Json:
    if key.startswith(views.OWED):
        return views.commitment(_commitment(session, key))
    return views.details(session, *session.look_at(key))


def _commitment(session: ReviewerSession, key: str) -> OpenCommitment:
    for each in session.owed(Search()):
        if views.OWED + each.id == key:
            return each
    raise NotFoundError("This commitment is not open, or it is not for you.")


def _dismiss_commitment(session: ReviewerSession, key: str) -> None:
    owed = _commitment(session, key)
    with suppress(ValueError):  # it has just been met
        session.ledger.dismiss_commitment(owed.id, by=session.reviewer.person.id)


def _is_from_the_page(request: Request) -> bool:
    """No form can send this header. The rest holds even if the host's CORS lets scripts send it."""
    headers = request.headers
    if "x-fpf-inbox" not in headers:
        return False
    if "sec-fetch-site" in headers:
        return headers["sec-fetch-site"] == "same-origin"
    if "origin" not in headers:  # so it is no browser
        return True
    return headers["origin"].partition("://")[2] == headers.get("host")


def _id_in(request: Request) -> tuple[str, str]:
    """A call's key, and the digest of what the person was shown of it."""
    key, _, request_digest = request.path_params["id"].partition(".")
    return key, request_digest


def _cursor(text: str | None) -> Cursor | None:
    if not text:
        return None
    match = _CURSOR.fullmatch(text)
    if match is None:
        raise HTTPException(400, "`after` must be the `next` of an earlier page.")
    return Cursor(int(match[1]), match[2], match[3])


async def _body_of(request: Request) -> bytes:
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise HTTPException(413, f"An answer can be at most {MAX_BODY_BYTES:,} bytes.")
    return body


def _failure(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _json({"error": error.detail}, error.status_code, headers=error.headers)
    if isinstance(error, LedgerError):
        logger.warning("The inbox cannot reach the ledger: %s", error)
        return _json({"error": "The ledger cannot be reached. It is safe to try again."}, 503)
    return _json({"error": str(error)}, _STATUSES[type(error)])


def _json(content: Json, status: int, **more: Any) -> Response:
    # ASCII, as outside text may hold a lone surrogate, which UTF-8 cannot.
    return Response(json.dumps(content), status, media_type="application/json", **more)
