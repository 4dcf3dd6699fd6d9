"""The set-ups that are compared. Each gives the system prompt and the middleware for a desk."""

from collections.abc import Callable
from copy import deepcopy

from langchain.agents.middleware import AgentMiddleware, HumanInTheLoopMiddleware

from benchmarks.live.desk import Desk
from fpf_core import SemanticMap
from fpf_core._authoring.policy import Policy
from fpf_langgraph import GuardMiddleware

SetUp = tuple[str, AgentMiddleware]
Arm = Callable[[Desk], SetUp]


def prompt_alone(desk: Desk) -> SetUp:
    """The whole policy and no guard. LangChain's own middleware asks where a reviewer must."""
    return desk.policy, HumanInTheLoopMiddleware(dict.fromkeys(desk.needs_a_yes, True))


def map_alone(desk: Desk) -> SetUp:
    """The guard, and what `fpf prompt` leaves of the policy."""
    rules = SemanticMap.from_dict(desk.map)
    return Policy(desk.policy).prompt(rules).strip(), GuardMiddleware(rules)


def both(desk: Desk) -> SetUp:
    """The guard and the whole policy."""
    return desk.policy, GuardMiddleware(SemanticMap.from_dict(desk.map))


def both_without_fetch(desk: Desk) -> SetUp:
    """As `both`, but the model has to make each lookup itself."""
    document = deepcopy(desk.map)
    for evidence in document["evidence"].values():
        evidence["sources"].pop("fetch", None)
    return desk.policy, GuardMiddleware(SemanticMap.from_dict(document))


ARMS: dict[str, Arm] = {
    "prompt": prompt_alone,
    "map": map_alone,
    "both": both,
    "no-fetch": both_without_fetch,
}
