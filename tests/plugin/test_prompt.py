"""What a model is sent: what tools need first, advice on refusals, and news."""

from itertools import pairwise

import pytest
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, ToolMessage
from langchain_core.tools import tool

from fpf_langgraph import GuardNode
from fpf_langgraph.testing import call
from tests.plugin.harness import DELETE, PREVIEW, TABLES, map_of, table_tools

STEPS = """
fpf: 1
free_tools: [list_tables, delete]
start: {state: empty}
roles: {boss: {}}
evidence:
  seen: {sources: [preview], max_age: 15m, invalidated_by: [archive]}
transitions:
  load: {tool: load, from_state: empty, to_state: full}
  archive: {tool: archive, from_state: full, required_evidence: [seen]}
  seal: {from_state: full, to_state: sealed, allowed_roles: [boss]}
"""
LIST, LOAD, ARCHIVE = call("list_tables"), call("load", table="t"), call("archive", table="logs")
ROWS, NAMES = '{"rows": 100}', '["logs", "users"]'
FULL = (
    "[The state is now full. If the user asks for it later, archive is allowed."
    " Do not call load now.]"
)


def read(agent):
    return [message.text for message in agent.model.requests[-1] if message.type == "tool"]


def assert_requests_only_grew(agent):
    for earlier, later in pairwise(agent.model.requests):
        assert later[: len(earlier)] == earlier


def descriptions(text, **options):
    return {
        t.name: t.description for t in GuardNode(map_of(text), table_tools([]), **options).tools
    }


def test_a_description_says_what_its_tool_needs_first():
    described = descriptions(STEPS)
    assert described["archive"] == (
        "Archive a table. Call preview first. Only when the state is full."
    )
    assert described["load"].endswith("Only when the state is empty, as it is at first.")
    assert described["preview"] == "Count a table's rows."


def test_a_tool_with_two_moves_needs_only_what_both_do():
    again = "  again: {tool: archive, from_state: sealed}\n"
    assert descriptions(STEPS + again)["archive"] == (
        "Archive a table. Only when the state is full or sealed."
    )


def test_the_move_tool_says_what_each_of_its_moves_needs():
    assert descriptions(STEPS)["take_move"].splitlines()[1:] == [
        "For seal: Only for the role boss. Only when the state is full."
    ]


def test_of_very_many_moves_only_those_on_offer_are_named(agent):
    steps = "".join(f"  m{n}: {{from_state: s{n}, to_state: s{n + 1}}}\n" for n in range(60))
    text = TABLES.replace("evidence:\n", "start: {state: s0}\nevidence:\n", 1) + steps
    assert descriptions(text)["take_move"].splitlines()[1:] == ["At first the moves are: m0."]
    agent.build(text).say(call("take_move", move="m0"))
    assert "take_move m1 is allowed" in read(agent)[0]


@pytest.mark.parametrize("options", [{"slice": "none"}, {"mode": "shadow"}])
def test_other_forms_leave_descriptions_alone(options):
    assert descriptions(TABLES, **options)["archive"] == "Archive a table."


def test_the_users_tool_is_unchanged_and_its_own_changes_show():
    tools = table_tools([])
    guard = GuardNode(map_of(TABLES), tools)
    assert guard.tools[3] is guard.tools[3]
    assert tools[3].description == "Archive a table."
    tools[3].description = "Shelve it."
    assert guard.tools[3].description == "Shelve it. Call preview first."


def test_a_bad_form_is_named(agent):
    with pytest.raises(ValueError, match="slice must be 'changes' or 'none', not 'all'"):
        agent.build(slice="all")


@pytest.mark.parametrize("form", ["changes", "none"])
def test_each_kind_of_refusal_gets_its_advice(agent, form):
    agent.build(slice=form).say(DELETE, PREVIEW, call("delete", table="logs", limit=500), DELETE)
    agent.invoke(agent.ask.reject("keep it"))
    lacking, _, broken, rejected = agent.answers
    assert broken == "Refused (abstain): within_preview fails"
    assert lacking == 'Refused (collect_evidence): missing seen for "logs": call preview'
    assert read(agent) == [
        'Not done yet. Call preview with {"table":"logs"} now. Then call delete again.',
        ROWS,
        "delete was NOT done, because of this rule: within_preview fails.",
        f"{rejected}\ndelete was NOT done.",
    ]
    assert_requests_only_grew(agent)


def test_a_described_rule_is_stated_without_its_id(agent):
    check = "{condition: args.limit <= seen.rows, description: Delete no more than was seen.}"
    agent.build(TABLES.replace("args.limit <= seen.rows", check))
    agent.say(PREVIEW, call("delete", table="logs", limit=500))
    assert read(agent)[1] == (
        "delete was NOT done, because of this rule: Delete no more than was seen."
    )


def test_a_fault_of_the_call_itself_is_not_called_a_rule(agent):
    agent.build(STEPS).say(call("take_move", move="fly"))
    assert read(agent) == [f"{agent.answers[0]}\ntake_move was NOT done. Correct the call."]


def test_a_lookup_that_did_not_serve_is_explained_and_not_asked_for_again(agent):
    text = TABLES.replace("key: args.table}", "key: args.table, valid_if: result.rows < 5}")
    agent.build(text).say(PREVIEW, ARCHIVE)
    assert read(agent)[1] == f"{agent.answers[1]}\narchive was NOT done."


def test_alternatives_are_not_all_asked_for(agent):
    text = """
    fpf: 2
    free_tools: [load, delete]
    evidence: {seen: {sources: [preview]}, names: {sources: [list_tables]}}
    transitions:
      archive:
        tool: archive
        checks:
          known:
            any_of:
              - {required_evidence: [seen], condition: seen.rows > 0}
              - {required_evidence: [names], condition: args.table in names}
    """
    agent.build(text).say(ARCHIVE)
    assert read(agent) == [f"{agent.answers[0]}\narchive was NOT done."]


