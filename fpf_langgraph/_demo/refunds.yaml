# The map of `fpf demo --inbox`.
fpf: 2
sensitive: {card: last4}
roles: {finance: {}}

evidence:
  charge: {sources: {tool: get_charge, key: args.charge_id, fetch: true}}

transitions:
  refund:
    label: Refund a customer
    tool: refund
    required_evidence: {charge: args.charge_id}
    checks:
      within_charge: args.amount > 0 && args.amount <= charge.amount
    approval:
      - description: The refund is over 500 EUR.
        when: args.amount > 500 && args.amount <= 5000
        roles: [finance]
        expires: 30m
      - description: The refund is over 5,000 EUR.
        when: args.amount > 5000
        roles: [finance]
        count: 2
        expires: 4h
        cites: Two people in finance check any refund over 5,000 EUR.
  change_bank:
    label: Change a supplier's bank details
    tool: change_bank_details
    approval: {roles: [finance], remember: {key: args.supplier, for: 1h}}
