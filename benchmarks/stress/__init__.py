"""Refund agents in several processes on one Postgres, resumed twice and killed at random.

Run `python -m benchmarks.stress` from the checkout. It starts a throw-away Postgres of its own.
The model and the people are scripted. The processes, the kills and the database are real.
"""
