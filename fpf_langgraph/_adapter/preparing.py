"""Turns a model's tool calls into the runtime's calls, with arguments as their tools take them."""

from collections.abc import Mapping
from typing import Any

from langchain_core.tools import BaseTool, StructuredTool
from referencing.exceptions import Unresolvable

from fpf_core._seam import MOVE_TOOL, Program, Proposal, objection
from fpf_core._seam.values import parsed, plain, quoted
from fpf_langgraph._adapter.arguments import (
    BadArguments,
    argument_schema,
    unmasked,
    with_secrets_hidden,
)
from fpf_langgraph._adapter.gate import Toolbox
from fpf_langgraph._adapter.json_schema import Schema
from fpf_langgraph._runtime.calls import Call, Prepared
from fpf_langgraph._runtime.state import Json


class Preparer:
    """With `complete` false, middleware may yet supply a tool that is not among `tools`."""

    def __init__(
        self, toolbox: Toolbox, program: Program, tools: Mapping[str, BaseTool], *, complete: bool
    ) -> None:
        self._toolbox, self._program, self._tools, self._complete = (
            toolbox,
            program,
            tools,
            complete,
        )

    def with_tool(self, name: str, tool: BaseTool | None) -> "Preparer":
        tools = {its: each for its, each in {**self._tools, name: tool}.items() if each}
        return Preparer(self._toolbox, self._program, tools, complete=self._complete)

    def call(self, key: str, position: int, proposed: Mapping[str, Any]) -> Call:
        name, args, call_id = proposed["name"] or "", proposed["args"], proposed["id"] or ""
        last: list[Any] = []

        def prepare(as_name: str, as_args: Any, shown: Json | None) -> Prepared:
            tool = self._tools.get(as_name)
            is_an_edit = as_args is not args and isinstance(as_args, dict)
            if is_an_edit and tool and isinstance(args, dict):
                as_args = _read_by_schema(as_args, tool, args)
            if is_an_edit and name in self._tools:
                as_args = self._with_secrets_kept(as_args, name, args)
            # Validators run once for a call, and not each time that it is judged.
            if last[:2] != [as_name, as_args] or shown not in (None, last[2].shown):
                last[:] = as_name, as_args, self.prepare(tool, as_name, as_args, call_id, shown)
            return last[2]  # type: ignore[no-any-return]

        return Call(key=key, position=position, id=call_id, name=name, args=args, prepare=prepare)

    def prepare(
        self, tool: BaseTool | None, name: str, args: Any, call_id: str, shown: Json | None = None
    ) -> Prepared:
        try:
            if not isinstance(args, dict):
                raise BadArguments("they are not a JSON object")
            if name == MOVE_TOOL and (tool is None or is_generated(tool)):
                return _move(tool, args, call_id)
            if tool:
                sent, received, made_up = self._toolbox[tool].signature.bind(args, shown)
                return Prepared(Proposal(name, received, call_id), sent, received, tool, made_up)
            received = _readable(args)
        except BadArguments as error:
            bad = objection("arguments", f"the arguments are not valid: {error}")
            shown = with_secrets_hidden(tool, args) if tool and isinstance(args, dict) else args
            return Prepared(Proposal(name, shown, call_id, objection=bad), args, shown, tool)
        lacking = self._complete and self._program.covers(name)
        no_tool = objection("unknown_tool", f"there is no tool {quoted(name)}") if lacking else None
        return Prepared(Proposal(name, received, call_id, objection=no_tool), args, received)

    def _with_secrets_kept(self, edited: Json, name: str, proposed: Any) -> Json:
        try:
            signature = self._toolbox[self._tools[name]].signature
            return unmasked(edited, signature.bind(proposed))
        except BadArguments:
            return edited


def move_tool(spec: Json) -> BaseTool:
    """The tool that the guard generates, for the moves that have none of their own."""
    return StructuredTool(
        name=spec["name"],
        description=spec["description"],
        args_schema=spec["parameters"],
        func=_outside_the_guard,
    )


def is_generated(tool: object) -> bool:
    """Under any map: an agent keeps the tool that it was built with, even after a reload."""
    return isinstance(tool, StructuredTool) and tool.func is _outside_the_guard


def _outside_the_guard(**_: Any) -> None:
    raise RuntimeError(f"only the guard can run {MOVE_TOOL}")


def _read_by_schema(edited: Json, tool: BaseTool, proposed: Json) -> Json:
    """Read a person's edit. Approval screens have text boxes, so 25 and ["a"] arrive as strings.

    Text stays text wherever the tool takes it. Elsewhere it is read as JSON, if it is JSON.
    """
    described = dict(argument_schema(tool))
    schema, fields = Schema(described), described.get("properties", {})

    def read(name: str, text: str) -> object:
        field = fields.get(name, described.get("additionalProperties", True))
        # A screen shows a null as "null", and sends that back if the box was so much as touched.
        is_as_shown = text == "null" and proposed.get(name) is None
        if schema.allows(text, field) and not is_as_shown:
            return text
        value = parsed(text) if text.strip() else None
        is_refused_anyway = value is None or isinstance(value, str)
        return text if is_refused_anyway and not schema.allows(value, field) else value

    try:
        return {
            k: read(k, value) if isinstance(value, str) else value for k, value in edited.items()
        }
    except Unresolvable:  # the tool's own check will say so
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
