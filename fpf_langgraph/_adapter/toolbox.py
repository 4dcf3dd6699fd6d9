"""What the guard knows of each tool, so that what runs is what was judged.

A call is *prepared* with the arguments that its tool will receive. It then reaches a copy of the
tool that stands behind a *gate*, which is inside every other middleware.
"""

import inspect
from collections.abc import Callable, Coroutine, Mapping
from contextlib import suppress
from contextvars import ContextVar
from copy import copy
from dataclasses import dataclass, field
from functools import cache, cached_property, update_wrapper
from operator import is_
from typing import Any, NoReturn, get_type_hints

from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.tools import BaseTool, StructuredTool, Tool
from langgraph.prebuilt.tool_node import ToolCallRequest
from referencing.exceptions import Unresolvable

from fpf_core._seam import MOVE_TOOL, Program, Proposal, objection
from fpf_core._seam.values import parsed, plain, quoted
from fpf_langgraph._adapter.arguments import (
    BadArguments,
    Signature,
    argument_schema,
    unmasked,
    with_secrets_hidden,
)
from fpf_langgraph._adapter.json_schema import Schema
from fpf_langgraph._runtime.calls import Call, Prepared
from fpf_langgraph._runtime.io import ASYNC, IO, SYNC, run_sync
from fpf_langgraph._runtime.repeats import as_checkpointed
from fpf_langgraph._runtime.state import Json
from fpf_langgraph._runtime.wording import described

Gate = Callable[["KnownTool", IO, Any, Any], Coroutine[Any, Any, Any]]

# Takes a tool, how to wait, the arguments, the call's id if it has one, and the config.
CallFromCode = Callable[[BaseTool, IO, Any, str | None, RunnableConfig], Coroutine[Any, Any, Any]]

_WAYS_IN = ("invoke", "ainvoke", "run", "arun")
_CONFIG_KEYWORDS = ("callbacks", "tags", "metadata")  # of `BaseTool.run`

_returned: ContextVar[list[Any]] = ContextVar("returned")


class KnownTool:
    """What is worth working out once about a tool."""

    def __init__(self, tool: BaseTool, call_from_code: CallFromCode) -> None:
        self.tool, self.fields, self._call_from_code = tool, dict(vars(tool)), call_from_code

        def run(*args: Any, **kwargs: Any) -> Any:
            try:
                return _noted(tool._run(*args, **kwargs))
            except Exception as error:
                _noted(error)
                raise

        async def arun(*args: Any, **kwargs: Any) -> Any:
            try:
                return _noted(await tool._arun(*args, **kwargs))
            except Exception as error:
                _noted(error)
                raise

        spies = {"_run": _passing_for(tool._run, run), "_arun": _passing_for(tool._arun, arun)}
        self._spied = tool.model_copy(update=spies)
        for name in _WAYS_IN:  # it may be a copy with this guard's gate, or one that it has wrapped
            way_in = vars(tool).get(name)
            is_ours = getattr(way_in, "guarded_by", call_from_code) == call_from_code
            if is_ours and getattr(way_in, "__module__", None) == __name__:
                del vars(self._spied)[name]

    @cached_property
    def signature(self) -> Signature:
        return Signature(self.tool)

    @cached_property
    def is_sync(self) -> bool:
        """Whether an async run can only hand it to a thread."""
        tool, kind = self.tool, type(self.tool)
        if kind in (StructuredTool, Tool):
            return getattr(tool, "coroutine", None) is None
        return all(
            getattr(kind, way) is getattr(BaseTool, way) for way in ("_arun", "arun", "ainvoke")
        )

    def behind(self, gate: Gate) -> BaseTool:
        """A copy that other middleware cannot tell from the tool, but that goes through `gate`."""

        def invoke(call: Any, config: RunnableConfig | None = None, **_: Any) -> Any:
            return run_sync(gate(self, SYNC, call, config))

        async def ainvoke(call: Any, config: RunnableConfig | None = None, **_: Any) -> Any:
            return await gate(self, ASYNC, call, config)

        gated = copy(self.tool)
        vars(gated).update(invoke=invoke, ainvoke=ainvoke)
        return gated

    @cached_property
    def guarded(self) -> BaseTool:
        """A copy that goes to the guard whoever calls it, and however."""
        tool, call = self.tool, self._call_from_code
        if getattr(vars(tool).get("run"), "guarded_by", None) == call:
            return tool

        def invoke(input: Any, config: RunnableConfig | None = None, **_: Any) -> Any:
            return run_sync(call(tool, SYNC, *_arguments_and_id(input), ensure_config(config)))

        async def ainvoke(input: Any, config: RunnableConfig | None = None, **_: Any) -> Any:
            return await call(tool, ASYNC, *_arguments_and_id(input), ensure_config(config))

        def run(tool_input: Any, *_: Any, **given: Any) -> Any:
            return run_sync(call(tool, SYNC, tool_input, *_id_and_config(given)))

        async def arun(tool_input: Any, *_: Any, **given: Any) -> Any:
            return await call(tool, ASYNC, tool_input, *_id_and_config(given))

        guarded = copy(tool)
        for way_in in (invoke, ainvoke, run, arun):
            vars(way_in)["guarded_by"], vars(guarded)[way_in.__name__] = call, way_in
        return guarded

    async def run(self, io: IO, call: Any, config: Any) -> tuple[Any, Any]:
        """Return the output, and what the tool's own code returned or, if handled, raised."""
        values: list[Any] = []
        token = _returned.set(values)
        try:
            spied = self._spied
            output = (
                await spied.ainvoke(call, config) if io.is_async else spied.invoke(call, config)
            )
        finally:
            _returned.reset(token)
        returned = values[-1] if values else None
        paired = self.tool.response_format == "content_and_artifact"
        return output, returned[0] if paired and isinstance(returned, tuple | list) else returned


