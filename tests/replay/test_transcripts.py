import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fpf_langgraph._replay.records import BadRecord, read_records
from fpf_langgraph._replay.transcripts import read_transcripts
from tests.replay.support import ARCHIVE, CLAIM, complaint, lines, replayed, turns

RUN = turns(CLAIM, ARCHIVE)
TWO_RUNS = {
    "lines under messages": lines({"messages": RUN}, {"messages": RUN}),
    "lines under traj": lines({"traj": RUN}, {"traj": RUN, "type": "episode"}),
    "bare lines": lines(RUN, RUN),
    "array of objects": json.dumps([{"traj": RUN}] * 2, indent=2),
    "array of arrays": json.dumps([RUN, RUN]),
    "array with a run on each line": f"[\n{json.dumps(RUN)},\n{json.dumps(RUN)}\n]",
    "as jq writes": json.dumps({"messages": RUN}, indent=2) * 2,
    "from Windows": "\ufeff\r\n" + lines(RUN, RUN).replace("\n", "\r\n\r\n"),
}
ONE_RUN = {
    "a message on each line": lines(*RUN),
    "an array": json.dumps(RUN, indent=2),
    "an object": "\ufeff" + json.dumps({"messages": RUN}, indent="\t"),
}


@pytest.mark.parametrize("name", [*ONE_RUN, *TWO_RUNS])
def test_runs_are_found_however_they_are_wrapped(name):
    rows = replayed((ONE_RUN | TWO_RUNS)[name])
    assert [(row["run"], row["call"], row["legal"]) for row in rows] == [
        (run, call, call == 0) for run in range(1 if name in ONE_RUN else 2) for call in (0, 1)
    ]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (lines(RUN) + '\n{"messages": [\n' + lines(RUN), ":3: not valid JSON"),
        ('{"messages": [\n' + lines({"messages": RUN}) * 2, ":1: not valid JSON"),
        ('[\n  {"role": "user"},\n  oops\n]', ":3: not valid JSON"),
        (lines(RUN, {"turns": RUN}), ':2: expected a list of messages, bare or under "messages"'),
        (lines(RUN, 7), ":2: expected a list of messages"),
        (lines({"messages": "hello"}), ':1: "messages" must be a list'),
        (lines(RUN, [*RUN, "hello"]), ":2: message 4: expected a message"),
        (json.dumps([RUN, [{"role": "bot"}]]), ':1: run 1: message 0: unknown role "bot"'),
        (f"[\n{json.dumps(RUN)} ,\n\n [7]\n]", ":4: run 1: message 0: expected a message"),
        ('[{"role": "user"},\n{"role": "user"},\n{}]', ":3: message 2: expected a message"),
        (lines([{"role": "assistant", "tool_calls": "x"}]), "tool_calls must be a list"),
        (lines(RUN).encode() + b'["caf\xe9"]', ":2: this is not UTF-8"),
        (lines(RUN).encode("utf-16"), ":1: this is not UTF-8"),
        (b"PK\x03\x04\xff", "`inspect log dump FILE`"),
        ("[" * 200_000, ":1: this JSON is nested too deep"),
    ],
    ids=range(15),
)
def test_a_bad_record_is_named_by_its_line(content, expected):
    assert expected in complaint(content)


def test_json_lines_are_streamed():
    source = iter([lines(RUN).encode()] * 3)
    next(read_transcripts(read_records(source)))
    assert len(list(source)) == 2


KEYS = (
    "role type content tool_calls invalid_tool_calls function function_call name arguments args "
    "id data kwargs messages system usage text additional_kwargs tool_call_id artifact "
    "from value attributes events post gen_ai.prompt llm.output_messages output observations"
)
WORDS = ["assistant", "user", "tool", "ai", "tool_use", "tool_result", "text", "function_call", ""]
JUNK = st.recursive(
    st.none() | st.integers(0, 2) | st.sampled_from(WORDS),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4)
    ),
    max_leaves=12,
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.sampled_from(WORDS), st.dictionaries(st.sampled_from(KEYS.split()), JUNK, max_size=4))
def test_any_json_is_read_or_named_as_bad(kind, fields):
    try:
        for run in read_transcripts(read_records([json.dumps({"type": kind} | fields).encode()])):
            assert all(isinstance(message.text, str) for message in run.messages)
    except BadRecord as error:
        assert error.line == 1
