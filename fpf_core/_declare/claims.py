"""What an author tells `fpf check`: claims to prove, and findings to waive. No move reads them."""

from dataclasses import KW_ONLY
from typing import Annotated, Literal

from pydantic import Field

from fpf_core._base.fields import Name, Names
from fpf_core._declare.primitives import declared

# Only `fpf check --tools` can find these.
ABOUT_TOOLS = (
    "unknown-argument",
    "impossible-value",
    "always-given",  # no longer found, and stored maps may waive it
    "incomplete-fetch",
    "missing-tool",
    "free-write",
)
WAIVABLE = (
    "unreachable",
    "unobtainable-evidence",
    "ungated-destructive",
    "unguarded-twin",
    "unsafe-alternative",
    "foreign-gate",
    "self-made-origin",
    "incomparable-constant",
    "unmeetable-commitment",
    "claim-violated",
    "not-proved",
    *ABOUT_TOOLS,
)


@declared
class Claim:
    """Something that should be true of a move or a state in every run."""

    claim_id: Name
    _: KW_ONLY
    label: str = ""
    description: str = ""
    move: Name | None = None
    state: Name | None = None
    context_id: Name | None = None
    only_after: Names = ()
    at_most: Annotated[int, Field(ge=0, strict=True)] | None = None
    only_with_authorization: Literal[True] | None = None
    always_reachable: Literal[True] | None = None


@declared
class Waiver:
    """Accepts the findings of one code about these moves, states, tools, evidence or claims."""

    waiver_id: Name
    _: KW_ONLY
    code: Annotated[str, Field(json_schema_extra={"enum": list(WAIVABLE)})]
    subject: Names
    reason: str
