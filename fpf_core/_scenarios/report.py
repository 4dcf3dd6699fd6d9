"""Runs as text: a test report, or a story. Whatever a file holds is shown as plain text."""

from collections.abc import Iterable, Iterator, Sequence

from fpf_core._base.errors import printable
from fpf_core._base.fields import spelled_duration
from fpf_core._base.json import compact, cut, plain, quoted
from fpf_core._base.outcome import FIRES
from fpf_core._compile.program import Check, Move, Program
from fpf_core._judge.case import Case
from fpf_core._scenarios import steps
from fpf_core._scenarios.running import Played, Run
from fpf_core._scenarios.steps import ACTIONS, Step
from fpf_core._scenarios.tools import spelled

_MOST_NAMES_SHOWN = 30
_MOST_STEPS_RECALLED = 5
_MOST_CHARS_SHOWN = 600


def scenario_report(program: Program, runs: Sequence[Run], *, verbose: bool = False) -> str:
    """A line for each scenario, the first difference of each that has one, and the coverage."""
    lines = [line for run in runs for line in _verdict(run, verbose)]
    failures = sum(run.difference is not None for run in runs)
    lines += ["", f"{len(runs) - failures} passed, {failures} failed"]
    lines += _coverage(Coverage(program, (case for run in runs for case in run.cases)))
    return "\n".join(map(printable, lines))


def narration(run: Run) -> str:
    heading = run.scenario.heading
    lines = [heading.title, *heading.description.splitlines(), ""]
    if run.scenario.heading.start != steps.Facts():
        lines.append(f"     start with {_facts(heading.start)}")
    return "\n".join(map(printable, [*lines, *_story(run), *_difference(run)]))


def _verdict(run: Run, verbose: bool) -> Iterator[str]:
    title = run.scenario.heading.title
    yield f"{'FAIL' if run.difference else 'ok  '} {run.scenario.document.name}" + (
        f": {title}" if title else ""
    )
    if verbose or run.difference:
        yield from _story(run, 0 if verbose else len(run.played) - _MOST_STEPS_RECALLED)
        yield from _difference(run)


def _story(run: Run, skipped: int = 0) -> Iterator[str]:
    for number, played in enumerate(run.played, 1):
        if number > skipped:
            if played.step.note:
                yield f"     # {played.step.note.strip()}"
            yield f"{number:>3}. {_action(played.step)}"
            yield from (f"       {line}" for line in _reaction(played))


def _reaction(played: Played) -> Iterator[str]:
    outcome = played.outcome
    for lookup in played.guards_calls:
        call = cut(spelled(lookup), _MOST_CHARS_SHOWN)
        yield f"the guard calls {call}, which fails" if lookup.failed else f"the guard calls {call}"
    if played.is_verdict or played.step.expect:
        reason = f": {cut(outcome.reason, _MOST_CHARS_SHOWN)}" if outcome.reason else ""
        yield f"-> {outcome.kind.upper()}{reason}"
        values = {r.name: r.value for blocker in outcome.blockers for r in blocker.values}
        if values:
            read = ", ".join(f"{name} = {quoted(value)}" for name, value in values.items())
            yield f"   read: {cut(read, _MOST_CHARS_SHOWN)}"
        if outcome.question:
            yield f"   question: {outcome.question}"
        if outcome.alternatives:
            yield f"   alternatives: {', '.join(outcome.alternatives)}"
        yield from (f"   warning: {warning}" for warning in outcome.warnings)
    events = played.events
    if events.withheld:
        yield f"withheld from the model: {', '.join(events.withheld)}"
    yield from (f"the model is told: {cut(note, _MOST_CHARS_SHOWN)}" for note in events.notes)
    yield from (f"the user is told: {cut(text, _MOST_CHARS_SHOWN)}" for text in events.says)


