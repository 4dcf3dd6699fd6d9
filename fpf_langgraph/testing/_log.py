"""Assertions on what the guard decided. One that fails shows every decision."""

from collections.abc import Iterator
from typing import Any

from fpf_core._seam.values import compact, printable
from fpf_langgraph._runtime.decisions import Decision

_STARTED = ("ran", "failed", "unknown")
_NO_VERDICT = ("voted", "void", "withdrawn")


class DecisionLog:
    """Pass it as `on_decision=`. In each assertion, `args` may name only some of the arguments."""

    def __init__(self) -> None:
        self.decisions: list[Decision] = []

    def __call__(self, decision: Decision) -> None:
        self.decisions.append(decision)

    def __iter__(self) -> Iterator[Decision]:
        return iter(self.decisions)

    def __str__(self) -> str:
        lines = [
            f"  step {d['step']}: {d['tool']} {compact(d['args'])} -> {d['outcome']}, {d['status']}"
            + (f": {d['reason']}" if d["reason"] else "")
            for d in self
        ]
        return "\n".join(map(printable, lines)) or "  (none)"

    def assert_ran(self, tool: str, args: dict[str, Any] | None = None, *, times: int = 1) -> None:
        """The tool was started exactly so many times, whether or not it succeeded."""
        __tracebackhide__ = True
        count = sum(d["status"] in _STARTED for d in self._about(tool, args))
        if count != times:
            raise self._failure(f"{_call(tool, args)} ran {count} time(s), not {times}")

    def assert_never_ran(self, tool: str, args: dict[str, Any] | None = None) -> None:
        """Fail if the tool ran at all or, given `args`, with those."""
        __tracebackhide__ = True
        self.assert_ran(tool, args, times=0)

    def assert_asked(self, tool: str, args: dict[str, Any] | None = None) -> None:
        """Fail unless a person was asked about this tool or, given `args`, this call."""
        __tracebackhide__ = True
        if not any(decision["status"] == "asked" for decision in self._about(tool, args)):
            raise self._failure(f"nobody was asked about {_call(tool, args)}")

    def assert_rejected(self, tool: str, args: dict[str, Any] | None = None) -> None:
        """A person said no to it."""
        __tracebackhide__ = True
        if not any(decision["status"] == "rejected" for decision in self._about(tool, args)):
            raise self._failure(f"nobody said no to {_call(tool, args)}")

    def assert_expired(self, tool: str, args: dict[str, Any] | None = None) -> None:
        """Its deadline passed before it could run."""
        __tracebackhide__ = True
        if not any(decision["status"] == "expired" for decision in self._about(tool, args)):
            raise self._failure(f"no request about {_call(tool, args)} expired")

    def assert_refused(
        self, tool: str, args: dict[str, Any] | None = None, *, because: str = ""
    ) -> None:
        """It was refused at least once, with a reason that holds the text `because`."""
        __tracebackhide__ = True
        refusals = [d for d in self._about(tool, args) if d["status"] == "refused"]
        if not any(because in decision["reason"] for decision in refusals):
            reason = f" because of {because!r}" if because else ""
            raise self._failure(f"{_call(tool, args)} was not refused{reason}")

    def assert_outcomes(self, *expected: str) -> None:
        """The outcomes of all verdicts, in order. Votes and withdrawals are none."""
        __tracebackhide__ = True
        outcomes = [d["outcome"] for d in self if d["status"] not in _NO_VERDICT]
        if outcomes != list(expected):
            raise self._failure(f"the outcomes were {outcomes}, not {list(map(str, expected))}")

    def _about(self, tool: str, args: dict[str, Any] | None) -> list[Decision]:
        if not isinstance(tool, str):  # it would match nothing, and so never have run
            raise TypeError(f"give the tool's name, not a {type(tool).__name__}")
        return [
            decision
            for decision in self
            if decision["tool"] == tool
            and (
                not args
                or (isinstance(decision["args"], dict) and args.items() <= decision["args"].items())
            )
        ]

    def _failure(self, problem: str) -> AssertionError:
        if not self.decisions:
            return AssertionError(
                f"{problem}. There were no decisions:"
                " no tool was called, or this log is not the guard's `on_decision`."
            )
        return AssertionError(f"{problem}. The decisions were:\n{self}")


def _call(tool: str, args: dict[str, Any] | None) -> str:
    return f"{tool} {compact(args)}" if args else tool
