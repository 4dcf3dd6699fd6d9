"""Decides checks. A branch is tried on a case of its own, so that only what counts is kept."""

from collections.abc import Iterable, Sequence
from typing import Literal

from fpf_core._base.conditions import Condition, Undecided, Unevaluable
from fpf_core._base.json import cut, plain
from fpf_core._base.outcome import Blocker, OutcomeKind
from fpf_core._compile.program import Check
from fpf_core._judge.case import Case, Lack
from fpf_core._judge.discretion import as_the_model_sees
from fpf_core._judge.evidence import bind
from fpf_core._judge.readings import cause_for_a_model, readings

MAX_EXPLANATION_CHARS = 400

Finding = Literal["pass", "fail", "error", "not checked", "depends"]
_WORST_FIRST: tuple[Finding, ...] = ("fail", "error", "depends", "pass")


def run_checks(case: Case, checks: Sequence[Check], guard: str) -> None:
    for check in checks:
        if check.only_repeats:
            case.decided.append(check)
        elif check.advisory:
            _advise(case, check, guard)
        elif check.private:
            outer = case.bound
            case.bound = dict(outer)
            decide(case, check, guard)
            case.bound = outer
        else:
            decide(case, check, guard)


def _advise(case: Case, check: Check, guard: str) -> None:
    aside = case.apart()
    decide(aside, check, guard)
    case.decided += aside.decided
    case.failed += aside.failed
    case.wants += aside.wants
    case.fetches += aside.fetches
    for blocker in aside.blockers:
        case.warn(blocker.message, blocker.explanation)
    for warning in aside.warnings:
        case.warn(*warning)


def decide(case: Case, check: Check, guard: str) -> Finding:
    """The finding is on the check's conditions; what evidence it lacks is noted on the case."""
    try:
        if check.when and not check.when.test(case.lookup):
            return "not checked"
        if check.needs:
            bind(case, check.needs, guard)
        passed = check.condition.test(case.lookup) if check.condition else True
    except Undecided:
        case.wait(guard, check.id)
        return "depends"
    except Unevaluable as error:
        message = f"{check.complaint} (error: {error})".lstrip()
        told = f"{check.told} ({cause_for_a_model(case, error, check.inputs)})".lstrip()
        case.block(
            guard, check.id, OutcomeKind.ABSTAIN, message, told, readings(case, check.inputs)
        )
        case.failed += ((check, "error"),)
        return "error"
    finding: Finding = "pass"
    if passed is check.forbids:
        finding = _fail(case, check, guard)
    elif check.all_of or check.any_of:
        finding = _decide_branches(case, check, guard)
    elif check.when and check.described and not check.condition:
        _explain_lack(case, check, guard)
    if finding != "depends":
        case.decided.append(check)
    return finding


def _explain_lack(case: Case, check: Check, guard: str) -> None:
    """Say why this call needs evidence that other calls do not."""
    unbound = [need.evidence.id for need in check.needs if need.name not in case.bound]
    for evidence, _ in case.lacking:
        if evidence.id in unbound:
            case.block(guard, check.id, evidence.when_lacking, check.complaint)


def _decide_branches(case: Case, check: Check, guard: str) -> Finding:
    findings = [
        *([_all_of(case, check, guard)] if check.all_of else ()),
        *([_any_of(case, check, guard)] if check.any_of else ()),
    ]
    return next(finding for finding in _WORST_FIRST if finding in findings)


def _all_of(case: Case, check: Check, guard: str) -> Finding:
    aside = case.apart()
    run_checks(aside, check.all_of, guard)
    if _denials(aside):
        return _fail(case, check, guard, [aside], "; ")
    case.take_over(aside, guard)
    return "depends" if aside.blockers or aside.depends else "pass"


