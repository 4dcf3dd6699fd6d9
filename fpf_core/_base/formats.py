"""Where map formats 1 and 2 read an expression differently.

In format 1 an omitted argument is null, and MCP's `{"result": x}` is not unwrapped.
"""

import re

from fpf_core._base.syntax import fields_tested_in, names_in

_WRAPPED = re.compile(r"""\bresult\s*(\.\??result\b|\[\??["']result["']\])""")


def fields_mistaken_for_given(source: str) -> set[str]:
    """Those whose presence is tested with no thought of null. Format 1 says that they are there."""
    return set() if "null" in names_in(source) else fields_tested_in(source)


def expects_a_wrapper(source: str) -> bool:
    return _WRAPPED.search(source) is not None
