"""CEL's own conformance cases. docs/development.md says how to get them."""

import json
import os
import re
from base64 import b64decode
from collections import Counter
from pathlib import Path

import pytest

from fpf_core._base.cel import compile_cel

CASES = os.environ.get("FPF_CEL_CASES")
NOT_OFFERED = {"block_ext", "encoders_ext", "macros2", "namespace", "type_deductions"}
PROTOBUF = re.compile(r"google\.protobuf|TestAllTypes|cel\.expr|(object|enum|type)Value")
SCALARS = {
    "boolValue": bool,
    "bytesValue": b64decode,
    "doubleValue": float,
    "int64Value": int,
    "nullValue": lambda _: None,
    "stringValue": str,
    "uint64Value": int,
}


def cases_in(suite):
    if suite["name"] not in NOT_OFFERED:
        yield from (test["original"] for test in suite.get("tests", []))
        for inner in suite.get("suites", []):
            yield from cases_in(inner)


def python_of(value):
    ((kind, held),) = value.items()
    if kind == "listValue":
        return [python_of(item) for item in held.get("values", [])]
    if kind == "mapValue":
        return {python_of(e["key"]): python_of(e["value"]) for e in held.get("entries", [])}
    return SCALARS[kind](held)


def outcome_of(case):
    variables = {name: python_of(b["value"]) for name, b in case.get("bindings", {}).items()}
    evaluate = None
    try:
        evaluate = compile_cel(case["expr"], frozenset(variables))
        got = evaluate(variables)
    except ValueError:
        if "evalError" in case:
            return "right"
        # These cases turn the type checker off, which a map cannot.
        return "does not load" if case.get("disableCheck") and not evaluate else case["expr"]
    got = bytes(got) if isinstance(got, bytearray) else got
    expected = python_of(case.get("value", {"boolValue": True}))
    is_same = type(got) is type(expected) and (got == expected or repr(got) == repr(expected))
    return "right" if is_same and "evalError" not in case else case["expr"]


@pytest.mark.skipif(not CASES, reason="FPF_CEL_CASES names no file")
def test_the_cases_for_what_a_map_can_write():
    cases = cases_in(json.loads(Path(CASES).read_bytes()))
    outcomes = Counter(outcome_of(case) for case in cases if not PROTOBUF.search(json.dumps(case)))
    assert outcomes == {"right": 1492, "does not load": 26, "{0: 1, 0u: 2}[0.0]": 1}
