"""Each decision as a run in LangChain's tracing, under the node that made it."""

from typing import Any

from langchain_core.callbacks import AsyncCallbackManager, BaseCallbackManager, CallbackManager
from langchain_core.runnables import RunnableConfig

from fpf_core._seam.values import cut
from fpf_langgraph._runtime.decisions import Decision
from fpf_langgraph._runtime.io import ASYNC, IO


async def record_run(config: RunnableConfig, io: IO, decision: Decision) -> None:
    parent = config.get("callbacks")
    if not isinstance(parent, BaseCallbackManager):
        return
    # Handlers that feed a stream are left out: the `custom` stream has the decision already.
    handlers = [each for each in parent.handlers if not hasattr(each, "tap_output_iter")]
    if not handlers:
        return
    place: dict[str, Any] = {
        "parent_run_id": parent.parent_run_id,
        "tags": [*parent.inheritable_tags, decision["type"], f"fpf.{decision['status']}"],
        "metadata": parent.inheritable_metadata,
    }
    name = f"guard: {cut(decision['tool'])} {decision['status']}"
    call = {"tool": decision["tool"], "args": decision["args"]}
    if io is ASYNC:
        run = await AsyncCallbackManager(handlers, **place).on_chain_start(None, call, name=name)
        await run.on_chain_end(dict(decision))
    else:
        manager = CallbackManager(handlers, **place)
        manager.on_chain_start(None, call, name=name).on_chain_end(dict(decision))