def test_what_the_guard_fetches_is_neither_asked_for_nor_news(agent):
    text = STEPS.replace("fpf: 1", "fpf: 2").replace(
        "[preview]", "{tool: list_tables, fetch: true}"
    )
    text = text.replace("[list_tables, delete]", "[preview, delete]")
    assert descriptions(text)["archive"] == "Archive a table. Only when the state is full."
    agent.build(text).say(LOAD, ARCHIVE, LIST)
    agent.clock.advance("20m")
    agent.say(PREVIEW)
    assert read(agent) == [f"loaded\n\n{FULL}", "archived", NAMES, ROWS]


def test_a_refusal_that_was_redacted_stays_so(agent):
    agent.build().say(ARCHIVE)
    cleared = agent.values["messages"][2].model_copy(update={"content": "[cleared]"})
    agent.graph.update_state(agent.config, {"messages": [cleared]})
    agent.say()
    assert read(agent) == ["[cleared]"]


def test_each_change_is_said_once_and_stored_apart(agent):
    agent.build(STEPS).say(LIST, LOAD, LIST, PREVIEW, ARCHIVE, LIST)
    assert agent.answers == [NAMES, "loaded", NAMES, ROWS, "archived", NAMES]
    assert read(agent) == [
        NAMES,
        f"loaded\n\n{FULL}",
        NAMES,
        f"{ROWS}\n\n[If the user asks for it later, archive is allowed.]",
        "archived\n\n[archive is not allowed now: missing seen: call preview.]",
        NAMES,
    ]
    assert_requests_only_grew(agent)


def test_with_no_slice_there_is_no_news(agent):
    agent.build(STEPS, slice="none").say(LOAD)
    assert read(agent) == ["loaded"]


def test_the_news_of_calls_made_together_follows_the_last(agent):
    agent.build(STEPS).say(LOAD, [PREVIEW, LIST, LIST])
    opened = "[If the user asks for it later, archive is allowed.]"
    assert read(agent)[1:] == [ROWS, NAMES, f"{NAMES}\n\n{opened}"]


@pytest.mark.parametrize("wait", ["20m", "3h"], ids=["stale", "expired"])
def test_what_the_clock_changed_waits_for_the_next_result(agent, wait):
    agent.build().say(PREVIEW)
    agent.clock.advance(wait)
    agent.build().say(LIST, LIST)
    assert read(agent) == [ROWS, f'{NAMES}\n\n[Now stale: seen for "logs".]', NAMES]
    assert_requests_only_grew(agent)


def test_evidence_that_was_renewed_can_go_stale_again(agent):
    for _ in range(2):
        agent.build().say(PREVIEW)
        agent.clock.advance("20m")
        agent.say(LIST)
    assert ["Now stale" in text for text in read(agent)] == [False, True] * 2


def test_what_the_host_changed_waits_for_the_next_result(agent):
    agent.build(STEPS).say(LOAD)
    agent.build(STEPS, roles=["boss"]).say(LIST)
    assert read(agent)[1].endswith("[If the user asks for it later, take_move seal is allowed.]")
    assert_requests_only_grew(agent)


def test_a_warning_is_said_once(agent):
    check = "tidy: {description: Tidy up first., condition: 'false', advisory: true}"
    agent.build(TABLES.replace("load: {tool: load}", f"load: {{tool: load, checks: {{{check}}}}}"))
    agent.say(LIST, LIST)
    assert read(agent) == [f"{NAMES}\n\n[tidy: Tidy up first.]", NAMES]


def test_news_that_was_trimmed_away_is_said_again(agent):
    agent.build(STEPS).say(LOAD)
    gone = [RemoveMessage(message.id) for message in agent.values["messages"][1:3]]
    agent.graph.update_state(agent.config, {"messages": gone})
    agent.say(LIST)
    assert read(agent) == [f"{NAMES}\n\n{FULL}"]


def test_news_follows_content_blocks_as_a_block(agent):
    blocks = [{"type": "text", "text": "loaded"}]

    @tool
    def load(table: str):
        """Load more rows."""
        return blocks

    agent.build(STEPS, [load, *(t for t in table_tools([]) if t.name != "load")]).say(LOAD)
    assert agent.model.requests[-1][-1].content == [
        *blocks,
        {"type": "text", "text": f"\n\n{FULL}"},
    ]
    assert agent.values["messages"][2].content == blocks


def test_a_note_of_format_1_is_read():
    note = {
        "format": 1,
        "map": "0123456789ab",
        "refusal": "Refused (abstain): no",
        "advice": "No.",
        "changes": {"at": "full", "tool:load": None},
        "news": ["The state is now full."],
    }
    answer = ToolMessage(note["refusal"], tool_call_id="1", response_metadata={"fpf": note})
    asked = AIMessage("", tool_calls=[{"name": "load", "args": {}, "id": "1"}])
    state = {"messages": [HumanMessage("go"), asked, answer], "fpf": {}}
    sent = GuardNode(map_of(STEPS), table_tools([])).messages(state)
    assert sent[-1].text == "No.\n\n[The state is now full.]"


@pytest.mark.parametrize("other", ["text", {}, {"format": 2, "news": ["Unknown."]}])
def test_what_is_no_note_of_this_format_is_passed_over(agent, other):
    agent.build(STEPS).say(LIST)
    marked = agent.values["messages"][2].model_copy(update={"response_metadata": {"fpf": other}})
    agent.graph.update_state(agent.config, {"messages": [marked]})
    agent.say(LIST)
    assert read(agent) == [NAMES, NAMES]
