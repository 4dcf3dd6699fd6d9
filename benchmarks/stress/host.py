"""One worker process: a host that runs the agent, mounts the inbox and sweeps the queue."""

import asyncio
import gc
import logging
import os
import signal
import warnings
from multiprocessing.connection import Connection
from typing import Any
from unittest.mock import patch

import httpx
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from psycopg.rows import dict_row
from psycopg_pool import AsyncConnectionPool, ConnectionPool
from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

from benchmarks.stress.agent import Agent
from benchmarks.stress.books import Books
from benchmarks.stress.jobs import (
    Click,
    Job,
    Look,
    Moment,
    Open,
    Resume,
    Row,
    Start,
    View,
    order_of,
    thread_of,
)
from benchmarks.stress.settings import INTERN, Addresses, Settings
from fpf_langgraph import (
    ApprovalQueue,
    GuardWarning,
    MemoryLedger,
    Pending,
    PostgresLedger,
    pending,
)
from fpf_langgraph._inbox import jobs as queue_jobs
from fpf_langgraph.inbox import Inbox


class Host:
    """Orders take turns among node and middleware, sync and async."""

    def __init__(self, settings: Settings, addresses: Addresses, savers: list[Any]) -> None:
        self._books, self._sabotage = Books(addresses.books), settings.sabotage
        self._job, self._drops_the_next = Job(order=0), True
        ledger = (
            MemoryLedger()
            if settings.sabotage == "memory-ledger"
            else PostgresLedger(addresses.postgres, lease_seconds=settings.lease_seconds)
        )
        agent = Agent(ledger, self._books, self._reach, settings)
        self._graphs = [
            build(checkpointer)
            for checkpointer in savers
            for build in (agent.with_node, agent.with_middleware)
        ]
        self._queue = ApprovalQueue(
            ledger,
            lambda thread_id: self._graph_of(order_of(thread_id)),
            notify=None if settings.sabotage == "no-hook" else self._notify,
        )
        self._inbox = Inbox(self._queue, identify=lambda request: _person(request.headers["X-Who"]))
        self._browser = httpx.AsyncClient(
            transport=httpx.ASGITransport(self._proxy),
            base_url="http://inbox",
            headers={"X-Fpf-Inbox": "1"},
        )

    async def do(self, job: Job) -> View | Row | int | None:
        self._job = job
        try:
            return await self._do(job)
        finally:  # a cancelled run's tool goes on, and must not kill the worker between two jobs
            self._job = Job(order=job.order)

    async def _do(self, job: Job) -> View | Row | int | None:
        match job:
            case Look():
                return _view(await self._call("get_state"))
            case Open():
                return await self._open(job)
            case Click():
                return await self._click(job)
            case Start():
                await self._call("invoke", job.input)
            case Resume():
                await self._call("invoke", _command(job), context=_person(job.by))
            case _:
                await self._queue.asweep()
        return None

    async def _call(self, method: str, *given: Any, **options: Any) -> Any:
        graph = self._graph_of(self._job.order)
        config = {"configurable": {"thread_id": thread_of(self._job.order)}}
        if isinstance(graph.checkpointer, AsyncPostgresSaver):
            run = asyncio.create_task(getattr(graph, f"a{method}")(*given, config, **options))
            if self._job.cancelled_after is not None:
                asyncio.get_running_loop().call_later(self._job.cancelled_after, run.cancel)
            return await run
        return await asyncio.to_thread(getattr(graph, method), *given, config, **options)

    async def _open(self, job: Open) -> Row | None:
        query = {"thread_id": thread_of(job.order)}
        page = await self._browser.get("/api/requests", params=query, headers={"X-Who": job.by})
        for request in page.raise_for_status().json()["requests"]:
            fields = {field["name"]: field["text"] for field in request["fields"]}
            details = await self._browser.get(
                f"/api/requests/{request['id']}", headers={"X-Who": job.by}
            )
            refuses_an_edit = "The edit cannot run" in details.text
            return Row(request["id"], int(fields["amount"]), refuses_an_edit)
        return None

    async def _click(self, job: Click) -> int:
        typed = {"typed": {"amount": str(job.amount)}} if job.type == "edit" else {}
        reply = await self._browser.post(
            f"/api/requests/{job.row_id}/answer",
            json={"type": job.type} | typed,
            headers={"X-Who": job.by},
        )
        if reply.status_code != httpx.codes.CONFLICT:  # a rival or the deadline came first
            reply.raise_for_status()
        return reply.status_code

    async def _proxy(self, scope: Scope, receive: Receive, send: Send) -> None:
        """The inbox resumes the thread after it has replied, so its reply is noted on the way."""
        job, app = self._job, self._inbox

        async def noted(message: Message) -> None:
            if isinstance(job, Click) and message.get("status") == httpx.codes.ACCEPTED:
                self._books.note_receipt(job)
                self._reach("between a vote and its resume")
            await send(message)

        if isinstance(job, Click) and self._sabotage == "lossy-proxy":
            app = Response(status_code=httpx.codes.ACCEPTED) if self._drops_the_next else app
            self._drops_the_next = not self._drops_the_next
        await app(scope, receive, noted)

    def _notify(self, ask: Pending) -> None:
        self._books.note_notice(ask.request_id)

    def hear(self, record: logging.LogRecord) -> bool:
        """A logging filter. What fails in a sweep is only logged, and would go unseen."""
        if record.module == "queue":
            self._books.note_failure(record.getMessage())
        return record.levelno >= logging.ERROR  # unknown outcomes are expected

    def _reach(self, moment: Moment) -> None:
        if self._job.dies == moment:
            os.kill(os.getpid(), signal.SIGKILL)
        if self._job.times_out == moment:
            raise TimeoutError(f"the bank timed out {moment}")

    def _graph_of(self, order: int) -> Any:
        return self._graphs[order % len(self._graphs)]


