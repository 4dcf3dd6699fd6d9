# The map of the turn benchmark: every second call needs keyed evidence, a check and a budget.
# A larger refund than the benchmark makes would need a person.
fpf: 2
evidence:
  order:
    sources: [{tool: get_order, key: args.order_id}]
    invalidated_by: [{move: refund, key: args.order_id}]
budgets:
  refunds: {moves: [refund], sum: args.amount, max: 1000000, over: deny}
transitions:
  refund:
    tool: refund
    required_evidence: {order: args.order_id}
    checks: {within_total: args.amount <= order.total}
    approval: [{when: args.amount > 50}]
