import json
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import dedent

from fpf_core import RuntimeBinding, SemanticMap, ThinkingMapTraversal
from fpf_core._seam import Fetched, Proposal, Result, Turn, failure_of_lookup, next_lookups

NOON = datetime(2030, 1, 1, 12, tzinfo=UTC)  # a Tuesday


def load(text):
    with TemporaryDirectory() as folder:
        path = Path(folder, "map.yaml")
        path.write_text("fpf: 2\n" + dedent(text), encoding="utf-8")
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


class Chat(Run):
    """The same, played turn by turn as a graph plays it. `tools` answer the guard's lookups."""

    def __init__(self, declared, tools=None, **binding):
        super().__init__(declared, **binding)
        self.tools, self.looked_up, self.told, self.turn = tools or {}, [], {}, None

    def propose(self, *proposals):
        """Begin a turn, make its lookups, and give the verdicts."""
        if self.turn:
            self.turn.end()
        judge, fetched = self.engine._judge, Fetched()
        self.turn = turn = Turn(judge, self.state._memory, lambda: self.now, fetched=fetched)
        while any(verdict.fetches for verdict in turn.admit(proposals)):
            for fetch in next_lookups(fetched, turn.admit(proposals)):
                self.looked_up.append((fetch.tool, fetch.args))
                result = self.tools[fetch.tool](**fetch.args)
                result = result if isinstance(result, Result) else Result.of(result)
                worked = turn.play(turn.judge(Proposal(fetch.tool, fetch.args)), result, fetch)
                fetched.calls[fetch] = None if worked else failure_of_lookup(result.value)
        return turn.admit(proposals)

    def verdict(self, tool, /, confirmed="", **args):
        return self.propose(Proposal(tool, args, confirmed=confirmed))[0]

    def call(self, tool, result=None, /, failed=False, **args):
        """Make a legal call in a turn of its own, and give the notes that follow its result."""
        verdict = self.verdict(tool, **args)
        assert verdict.fires, verdict.outcome().reason
        self.turn.play(verdict, Result.of(result, failed=failed))
        return self.turn.notes(self.told)


def told(verdict):
    return verdict.outcome().explanation


def said(outcome):
    return f"{outcome.kind.name}: {outcome.reason}" if outcome.reason else outcome.kind.name
