"""The queue's worker, and the reviewer's page that is built on it."""
