"""The functions that conditions have beyond CEL's own. Each raises where it would have to guess."""
