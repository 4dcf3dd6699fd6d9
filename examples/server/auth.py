"""Who is calling, and what they may send.

The guard trusts whoever can write a thread's state or steer its graph. So a client may send
messages and answers, and everything that is not allowed below is refused.
"""

from typing import Any

from langgraph_sdk import Auth

# For the demo only. Verify a token with your identity provider instead.
USERS: dict[str, Auth.types.MinimalUserDict] = {
    "demo-clerk-1": {"identity": "clerk-1", "permissions": ["clerk"]},
    "demo-clerk-2": {"identity": "clerk-2", "permissions": ["clerk"]},
    "demo-lead-1": {"identity": "lead-1", "permissions": ["lead"]},
    "demo-lead-2": {"identity": "lead-2", "permissions": ["lead"]},
}

auth = Auth()


@auth.authenticate
async def authenticate(authorization: str | None) -> Auth.types.MinimalUserDict:
    user = USERS.get((authorization or "").removeprefix("Bearer "))
    if user:
        return user
    raise Auth.exceptions.HTTPException(401, "Unknown token.")


@auth.on
async def refuse_the_rest(ctx: Auth.types.AuthContext, value: Any) -> None:
    """This covers `threads.update`, which is what updating a thread's state asks for."""
    raise _forbidden(f"{ctx.resource}.{ctx.action}")


@auth.on.assistants.read
async def read_assistant(ctx: Auth.types.AuthContext, value: Any) -> bool:
    return True


@auth.on.threads.create
async def create_thread(ctx: Auth.types.AuthContext, value: Any) -> Auth.types.FilterType:
    value.setdefault("metadata", {})["owner"] = ctx.user.identity
    return {"owner": ctx.user.identity}


@auth.on(resources="threads", actions=["read", "search"])
async def visible_threads(ctx: Auth.types.AuthContext, value: Any) -> Auth.types.FilterType:
    """Clerks have their own threads. Leads have all, since they must answer others' requests."""
    return {} if "lead" in ctx.permissions else {"owner": ctx.user.identity}


@auth.on.threads.create_run
async def create_run(ctx: Auth.types.AuthContext, value: Any) -> Auth.types.FilterType:
    run = value["kwargs"]
    if value["thread_id"] is None or value["if_not_exists"] == "create":
        raise _forbidden("A run that makes its own thread")  # which would have no owner
    for part, given in (run["command"] or {}).items():
        if part != "resume" and given is not None:
            raise _forbidden(f"A command's {part}")
    if run["context"]:  # the server copies a client's `configurable` into it
        raise _forbidden("A context or configurable")
    # Both go back in time, from where a call that was rejected is asked about anew.
    if run["config"]["configurable"].get("checkpoint_id"):
        raise _forbidden("Starting from a checkpoint")
    if value["multitask_strategy"] == "rollback":
        raise _forbidden("Rolling a run back")
    return await visible_threads(ctx, value)


def _forbidden(what: str) -> Exception:
    return Auth.exceptions.HTTPException(403, f"{what} is not open to clients.")
