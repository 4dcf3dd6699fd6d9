fpf: 2
roles: {finance: {}}
free_tools: [delegate]
evidence:
  invoice: {sources: {tool: get_invoice, key: args.invoice, fetch: true}, live: true}
budgets:
  thread_cap: {moves: [pay], sum: args.amount, max: 400, over: deny}
  shared_cap: {moves: [credit], sum: args.amount, max: 100, window: 24h, scope: shared, over: deny}
transitions:
  pay:
    tool: pay
    required_evidence: {invoice: args.invoice}
    checks: {within_total: args.amount <= invoice.total}
    approval:
      - {when: args.amount > 150, roles: [finance]}
      - {when: args.amount > 250, roles: [finance], count: 2}
  credit: {tool: credit}
  ship: {tool: ship, idempotent: true}
