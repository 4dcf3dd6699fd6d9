"""An async checkpointer for sync code that blocks its event loop, as `tool.invoke` there does."""

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack
from copy import copy
from typing import Any, Self

from fpf_langgraph._adapter.default_ledger import conninfo_of, is_a
from fpf_langgraph._runtime.io import SYNC, run_sync


class Detour:
    """Each of its sync methods is run by a copy of the checkpointer, on a loop of its own."""

    def __init__(self, saver: Any) -> None:
        self._saver, self._is_sqlite = saver, is_a(saver, "sqlite.aio", "AsyncSqliteSaver")

    @classmethod
    def around(cls, saver: Any) -> Self | None:
        """For code on a running loop. None if the checkpointer does not need that loop."""
        detour = cls(saver)
        is_async = detour._is_sqlite or is_a(saver, "postgres.aio", "AsyncPostgresSaver")
        if not (is_async and saver.loop is asyncio.get_running_loop()):
            return None
        if detour._is_sqlite:  # a save that the loop has left halfway would lock the ledger out
            run_sync(SYNC.result_of(saver.conn.commit()))
        return detour

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return lambda *args, **query: run_sync(SYNC.result_of(self._use(method, *args, **query)))

    async def _use(self, method: str, *args: Any, **query: Any) -> Any:
        twin = copy(self._saver)
        twin.lock, twin.loop = asyncio.Lock(), asyncio.get_running_loop()
        async with AsyncExitStack() as stack:
            if not self._is_sqlite:  # whose connection serves any loop
                conninfo = conninfo_of(twin.conn)
                if conninfo is None:
                    raise RuntimeError("the guard had to wait in async code; use ainvoke there")
                own = await stack.enter_async_context(twin.from_conn_string(conninfo))
                twin.conn, twin.pipe = own.conn, None
            given = getattr(twin, f"a{method}")(*args, **query)
            return [each async for each in given] if method == "list" else await given
