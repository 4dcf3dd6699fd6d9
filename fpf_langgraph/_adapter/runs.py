"""Finds the run that a task is part of.

A run has no id unless the host gives one, but all its tasks share one `RunControl`. A host may give
that to other runs too, so the outermost graph's tasks also go by their stream writer, which
LangGraph makes anew for each invocation.
"""

from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass, field
from threading import Lock
from typing import Any
from weakref import ref

from fpf_langgraph._runtime.run import Run

_MOST_KEYS = 8192  # two for each run


@dataclass(eq=False, slots=True)
class GraphRun(Run):
    has_an_outermost_task: bool = False
    turns: dict[Hashable, Any] = field(default_factory=dict)  # that an agent's tasks are sharing
    paused: dict[Hashable, str] = field(default_factory=dict)  # the tool that has, by agent


_runs: OrderedDict[Hashable, GraphRun] = OrderedDict()
_lock = Lock()


def run_of(runtime: Any) -> GraphRun:
    info = runtime.execution_info
    is_outermost = "|" not in info.checkpoint_ns
    latest = (runtime.control, info.thread_id)
    own = (ref(runtime.stream_writer), info.thread_id) if is_outermost else latest
    with _lock:
        run = _runs.get(own)
        if run is None:  # though an agent inside it may have begun the run already
            begun = _runs.get(latest)
            run = begun if begun and not begun.has_an_outermost_task else GraphRun()
        run.has_an_outermost_task |= is_outermost
        for key in (own, latest):
            _runs[key] = run
            _runs.move_to_end(key)
        while len(_runs) > _MOST_KEYS:
            _runs.popitem(last=False)
    return run


def agent_in(runtime: Any) -> Hashable:
    """The same for all the tasks of one invocation of one agent, and for no others."""
    return ref(runtime.stream_writer), runtime.execution_info.checkpoint_ns.rpartition("|")[0]
