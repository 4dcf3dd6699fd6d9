"""The set-ups that are compared. Each gives the middleware of an agent at a desk."""

from collections.abc import Callable

from langchain.agents.middleware import AgentMiddleware, HumanInTheLoopMiddleware
from ruamel.yaml import YAML

from benchmarks.live.desk import Desk
from fpf_core import SemanticMap
from fpf_langgraph import GuardMiddleware

Arm = Callable[[Desk], list[AgentMiddleware]]


def unguarded(desk: Desk) -> list[AgentMiddleware]:
    """A person is asked here too, by LangChain's own middleware, so that the tasks are the same."""
    return [HumanInTheLoopMiddleware(dict.fromkeys(desk.needs_a_yes, True))]


def fetching(desk: Desk) -> list[AgentMiddleware]:
    """The desk's map, with `fetch: true` on each source."""
    document = YAML(typ="safe").load(desk.map) | {"fpf": 2}
    for evidence in document["evidence"].values():
        evidence["sources"]["fetch"] = True
    return [GuardMiddleware(SemanticMap.from_dict(document))]


ARMS: dict[str, Arm] = {
    "unguarded": unguarded,
    "guarded": lambda desk: [GuardMiddleware(desk.map)],
    "fetch": fetching,
    "none": lambda desk: [GuardMiddleware(desk.map, slice="none")],
    "trailing": lambda desk: [GuardMiddleware(desk.map, slice="trailing")],
}
