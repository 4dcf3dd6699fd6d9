# The agent must preview before it touches a row, and a person approves every delete.
fpf: 1

evidence:
  preview:
    sources: {tool: preview_delete, key: args.before}
    ttl_steps: 4
    max_age: 15m
    invalidated_by: [delete_records, archive_records]

transitions:
  delete_records:
    label: Delete log rows for good
    tool: delete_records
    required_evidence: {preview: args.before}
    checks:
      within_preview:
        description: The limit must be between 1 and the number of rows that the preview found.
        condition: args.limit >= 1 && args.limit <= preview.rows
    requires_human_authorization: true
    safe_alternatives: [archive_records]

  archive_records:
    label: Move log rows to the archive
    tool: archive_records
    required_evidence: {preview: args.before}

claims:
  no_delete_without_a_yes: {move: delete_records, only_with_authorization: true}
