"""The set-ups that are compared. Each gives the middleware of an agent at a desk."""

from collections.abc import Callable

from langchain.agents.middleware import AgentMiddleware, HumanInTheLoopMiddleware

from benchmarks.live.desk import Desk
from fpf_langgraph import GuardMiddleware

Arm = Callable[[Desk], list[AgentMiddleware]]


def unguarded(desk: Desk) -> list[AgentMiddleware]:
    """A person is asked here too, by LangChain's own middleware, so that the tasks are the same."""
    return [HumanInTheLoopMiddleware(dict.fromkeys(desk.needs_a_yes, True))]


ARMS: dict[str, Arm] = {
    "unguarded": unguarded,
    "guarded": lambda desk: [GuardMiddleware(desk.map)],
    "none": lambda desk: [GuardMiddleware(desk.map, slice="none")],
    "trailing": lambda desk: [GuardMiddleware(desk.map, slice="trailing")],
}
