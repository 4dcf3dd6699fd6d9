# A database clean-up agent: preview first, keep a backup, and a person approves every delete.
fpf: 1
start: {context: data_ops, state: triage}
contexts:
  data_ops: {label: Data operations}

free_tools: [list_tables, read_ticket]
failed_if: type(result) == string && result.startsWith("Error")

evidence:
  preview:
    ttl_steps: 3
    sources: [{tool: preview_delete, key: args.table, valid_if: result.locked == false}]
  backup:
    ttl_steps: 8
    sources: [{tool: check_backup, key: args.table}]

transitions:
  claim:
    label: Take the ticket
    tool: claim_ticket
    from_state: triage
    to_state: cleaning
  delete:
    label: Delete rows for good
    tool: delete_records
    from_state: cleaning
    required_evidence: {preview: args.table, backup: args.table}
    checks:
      within_preview:
        description: Delete no more rows than the preview found.
        condition: args.limit <= preview.rows
      backed_up:
        description: The table needs a verified backup.
        condition: backup.verified
    requires_human_authorization: true
    safe_alternatives: [archive]
  archive:
    label: Move rows to cold storage
    tool: archive_records
    from_state: cleaning
    required_evidence: {preview: args.table}
  hand_back:
    label: Return the ticket to the queue
    from_state: cleaning
    to_state: triage
  close:
    label: Close the ticket
    tool: close_ticket
    from_state: cleaning
    to_state: closed
