# A staged rollout. No move has a tool: the graph's own nodes do the work.
fpf: 2
start: {context: rollout, state: canary}
contexts:
  rollout: {}

evidence:
  health: # has no source, so the host supplies it
    max_age: 5m
    invalidated_by: [widen, finish] # each stage is measured afresh

gates:
  healthy:
    checks:
      few_errors:
        description: Go on only with under 1% errors.
        required_evidence: [health]
        condition: health.error_rate < 0.01

transitions:
  widen: {from_state: canary, to_state: half, required_gate_id: healthy}
  finish: {from_state: half, to_state: everyone, required_gate_id: healthy}
  roll_back: {from_state: [canary, half], to_state: rolled_back}

claims:
  no_stage_is_skipped: {move: finish, only_after: widen}
