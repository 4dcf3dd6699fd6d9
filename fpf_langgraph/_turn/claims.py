"""A turn's dealings with the ledger: look before asking, claim before running, store after."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from uuid import uuid4

from fpf_core import OutcomeKind
from fpf_langgraph._ledger import LedgerError
from fpf_langgraph._ledger.base import OverBudget, Reservation
from fpf_langgraph._results import Finished
from fpf_langgraph._turn.calls import Call
from fpf_langgraph._turn.scene import Scene

_POLL_SECONDS = 0.05
_RENEWALS_PER_LEASE = 4
_STORE_ATTEMPTS = 3

logger = logging.getLogger("fpf_langgraph")


class Claims:
    def __init__(self, scene: Scene) -> None:
        self._scene, self._ledger, self._io = scene, scene.guard.ledger, scene.io
        self._owner = uuid4().hex

    async def look_up(self, call: Call) -> None:
        """Find out whether the call has run. While another worker is running it, wait."""
        try:
            while entry := await self._io.call(self._ledger._lookup, call.key):
                if entry.status != "running":
                    break
                await self._io.sleep(_POLL_SECONDS)
            call.entry = entry
        except LedgerError as error:
            self._note_failure(call, error)

    async def claim(self, call: Call) -> bool:
        """True if the call may run now. If not, the call holds what was learned instead."""
        approver = call.review.approver if call.review else None
        try:
            rival = await self._io.call(
                self._ledger._claim,
                call.key,
                self._owner,
                thread_id=self._scene.thread_id or "",
                tool=call.judged.name,
                args=call.judged.arguments.received,
                approver=approver["id"] if approver else None,
                reservations=_reservations(call),
            )
        except OverBudget as over:
            call.exhausted |= {over.budget_id}
            return False
        except LedgerError as error:
            self._note_failure(call, error)
            return False
        call.entry = rival or call.entry
        return rival is None

    @contextmanager
    def alive(self, call: Call) -> Iterator[None]:
        """Renew the claim from a thread, which a tool that blocks the event loop cannot starve."""
        done = threading.Event()

        def renew() -> None:
            while not done.wait(self._ledger._lease_seconds / _RENEWALS_PER_LEASE):
                with suppress(LedgerError):
                    self._ledger._renew(call.key, self._owner)

        threading.Thread(target=renew, name="fpf-claim", daemon=True).start()
        try:
            yield
        finally:
            done.set()

    async def release(self, call: Call, finished: Finished | None) -> None:
        """Store the result or, with none, let the call be taken up again."""
        store = partial(self._ledger._suspend, call.key, self._owner)
        if finished:
            result = finished.to_json(self._scene.guard.messages_key)
            store = partial(self._ledger._finish, call.key, self._owner, result)
        for _ in range(_STORE_ATTEMPTS):
            with suppress(LedgerError):
                await self._io.call(store)
                return
        # Not raised: the tool has run, so its result must still reach the model.
        logger.error("The ledger cannot be reached, and will show call %s as unknown", call.key)

    def _note_failure(self, call: Call, error: LedgerError) -> None:
        call.ledger_failed = True
        logger.warning("The ledger failed for call %s: %s", call.key, error)


def _reservations(call: Call) -> list[Reservation]:
    case = call.judged.case
    waived = {reason.rule for reason in case.escalations if reason.guard == "autonomy_budget"}
    return [
        Reservation(
            budget_id=budget.budget_id,
            key=charge.key,
            amount=charge.amount,
            at=case.at.now,
            window=budget.window,
            limit=None if call.approved and budget.budget_id in waived else charge.cap.limit,
        )
        for charge in case.charges
        if (budget := charge.cap.budget).scope == "shared"
    ]


def needs_claims(call: Call) -> bool:
    """Whether this call makes its whole turn one that must not be run twice."""
    case = call.judged.case
    return bool(
        call.review
        or call.entry
        or case.kind is OutcomeKind.ESCALATE
        or (not case.blockers and any(c.cap.budget.scope == "shared" for c in case.charges))
    )
