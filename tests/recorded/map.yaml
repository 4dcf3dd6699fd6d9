fpf: 1
evidence:
  seen:
    sources: [{tool: preview, key: args.table}]
transitions:
  archive: {tool: archive}
  delete:
    tool: delete
    checks: {not_users: args.table != "users"}
    required_evidence: {seen: args.table}
    requires_human_authorization: true
    safe_alternatives: [archive]
