"""The one turn. A graph, a replay, a scenario and the checker all play it.

A turn is one model message with its calls:

1. `admit` judges them together, on the state as the turn finds it, and refuses those that conflict.
2. `answer` and `vote` take in what people say to the calls that wait.
3. `start` takes what a call costs, before its tool runs. If time has passed, `judge` it anew.
4. `finish` takes what its result proves, and where it leads.
5. `end` forgets what has expired.

Calls are judged at the turn's step, and what they give is stamped with the next, so that it has age
0 on the next turn. Nothing here does I/O. A verdict says what it still needs, be it a total or a
person, and the caller gets that and asks again.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from fpf_core._base.outcome import OutcomeKind
from fpf_core._judge.approval import request_for, with_yes
from fpf_core._judge.case import (
    Case,
    Charge,
    Clock,
    Fetch,
    Fetched,
    Gain,
    SharedRecords,
    Situation,
    Totals,
)
from fpf_core._judge.judge import Judge, conclude
from fpf_core._judge.requests import TOO_LATE, Cause, Request, Shortfall, VoidVote, Vote
from fpf_core._judge.tiers import counted
from fpf_core._state.memory import Memory
from fpf_core._turn import debts, doubt, effects
from fpf_core._turn.conflicts import Footprint, overspent
from fpf_core._turn.debts import Debt
from fpf_core._turn.doubt import Repeat, Unsettled
from fpf_core._turn.effects import Receipt
from fpf_core._turn.fetching import with_lawful_lookups
from fpf_core._turn.gains import Result
from fpf_core._turn.notes import Told, notes_on
from fpf_core._turn.verdict import MOVE_TOOL, Proposal, Verdict, objection
from fpf_core._views.slice import outdated, slice_of, survey

_ANY_CALL = Proposal("", None)


class Turn:
    """It changes the memory that it is given. With no `totals`, shared budgets count there too.

    A call must be legal whatever became of the `unsettled` moves. One of the `repeats` runs only
    if a person says so.
    """

    def __init__(
        self,
        judge: Judge,
        memory: Memory,
        clock: Clock,
        *,
        step: int | None = None,
        totals: Totals | None = None,
        fetched: Fetched | None = None,
        shared: SharedRecords | None = None,
        unsettled: Sequence[Unsettled] = (),
        repeats: Sequence[Repeat] = (),
    ) -> None:
        self.unsettled, self.repeats = unsettled, repeats
        self.memory, self.fetched, self._shared = memory, fetched, shared
        self._judge, self._clock, self.totals = judge, clock, totals
        self._step = memory.step if step is None else step
        self.gained: dict[Gain, None] = {}  # records that `notes` has yet to speak of
        self._changed_debts: set[tuple[str, str]] = set()

    @classmethod
    def upcoming(
        cls, judge: Judge, memory: Memory, clock: Clock, unsettled: Sequence[Unsettled] = ()
    ) -> "Turn":
        """A turn that has no calls yet, to tell a model of.

        What needs the ledger is left undecided, and what the guard will fetch is not lacking.
        """
        fetched = Fetched() if judge.program.fetched_tools else None
        return cls(judge, memory, clock, totals={}, fetched=fetched, shared={}, unsettled=unsettled)

    def situation(self) -> Situation:
        """How things stand now for the turn's calls."""
        program = self._judge.program
        at = Situation(
            program, self.memory, self._clock, self.totals, self._step, self.fetched, self._shared
        )
        if self.unsettled:
            at.doubts = doubt.doubts_of(program, self.unsettled)
        return at

    def resumed(self, judge: Judge) -> "Turn":
        """The same turn after a pause, in which whatever it had looked up may have changed."""
        return Turn(judge, self.memory, self._clock, step=self._step, fetched=Fetched())

    def slice(self, *, full: bool = False) -> dict[str, Any]:
        """What the model should know of its situation."""
        return slice_of(self._judge, self.situation(), None, None, full, self._in_every_state)

    def offers(self) -> list[Verdict]:
        """A verdict on each move and bridge that starts here, before any arguments are known."""
        _, moves, bridges = survey(self._judge, self.situation(), self._in_every_state)
        return [Verdict(_ANY_CALL, case) for case in (*moves, *bridges)]

    def _in_every_state(self, cases: list[Case]) -> list[Case]:
        if not self.unsettled:
            return cases
        offers = [Verdict(_ANY_CALL, case) for case in cases]
        sure = doubt.offers_in_every_state(self._judge, self._after(), offers, self.unsettled)
        return [offer.case for offer in sure]

    def doubtful_moves(self) -> set[str]:
        """While some move is unsettled, those that a model must not be told it can make."""
        if not self.unsettled:
            return set()
        at, cases = self.situation(), (offer.case for offer in self.offers())
        open_now = {case.move.id for case in cases if case.move and not doubt.is_closed(case)}
        return {m for m in at.program.moves if m not in open_now or at.doubt_about_move(m)}

    def outdated(self, earlier: Memory) -> list[str]:
        """The records that the model would have to renew, with any that only `earlier` holds."""
        return list(outdated(self.situation(), earlier))

    def debts(self) -> list[Debt]:
        """The calls that are owed, from the oldest."""
        return debts.open_debts(self.situation()) if self.memory.debts else []

    def begin(self) -> None:
        """Count the turn, once. A caller that may die in it does so first, and others at `end`."""
        if self.memory.step <= self._step:
            self.memory.step = self._step + 1
            effects.drop_what_is_in_doubt(self.memory)

    def admit(self, proposals: Sequence[Proposal]) -> list[Verdict]:
        """Judge the turn's calls at one instant. Of two that conflict, the later is refused."""
        at, company = self.situation(), Company()
        return [company.admit(self._verdict(at, proposal)) for proposal in proposals]

    def judge(self, proposal: Proposal) -> Verdict:
        """Judge one call by itself, now."""
        return self._verdict(self.situation(), proposal)

    def as_run(self, proposal: Proposal) -> Verdict:
        """What to record of a call that runs whatever the verdict on it, as in shadow mode."""
        at = self.situation()
        at.fetched = None  # it is too late for lookups, so whatever is held must do
        if proposal.move is None:
            return Verdict(proposal, self._judge.as_run(at, proposal.tool, proposal.args))
        verdict = self._verdict(at, proposal)
        needs_its_tool = verdict.move and verdict.move.tools  # so naming it did nothing
        return Verdict(proposal, Case(at, None, None)) if needs_its_tool else verdict

    def answer(self, evidence_id: str, key: str | None, value: Any) -> None:
        """Keep what a person or an event has said. Raises `ValueError` if it cannot be kept."""
        is_asked = self._judge.program.evidence_named(evidence_id).when_lacking is OutcomeKind.ASK
        if is_asked and value is None:
            raise ValueError("it is empty")
        self.supply(evidence_id, key, value)

    def supply(
        self, evidence_id: str, key: str | None, value: Any, time: float | None = None
    ) -> None:
        """Keep evidence on the host's word, which needs no value. Raises `ValueError`."""
        self._after().supply(evidence_id, key, value, time)

    def ask(self, verdict: Verdict) -> Request:
        """The request to put to people: the call's own with its votes, for as long as that fits."""
        request, shortfall = verdict.proposal.request, verdict.shortfall
        if request and shortfall and shortfall.is_only_unanswered:
            return counted(verdict.case, request)
        return request_for(verdict.case, request)

    def vote(self, asked: Proposal, vote: Vote, edited: Proposal | None = None) -> Proposal:
        """The call with one more vote on its request. Raises `VoidVote`. Anyone may say no."""
        request = asked.request
        assert request
        if request.is_expired(vote.time):
            raise VoidVote(TOO_LATE)
        if vote.type not in request.allow:
            allowed = f"allows only these answers: {', '.join(request.allow)}"
            raise VoidVote(Shortfall(Cause.NOT_ALLOWED, allowed))
        if vote.is_yes:
            case = self.judge(replace(asked, request=None)).case
            request = with_yes(case, request, vote, self.judge(edited).case if edited else None)
            return replace(edited or asked, request=request)
        if vote.type == "reject" and request.move:
            effects.deny(self.memory, request.move, vote.message)
        return replace(asked, request=replace(request, votes=(*request.votes, vote)))

    def start(self, verdict: Verdict, key: str = "") -> Receipt:
        """Take a call's charges, invalidations and yes. `key` tells it from others under way."""
        return effects.start(self._after(), verdict.case, key)

    def take_back(self, receipt: Receipt) -> None:
        """Undo a start, so that the same call can be judged and started again at no second cost."""
        effects.take_back(self._after(), receipt)

    def finish(
        self, verdict: Verdict, result: Result | None, key: str = "", fetch: Fetch | None = None
    ) -> bool:
        """Take in what a started call gave, or None if it has no tool. True if it succeeded.

        Only a lookup, named by `fetch`, gives live evidence: any other read may precede an effect.
        """
        at, tool = self._after(), verdict.proposal.tool if verdict.proposal.move is None else None
        if fetch and self.fetched:
            at.fetched = replace(self.fetched, finishing=fetch)  # which shares its tables
        at.gained, at.changed_debts = self.gained, self._changed_debts
        return effects.finish(at, verdict.case, tool, result, key)

    def settle(self, call: Unsettled, result: Result | None, *, ran: bool) -> str | None:
        """Take in what became of a move in doubt, and return its `tell_user`, if it has one.

        Give no `result` if it ran and that is not known.
        """
        self.memory.doubts.pop(call.key, None)
        if not ran:
            self.take_back(replace(call.receipt, step=self._after().step))
            return None
        case = doubt.case_of(self.situation(), call)
        verdict = Verdict(Proposal(call.footprint.tool, call.args), case)
        if result is None:
            doubt.arrive(self._after(), call)
        else:
            newer = doubt.read_since(self.memory, call)
            self.finish(verdict, result, call.key)
            for evidence_id, key, record in newer:
                held = self.memory.evidence.get(evidence_id, {})
                if key in held:  # else the result has dropped it
                    held[key] = record
        return verdict.receipt(result)

    def changed_debts(self) -> dict[tuple[str, str], Debt | None]:
        """By commitment and key, each debt opened since the last such call, or None if closed."""
        changed, self._changed_debts = self._changed_debts, set()
        return {(name, key): debts.debt_under(self._after(), name, key) for name, key in changed}

    def redacted(self, verdict: Verdict, result: Result) -> str | None:
        """The text that the model gets in place of a result, or None if nothing is withheld."""
        return verdict.redacted(result, self._now())

    def notes(self, told: Told, *, warns: bool = True) -> str:
        """What the records gained since the last such call rule out or hint at, if it is news.

        Without `warns`, nothing new is ruled out. That is for a call that was refused after the
        guard's own lookup: it has been given its reason, which a small model mixes up with others.
        """
        gained, self.gained = self.gained, {}
        return notes_on(self._now(), gained, told, warns, self.doubtful_moves()) if gained else ""

    def play(self, verdict: Verdict, result: Result | None, fetch: Fetch | None = None) -> bool:
        """Start and finish a call whose result is already known."""
        self.start(verdict)
        return self.finish(verdict, result, fetch=fetch)

    def end(self) -> None:
        self.begin()
        effects.drop_expired(Situation(self._judge.program, self.memory, self._clock))

    def _now(self) -> Situation:
        """As the model's next turn will find things, from what is held."""
        at = self._after()
        at.shared = self._shared
        return at

    def _after(self) -> Situation:
        step = max(self._step + 1, self.memory.step)
        return Situation(self._judge.program, self.memory, self._clock, None, step)

    def _verdict(self, at: Situation, proposal: Proposal) -> Verdict:
        if not (self.unsettled or self.repeats):
            return self._decide(at, proposal)
        after = self._after()
        return doubt.in_every_state(self._decide, at, after, proposal, self.unsettled, self.repeats)

    def _decide(self, at: Situation, proposal: Proposal) -> Verdict:
        args = None if proposal.objection else proposal.args
        yes = proposal.request or False
        if proposal.move is None:
            judged = partial(self._judge.call, at, proposal.tool, args, yes, proposal.confirmed)
        else:
            judged = partial(self._judge.named, at, proposal.move, args, yes, proposal.confirmed)
        case = with_lawful_lookups(self._judge, judged) if at.fetched else judged()
        if case.fetches and case.may_fetch and proposal.request and proposal.request.no:
            case = conclude(Case(at, case.move, case.args), yes)  # no lookup could undo a no
        blocker, move = proposal.objection, case.move
        if proposal.tool == MOVE_TOOL and proposal.move is not None and move and move.tools:
            blocker = objection(move.id, f"make this move by calling {' or '.join(move.tools)}")
        if blocker:
            return Verdict(proposal, Case(at, move, None)).refused(blocker)
        return Verdict(proposal, case)


