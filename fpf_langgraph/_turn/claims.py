"""A turn's dealings with the ledger: look before asking, claim before running, store after."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from uuid import uuid4

from fpf_langgraph._adapter.channel import Json
from fpf_langgraph._adapter.results import RESULT_FORMAT, Finished
from fpf_langgraph._approval.dialogue import Review
from fpf_langgraph._ledger import LedgerError
from fpf_langgraph._ledger.base import OverBudget, Reservation
from fpf_langgraph._turn.calls import PAUSES, Call, Rejection
from fpf_langgraph._turn.scene import Scene

_POLL_SECONDS = 0.05
_RENEWALS_PER_LEASE = 4
_STORE_ATTEMPTS = 3

logger = logging.getLogger("fpf_langgraph")


class Claims:
    def __init__(self, scene: Scene) -> None:
        self._scene, self._ledger, self._io = scene, scene.guard.ledger, scene.io
        self._owners: dict[int, str] = {}  # by the call's position

    async def look_up(self, call: Call) -> None:
        """Find out whether the call has run. While another worker is running it, wait."""
        try:
            while entry := await self._io.call(self._ledger._lookup, call.ledger_key):
                no = (entry.result or {}).get("rejection")
                if entry.status == "running":
                    await self._io.sleep(_POLL_SECONDS)
                elif not no:
                    break
                elif call.review and no["task"] == self._scene.task_id:
                    call.rejection, entry = no, None
                    break
                else:
                    call.earlier_noes += 1  # a replay is a new task, and may ask again
            call.entry = entry
        except LedgerError as error:
            self._note_failure(call, error)

    async def claim_for_a_no(self, call: Call, review: Review) -> bool:
        """Claim for a no too, so that of two answers the first stands. False if it came second."""
        if not await self.claim(call):
            return call.ledger_failed  # a no needs no ledger
        no = Rejection(
            task=self._scene.task_id, reason=review.reason_for_no or "", approver=review.approver
        )
        await self._store(call, self._ledger._finish, {"format": RESULT_FORMAT, "rejection": no})
        return True

    async def claim(self, call: Call) -> bool:
        """True if the call may run now. If not, the call holds what was learned instead."""
        approver = call.review.approver if call.review else None
        self._owners[call.position] = uuid4().hex
        try:
            rival = await self._io.call(
                self._ledger._claim,
                call.ledger_key,
                self._owners[call.position],
                thread_id=self._scene.thread_id or "",
                tool=call.judged.name,
                args=call.judged.arguments.received,
                approver=approver["id"] if approver else None,
                reservations=() if call.status == "rejected" else _reservations(call),
            )
        except OverBudget as over:
            call.exhausted |= {over.budget_id}
            return False
        except LedgerError as error:
            self._note_failure(call, error)
            return False
        return rival is None

    @contextmanager
    def alive(self, call: Call) -> Iterator[None]:
        """Renew the claim from a thread, which a tool that blocks the event loop cannot starve."""
        done = threading.Event()

        def renew() -> None:
            while not done.wait(self._ledger._lease_seconds / _RENEWALS_PER_LEASE):
                with suppress(LedgerError):
                    self._ledger._renew(call.ledger_key, self._owners[call.position])

        threading.Thread(target=renew, name="fpf-claim", daemon=True).start()
        try:
            yield
        finally:
            done.set()

    async def release(self, call: Call, finished: Finished | None) -> None:
        """Store the result or, with none, let the call be taken up again."""
        if finished is None:
            await self._store(call, self._ledger._suspend)
        else:
            result = finished.to_json(call.id, self._scene.guard.messages_key)
            await self._store(call, self._ledger._finish, result)

    async def _store(self, call: Call, write: Callable[..., None], *values: Json) -> None:
        for _ in range(_STORE_ATTEMPTS):
            with suppress(LedgerError):
                await self._io.call(write, call.ledger_key, self._owners[call.position], *values)
                return
        # Not raised: the tool has run, so its result must still reach the model.
        logger.error(
            "The ledger cannot be reached, and will show call %s as unknown", call.ledger_key
        )

    def _note_failure(self, call: Call, error: LedgerError) -> None:
        call.ledger_failed = True
        logger.warning("The ledger failed for call %s: %s", call.ledger_key, error)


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


def may_be_claimed(scene: Scene, calls: Sequence[Call]) -> bool:
    """Whether the ledger could know of these calls from an earlier run."""
    names = (call.proposed["name"] for call in calls)
    guard = scene.guard
    return bool(
        guard.enforcing and scene.checkpointer and not guard.ledgered_tools.isdisjoint(names)
    )


def are_claimed(scene: Scene, calls: Sequence[Call]) -> bool:
    """Whether each call of this turn is claimed before it runs.

    With several calls, that does not hang on a verdict, which may differ from one run to the next.
    """
    several = len(calls) > 1 and may_be_claimed(scene, calls)
    return several or (scene.guard.enforcing and any(map(_needs_a_claim, calls)))


def _needs_a_claim(call: Call) -> bool:
    case = call.judged.case
    return bool(
        call.review
        or call.entry
        or case.kind in PAUSES
        or (not case.blockers and any(c.cap.budget.scope == "shared" for c in case.charges))
    )