def _arguments_and_id(given: Any) -> tuple[Any, str | None]:
    is_a_call = isinstance(given, dict) and given.get("type") == "tool_call"
    return (given["args"], given["id"]) if is_a_call else (given, None)


def _id_and_config(keywords: dict[str, Any]) -> tuple[str | None, RunnableConfig]:
    own: Any = {name: keywords[name] for name in _CONFIG_KEYWORDS if keywords.get(name)}
    return keywords.get("tool_call_id"), ensure_config(keywords.get("config")) | own


def still_has(tool: BaseTool, fields: dict[str, Any]) -> bool:
    """False once one of these fields of the tool has been set to something else."""
    return all(map(is_, map(vars(tool).get, fields), fields.values()))


def only_to_show(tool: BaseTool, why: str) -> BaseTool:
    """A copy that a model can be bound to, and that raises if anything but a guard runs it."""

    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError(why)

    shown = copy(tool)
    vars(shown).update(invoke=refuse, ainvoke=refuse)
    return shown


def _passing_for(method: Callable[..., Any], spy: Any) -> Any:
    # LangChain works both of these out on every call, which is quick once they are spelled out.
    update_wrapper(spy, method).__signature__ = inspect.signature(method)  # type: ignore[attr-defined]
    with suppress(NameError):
        hints = get_type_hints(method)
        spy.__annotations__ = {name: hint for name, hint in hints.items() if hint is RunnableConfig}
    return spy


def _noted(value: Any) -> Any:
    _returned.get([]).append(value)
    return value


class Descriptions:
    """Adds to tools' descriptions. Copies are kept, because each must build its schema anew."""

    def __init__(self, addition_for: Callable[[str], str]) -> None:
        self._addition_for = cache(addition_for)
        self._copies: dict[str, tuple[dict[str, Any], BaseTool]] = {}

    def described(self, tool: BaseTool) -> BaseTool:
        addition = self._addition_for(tool.name)
        if not addition:
            return tool
        fields, copy = self._copies.get(tool.name, (None, tool))
        if fields is None or not still_has(tool, fields):
            copy = tool.model_copy(update={"description": described(tool.description, addition)})
            self._copies[tool.name] = dict(vars(tool)), copy
        return copy


class Toolbox:
    """Remembers the latest tool seen under each name, since tools can be made at run time."""

    def __init__(self, call_from_code: CallFromCode) -> None:
        self._known: dict[str, KnownTool] = {}
        self._call_from_code = call_from_code
        self.wrapped: dict[str, BaseTool] = {}  # that code may need looked up, outside any agent

    def guarded(self, tool: BaseTool) -> BaseTool:
        return self[tool].guarded

    def __getitem__(self, tool: BaseTool) -> KnownTool:
        known = self._known.get(tool.name)
        if known is None or known.tool is not tool or not still_has(tool, known.fields):
            known = self._known[tool.name] = KnownTool(tool, self._call_from_code)
        return known


@dataclass
class GatedRequest(ToolCallRequest):
    """A request whose tool is behind the gate, even after `override(tool=...)`."""

    put_behind_gate: Callable[[BaseTool], BaseTool] = field(repr=False, kw_only=True)
    gated_tool: BaseTool | None = field(default=None, repr=False, kw_only=True)

    def __post_init__(self) -> None:
        if self.tool is not None and self.tool is not self.gated_tool:
            gated = self.put_behind_gate(self.tool)
            vars(self).update(tool=gated, gated_tool=gated)

    def __setattr__(self, name: str, value: Any) -> None:
        reassigned = name == "tool" and name in vars(self)
        vars(self)[name] = value
        if reassigned:
            self.__post_init__()


# From a model's tool call to the runtime's.


class Preparer:
    """With `complete` false, middleware may yet supply a tool that is not among `tools`."""

    def __init__(
        self,
        toolbox: Toolbox,
        program: Program,
        tools: Mapping[str, BaseTool],
        salt: str,
        *,
        complete: bool,
    ) -> None:
        self._toolbox, self._program, self._salt = toolbox, program, salt
        self._tools, self._complete = tools, complete

    def with_tool(self, name: str, tool: BaseTool | None) -> "Preparer":
        tools = {its: each for its, each in {**self._tools, name: tool}.items() if each}
        return Preparer(self._toolbox, self._program, tools, self._salt, complete=self._complete)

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
        args = as_checkpointed(args)
        try:
            if not isinstance(args, dict):
                raise BadArguments("they are not a JSON object")
            if name == MOVE_TOOL and (tool is None or is_generated(tool)):
                return _move(tool, args, call_id)._replace(salt=self._salt)
            if tool:
                sent, received, defaults = self._toolbox[tool].signature.bind(args, shown)
                proposal = Proposal(name, received, call_id)
                return Prepared(proposal, sent, received, tool, defaults, self._salt)
            received = _readable(args)
        except BadArguments as error:
            bad = objection("arguments", f"the arguments are not valid: {error}")
            shown = with_secrets_hidden(tool, args) if tool and isinstance(args, dict) else args
            return Prepared(Proposal(name, shown, call_id, objection=bad), args, shown, tool)
        lacking = self._complete and self._program.covers(name)
        no_tool = objection("unknown_tool", f"there is no tool {quoted(name)}") if lacking else None
        proposal = Proposal(name, received, call_id, objection=no_tool)
        return Prepared(proposal, args, received, salt=self._salt)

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
