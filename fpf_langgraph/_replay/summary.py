"""Counts the decisions of many runs, and says in a screen what was refused and why."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from operator import attrgetter

from fpf_core._seam.values import cut, printable, quoted
from fpf_langgraph._replay.reviews import ENDINGS
from fpf_langgraph._replay.runs import Judged, Lack, Run, broken_rules

_EXAMPLES = 2
_KINDS_NAMED = 3
_MOST_RULES = 30
_WIDTH = 100


@dataclass(slots=True)
class Tally:
    """The calls that one rule refused or left owing. `examples` come from different runs."""

    message: str
    calls: int = 0
    runs: int = 0
    examples: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Summary:
    runs: int = 0
    runs_with_refusals: int = 0
    verdicts: Counter[str] = field(default_factory=Counter)
    reviews: Counter[str] = field(default_factory=Counter)
    remembered: int = 0  # calls that an earlier yes covered
    confirmations: int = 0
    in_background: int = 0
    forewarned: int = 0
    replies_while_owing: int = 0
    refused_yet_ran: int = 0
    lacked_only_lookups: int = 0
    fetched_for: int = 0
    unfetched: int = 0
    by_the_guard: int = 0  # the lookups among an audit log's calls
    by_rule: dict[str, Tally] = field(default_factory=dict)
    left_open: dict[str, Tally] = field(default_factory=dict)  # by commitment
    maps: set[str] = field(default_factory=set)
    as_recorded: int = 0  # runs of an audit log
    judged_again: int = 0
    unsettled: Counter[Lack] = field(default_factory=Counter)  # their calls that were not

    @property
    def calls(self) -> int:
        return self.verdicts.total()

    def add(self, run: Run) -> None:
        for judged in run.calls():
            decision = judged.decision
            self.verdicts[judged.standing] += 1
            if judged.review:
                self.reviews[judged.review.ending] += 1
            self.confirmations += bool(judged.said.confirmation)
            self.in_background += judged.is_background
            self.forewarned += judged.is_forewarned
            self.remembered += "grant" in decision
            self.refused_yet_ran += not decision["legal"] and decision["status"] == "ran"
            if judged.log_lacks:
                self.unsettled[judged.log_lacks] += 1
            if not run.is_judged_again:
                self.maps.add(decision["map"])
            self.lacked_only_lookups += judged.lacks_only_lookups
            self.fetched_for += judged.is_fetched_for
            self.unfetched += judged.is_unfetched
            self.by_the_guard += bool(decision.get("fetched"))
        self._tally(self.by_rule, run, lambda call: broken_rules(call.decision))
        self._tally(self.left_open, run, attrgetter("left_open"))
        self.replies_while_owing += sum(turn.ends_owing for turn in run.turns)
        self.runs += 1
        self.as_recorded += run.audited and not run.is_judged_again
        self.judged_again += run.is_judged_again
        self.runs_with_refusals += not all(decision["legal"] for decision in run.decisions())

    def _tally(
        self, tallies: dict[str, Tally], run: Run, faults_of: Callable[[Judged], dict[str, str]]
    ) -> None:
        seen: set[str] = set()
        for number, judged in enumerate(run.calls()):
            for rule, message in faults_of(judged).items():
                tally = tallies.setdefault(rule, Tally(message))
                tally.calls += 1
                tally.runs += rule not in seen
                if rule not in seen and len(tally.examples) < _EXAMPLES:
                    tool, args = judged.decision["tool"], judged.decision["args"]
                    call = f"{cut(tool)} {quoted(args, _WIDTH)}"
                    tally.examples.append(f"run {self.runs}, call {number}: {call}")
                seen.add(rule)

    def notes(self, map_sha256: str) -> Iterator[str]:
        others = self.maps - {map_sha256}
        if others:
            hashes = ", ".join(quoted(sha256[:12]) for sha256 in sorted(others)[:3])
            yield (
                f"The map's hash differs: this map is {quoted(map_sha256[:12])}, and the log has "
                f"decisions made under {hashes}. They are shown as recorded, because only a log "
                "that this release wrote in shadow mode holds the results to judge them again. "
                "`fpf diff` compares the calls that need no result."
            )
        for lack, calls in self.unsettled.items():
            yield f"Kept the recorded verdict on {counted(calls, 'call')}, because of {lack.value}."

    @property
    def origin(self) -> str:
        """Where the verdicts on an audit log come from. Empty for transcripts."""
        if self.as_recorded and self.judged_again:
            return f"{self.judged_again:,} judged again and the rest as the audit log recorded them"
        if self.judged_again:
            return "judged again from the audit log"
        return "as the audit log recorded them" if self.as_recorded else ""

    def about_the_conversation(self) -> Iterator[str]:
        if self.forewarned:
            calls = counted(self.forewarned, "call")
            yield f"{calls} would have been forewarned, as soon as the record was read."
        if self.confirmations:
            calls = counted(self.confirmations, "call")
            yield f"The user would have been asked to confirm {calls}."
        if self.in_background:
            calls = counted(self.in_background, "call")
            yield f"{calls} would have been reviewed in the background."
        if self.replies_while_owing:
            times = counted(self.replies_while_owing, "time")
            yield f"The agent replied {times} while it owed a call. A guard sends that reply back."

    def about_lookups(self) -> Iterator[str]:
        if self.by_the_guard:
            yield f"The calls include {counted(self.by_the_guard, 'lookup')} that the guard made."
        without_fetch = self.lacked_only_lookups - self.fetched_for
        if without_fetch:
            refusals = counted(without_fetch, "refusal")
            yield f"A lookup would have settled {refusals}. With `fetch`, the guard makes it."
        if self.fetched_for:
            refusals = counted(self.fetched_for, "refusal")
            yield f"The map's own `fetch` would have settled {refusals}. A replay calls no tool."
        if self.unfetched:
            calls = counted(self.unfetched, "other call" if self.fetched_for else "call")
            yield f"The verdict on {calls} may differ in a graph, where the guard fetches first."

    def lines(self) -> Iterator[str]:
        width, refused = len(f"{self.calls:,}"), self.verdicts["refused"]
        recorded = f", {self.origin}" if self.origin else ""
        yield f"{counted(self.calls, 'call')} in {counted(self.runs, 'run')}{recorded}"
        yield f"  {self.verdicts['allowed']:>{width},} allowed"
        yield f"  {self.verdicts['escalated']:>{width},} allowed once a person says yes"
        where = f", in {counted(self.runs_with_refusals, 'run')}" if refused else ""
        ran = f"; {self.refused_yet_ran:,} of them took effect" if self.refused_yet_ran else ""
        yield f"  {refused:>{width},} refused{where}{ran}"
        remarks = [*self.about_the_conversation(), *self.about_lookups()]
        if remarks:
            yield ""
            yield from remarks
        if self.reviews:
            endings = [f"{self.reviews[e]:,} {e}" for e in ENDINGS if self.reviews[e]]
            yield ""
            yield f"Put to a person: {', '.join(endings)}"
        if self.remembered:
            yield f"Covered by a remembered yes, and put to nobody: {self.remembered:,}"
        yield from _listed("Refusals by rule (a call can break several)", self.by_rule)
        left_open = sum(tally.calls for tally in self.left_open.values())
        yield from _listed(f"Commitments left open: {left_open:,}", self.left_open)


def ranked(tallies: dict[str, Tally]) -> list[tuple[str, Tally]]:
    return sorted(tallies.items(), key=lambda entry: (-entry[1].calls, entry[0]))


def _listed(heading: str, tallies: dict[str, Tally]) -> Iterator[str]:
    if tallies:
        yield ""
        yield heading
    for rule, tally in ranked(tallies)[:_MOST_RULES]:
        yield ""
        calls, runs = counted(tally.calls, "call"), counted(tally.runs, "run")
        yield f"{printable(cut(rule))}: {calls} in {runs}"
        yield f"  {printable(cut(tally.message.removeprefix(f'{rule}: '), 3 * _WIDTH))}"
        for example in tally.examples:
            yield f"    {cut(printable(example), _WIDTH - 4)}"
    if len(tallies) > _MOST_RULES:
        yield ""
        yield f"and {counted(len(tallies) - _MOST_RULES, 'more rule')}: see --json"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@dataclass(slots=True)
class Gaps:
    """What a file held that replay could not use. The counters are by run number."""

    runs: int = 0
    has_calls: bool = False
    stray_results: Counter[int] = field(default_factory=Counter)
    unread: Counter[int] = field(default_factory=Counter)
    unread_kinds: Counter[str] = field(default_factory=Counter)
    late_runs: int = 0
    printed_results: int = 0

    def add(self, run: Run) -> None:
        if run.stray_results:
            self.stray_results[self.runs] = run.stray_results
        if run.unread:
            self.unread[self.runs] = len(run.unread)
            self.unread_kinds.update(run.unread)
        self.late_runs += run.begins_late
        self.printed_results += run.printed_results
        self.has_calls = self.has_calls or any(run.decisions())
        self.runs += 1

    def notes(self) -> Iterator[str]:
        if self.unread:
            kinds = [quoted(kind) for kind, _ in self.unread_kinds.most_common(_KINDS_NAMED)]
            yield (
                f"Could not read {counted(self.unread.total(), 'possible tool call')}, the first "
                f"in run {min(self.unread)}: {', '.join(kinds)}. What is not read is not judged."
            )
        if self.stray_results:
            yield (
                f"Ignored {counted(self.stray_results.total(), 'tool result')} with no matching "
                f"call id, the first in run {min(self.stray_results)}. Calls may be refused for "
                "evidence that was in them."
            )
        if self.printed_results:
            yield (
                f"Read {counted(self.printed_results, 'result')} printed by Python as data. "
                "A guard sees data only if the tool returns the value, and not its `str()`."
            )
        if self.late_runs:
            yield (
                f"The log lacks the first turns of {counted(self.late_runs, 'run')}. Calls may be "
                "refused for evidence that was gained in them."
            )

    def fault(self) -> str | None:
        """A file with no call must not pass for one in which nothing was refused."""
        if self.has_calls:
            return None
        return (
            f"No tool call was recognised in {counted(self.runs, 'run')}. "
            "`fpf replay --help` lists the formats that are read."
        )
