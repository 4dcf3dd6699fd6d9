# An agent that frees disk space. It measures a bucket first, and a person approves every purge.
fpf: 2
free_tools: [list_buckets]

evidence:
  usage:
    sources: {tool: measure_bucket, key: args.bucket}
    ttl_steps: 4
    max_age: 15m

transitions:
  purge:
    tool: purge_bucket
    required_evidence: {usage: args.bucket}
    checks:
      unused:
        description: Purge only a bucket that nobody has read for 30 days.
        condition: usage.idle_days >= 30
    requires_human_authorization: true
    safe_alternatives: [freeze]

  freeze:
    label: Move a bucket to cold storage
    tool: freeze_bucket
    required_evidence: {usage: args.bucket}
