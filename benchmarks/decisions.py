"""The five decisions for which fpf-thinking-map publishes a token count.

Both engines name their primitives alike, so `package` is either one's module.
"""

from dataclasses import dataclass
from types import ModuleType
from typing import Any

CONTEXT = "project_delivery"
TESTS, APPROVAL, ROLLBACK = "test_results", "owner_approval", "rollback_plan"
READY = "ready_for_decision"


@dataclass(frozen=True, kw_only=True)
class Decision:
    evidence: tuple[str, ...]
    expected: str
    roles: tuple[str, ...] = ("analyst",)
    state: str = READY
    move: str = "ready_to_deploy"

    def active_state(self, package: ModuleType, engine: Any) -> Any:
        binding = package.RuntimeBinding(
            active_context_id=CONTEXT,
            actor_role_ids=[*self.roles],
            current_evidence=[*self.evidence],
        )
        return engine.build_active_state(binding, current_state=self.state)


DECISIONS = [
    Decision(evidence=(TESTS,), expected="COLLECT_EVIDENCE"),
    Decision(evidence=(TESTS, APPROVAL), expected="CONTINUE"),
    Decision(evidence=(TESTS, APPROVAL), roles=("analyst", "approver"), expected="ABSTAIN"),
    Decision(
        evidence=(TESTS, APPROVAL, ROLLBACK),
        state="assessing",
        move="assess_to_ready",
        expected="CONTINUE",
    ),
    Decision(evidence=(TESTS, APPROVAL, ROLLBACK), expected="CONTINUE"),
]


def build_engine(package: ModuleType, more_moves: int = 0) -> Any:
    """`more_moves` hangs a chain of transitions off the last state."""
    delivery = package.SemanticMap()

    def add_move(name: str, source: str, target: str, **needs: Any) -> None:
        move = package.TransitionPrimitive(name, name, CONTEXT, source, target, **needs)
        delivery.register_transition(move)

    def has(evidence: str) -> Any:
        return package.GateCheck(f"has_{evidence}", evidence, required_evidence=[evidence])

    delivery.register_context(package.ContextPrimitive(CONTEXT, "Project Delivery"))
    for role, rivals in {"analyst": ["approver"], "approver": []}.items():
        declared = package.RolePrimitive(role, role.title(), CONTEXT, incompatible_with=rivals)
        delivery.register_role(declared)
    checks = [has(TESTS), has(APPROVAL)]
    delivery.register_gate(
        package.GatePrimitive("deploy_gate", "Deployment Gate", CONTEXT, checks=checks)
    )
    add_move("assess_to_ready", "assessing", READY, required_evidence=[TESTS])
    add_move(
        "ready_to_deploy",
        READY,
        "deploying",
        required_evidence=[TESTS, APPROVAL],
        required_gate_id="deploy_gate",
    )
    add_move("ready_to_escalate", READY, "escalated")
    source = "deploying"
    for number in range(more_moves):
        target = f"step_{number}"
        add_move(f"to_{target}", source, target, required_evidence=[f"proof_{number}"])
        source = target
    return package.ThinkingMapTraversal(delivery)
