"""Decides one move: guards, evidence, checks, budgets and approval."""
