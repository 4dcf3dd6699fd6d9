"""Puts one call to the engine's judge: its arguments as the tool gets them, at one instant."""

from collections.abc import Mapping
from datetime import UTC, datetime
from decimal import Decimal
from functools import partial
from typing import Any

from langchain_core.tools import BaseTool

from fpf_core import Budget, OutcomeKind
from fpf_core._base.conditions import Unevaluable
from fpf_core._base.json import plain, quoted
from fpf_core._judge.case import Case, Situation
from fpf_core._judge.judge import conclude
from fpf_langgraph._adapter.arguments import Arguments, BadArguments
from fpf_langgraph._adapter.channel import Json
from fpf_langgraph._ledger import LedgerError
from fpf_langgraph._runtime.wording import MOVE_TOOL
from fpf_langgraph._turn.calls import Call, Judged
from fpf_langgraph._turn.scene import Scene


class Hearing:
    """All that one hearing judges is judged at the same time."""

    def __init__(self, scene: Scene) -> None:
        self._scene, self._guard, self._now = scene, scene.guard, scene.guard.now()

    def as_proposed(self, call: Call) -> Judged:
        shown = call.review.args if call.review and call.review.key == call.key else None
        return self._judge(
            self._at(call), call.proposed["name"], call.tool, call.proposed["args"], shown
        )

    def as_edited(self, call: Call, name: str, args: Json) -> Judged:
        tool = call.tool if name == call.proposed["name"] else self._scene.tools.get(name)
        return self._judge(self._at(call), name, tool, args)

    def as_rewritten(self, tool: BaseTool, args: Json) -> Judged:
        return self._judge(self._at(None), tool.name, tool, args)

    def as_run(self, name: str, args: Any) -> Judged:
        """What to record of a call that has run, legal or not."""
        at = self._at(None)
        if self._names_a_move(name, self._scene.tools.get(name)):
            return self._judge(at, name, None, args)
        return Judged(name, None, Arguments(args, args), self._guard.judge.as_run(at, name, args))

    def _judge(
        self, at: Situation, name: str, tool: BaseTool | None, args: Any, shown: Json | None = None
    ) -> Judged:
        try:
            if not isinstance(args, dict):
                raise BadArguments("they are not a JSON object")
            if self._names_a_move(name, tool):
                arguments, case = self._judge_move(at, args)
            else:
                arguments, case = self._judge_tool(at, name, tool, args, shown)
        except BadArguments as error:
            arguments = Arguments(args, args)
            case = Case(at, self._guard.judge.call(at, name, None).move, None)
            refuse(case, "arguments", f"the arguments are not valid: {error}")
        if self._scene.host_fault and case.move:
            case.blockers = ()  # whatever was found rests on settings that could not be read
            refuse(case, "host", self._scene.host_fault)
        return Judged(name, tool, arguments, case)

    def _judge_tool(
        self, at: Situation, name: str, tool: BaseTool | None, args: Json, shown: Json | None
    ) -> tuple[Arguments, Case]:
        if tool:
            arguments = self._guard.toolbox[tool].signature.bind(args, shown)
            return arguments, self._guard.judge.call(at, name, arguments.received)
        case = self._guard.judge.call(at, name, args)
        if not self._scene.in_agent and not case.blockers:
            refuse(case, "unknown_tool", f"there is no tool {quoted(name)}")
        return Arguments(args, case.args or {}), case

    def _judge_move(self, at: Situation, args: Json) -> tuple[Arguments, Case]:
        move, own = args.get("move"), args.get("args") or {}
        if not isinstance(move, str) or not isinstance(own, Mapping):
            raise BadArguments("give `move` as a name, and `args` as an object")
        case = self._guard.judge.named(at, move, own)
        if case.move and case.move.tools:
            case.blockers = ()
            refuse(case, case.move.id, f"make this move by calling {' or '.join(case.move.tools)}")
        given = {"move": plain(move)} | ({"args": case.args} if case.args else {})
        return Arguments(given, given), case

    def _names_a_move(self, name: str, tool: BaseTool | None) -> bool:
        return name == MOVE_TOOL and (tool is None or self._guard.is_generated(tool))

    def _at(self, call: Call | None) -> Situation:
        """Without a call, shared budgets are not looked up."""
        spending = None
        # With the ledger down, a call that was put to a person is asked again, and not refused.
        if call and self._guard.enforcing and not (call.ledger_failed and call.review):
            spending = partial(self._spent, call)
        memory = self._scene.thread.state._memory
        return Situation(self._guard.program, memory, lambda: self._now, spending)

    def _spent(self, call: Call, budget: Budget, key: str, since: float | None) -> Decimal:
        if budget.budget_id in call.exhausted:
            return Decimal("Infinity")
        start = None if since is None else datetime.fromtimestamp(since, UTC)
        try:
            return self._guard.ledger._spent(budget.budget_id, key, start, call.ledger_key)
        except LedgerError:
            raise Unevaluable("the ledger cannot be reached") from None


def refuse(case: Case, rule: str, message: str, guard: str = "scope_check") -> None:
    case.block(guard, rule, OutcomeKind.ABSTAIN, message)
    conclude(case)
