"""Validates what an author has declared, and compiles it into the program that the judge reads."""
