"""One guard over a deep agent and all its subagents. It needs the `deepagents` extra."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from fpf_core._seam.values import GuardWarning
from fpf_langgraph._adapter.agent.middleware import GuardMiddleware
from fpf_langgraph._adapter.delegation import Graph, graphs_behind

try:
    from deepagents import GeneralPurposeSubagentProfile, create_deep_agent
    from deepagents._models import resolve_model
    from deepagents.middleware.subagents import GENERAL_PURPOSE_SUBAGENT
    from deepagents.profiles.harness.harness_profiles import _harness_profile_for_model
except ModuleNotFoundError as error:
    raise ImportError("this needs deepagents: install the `deepagents` extra") from error

__all__ = ["create_guarded_deep_agent"]

_Spec = Mapping[str, Any]

# The middleware that deepagents lets a parent replace, by name, for its general-purpose subagent.
_INHERITED = {
    "AnthropicPromptCachingMiddleware",
    "BedrockPromptCachingMiddleware",
    "FilesystemMiddleware",
    "FireworksPromptCachingMiddleware",
    "PatchToolCallsMiddleware",
    "SkillsMiddleware",
    "SummarizationMiddleware",
}
_ANOTHER_GUARD = (
    "{who} already has another guard, and an agent can have only one: put both maps' rules in one"
    " map, with `include`"
)
_OUT_OF_SIGHT = (
    "the subagent {name!r} is no graph of this process, so the guard cannot cover it: guard it"
    " where it is built"
)


def create_guarded_deep_agent(guard: GuardMiddleware, *args: Any, **kwargs: Any) -> Graph:
    """`create_deep_agent`, with `guard` on the parent, `general-purpose` and each subagent.

    ```python
    guard = GuardMiddleware("map.yaml", shared_state=True)
    agent = create_guarded_deep_agent(guard, model=model, tools=tools, checkpointer=saver)
    ```

    The other arguments are those of `create_deep_agent`. Without `shared_state=True` the agents
    share budgets, and each has evidence and a position of its own.

    Nothing can be added to a subagent that is compiled already, or remote. Build it with the same
    guard; otherwise this gives a `GuardWarning`.
    """
    if not isinstance(guard, GuardMiddleware):
        raise TypeError(f"the first argument is a GuardMiddleware, not a {type(guard).__name__}")
    model = args[0] if args else kwargs.get("model")
    middleware = list(kwargs.pop("middleware", None) or ())
    declared = list(kwargs.pop("subagents", None) or ())
    subagents = [*_general_purpose(declared, model, middleware, kwargs.get("skills")), *declared]
    guarded = [spec if _is_built(spec) else _guarded(spec, guard) for spec in subagents]
    kwargs.update(middleware=_with(guard, middleware, "the agent"), subagents=guarded)
    agent: Graph = create_deep_agent(*args, **kwargs)
    for spec in filter(_is_built, subagents):
        _warn_unless_guarded(spec, guard)
    return agent


def _is_built(spec: _Spec) -> bool:
    return "runnable" in spec or "graph_id" in spec


def _guarded(spec: _Spec, guard: GuardMiddleware) -> _Spec:
    who = f"the subagent {spec['name']!r}"
    return {**spec, "middleware": _with(guard, spec.get("middleware") or (), who)}


def _with(guard: GuardMiddleware, middleware: Sequence[Any], who: str) -> list[Any]:
    """It goes last, so that it judges a call as the others have left it."""
    guards = [each for each in middleware if isinstance(each, GuardMiddleware)]
    if any(each is not guard for each in guards):
        raise ValueError(_ANOTHER_GUARD.format(who=who))
    return [*middleware] if guards else [*middleware, guard]


def _general_purpose(
    declared: Sequence[_Spec], model: Any, middleware: Sequence[Any], skills: Any
) -> list[_Spec]:
    """The subagent that deepagents would add, declared, since only then does it take middleware."""
    name = GENERAL_PURPOSE_SUBAGENT["name"]
    if any(spec["name"] == name and "graph_id" not in spec for spec in declared):
        return []
    profile = _profile_of(model)
    if profile.enabled is False:
        return []
    own = {
        "description": profile.description,
        "system_prompt": profile.system_prompt,
        "skills": skills,
        "middleware": [each for each in middleware if each.name in _INHERITED],
    }
    return [{**GENERAL_PURPOSE_SUBAGENT, **{k: v for k, v in own.items() if v is not None}}]


def _profile_of(model: Any) -> GeneralPurposeSubagentProfile:
    """What the model's harness profile says of the subagent. No public function gives it."""
    name = model if isinstance(model, str) else None
    harness = None if model is None else _harness_profile_for_model(resolve_model(model), name)
    return (harness and harness.general_purpose_subagent) or GeneralPurposeSubagentProfile()


def _warn_unless_guarded(spec: _Spec, guard: GuardMiddleware) -> None:
    graphs = list(graphs_behind(spec.get("runnable")))
    if not graphs:
        warnings.warn(_OUT_OF_SIGHT.format(name=spec["name"]), GuardWarning, stacklevel=3)
    guard._guard.coverage.warn_of_unguarded(graphs, f"the subagent {spec['name']!r}")
