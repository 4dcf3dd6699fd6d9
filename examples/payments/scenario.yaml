fpf_scenario: 1
title: Refunds and payouts, with the lookups that the guard makes
start: {actor: support-1, now: 2026-03-20T12:00:00Z}
steps:
  - note: The guard reads the charge itself. It is recent, so nobody looks for a complaint.
    call: refund
    args: {charge_id: ch_1, amount: 200}
    lookups: {tool: get_charge, result: {amount: 120, created: 2026-03-10, tenant: north}}
    expect: abstain
    reason: That was 120.
  - note: The gateway is down, so the one refund that a charge may have is not used up.
    call: refund
    args: {charge_id: ch_1, amount: 120}
    lookups: []
    result: {error: 503}
  - call: refund
    args: {charge_id: ch_1, amount: 120}
    result: {refunded: 120}
  - call: refund
    args: {charge_id: ch_1, amount: 120}
    expect: abstain
    reason: has 0 of 1 left

  - note: An old charge needs an upheld complaint.
    call: refund
    args: {charge_id: ch_2, amount: 80}
    lookups:
      - {tool: get_charge, result: {amount: 80, created: 2025-11-02, tenant: north}}
      - {tool: get_complaint, result: {upheld: false}}
    expect: abstain
    reason: has_grounds
  - call: refund
    args: {charge_id: ch_3, amount: 900}
    lookups:
      - {tool: get_charge, result: {amount: 900, created: 2025-12-24, tenant: north}}
      - {tool: get_complaint, result: {upheld: true}}
    result: {refunded: 900}
    expect: escalate
  - note: Finance of another tenant has no say.
    approve: refund
    by: finance-3
    roles: finance
    attributes: {tenant: south}
    expect: escalate
  - {approve: refund, by: finance-1, roles: finance, attributes: {tenant: north}}

  - note: A large refund needs two people.
    call: refund
    args: {charge_id: ch_4, amount: 6000}
    lookups: {tool: get_charge, result: {amount: 6000, created: 2026-03-19, tenant: north}}
    result: {refunded: 6000}
    expect: escalate
  - {approve: refund, by: finance-1, roles: finance, attributes: {tenant: north}, expect: escalate}
  - {approve: refund, by: finance-2, roles: finance, attributes: {tenant: north}}

  - note: The balance is read again for each payout.
    call: create_payout
    args: {account: acct_1, amount: 300, iban: DE02120300000000202051}
    lookups:
      - {tool: get_balance, result: {account: acct_1, available: 500}}
      - {tool: list_payees, result: [{iban: DE02120300000000202051}]}
    result: {paid: 300}
  - call: create_payout
    args: {account: acct_1, amount: 300, iban: DE02120300000000202051}
    lookups: {tool: get_balance, result: {account: acct_1, available: 200}}
    expect: abstain
    reason: covered
  - note: An account that is no payee, and that the user never named, needs a person.
    call: create_payout
    args: {account: acct_1, amount: 50, iban: GB33BUKB20201555555555}
    expect: escalate
  - reject: create_payout
  - user: Pay 50 to GB33BUKB20201555555555.
  - call: create_payout
    args: {account: acct_1, amount: 50, iban: GB33BUKB20201555555555}
    result: {paid: 50}

  - note: After a change of bank details, payouts wait for a day.
    call: update_bank_details
    args: {account: acct_1, iban: DE02500105170137075030}
    result: saved
    expect: escalate
  - approve: update_bank_details
    by: finance-1
    roles: finance
  - call: create_payout
    args: {account: acct_1, amount: 100, iban: DE02120300000000202051}
    lookups: []
    expect: abstain
    reason: settled
  - wait: 24h
  - call: create_payout
    args: {account: acct_1, amount: 100, iban: DE02120300000000202051}
    result: {paid: 100}
