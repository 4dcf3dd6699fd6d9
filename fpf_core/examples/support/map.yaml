# A support agent whose choices depend on the risk of the case and on who is acting.
fpf: 2

roles:
  supervisor: {}

evidence:
  # Evidence that forbids must not fade, so it is on the floor that never expires.
  fraud_flag: {floor: structural}

rules:
  risky_case:
    description: Only a supervisor gives credit on a risky case.
    kind: route
    moves: [give_credit]
    condition: {and: [{risk_above: normal}, {not: {role_active: supervisor}}]}
    to: open_ticket
  suspected_fraud:
    description: No credit while fraud is suspected.
    kind: block
    moves: [give_credit]
    condition: {evidence_fresh: fraud_flag}
  take_care:
    description: This case is risky.
    kind: warn
    condition: {risk_above: normal}

transitions:
  give_credit: {tool: give_credit}
  open_ticket: {tool: open_ticket}
