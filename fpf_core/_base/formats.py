"""Rewrites the expressions of a format 1 map, so that they keep their meaning on today's values.

Format 1 was written for values that were read in three other ways:

- An omitted argument was null, where it is now absent.
- An MCP tool's result kept its `{"result": ...}` wrapper.
- A list of texts was one text.

Only what says plainly which reading it expects is rewritten. Any other use of an omitted argument
cannot be evaluated, which lets nothing through. The map itself is left as it is, with its digests.
"""

import re
from collections.abc import Collection

from fpf_core._base.syntax import binders_in, code_of, with_names_replaced

# What format 1 called `result`.
WRAPPED_RESULT = (
    "type(artifact) == map && artifact.?structured_content.orValue(null) != null"
    " ? artifact.structured_content : result"
)

_ROOT = r"(?<![\w.?])(?P<root>[A-Za-z_]\w*)"
_STEP = r"(?:\.\w+|\[[^\[\]]*\])"
_FIELD = rf"{_ROOT}{_STEP}*(?P<last>{_STEP})"
_COMPARED_WITH_NULL = (
    re.compile(rf"{_FIELD}(?=\s*[=!]=\s*null\b)"),
    re.compile(rf"\bnull\s*[=!]=\s*{_FIELD}(?![\w.\[(])"),
)
_RECEIVER = re.compile(rf"{_ROOT}{_STEP}*\s*\Z")
_OTHER = rf"""(?:['"]|(?<![\w.?])(?P<other>[A-Za-z_]\w*{_STEP}+)(?![\w.\[(]))"""
_READ_AS_TEXT = (
    re.compile(rf"{_ROOT}(?=\.(?:contains|matches|endsWith|startsWith)\((?!\s*\[))"),
    re.compile(rf"""{_ROOT}(?=\s*[=!]=\s*{_OTHER}|\s+in\s*\[\s*['"])"""),
    re.compile(rf"{_OTHER}\s*[=!]=\s*{_ROOT}(?![\w.\[(])"),
)
_ALIAS = re.compile(r"\bbind\s*\(\s*(\w+)\s*,\s*(\w+)\s*,")
_UNWRAPPING = re.compile(r"""(?<![\w.?])(\w+)\s*(?:\.\??result\b|\[\??["']result["']\])""")


def migrated(source: str, evidence: Collection[str]) -> str:
    """An expression that compiles, as format 2 would say it. `evidence` is variables' names."""
    source = _with_lists_joined(_with_omissions_as_null(source), {"result", *evidence})
    if expects_a_wrapper(source):
        return with_names_replaced(source, {"result": WRAPPED_RESULT})
    return source


def expects_a_wrapper(source: str, variable: str = "result") -> bool:
    code, names = code_of(source), {variable}
    for alias, original in _ALIAS.findall(code):
        if original in names:
            names.add(alias)
    return any(m[1] in names and code[m.start()] != " " for m in _UNWRAPPING.finditer(source))


def _with_omissions_as_null(source: str) -> str:
    """`args.where == null` becomes `args.?where.orValue(null) == null`."""
    code, roots = code_of(source), {"args"}
    for binder in binders_in(source):  # as `i` in `args.items.all(i, ...)`
        receiver = _RECEIVER.search(code, 0, binder.start)
        if receiver and receiver["root"] in roots:
            roots.add(binder.variable)
    fields = (field for pattern in _COMPARED_WITH_NULL for field in pattern.finditer(code))
    for start, end in sorted({f.span("last") for f in fields if f["root"] in roots}, reverse=True):
        source = f"{source[: start + 1]}?{source[start + 1 : end]}.orValue(null){source[end:]}"
    return source


def _with_lists_joined(source: str, variables: Collection[str]) -> str:
    """A variable that is searched as text, or compared with one, is joined if it is texts."""
    written, pairs = source, zip(source, code_of(source), strict=True)
    code = "".join(char if char in "'\"" else blanked for char, blanked in pairs)
    reads = {read.span("root"): read for each in _READ_AS_TEXT for read in each.finditer(code)}
    for (start, end), read in sorted(reads.items(), reverse=True):
        name = read["root"]
        if name in variables:
            tests = [f"type({name}) == list", f"{name}.all(fpf_x, type(fpf_x) == string)"]
            if read.groupdict().get("other"):
                tests.append(f"type({written[slice(*read.span('other'))]}) == string")
            source = (
                f"{source[:start]}({' && '.join(tests)} ? {name}.join() : {name}){source[end:]}"
            )
    return source
