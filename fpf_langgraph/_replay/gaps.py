"""What a file held that replay could not use. Whatever shows a replay shows these notes."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from fpf_core._seam.values import quoted
from fpf_langgraph._replay.runs import Run
from fpf_langgraph._replay.summary import counted

_KINDS_NAMED = 3


@dataclass(slots=True)
class Gaps:
    """The counters are by run number."""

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
