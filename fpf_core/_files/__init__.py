"""Reads maps and scenarios from files, and describes the format."""
