"""How the engine reads, compares and prints values, so that the plugin does the same."""

from fpf_core._base.errors import GuardWarning, printable, unknown
from fpf_core._base.fields import (
    RISK_LEVELS,
    Predicate,
    iso_time,
    parse_duration,
    parse_risk,
    spelled_duration,
)
from fpf_core._base.json import (
    MAPPING,
    MAX_DEPTH,
    MAX_LISTED,
    MEDIA_BLOCKS,
    canonical,
    compact,
    cut,
    digest,
    in_order,
    parsed,
    plain,
    quoted,
    shortened,
)
from fpf_core._base.replies import structured_in, value_of

__all__ = [
    "MAPPING",
    "MAX_DEPTH",
    "MAX_LISTED",
    "MEDIA_BLOCKS",
    "RISK_LEVELS",
    "GuardWarning",
    "Predicate",
    "canonical",
    "compact",
    "cut",
    "digest",
    "in_order",
    "iso_time",
    "parse_duration",
    "parse_risk",
    "parsed",
    "plain",
    "printable",
    "quoted",
    "shortened",
    "spelled_duration",
    "structured_in",
    "unknown",
    "value_of",
]