class Company:
    """The calls of one turn that are to run together."""

    def __init__(self, verdicts: Sequence[Verdict] = ()) -> None:
        self._verdicts = list(verdicts)
        # Each with its keys. They are worked out only once there is a second call.
        self._footprints: list[tuple[Footprint, set[str | None]]] = []
        self._charges: list[Charge] = [c for verdict in verdicts for c in verdict.charges]
        self._ids: set[str] = set()

    def admit(self, verdict: Verdict) -> Verdict:
        """Let a call join the others, or turn its verdict into REVISE_PLAN."""
        call_id = verdict.proposal.id
        repeats_an_id = call_id in self._ids
        if call_id:  # some providers give none, and their calls are told apart by position
            self._ids.add(call_id)
        if not verdict.is_open:
            return verdict
        if repeats_an_id:
            return verdict.replanned("same_turn", "an earlier call of this turn has the same id")
        conflict = self._conflict(verdict) if self._verdicts else None
        if conflict:
            return verdict.in_conflict(conflict)
        self._verdicts.append(verdict)
        self._charges += verdict.charges
        return verdict

    def _conflict(self, verdict: Verdict) -> str | None:
        joined = map(Verdict.footprint, self._verdicts[len(self._footprints) :])
        self._footprints += ((each, each.evidence_keys) for each in joined)
        own = verdict.footprint()
        keys = own.evidence_keys
        near = (each for each, its in self._footprints if None in keys or None in its or keys & its)
        return own.clash(near) or overspent(verdict.charges, self._charges)
