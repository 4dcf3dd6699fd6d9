# Anyone in support may ask for a refund. A lead must approve it, and not their own.
fpf: 2

roles:
  clerk: {label: Works in support}
  lead: {label: Leads support, specializes: clerk}

evidence:
  order:
    sources: [{tool: get_order, key: args.order_id}]
    max_age: 1h
    invalidated_by: [refund]

transitions:
  refund:
    label: Pay a customer back
    tool: refund
    allowed_roles: [clerk]
    required_evidence: {order: args.order_id}
    checks:
      within_total: args.amount > 0 && args.amount <= order.refundable
    requires_human_authorization: true
    authorizer_roles: [lead]
    self_approval: false
