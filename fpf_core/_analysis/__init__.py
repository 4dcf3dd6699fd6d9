"""The checker: what can be known of a map before any agent runs on it."""
