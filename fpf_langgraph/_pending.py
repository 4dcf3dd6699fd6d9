"""For the host: list what a thread is waiting for, and answer it by id.

A ledger lists these too, so LangGraph is not imported until one is answered.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from langgraph.types import Command


@dataclass(frozen=True, slots=True)
class Pending:
    """One of the guard's interrupts. Each way to answer gives the `Command` to resume with."""

    id: str
    request: Mapping[str, Any]
    thread_id: str | None = None  # given by `ledger.pending()` and to a `notify` hook

    @property
    def kind(self) -> Literal["authorize", "ask", "await"]:
        """What is awaited: a person's yes, their answer to a question, or an outside event."""
        return self.request["fpf"]["kind"]  # type: ignore[no-any-return]

    @property
    def request_id(self) -> str:
        """An answer that carries it can never be taken for the answer to a later request."""
        return str(self.request["fpf"]["request_id"])

    @property
    def actions(self) -> list[dict[str, Any]]:
        """The `name`, `args` and `description` of each call that needs a yes."""
        return list(self.request.get("action_requests", ()))

    @property
    def description(self) -> str:
        """Plain text to show a person: what will run, the question, or the event's name."""
        texts = [action["description"] for action in self.actions]
        return "\n\n".join(texts) or str(self.request.get("question") or self.request["event"])

    @property
    def problem(self) -> str | None:
        """Why the last answer did not count, if this is being asked again."""
        return self.request["fpf"].get("problem")  # type: ignore[no-any-return]

    @property
    def deadline(self) -> datetime | None:
        """The time after which no answer counts and nothing runs, if there is one."""
        shown = self.request["fpf"].get("deadline")
        return datetime.fromisoformat(shown) if shown else None

    @property
    def votes(self) -> list[dict[str, Any]]:
        """The yeses so far, each with its `by`, `type`, `time` and the `call_id` it is for."""
        return self._of_each_call("votes")

    @property
    def needed(self) -> list[dict[str, Any]]:
        """Each tier yet to be met: its `call_id`, `roles`, `approver_if` and missing `count`."""
        return self._of_each_call("needed")

    def _of_each_call(self, key: str) -> list[dict[str, Any]]:
        calls = self.request["fpf"].get("calls", ())
        return [{"call_id": c["call_id"], **entry} for c in calls for entry in c.get(key, ())]

    def approve(self, *, remember: bool = False) -> "Command[Any]":
        """Say yes to every action and, with `remember`, to like calls where the tier allows it."""
        if not self.actions:
            raise ValueError(f"this is an {self.kind}, which takes answer() or reject()")
        yes = {"type": "approve", "remember": True} if remember else {"type": "approve"}
        return self.decide(*[yes] * len(self.actions))

    def reject(self, message: str = "") -> "Command[Any]":
        """Say no to every action, or decline the question. The model reads the message."""
        return self.decide(*[{"type": "reject", "message": message}] * (len(self.actions) or 1))

    def edit(self, args: Mapping[str, Any], *, name: str | None = None) -> "Command[Any]":
        """Run the one action with these arguments, in full, or run another tool instead."""
        if len(self.actions) != 1:
            raise ValueError(f"edit() needs one action, not {len(self.actions)}; use decide()")
        action = {"name": name or self.actions[0]["name"], "args": dict(args)}
        return self.decide({"type": "edit", "edited_action": action})

    def decide(self, *decisions: Mapping[str, Any]) -> "Command[Any]":
        """Give one decision for each action, in order."""
        return self._resume({"decisions": list(map(dict, decisions))})

    def answer(self, value: Any) -> "Command[Any]":
        """Answer the question, or deliver the event. The value becomes the evidence."""
        if self.actions:
            raise ValueError("this asks for a yes: use approve(), edit() or reject()")
        return self._resume({"answer": value})

    def _resume(self, answer: dict[str, Any]) -> "Command[Any]":
        from langgraph.types import Command

        return Command(resume={self.id: answer | {"request_id": self.request_id}})


def pending(source: Any) -> list[Pending]:
    """List the guard's interrupts in a run's result, a state snapshot or the SDK's thread state."""
    if isinstance(source, Mapping):
        interrupts = source.get("__interrupt__") or source.get("interrupts") or ()
    else:
        interrupts = source.interrupts
    pairs = [
        (i["id"], i["value"]) if isinstance(i, Mapping) else (i.id, i.value) for i in interrupts
    ]
    return [
        Pending(interrupt_id, value)
        for interrupt_id, value in dict(pairs).items()
        if isinstance(value, Mapping) and "fpf" in value
    ]


def joined(parts: Sequence[dict[str, Any]], problem: str | None = None) -> dict[str, Any]:
    """The request that is made of these parts. `problem` is why the last answer did not count."""
    header = parts[0]["fpf"] | ({"problem": problem} if problem else {})
    if header["kind"] != "authorize":
        return parts[0] | {"fpf": header}
    again = f"\nAsked again: {problem}" if problem else ""
    actions = [action for part in parts for action in part["action_requests"]]
    calls = [about for part in parts for about in part["fpf"]["calls"]]
    deadline = min(filter(None, (about["deadline"] for about in calls)), default=None)
    return {
        "action_requests": [a | {"description": a["description"] + again} for a in actions],
        "review_configs": [config for part in parts for config in part["review_configs"]],
        "fpf": header | {"deadline": deadline, "calls": calls},
    }
