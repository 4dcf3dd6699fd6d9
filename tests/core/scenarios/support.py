from textwrap import dedent

from fpf_core import ThinkingMapTraversal
from fpf_core._files.yaml import Document
from fpf_core._scenarios import load_scenarios, run_scenario
from tests.core.loading.support import load

ENGINE = ThinkingMapTraversal(
    load("""
    fpf: 1
    start: {state: open}
    free_tools: ls
    roles: {boss: {}}
    evidence:
      seen: {sources: {tool: look, key: args.id}, ttl_steps: 2}
      why: {ask: "Why?"}
      ticket: {}
    gates:
      paperwork: {checks: {filed: {required_evidence: ticket}}}
    budgets:
      pings: {moves: ping, max: 1, window: 1h, over: deny}
    transitions:
      edit: {tool: edit, required_evidence: {seen: args.id}, checks: {small: "!has(args.big)"}}
      wipe:
        tool: wipe_all
        required_evidence: {seen: args.id}
        requires_human_authorization: true
        authorizer_roles: boss
        self_approval: false
        safe_alternatives: edit
      excuse: {tool: excuse, required_evidence: {why: args.id}, requires_human_authorization: true}
      ping: {tool: ping}
      close: {from_state: open, to_state: closed, required_gate_id: paperwork}
    """)
)


def run(steps, engine=ENGINE):
    """The first step is on line 3."""
    document = Document.parse(f"fpf_scenario: 1\nsteps:\n{dedent(steps).strip()}", "s")
    [scenario] = load_scenarios([document], engine._program)
    return run_scenario(engine, scenario)
