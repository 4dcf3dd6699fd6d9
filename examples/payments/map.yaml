# Refunds and payouts at a payments company. The guard looks up what each rule needs.
fpf: 2
include: [company.yaml]
free_tools: ["list_*"]
sensitive: {card_number: last4}
failed_if: type(result) == map && has(result.error)

constants:
  refund_days: 30
  unattended_limit: 500 # a tenant may have its own

define:
  recent: now - date(charge.created) < days(refund_days)
  large: args.amount > 5000

evidence:
  charge:
    sources: {tool: get_charge, key: args.charge_id, fetch: true}
  complaint:
    sources: {tool: get_complaint, key: args.charge_id, fetch: true}
  balance:
    sources: {tool: get_balance, key: result.account, fetch: {account_id: key}}
    live: true
  payee:
    sources: {tool: list_payees, each: result, key: item.iban, fetch: {}}
  bank_change:
    sources: {tool: update_bank_details, key: args.account}
    max_age: 24h
    scope: shared

budgets:
  once:
    description: A charge is refunded once, whichever conversation asks.
    moves: refund
    key: args.charge_id
    max: 1
    scope: shared
    over: deny
    account: payments/refund-once
    release_on: failure

transitions:
  refund:
    tool: refund
    required_evidence: {charge: args.charge_id}
    checks:
      within_charge:
        description: Refund no more than was charged.
        condition: args.amount <= charge.amount
        explain: '"That was " + string(charge.amount) + "."'
      has_grounds:
        description: A refund needs a recent charge or an upheld complaint.
        any_of:
          - recent
          - {required_evidence: {complaint: args.charge_id}, condition: complaint.upheld}
    approval:
      - when: args.amount > unattended_limit
        roles: [finance]
        approver_if: approver.tenant == charge.tenant
        expires: 4h
      - {when: large, roles: [finance], count: 2, allow: [approve, reject]}

  payout:
    tool: create_payout
    required_evidence: {balance: args.account}
    optional_evidence: {bank_change: args.account}
    checks:
      covered:
        description: The balance does not cover it.
        condition: args.amount <= balance.available
      settled:
        description: Payouts wait for a day after bank details change.
        condition: bank_change == null
    origins:
      args.iban: [user_message, payee]
      links(args.note): [user_message]

  change_bank:
    tool: update_bank_details
    approval:
      - {roles: [finance], remember: {key: args.account, for: 1h}}
