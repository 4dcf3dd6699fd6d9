"""One task's exchange with people, across as many pauses as it takes.

A task starts again from its top on every resume, perhaps in another process and under another map.
So each request is written down before the pause, and an answer applies only to what was written.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import TypeAdapter

from fpf_core._base.json import cut, plain
from fpf_core._judge.approval import MAX_DENIAL_CHARS
from fpf_langgraph._adapter.channel import Json
from fpf_langgraph._adapter.langgraph import Notebook
from fpf_langgraph._approval.answers import (
    Verdict,
    VoidAnswer,
    evidence_in,
    is_review,
    request_id_in,
    verdicts_in,
)
from fpf_langgraph._runtime.decisions import Approver
from fpf_langgraph._runtime.host import HostFault, Pin
from fpf_langgraph._runtime.io import IO

NOTES_FORMAT = 1


@dataclass(slots=True, kw_only=True)
class Review:
    """One call as a person was shown it and, once they have answered, what they said."""

    key: str
    map: str
    move: str
    args: Json
    reasons: list[str]
    request_id: str
    verdict: Verdict | None = None
    approver: Approver | None = None

    @property
    def reason_for_no(self) -> str | None:
        """None unless they said no."""
        if self.verdict is None or self.verdict["type"] != "reject":
            return None
        return cut(plain(self.verdict.get("message") or ""), MAX_DENIAL_CHARS)

    @property
    def says_yes(self) -> bool:
        return self.verdict is not None and self.verdict["type"] != "reject"


@dataclass(slots=True, kw_only=True)
class Fact:
    """Evidence that was asked for. It has a `time` once it has been given."""

    position: int
    evidence_id: str
    key: str
    value: Any = None
    time: float | None = None
    declined: str | None = None


@dataclass(slots=True, kw_only=True)
class Notes:
    """Field names are the stored format's keys."""

    format: int = NOTES_FORMAT
    pin: Pin | None = None
    shown: str | None = None  # the id of the last request that the run paused on
    waiting: Json | None = None  # the request that has no answer yet
    reviews: dict[int, Review] = field(default_factory=dict)  # by the call's position
    facts: list[Fact] = field(default_factory=list)


_NOTES = TypeAdapter(Notes)


class Dialogue:
    def __init__(
        self,
        notebook: Notebook,
        *,
        approver: Callable[[], Approver | None],
        time: Callable[[], float],
        require_request_id: bool,
    ) -> None:
        self._notebook, self._approver, self._time = notebook, approver, time
        self._require_request_id = require_request_id
        self._problem: str | None = None
        self.notes = Notes()

    async def open(self, io: IO) -> None:
        await self._notebook.recover(io)
        if stored := self._notebook.notes:
            if (found := stored["format"]) != NOTES_FORMAT:
                raise ValueError(f"this release reads pause format {NOTES_FORMAT}, not {found}")
            self.notes = _NOTES.validate_python(stored)

    def pin(self, pin: Pin) -> None:
        """Note the actor before anything can pause, be it the guard, a tool or a subagent."""
        if self.notes.pin is None:
            self.notes.pin = pin
            self._save()

    def listen(self) -> None:
        """Take in the answer to the waiting request, if this run brings one."""
        if self.notes.waiting and (answer := self._notebook.take_answer()) is not None:
            self._hear(answer, self.notes.waiting)

    def withdraw_approvals(self, request_id: str, problem: str) -> None:
        """Void every yes given to one request. A no always stands."""
        for review in self.notes.reviews.values():
            if review.request_id == request_id and review.says_yes:
                review.verdict, review.approver, self._problem = None, None, problem
        self._save()

    def withdraw_fact(self, fact: Fact, problem: str) -> None:
        self.notes.facts.remove(fact)
        self._problem = problem

    def put(self, request: Json, about: Mapping[int, Review] | Fact) -> None:
        """Write a request down, and take an early answer only if it names that request."""
        notes = self.notes
        notes.waiting = request
        notes.facts = [f for f in notes.facts if f.time is not None or f.declined is not None]
        if isinstance(about, Fact):
            notes.facts.append(about)
        else:
            notes.reviews |= about
        self._save()
        if (early := self._notebook.take_answer()) is None:
            return
        if request_id_in(early) == request["fpf"]["request_id"]:
            self._hear(early, request)
        else:
            self._problem = "The answer came before this request, so it does not apply."

    def pause(self, request: Json) -> None:
        """Raises LangGraph's interrupt."""
        request_id = request["fpf"]["request_id"]
        new_id, self.notes.shown = request_id != self.notes.shown, request_id
        self._save()
        if self._problem:
            request["fpf"]["problem"] = self._problem
            for action in request.get("action_requests", ()):
                action["description"] += f"\nAsked again: {self._problem}"
        self._notebook.pause(request, new_id=new_id)

    def close(self) -> None:
        """Nothing more is asked, so the next answer is for a tool."""
        if self.notes.waiting:
            self.notes.waiting = None
            self._save()

    def _hear(self, answer: Any, request: Json) -> None:
        try:
            if request["fpf"]["kind"] == "authorize":
                self._hear_verdicts(answer, request)
            else:
                self._hear_fact(answer, request, self.notes.facts[-1])
            self.notes.waiting = None
        except VoidAnswer as void:
            self._problem = str(void)
        self._save()

    def _hear_verdicts(self, answer: Any, request: Json) -> None:
        verdicts = verdicts_in(answer, request, require_request_id=self._require_request_id)
        try:
            approver = self._approver()
        except HostFault as fault:
            if any(verdict["type"] != "reject" for verdict in verdicts):
                raise VoidAnswer(f"The approver is not known: {fault}.") from None
            approver = None
        reviews = sorted(self.notes.reviews.items())
        asked = [r for _, r in reviews if r.request_id == request["fpf"]["request_id"]]
        for review, verdict in zip(asked, verdicts, strict=True):
            review.verdict, review.approver = verdict, approver

    def _hear_fact(self, answer: Any, request: Json, fact: Fact) -> None:
        if not is_review(answer):
            fact.value = evidence_in(answer, request, require_request_id=self._require_request_id)
            fact.time = self._time()
            return
        (verdict,) = verdicts_in(answer, request, require_request_id=False)
        if verdict["type"] != "reject":
            raise VoidAnswer("This is a question, and the answer was an approval.")
        fact.declined = verdict.get("message") or ""

    def _save(self) -> None:
        self._notebook.write(_NOTES.dump_python(self.notes, mode="json"))
