"""Asking a person: what they are shown, what they answer, and what their answer covers."""