def _person(name: str) -> dict[str, Any]:
    return {"id": name, "roles": [] if name == INTERN else ["finance"]}


def _command(job: Resume) -> Any:
    if job.type == "edit":
        return job.ask.edit(job.ask.actions[0]["args"] | {"amount": job.amount})
    return job.ask.reject() if job.type == "reject" else job.ask.approve()


def _view(state: Any) -> View:
    messages = state.values.get("messages", [])
    calls = [each["id"] for m in messages if isinstance(m, AIMessage) for each in m.tool_calls]
    answers = [message for message in messages if isinstance(message, ToolMessage)]
    return View(
        started=state.created_at is not None,
        finished=bool(calls)
        and not state.tasks
        and isinstance(messages[-1], AIMessage)
        and sorted(calls) == sorted(answer.tool_call_id for answer in answers),
        waiting=next(iter(pending(state)), None),
        told="".join(answer.text for answer in answers if answer.name == "refund"),
    )


async def _checkpointers(url: str) -> list[Any]:
    """On pools, as a host needs them to outlive a restart of its database."""
    options: Any = {
        "kwargs": {"autocommit": True, "row_factory": dict_row},
        "min_size": 1,
        "reconnect_timeout": 1,
        "timeout": 5,
    }
    async_pool = AsyncConnectionPool(url, open=False, **options)
    await async_pool.open()
    return [
        PostgresSaver(ConnectionPool(url, open=True, **options)),
        AsyncPostgresSaver(async_pool),
    ]


def serve(driver: Connection, settings: Settings, addresses: Addresses) -> None:
    """Do jobs until killed. An error goes back as text."""
    gc.freeze()  # or each new worker copies all that it inherits, as it collects garbage
    warnings.simplefilter("ignore" if settings.sabotage else "error", GuardWarning)
    for name in ("psycopg", "asyncio"):  # which report each connection that a restart breaks
        logging.getLogger(name).setLevel(logging.CRITICAL)
    with (
        # As shipped, the queue waits a minute before it takes a half-saved run for dead.
        patch.object(queue_jobs, "PATIENCE_SECONDS", 2 * settings.lease_seconds),
        asyncio.Runner() as runner,
    ):
        host = Host(settings, addresses, runner.run(_checkpointers(addresses.postgres)))
        logging.getLogger("fpf_langgraph").addFilter(host.hear)
        driver.send("ready")
        while True:
            job = driver.recv()
            try:
                driver.send(runner.run(host.do(job)))
            except (Exception, asyncio.CancelledError) as error:
                driver.send(repr(error))
