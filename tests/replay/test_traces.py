"""Spans from tracing tools. LangSmith's are made by its own tracer, on a scripted model."""

import json
from unittest.mock import Mock

import pytest
from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage
from langchain_core.tools import StructuredTool
from langchain_core.tracers import LangChainTracer
from langgraph.checkpoint.memory import InMemorySaver

from tests.replay.support import ARCHIVE, CLAIM, MAP, PREVIEW, fpf, lines, replayed, text, turn
from tests.replay.test_formats import CALLS, EXPECTED, opentelemetry


def verdicts(content):
    rows = replayed(content)
    assert {row["run"] for row in rows} == {0}
    return [(row["tool"], row["outcome"], row["status"]) for row in rows]


def saved(*records):
    return "".join(json.dumps(record, default=as_json) + "\n" for record in records)


def as_json(value):
    return dumpd(value) if hasattr(value, "to_json") else str(value)


class Model(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


@pytest.fixture(scope="module")
def traced():
    """LangSmith's runs and the states of one thread, over two requests of two calls each."""
    asking = [
        AIMessage("", tool_calls=[{"id": f"c{number}", "name": tool, "args": args}])
        for number, (tool, args, _) in enumerate(CALLS)
    ]
    model = Model(messages=iter([*asking[:2], "Done.", *asking[2:], "Done."]))
    tools = [
        StructuredTool(name=tool, args_schema={}, func=lambda result=result, **_: result)
        for tool, result in {tool: result for tool, _, result in CALLS}.items()
    ]
    agent, client = create_agent(model, tools, checkpointer=InMemorySaver()), Mock()
    config = {"configurable": {"thread_id": "t"}, "callbacks": [LangChainTracer(client=client)]}
    for request in ("Tidy up.", "Go on."):
        agent.invoke({"messages": [("user", request)]}, config)
    records = [call.kwargs for call in client.mock_calls if call[0].endswith("_run")]
    runs = {call.kwargs["id"]: dict(call.kwargs) for call in client.create_run.call_args_list}
    for call in client.update_run.call_args_list:
        runs[call.kwargs["run_id"]] |= {k: v for k, v in call.kwargs.items() if v is not None}
    states = [state._asdict() for state in agent.get_state_history(config)]
    return list(runs.values()), states, records


@pytest.mark.parametrize("kinds", ["chain llm tool", "llm", "tool", "chain", "chain tool"])
def test_langsmith_runs_of_any_kind_give_each_call_once(traced, kinds):
    runs = [run for run in traced[0] if run["run_type"] in kinds]
    assert verdicts(saved(*reversed(runs))) == EXPECTED


def test_langsmith_runs_may_be_nested(traced):
    def tree(run):
        children = [child for child in traced[0] if child.get("parent_run_id") == run["id"]]
        bare = {key: run.get(key) for key in ("id", "run_type", "name", "inputs", "outputs")}
        return bare | {"child_runs": [tree(child) for child in children]}

    assert verdicts(saved(tree(traced[0][0]))) == EXPECTED[:2]


@pytest.mark.parametrize("kinds", ["chain llm tool", "llm", "tool"])
def test_a_langsmith_run_is_joined_with_the_patch_that_ends_it(traced, kinds):
    records = [record for record in traced[2] if record["run_type"] in kinds]
    posts = [record | {"outputs": {}} for record in records if "id" in record]
    patches = [{"id": r["run_id"], "outputs": r["outputs"]} for r in records if "run_id" in r]
    assert verdicts(saved(*patches, *posts)) == EXPECTED
    assert verdicts(saved({"post": posts}, {"patch": patches})) == EXPECTED


def test_a_threads_history_is_one_run(traced):
    assert verdicts(saved(traced[1])) == EXPECTED


def model_calls(shape, kept=slice(None)):
    """What each model call was sent and what it answered."""
    history = [{"role": "user", "content": "Tidy up."}]
    for call in CALLS:
        asking, answer = shape(call)
        yield history[kept], asking
        history += [asking, answer]
    yield history[kept], {"role": "assistant", "content": "Done."}


@pytest.mark.parametrize("kept", [slice(None), slice(-2, None)], ids=["whole", "trimmed"])
@pytest.mark.parametrize("form", ["api", "download", "observations"])
def test_langfuse_traces(form, kept):
    definition = {"role": "tool", "content": {"type": "function", "function": {"name": "a"}}}
    observations = [
        {
            "id": f"o{number}",
            "traceId": "t",
            "type": "GENERATION",
            "startTime": f"2026-01-05T09:00:0{number}.000Z",
            "input": json.dumps([*sent, definition]),
            "output": answer,
        }
        for number, (sent, answer) in enumerate(model_calls(turn, kept))
    ][::-1]
    content = {
        "api": {"id": "t", "observations": observations},
        "download": {"trace": {"id": "t", "input": '"{}"'}, "observations": observations},
        "observations": {"data": observations, "meta": {}},
    }[form]
    assert verdicts(lines(content)) == EXPECTED
    assert "Ignored" not in fpf("replay", MAP, "-", stdin=lines(content)).stderr


def otlp_value(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": otlp_attributes(value)}}
    if isinstance(value, list):
        return {"arrayValue": {"values": [otlp_value(item) for item in value]}}
    if type(value) is int:
        return {"intValue": str(value)}
    return {"boolValue" if isinstance(value, bool) else "stringValue": value}


def otlp_attributes(fields):
    return [{"key": key, "value": otlp_value(value)} for key, value in fields.items()]


def otlp(*spans, trace="t"):
    saved = [
        {"traceId": trace, "spanId": f"s{n}", "attributes": otlp_attributes(attributes)}
        for n, attributes in enumerate(spans)
    ]
    return {"resourceSpans": [{"scopeSpans": [{"spans": saved}]}]}


def execution(tool, args, result):
    return {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": tool,
        "gen_ai.tool.call.arguments": text(args),
        "gen_ai.tool.call.result": text(result),
    }


@pytest.mark.parametrize("encode", [json.dumps, list], ids=["as text", "structured"])
def test_opentelemetry_spans(encode):
    spans = [
        {
            "gen_ai.operation.name": "chat",
            "gen_ai.input.messages": encode(sent),
            "gen_ai.output.messages": encode([answer]),
        }
        for sent, answer in model_calls(lambda call: opentelemetry("c", *call))
    ]
    assert verdicts(lines(otlp(*spans))) == EXPECTED


def test_traces_with_no_thread_are_runs_of_their_own():
    content = lines(otlp(execution(*CLAIM), trace="a"), otlp(execution(*CLAIM), trace="b"))
    assert [(row["run"], row["legal"]) for row in replayed(content)] == [(0, True), (1, True)]


def test_a_tools_span_says_that_it_failed():
    failed = execution(*PREVIEW) | {"error.type": "Timeout"}
    assert verdicts(lines(otlp(failed))) == [("preview_delete", "continue", "failed")]


def test_a_call_traced_without_its_arguments_is_named():
    bare = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "wipe"}
    result = fpf("replay", MAP, "-", stdin=lines(otlp(execution(*CLAIM), bare)))
    assert "wipe, traced without its arguments" in result.stderr


def flattened(prefix, value):
    if not isinstance(value, dict | list):
        return {} if value is None else {prefix: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {k: v for key, item in items for k, v in flattened(f"{prefix}.{key}", item).items()}


def openinference(sent, answer):
    def message(fields):
        calls = [{"tool_call": call} for call in fields.get("tool_calls", ())]
        return {"message": fields | {"tool_calls": calls}}

    llm = {"input_messages": list(map(message, sent)), "output_messages": [message(answer)]}
    return {"openinference": {"span": {"kind": "LLM"}}, "llm": llm}


def as_events(sent, answer):
    named = [(f"gen_ai.{message['role']}.message", message) for message in sent]
    return [*named, ("gen_ai.choice", {"index": 0, "message": answer})]


def flat_openinference(ids, *exchange):
    nested = openinference(*exchange)
    flat = flattened("llm", nested["llm"]) | {"openinference.span.kind": "LLM"}
    return [ids | {"attributes": otlp_attributes(flat)}]


def phoenix_row(ids, *exchange):
    columns = {f"attributes.llm.{k}": v for k, v in openinference(*exchange)["llm"].items()}
    return [
        {"context.span_id": ids["spanId"], "context.trace_id": "t", "span_kind": "LLM"} | columns
    ]


def indexed_prompts(ids, sent, answer):
    flat = flattened("gen_ai", {"prompt": sent, "completion": [answer]})
    return [ids | {"attributes": otlp_attributes(flat)}]


def span_events(ids, *exchange):
    events = [{"name": n, "attributes": otlp_attributes(b)} for n, b in as_events(*exchange)]
    return [
        ids | {"attributes": otlp_attributes({"gen_ai.operation.name": "chat"}), "events": events}
    ]


def log_records(ids, *exchange):
    return [ids | {"eventName": n, "body": otlp_value(b)} for n, b in as_events(*exchange)]


def nested_openinference(ids, *exchange):
    return [ids | {"attributes": openinference(*exchange)}]


def recorded_twice(ids, *exchange):
    inner = ids | {"spanId": ids["spanId"] + "i", "parentSpanId": ids["spanId"]}
    return [*flat_openinference(ids, *exchange), *indexed_prompts(inner, *exchange)]


def side_by_side(ids, *exchange):
    other = ids | {"spanId": ids["spanId"] + "b"}
    return [*flat_openinference(ids, *exchange), *indexed_prompts(other, *exchange)]


@pytest.mark.parametrize(
    "convention",
    [
        *(flat_openinference, nested_openinference, phoenix_row),
        *(indexed_prompts, span_events, log_records, recorded_twice, side_by_side),
    ],
)
def test_other_conventions_and_the_older_otlp_layout(convention):
    spans = [
        span
        for number, exchange in enumerate(model_calls(turn))
        for span in convention({"traceId": "t", "spanId": f"s{number}"}, *exchange)
    ]
    older = {"resourceSpans": [{"instrumentationLibrarySpans": [{"spans": spans}]}]}
    assert verdicts(lines(*spans)) == verdicts(lines(older)) == EXPECTED


def test_openinference_and_openllmetry_tool_spans():
    spans = [
        {"openinference.span.kind": "TOOL", "tool.name": CLAIM[0], "input.value": "{}"}
        | {"output.value": CLAIM[2]},
        {"traceloop.span.kind": "tool", "traceloop.entity.name": PREVIEW[0]}
        | {"traceloop.entity.input": text({"args": [], "kwargs": PREVIEW[1]})}
        | {"traceloop.entity.output": text({"output": PREVIEW[2], "kwargs": {}})},
        execution(*ARCHIVE),
    ]
    assert [row[1:] for row in verdicts(lines(otlp(*spans)))] == [("continue", "ran")] * 3


def langfuse(*steps):
    keys = ("type", "name", "input", "output")
    observations = [dict(zip(keys, step, strict=True), id=f"o{n}") for n, step in enumerate(steps)]
    return lines({"id": "t", "observations": observations})


@pytest.mark.parametrize("title", ["running tool: preview_delete", "Call preview_delete (db)"])
def test_a_tools_span_under_a_title_or_recorded_twice_is_no_second_call(title):
    asked, _ = turn(PREVIEW)
    ran = ("TOOL", title, *PREVIEW[1:])
    content = langfuse(("GENERATION", "chat", [], asked), ran, ran)
    assert verdicts(content) == [("preview_delete", "continue", "ran")]


def test_a_result_may_have_its_tools_name_as_its_role_or_be_in_a_span_of_no_kind():
    (claim, _), (preview, previewed) = turn(CLAIM, ids="a"), turn(PREVIEW, ids="b")
    content = langfuse(
        ("GENERATION", "chat", [], claim),
        ("GENERATION", "chat", [claim, {"role": CLAIM[0], "content": "Claimed."}], preview),
        ("SPAN", PREVIEW[0], PREVIEW[1], previewed | {"name": PREVIEW[0]}),
    )
    assert [status for *_, status in verdicts(content)] == ["ran", "ran"]


@pytest.mark.parametrize(
    "foreign",
    [
        {"mlflow.spanType": '"TOOL"'},
        {"acme.tool_calls": "[1]"},
        {"openinference.span.kind": "LLM", "output.value": "[Call(name='wipe', args='')]"},
    ],
)
def test_a_call_in_an_unknown_shape_is_counted_unless_another_span_shows_it(foreign):
    known = execution(*CLAIM)
    apart = lines(otlp(known, trace="a"), otlp(foreign, trace="b"))
    assert "1 possible tool call, the first in run 1" in fpf("replay", MAP, "-", stdin=apart).stderr
    assert fpf("replay", MAP, "-", stdin=lines(otlp(known, foreign))).stderr == ""
