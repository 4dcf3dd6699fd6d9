"""`guard.wrap`: a call that code makes is judged, recorded and paused as a model's is."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage, ToolCall, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config
from langchain_core.tools import BaseTool
from langchain_core.tools import tool as as_a_tool
from langgraph.prebuilt.tool_node import ToolCallRequest, ToolRuntime

from fpf_core._seam.values import digest, parsed
from fpf_langgraph._adapter.channel import KEY
from fpf_langgraph._adapter.execution import Execution, request_for
from fpf_langgraph._adapter.guard import Guard, GuardBase
from fpf_langgraph._adapter.internals import Internals, OutsideARun, with_injected_arguments
from fpf_langgraph._adapter.messages import ModelTurn, error_message
from fpf_langgraph._adapter.results import Output
from fpf_langgraph._adapter.scripts import CallRefusedError, Script, current_script
from fpf_langgraph._adapter.task import GraphTask
from fpf_langgraph._adapter.thread import DefaultLedger
from fpf_langgraph._adapter.toolbox import KnownTool
from fpf_langgraph._adapter.turn import GuardedTurn
from fpf_langgraph._runtime import wording
from fpf_langgraph._runtime.calls import Call
from fpf_langgraph._runtime.decisions import NOT_RUN
from fpf_langgraph._runtime.events import Run
from fpf_langgraph._runtime.io import IO
from fpf_langgraph._runtime.repeats import TASK
from fpf_langgraph._runtime.snapshot import Report

_FOR_CODE = "fpf_code"  # in the `response_metadata` of a stored answer

_NO_RUN = (
    "{tool!r} is guarded, so it runs only inside a LangGraph run: call it from a node, a task or"
    " another tool. In a thread of your own, pass it that code's config"
)


class Wrapping(GuardBase):
    def wrap(self, tool: BaseTool | Callable[..., Any]) -> BaseTool:
        """Return a copy of the tool that is guarded wherever it is called in a run.

        ```python
        refund = guard.wrap(refund)


        def settle(state):  # a plain node; a @task or another tool will do too
            return {"receipt": refund.invoke({"order": state["order"]})}
        ```

        A refused call raises `CallRefusedError` or, if it was given as a `ToolCall`, returns an
        error message. A call that needs a person pauses the run. The code then starts again from
        its top, and the calls that it has made already are answered from the ledger.
        """
        tool = tool if isinstance(tool, BaseTool) else as_a_tool(tool)
        guard = self._guard
        guard.coverage.check([tool], complete=False)
        guard.coverage.note_an_agents([tool.name])
        guard.toolbox.wrapped[tool.name] = tool
        if isinstance(guard.ledger, DefaultLedger):
            guard.ledger._may_be_in_any_graph = True
        return guard.toolbox.guarded(tool)

    async def _call_from_code(
        self, tool: BaseTool, io: IO, args: Any, call_id: str | None, config: RunnableConfig
    ) -> Any:
        try:
            Internals(config)
        except OutsideARun:
            raise OutsideARun(_NO_RUN.format(tool=tool.name)) from None
        token = var_child_runnable_config.set(config)  # a thread of the code's own lacks it
        try:
            task = GraphTask(config, io)
            script = current_script.get()
            is_ours = script and script.turn.guard.toolbox is self._guard.toolbox
            if not (script and is_ours and script.task_id == task.id):
                script = await _script_of_the_task(self._guard, task)
            return await script.make(io, partial(_make, script, task, tool, args, call_id))
        finally:
            var_child_runnable_config.reset(token)


async def _script_of_the_task(guard: Guard, task: GraphTask) -> Script:
    """A node's or a task's own code, which is a turn though no model has spoken."""
    assert task.runtime.execution_info
    name = "script", guard.toolbox, task.id, task.runtime.execution_info.node_attempt
    if name not in task.run.shared:
        held = task.internals.read([KEY, guard.messages_key])
        messages = held.get(guard.messages_key) if task.facts.has_input else None
        said = [each for each in messages or () if isinstance(each, HumanMessage)]
        latest = ModelTurn(TASK + task.id, len(said), AIMessage(""))
        state = {KEY: held.get(KEY, {}), guard.messages_key: [*said, latest.message]}
        tools = guard.toolbox.wrapped
        turn = await GuardedTurn.open(guard, task, state, (), tools, latest=latest)
        task.run.shared.setdefault(name, Script(digest(task.id), turn, task.id))
    return task.run.shared[name]  # type: ignore[no-any-return]


async def _make(
    script: Script, task: GraphTask, tool: BaseTool, args: Any, call_id: str | None
) -> Any:
    signature = script.turn.guard.toolbox[tool].signature
    given = args if isinstance(args, dict) else {signature.first: args}
    own = signature.own(given)
    with script.turn.keyed():
        key = script.key_for(tool.name, own)
        asked = ToolCall(
            name=tool.name, args=own, id=call_id or f"call_{key[-20:]}", type="tool_call"
        )
        turn = script.turn.for_code(task, script.code, key, asked, tool)
        (call,) = turn.calls
        around = script.runtime or request_for(task, call, {}, task.internals.read()).runtime
        runtime = replace(around, tool_call_id=call.id, config=task.config)

        async def run(request: ToolCallRequest) -> Any:
            made, its = request.tool_call, request.tool
            if its is None:
                return error_message(made, f"Error: there is no tool {made['name']}")
            if (made["id"], its.name) == (call.id, tool.name):  # the code has injected its own
                made = made | {"args": {n: given[n] for n in given.keys() - own} | made["args"]}
            else:
                made = with_injected_arguments(made, request.runtime, its)
            config = request.runtime.config
            return await its.ainvoke(made, config) if task.io.is_async else its.invoke(made, config)

        request = ToolCallRequest(asked, tool, runtime.state, runtime)
        execution = _ForCode(turn, task, request, run)
        try:
            output = await execution.answer(call)
        finally:
            await turn.report(task, [execution.report])
            script.turn.gained_by_code += turn.driver.progress.gained
            if script.code.is_a_turn and task.internals.has_channel(KEY):
                task.internals.send([*turn.update_of_code(task).items()])
    if execution.report:
        _note(script, execution.report)
    return execution.as_the_tool_gives_it(output, as_a_message=call_id is not None)


def _note(script: Script, report: Report) -> None:
    prepared, record = report.prepared, report.record
    if report.status in NOT_RUN:
        script.refusals.append(wording.nested_refusal_text(report.call.name, report.told or ""))
    elif report.status in ("ran", "replayed") and record and not record.error:
        if report.verdict.has_effect:
            script.moves.append(record.tool)
        if record.edit:
            script.news.append(wording.nested_edit_text(report.call.name, prepared.proposal.tool))


class _ForCode(Execution):
    """Code reads the tool's own value, and so the stored answer keeps that beside its text."""

    _has_run = False

    async def _invoke(
        self, tool: KnownTool, io: IO, tool_call: ToolCall, config: RunnableConfig
    ) -> tuple[Any, Any]:
        """Its subgraphs are numbered by its key, since calls before it may not be run again."""
        internals, questions = Internals(config), count()

        def next_answer() -> int:
            next(questions)
            return internals.next_answer()

        own = internals.for_a_tool(
            send=internals.send,
            next_answer=next_answer,
            next_subgraph=count(int(self._run.call.key[-12:], 16)).__next__,
        )
        config = config | {"configurable": config["configurable"] | own}
        args = {
            name: replace(value, config=config) if isinstance(value, ToolRuntime) else value
            for name, value in tool_call["args"].items()
        }
        self._has_run = True
        output, returned = await super()._invoke(tool, io, tool_call | {"args": args}, config)
        if isinstance(output, ToolMessage):
            kept: dict[str, Any] = {"questions": next(questions), "is_own": returned is output}
            if not isinstance(returned, str | ToolMessage | Exception):
                is_withheld = tool.tool.name in self._guard.policy.program.withholding
                kept |= {"is_json": True} if is_withheld else {"value": returned}
            output.response_metadata = output.response_metadata | {_FOR_CODE: kept}
        return output, returned

    def _with_notice_of_edit(self, output: Output, about: Run | Report) -> Output:
        return output

    async def _show(self, call: Call, output: Output) -> None:
        """No screen waits for the result of a call that no model made."""

    def as_the_tool_gives_it(self, output: Output, *, as_a_message: bool) -> Any:
        """Raises `CallRefusedError` if the code expects a value, and there is none."""
        if not isinstance(output, ToolMessage):
            return output
        metadata = dict(output.response_metadata)
        kept, report = metadata.pop(_FOR_CODE, {}), self.report
        output = output.model_copy(update={"response_metadata": metadata})
        for _ in range(0 if self._has_run else kept.get("questions", 0)):
            self._task.internals.next_answer()  # so that a later question finds its own
        if as_a_message or kept.get("is_own"):
            return output
        if output.status == "error" and not (kept and report and report.status != "unknown"):
            raise CallRefusedError(str(output.text))
        stored = report.record.result if report and report.record else None
        if not self._has_run and stored and (stored.get("pruned") or "text" in stored):
            raise CallRefusedError(wording.RAN_UNKEPT)
        if kept.get("is_json") and isinstance(output.content, str):
            return parsed(output.content)
        return kept.get("value", output.content)
