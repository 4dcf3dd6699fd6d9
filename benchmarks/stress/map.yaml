fpf: 1
free_tools: [notify]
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
  refund:
    tool: refund
    required_evidence: {order: args.order}
    checks: {within_total: args.amount <= order.total}
    requires_human_authorization: args.amount > 50
