"""Whether what people have said covers a call, and what to ask them while it does not."""

from dataclasses import replace

from fpf_core._base.json import quoted
from fpf_core._base.outcome import Blocker, OutcomeKind
from fpf_core._compile.program import Move
from fpf_core._judge.case import Case
from fpf_core._judge.grants import granted, likeness, spoken
from fpf_core._judge.requests import (
    MAX_DENIAL_CHARS,
    Cause,
    Person,
    Request,
    Shortfall,
    VoidVote,
    Vote,
    digest_of_args,
    on_pinned_values,
    still_needs,
    tallied,
    unfit,
    unwanted,
)
from fpf_core._judge.tiers import GUARD, UNAPPROVED, allowed_by, counted, deadline_of, on_the_case


def request_for(case: Case, earlier: Request | None = None) -> Request:
    """What to put to people. A yes to it covers these arguments, rules and reasons alone."""
    request = Request(
        move=case.move.id if case.move else None,
        args=digest_of_args(case.args),
        rules=case.at.program.digest_of(case.move.id) if case.move else None,
        reasons=_reasons(case),
        asked_at=case.at.time,
        allow=allowed_by(case.tiers),
        expires_at=deadline_of(case, earlier),
        may_remember=likeness(case) is not None,
        background=any(tier.background for tier in case.tiers),
    )
    return counted(case, request)


def is_approved(case: Case, move: Move, request: Request | None) -> bool:
    """Weigh the call's own request or, with none, what was said before. Notes what falls short."""
    memory = case.at.memory
    if request is None:
        case.covered_by = granted(case) if memory.grants else None
        if case.covered_by:
            case.grant = case.covered_by.votes[-1].grant
        elif memory.speech_acts:
            case.covered_by = spoken(case, move)
    else:
        case.shortfall = _shortfall(case, request)
        if case.shortfall is None:
            case.covered_by = request
        # The reason to ask may have gone, but a question that was put still wants its answer.
        elif request.votes or not case.escalations:
            case.remark(GUARD, move.id, case.shortfall.text, None if request.no else UNAPPROVED)
    denial = memory.denials.get(move.id)
    if denial is not None and not case.covered_by:
        because = f": {quoted(denial, MAX_DENIAL_CHARS)}" if denial else ""
        case.remark(GUARD, move.id, f"denied earlier{because}")
    return case.covered_by is not None


def keep_the_deadline(case: Case, request: Request) -> None:
    """Past its deadline a request ends the call, whatever has been said or has changed."""
    if not request.is_expired(case.at.time):
        return
    if not request.needed:
        text = "its approval ran out before it could start"
    elif request.votes:
        text = "nobody answered in time with the yes that it still needed"
    else:
        text = "nobody answered in time"
    # If the deadline was that of evidence, the way on is to get that anew.
    lacks_evidence = case.blockers and case.gravest() is OutcomeKind.COLLECT_EVIDENCE
    if lacks_evidence and not case.fetches:
        case.blockers = (Blocker(GUARD, "expired", case.gravest(), text), *case.blockers)
    else:
        case.blockers = (Blocker(GUARD, "expired", OutcomeKind.ABSTAIN, text),)
    case.shortfall, case.is_past_fetching = Shortfall(Cause.EXPIRED, text), True


def with_yes(case: Case, request: Request, vote: Vote, edited: Case | None = None) -> Request:
    """The request with one more yes. Raises `VoidVote`.

    An edit is a new call with a request of its own, on which the editor's is the only vote. It may
    reach a tier that the editor cannot meet, and then waits for those who can.
    """
    person = vote.by or Person()
    if case.blockers:  # a call that has become illegal is refused when it is judged
        test = on_pinned_values(case.at.time)
    else:
        _refuse(_what_changed(case, request))
        request, test = counted(case, request), on_the_case(case)
    if edited is None:
        _refuse(unwanted(request, person, test) if request.needed else None)
    else:
        _refuse(unfit(request, person, test))
        request, test = request_for(edited, request), on_the_case(edited)
        if edited.move is not case.move:
            _refuse(unfit(request, person, test))
        # Where a tier takes several people, the others approve the new call as it stands.
        closed = {t.id for t in edited.tiers if t.count == 1 and "edit" not in allowed_by([t])}
        if any(q.tier in closed and not unfit(request, person, test, [q]) for q in request.quorums):
            _refuse(Shortfall(Cause.NOT_ALLOWED, "is an edit into a tier that allows no edits"))
    vote = vote if request.may_remember else replace(vote, grant=None)
    return tallied(replace(request, votes=(*request.votes, vote)), test)


def _refuse(flaw: Shortfall | None) -> None:
    if flaw:
        raise VoidVote(flaw)


def _what_changed(case: Case, request: Request) -> Shortfall | None:
    """Say how the call is no longer the one that people were shown, if it is not."""
    move_id = case.move.id if case.move else None
    rules = case.at.program.digest_of(move_id) if move_id and request.rules else None
    if (request.move, request.rules) != (move_id, rules):
        return Shortfall(Cause.RULES_CHANGED, "was asked for under other rules")
    if not request.is_for(case.args):
        return Shortfall(Cause.ARGUMENTS_CHANGED, "is for other arguments")
    if request.reasons is not None and not set(_reasons(case)) <= set(request.reasons):
        return Shortfall(Cause.NEW_REASON, "was asked for before there was a new reason to ask")
    return None


def _reasons(case: Case) -> tuple[str, ...]:
    parts = ((reason.guard, reason.rule, reason._subject) for reason in case.reasons_to_ask)
    return tuple(sorted({":".join(filter(None, each)) for each in parts}))


def _shortfall(case: Case, request: Request) -> Shortfall | None:
    if request.no:
        return Shortfall(Cause.SAID_NO, f"a person said no: {quoted(request.no.message)}")
    changed = _what_changed(case, request)
    if changed:
        return changed
    if not request.votes:
        return Shortfall(Cause.UNANSWERED, "it was put to a person, who has not answered")
    request = counted(case, request)
    return Shortfall(Cause.UNANSWERED, still_needs(request)) if request.needed else None
