"""How the engine masks sensitive fields, and gets their real values back."""

from fpf_core._base.masking import Masker, SensitiveFields, Unmatched
from fpf_core._base.secret import (
    KEY_VARIABLE,
    MASK,
    STARS,
    Secret,
    fingerprints_keyed_by,
    has_a_lost_secret,
    real,
    revealed,
    secrets_in,
    with_leaves,
)
from fpf_core._base.vault import Vault

__all__ = [
    "KEY_VARIABLE",
    "MASK",
    "STARS",
    "Masker",
    "Secret",
    "SensitiveFields",
    "Unmatched",
    "Vault",
    "fingerprints_keyed_by",
    "has_a_lost_secret",
    "real",
    "revealed",
    "secrets_in",
    "with_leaves",
]
