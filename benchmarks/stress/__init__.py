"""Refund agents in several processes on one Postgres, answered twice and killed at random.

Large refunds need two people and urgent ones expire. People answer by a resume, or in the inbox.
The database is some milliseconds away and restarts, runs are cancelled, and tools time out.

    run ──> story (one for each thread) ──jobs──> pool ──> host (one in each process) ──> agent
     └───────── reads ──> books <── what tools did, and what people were shown and said ───┘

Run `python -m benchmarks.stress` from the checkout. It starts a throw-away Postgres of its own.
The model and the people are scripted. The processes, the kills and the database are real.
"""
