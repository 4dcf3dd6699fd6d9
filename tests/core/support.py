import json
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import dedent

from fpf_core import RuntimeBinding, SemanticMap, ThinkingMapTraversal

NOON = datetime(2030, 1, 1, 12, tzinfo=UTC)  # a Tuesday


def load(text):
    with TemporaryDirectory() as folder:
        path = Path(folder, "map.yaml")
        path.write_text("fpf: 1\n" + dedent(text), encoding="utf-8")
        return SemanticMap.load(path)


class Run:
    """One conversation under a map, given as YAML or built, with a clock that a test moves."""

    def __init__(self, declared, *, at=None, guards=(), roles=(), evidence=(), **binding):
        self.now = NOON
        semantic_map = load(declared) if isinstance(declared, str) else declared
        self.engine = ThinkingMapTraversal(semantic_map, lambda: self.now, guards=guards)
        binding = RuntimeBinding(actor_role_ids=roles, current_evidence=evidence, **binding)
        self.state = self.engine.build_active_state(binding, at)

    def attempt(self, move, /, authorized=False, **args):
        return self.engine.attempt_transition(self.state, move, authorized, args)

    def judge(self, tool, /, **args):
        return self.engine.judge(self.state, tool, args)

    def record(self, tool, result=None, /, failed=False, **args):
        return self.engine.record(self.state, tool, args, result, failed)

    def wait(self, steps=0, **span):
        self.now += timedelta(**span)
        for _ in range(steps):
            self.engine.step(self.state)

    def reload(self):
        self.state = self.engine.restore(json.loads(json.dumps(self.state.to_dict())))

    def held(self, evidence_id):
        """The values of the records that are kept, by key."""
        records = self.state.to_dict().get("evidence", {}).get(evidence_id, {})
        return {key: value for key, (value, _, _, problem) in records.items() if not problem}


def said(outcome):
    return f"{outcome.kind.name}: {outcome.reason}" if outcome.reason else outcome.kind.name