def _action(step: Step) -> str:
    key = next((key for key, kind in ACTIONS.items() if type(step) is kind), None)
    match step:
        case steps.Set():
            return f"set {_facts(step.set)}"
        case steps.User():
            return f"user {quoted(step.user, _MOST_CHARS_SHOWN)}"
        case steps.Wait():
            return f"wait {spelled_duration(step.wait.total_seconds())}"
        case steps.Idle():
            return f"idle for {step.idle} turn{'s' * (step.idle > 1)}"
    if key is None:
        return "look"
    words = [key, getattr(step, key)]
    for detail in ("by", "key", "args", "value", "message"):
        value = getattr(step, detail, None)
        if value not in (None, "", {}, steps.ANY_ANSWER):
            words += [detail] * (detail in ("by", "key")) + [quoted(plain(value))]
    return " ".join(words)


def _facts(facts: steps.Facts) -> str:
    given = {key: value for key, value in vars(facts).items() if value is not None}
    return ", ".join(f"{key} {compact(plain(value))}" for key, value in given.items())


def _difference(run: Run) -> Iterator[str]:
    difference = run.difference
    if difference:
        document, number = run.scenario.document, len(run.played)
        line = document.line_of(("steps", number - 1, *difference.key))
        about = f", in {'.'.join(difference.key)}" if difference.key else ""
        yield f"{document.name}:{line}: step {number} differs{about}"
        yield f"  expected  {cut(difference.expected, _MOST_CHARS_SHOWN)}"
        yield f"  found     {cut(difference.found, _MOST_CHARS_SHOWN)}"


class Coverage:
    """Only the calls of a scenario count, and not what a slice judges in passing."""

    def __init__(self, program: Program, cases: Iterable[Case]) -> None:
        moves = program.all_moves()
        self.moves = list(dict.fromkeys(move.id for move in moves))
        self.checks = list(dict.fromkeys(name for move in moves for name, _ in _checks_of(move)))
        made, passed, failed, applied = set(), set(), set(), set()
        for case in cases:
            if case.move is None:
                continue
            if case.kind in FIRES:
                made.add(case.move.id)
            if not case.blockers:
                applied |= {tier.id for tier in case.tiers}
            for name, check in _checks_of(case.move):
                if _failed(case, check):
                    failed.add(name)
                elif check in case.decided:
                    passed.add(name)
        self.moves_never_made = [name for name in self.moves if name not in made]
        unfailed = [name for name in self.checks if name not in failed]
        self.checks_never_reached = [name for name in unfailed if name not in passed]
        # A check that has only passed could be deleted, and no scenario would notice.
        self.checks_never_failed = [name for name in unfailed if name in passed]
        # The tier that bears its move's id is `requires_human_authorization`.
        tiers = [tier.id for move in moves for tier in move.tiers if tier.id != move.id]
        self.tiers_never_applied = [name for name in tiers if name not in applied]


def _checks_of(move: Move) -> Iterator[tuple[str, Check]]:
    for check in move.checks:
        yield f"{check.gate_id or move.id}.{check.id}", check
    for check in (*move.invariants, *move.commitments):
        yield check.id, check


def _failed(case: Case, check: Check) -> bool:
    if any(failed is check for failed, _ in case.failed):
        return True
    if check.condition is not None or check not in case.decided:
        return False
    # A check with no condition fails by lacking its evidence, which an advisory one only warns of.
    if check.advisory:
        return any(need.evidence.id in w.message for need in check.needs for w in case.warnings)
    return any(need.evidence.id == lacked.id for need in check.needs for lacked, _ in case.lacking)


def _coverage(coverage: Coverage) -> Iterator[str]:
    moves, checks = len(coverage.moves), len(coverage.checks)
    made, reached = (
        moves - len(coverage.moves_never_made),
        checks - len(coverage.checks_never_reached),
    )
    yield f"Exercised {made} of {moves} moves and {reached} of {checks} checks."
    gaps = {
        "Moves never made": coverage.moves_never_made,
        "Checks never reached": coverage.checks_never_reached,
        "Checks never seen to fail": coverage.checks_never_failed,
        "Tiers that never applied": coverage.tiers_never_applied,
    }
    for heading, names in gaps.items():
        if names:
            more = f" and {len(names) - _MOST_NAMES_SHOWN} more" * (len(names) > _MOST_NAMES_SHOWN)
            yield f"{heading}: {', '.join(names[:_MOST_NAMES_SHOWN])}{more}"
