"""Turns a model's tool calls into the runtime's calls, with arguments as their tools take them."""

from collections.abc import Mapping
from typing import Any

from langchain_core.tools import BaseTool

from fpf_core._seam import MOVE_TOOL, Proposal, objection
from fpf_core._seam.values import plain, quoted
from fpf_langgraph._adapter.arguments import BadArguments, unmasked, with_secrets_hidden
from fpf_langgraph._adapter.edits import read_by_schema
from fpf_langgraph._adapter.guard import Guard
from fpf_langgraph._adapter.move_tool import is_generated
from fpf_langgraph._runtime.calls import Call, Prepared
from fpf_langgraph._runtime.changes import Json


class Preparer:
    """With `complete` false, middleware may yet supply a tool that is not among `tools`."""

    def __init__(self, guard: Guard, tools: Mapping[str, BaseTool], *, complete: bool) -> None:
        self._guard, self._tools, self._complete = guard, tools, complete

    def call(self, position: int, proposed: Mapping[str, Any]) -> Call:
        name, args, call_id = proposed["name"] or "", proposed["args"], proposed["id"] or ""
        last: list[Any] = []

        def prepare(as_name: str, as_args: Any, shown: Json | None) -> Prepared:
            tool = self._tools.get(as_name)
            is_an_edit = as_args is not args and isinstance(as_args, dict)
            if is_an_edit and tool and isinstance(args, dict):
                as_args = read_by_schema(as_args, tool, args)
            if is_an_edit and name in self._tools:
                as_args = self._with_secrets_kept(as_args, name, args)
            # Validators run once for a call, and not each time that it is judged.
            if last[:2] != [as_name, as_args] or shown not in (None, last[2].shown):
                last[:] = as_name, as_args, self.prepare(tool, as_name, as_args, call_id, shown)
            return last[2]  # type: ignore[no-any-return]

        return Call(position, call_id, name, args, prepare)

    def prepare(
        self, tool: BaseTool | None, name: str, args: Any, call_id: str, shown: Json | None = None
    ) -> Prepared:
        guard = self._guard
        try:
            if not isinstance(args, dict):
                raise BadArguments("they are not a JSON object")
            if name == MOVE_TOOL and (tool is None or is_generated(tool)):
                return _move(tool, args, call_id)
            if tool:
                sent, received = guard.toolbox[tool].signature.bind(args, shown)
                return Prepared(Proposal(name, received, call_id), sent, received, tool)
            received = _readable(args)
        except BadArguments as error:
            bad = objection("arguments", f"the arguments are not valid: {error}")
            shown = with_secrets_hidden(tool, args) if tool and isinstance(args, dict) else args
            return Prepared(Proposal(name, shown, call_id, objection=bad), args, shown, tool)
        lacking = self._complete and guard.policy.program.covers(name)
        no_tool = objection("unknown_tool", f"there is no tool {quoted(name)}") if lacking else None
        return Prepared(Proposal(name, received, call_id, objection=no_tool), args, received)

    def _with_secrets_kept(self, edited: Json, name: str, proposed: Any) -> Json:
        try:
            signature = self._guard.toolbox[self._tools[name]].signature
            return unmasked(edited, signature.bind(proposed))
        except BadArguments:
            return edited


def _move(tool: BaseTool | None, args: Json, call_id: str) -> Prepared:
    proposal = Proposal.of_move_tool(args, call_id)
    if proposal.objection:
        return Prepared(proposal, args, args, tool)
    given = {"move": proposal.move} | ({"args": _readable(proposal.args)} if proposal.args else {})
    return Prepared(proposal, given, given, tool)


def _readable(args: Any) -> Any:
    try:
        return plain(args)
    except ValueError as error:
        raise BadArguments(f"they are {error}") from None