def _any_of(case: Case, check: Check, guard: str) -> Finding:
    closed, still_open = [], []
    for branch in check.any_of:
        aside = case.apart()
        finding = decide(aside, branch, guard)
        if finding == "not checked" or _denials(aside):
            closed.append(aside)
        elif aside.blockers or aside.depends:
            still_open.append((branch, aside))
        else:
            case.take_over(aside, guard)
            return "pass"
    if not still_open:
        return _fail(case, check, guard, closed, " or ")
    for _, aside in still_open:
        case.wants += aside.wants
    # A way that lacks nothing of its own may yet be true, and then the others are not needed.
    if all(aside.blockers and not aside.wants for _, aside in still_open):
        _name_the_ways(case, check, guard, still_open)
    else:
        case.wait(guard, check.id)
    return "depends"


def _name_the_ways(
    case: Case, check: Check, guard: str, ways: Sequence[tuple[Check, Case]]
) -> None:
    """One way is pursued at a time: the first that lookups can settle, or else the first."""
    asides = [aside for _, aside in ways]
    pursued = next((aside for aside in asides if aside.may_fetch), asides[0])
    case.fetches += pursued.fetches
    case.is_past_fetching |= pursued.is_past_fetching
    case.lacking = tuple(_once([*case.lacking, *(lack for a in asides for lack in a.lacking)]))

    def sentence(for_a_model: bool) -> str:
        texts = []
        for branch, aside in ways:
            lacks = _joined(aside.blockers, " and ", for_a_model)
            is_told = not branch.described or branch.told in lacks
            texts.append(lacks if is_told else f"{lacks} ({branch.told})")
        listed = "; or ".join(texts)
        return f"{check.told} ({listed})" if check.described else f"{check.id}: {listed}"

    message, told = sentence(for_a_model=False), sentence(for_a_model=True)
    case.block(guard, check.id, pursued.gravest(), message, told, (), pursued.may_fetch)


def _once(lacks: Iterable[Lack]) -> Iterable[Lack]:
    return {(evidence.id, key): (evidence, key) for evidence, key in lacks}.values()


def _denials(case: Case) -> list[Blocker]:
    return [blocker for blocker in case.blockers if blocker.kind is OutcomeKind.ABSTAIN]


def _fail(
    case: Case, check: Check, guard: str, branches: Sequence[Case] = (), between: str = ""
) -> Finding:
    """Block the move in the check's own words, and those of the branches that failed."""
    message, told, values = check.complaint, check.told, readings(case, check.inputs)
    finding: Literal["fail", "error"] = "fail"
    if branches:
        causes = [blocker for branch in branches for blocker in _denials(branch)]
        message = _with_causes(message, _joined(causes, between, for_a_model=False))
        told = _with_causes(told, _joined(causes, between, for_a_model=True))
        values += tuple(value for cause in causes for value in cause.values if value not in values)
        if not all(branch.is_refuted or not branch.blockers for branch in branches):
            finding = "error"
    if check.explain:
        try:
            explanation = _explanation(case, check.explain)
            message, told = _followed_by(message, explanation), _followed_by(told, explanation)
        except Unevaluable as error:  # the check has failed either way, but its author should know
            message = f"{message} (`explain` failed: {error})".lstrip()
    case.block(guard, check.id, OutcomeKind.ABSTAIN, message, told, values)
    case.failed += ((check, finding),)
    return finding


def _joined(blockers: Iterable[Blocker], between: str, for_a_model: bool) -> str:
    texts = (blocker.explanation if for_a_model else blocker.message for blocker in blockers)
    return between.join(dict.fromkeys(filter(None, texts)))


def _with_causes(text: str, causes: str) -> str:
    if causes.startswith("(") and causes.find(")") == len(causes) - 1:  # it has no words but these
        causes = causes[1:-1]
    return f"{text} ({causes})" if text and causes else text or causes


def _explanation(case: Case, explain: Condition) -> str:
    try:
        text = explain.evaluate(as_the_model_sees(case, case.lookup))
    except Undecided:
        return ""
    if not isinstance(text, str):
        raise Unevaluable(f"its result is of type {type(text).__name__}, not text")
    text = case.at.displayed(text)
    return cut(" ".join(plain(text).split()), MAX_EXPLANATION_CHARS)


def _followed_by(text: str, sentence: str) -> str:
    if not (text and sentence):
        return text or sentence
    return f"{text} {sentence}" if text.endswith((".", "!", "?")) else f"{text}. {sentence}"
