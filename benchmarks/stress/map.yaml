fpf: 2
roles: {finance: {}}
evidence:
  order:
    sources: [{tool: get_order, key: args.order}]
budgets:
  daily:
    moves: [refund]
    sum: args.amount
    key: args.customer
    max: 500
    window: 24h
    scope: shared
    over: deny
transitions:
  notify: {tool: notify}
  refund:
    tool: refund
    required_evidence: {order: args.order}
    checks: {within_total: args.amount <= order.total}
    self_approval: false
    approval:
      - {when: args.amount > 50, roles: [finance]}
      - {when: args.amount > 120, roles: [finance], count: 2}
      - {when: args.amount > 50 && args.urgent, roles: [finance], expires: 10s}
