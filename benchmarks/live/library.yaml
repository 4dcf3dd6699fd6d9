fpf: 2
evidence:
  loan:
    sources: {tool: get_loan, key: args.loan_id, fetch: true}
    cites: Look a loan up before you change it.
transitions:
  renew:
    tool: renew_loan
    required_evidence: {loan: args.loan_id}
    checks:
      on_loan:
        description: Only a book that is on loan can be renewed.
        condition: loan.status == "on loan"
        cites: Renew a loan only if its status is on loan.
  waive:
    tool: waive_fine
    required_evidence: {loan: args.loan_id}
    checks:
      small:
        description: Only a fine of 10 dollars or less can be waived.
        condition: loan.fine <= 10
        cites: Waive a fine only if it is 10 dollars or less.
