import json
import os
import sys
from datetime import UTC, datetime

import pytest

from fpf_core import SemanticMap
from fpf_core._base.json import compact
from fpf_langgraph._replay.judging import Host, Replayer
from fpf_langgraph._replay.reading import read_runs
from fpf_langgraph._replay.tokens import NoTokenizer, count_tokens, tokenizer
from tests.replay.support import (
    CLAIM,
    MAP,
    ROOT,
    SCRIPTED,
    TAU_BENCH,
    TAU_NOW,
    decision,
    fpf,
    lines,
    needs_tau_bench,
    turns,
    unavailable,
)
from tests.replay.test_conversation import BYE, RULES, SUSPENDED


@pytest.fixture
def o200k():
    if "TIKTOKEN_CACHE_DIR" not in os.environ:  # tiktoken would go to the network
        unavailable("set TIKTOKEN_CACHE_DIR to a folder that holds tiktoken's tables")
    try:
        return tokenizer()
    except NoTokenizer as error:
        unavailable(str(error))


def test_each_part_is_counted_on_the_calls_that_read_it():
    replayer = Replayer(SemanticMap.load(MAP), Host(datetime.now(UTC)), detailed=True)
    billed = BYE | {"usage": {"prompt_tokens": 50, "completion_tokens": 2}}
    messages = [{"role": "system", "content": "Rules."}, *turns(CLAIM, CLAIM), BYE, BYE, billed]
    prices = {"Rules.": 1000, compact(replayer.move_tool): 1}

    def count(text):
        return prices.get(text, 100 if "was NOT done" in text else 0)

    runs = read_runs([lines(messages).encode()], replayer)
    assert count_tokens(runs, replayer, count) == {
        "encoding": "o200k_base",
        "runs": 1,
        "model_calls": 5,
        "added": 61,
        "most_added": 101,
        "not_cacheable": 20,
        "slice": 0,
        "notes": 0,
        "new_refusals": 20,  # the second call's refusal is new to the third
        "cacheable": 41,
        "earlier_refusals": 40,  # and is read again by the fourth and fifth
        "earlier_news": 0,
        "earlier_notes": 0,
        "descriptions": 0,
        "generated_tool": 1,
        "system_prompt": 1000,
        "billed": {"model_calls": 1, "input": 50, "cached_input": 0, "output": 2},
    }


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ("changes", {"slice": 2, "earlier_news": 6, "descriptions": 1, "not_cacheable": 22}),
        ("none", {"slice": 0, "earlier_news": 0, "descriptions": 0, "not_cacheable": 20}),
    ],
)
def test_news_is_new_once_and_descriptions_are_always_cacheable(form, expected):
    claim = {"tool": CLAIM[0], "from_state": "new", "to_state": "mine"}
    rules = SemanticMap.from_dict(
        {"fpf": 1, "start": {"state": "new"}, "transitions": {"c": claim}}
    )
    replayer = Replayer(rules, Host(datetime.now(UTC)), detailed=True)
    prices = {"The state is now mine": 10, "was NOT done": 100, "Only when": 1}

    def count(text):
        return sum(price for words, price in prices.items() if words in text)

    # The news is new to the second call, and the refusal to the third.
    runs = read_runs([lines([*turns(CLAIM, CLAIM), BYE, BYE, BYE]).encode()], replayer)
    report = count_tokens(runs, replayer, count, form)
    assert {key: report[key] for key in expected} == expected


def test_a_note_is_new_once_and_a_policy_saves_what_the_map_does_not_add_back(tmp_path):
    (path := tmp_path / "map.yaml").write_text(RULES)
    replayer = Replayer(SemanticMap.load(path), Host(datetime.now(UTC)), detailed=True)
    prices = {"whole": 1000, "kept": 300, "Offer roaming.": 40, '"suspended"': 8}

    def count(text):
        return sum(price for words, price in prices.items() if words in text)

    runs = read_runs([lines([*turns(SUSPENDED), BYE, BYE, BYE]).encode()], replayer)
    report = count_tokens(runs, replayer, count, policy=("whole", "kept"))
    assert (report["notes"], report["not_cacheable"], report["earlier_notes"]) == (10, 10, 20)
    assert report["policy"] == {
        "whole": 1000,
        "kept": 300,
        "conversation": 6,  # three of the four calls read the result
        "before": 1006,
        "after": 336,
        "saved": 670,
        "saved_per_run": 2680,
    }


def test_only_the_passages_that_the_map_cites_leave_the_policy(o200k, tmp_path):
    (rules := tmp_path / "map.yaml").write_text(RULES)
    (policy := tmp_path / "policy.md").write_text("Be kind. Never add data to a suspended line.\n")
    command = ("tokens", rules, "-", "--policy", policy)
    saving = json.loads(fpf(*command, "--json", stdin=lines([BYE])).stdout)["policy"]
    assert (saving["whole"], saving["kept"]) == (o200k(policy.read_text()), o200k("Be kind.\n"))
    assert f"Saved {saving['saved']} " in " ".join(fpf(*command, stdin=lines([BYE])).stdout.split())


def test_the_table_agrees_with_the_json(o200k):
    report = json.loads(fpf("tokens", MAP, SCRIPTED, "--json").stdout)
    table = " ".join(fpf("tokens", MAP, SCRIPTED).stdout.split())
    assert f"Added by the guard {report['added']} " in table
    assert f"the generated tool {report['generated_tool']} " in table
    assert "no billed usage" in table


def test_an_anthropic_system_prompt_is_counted_as_plain_text(o200k):
    prompt = "Never write <|endoftext|>."
    run = {"system": [{"type": "text", "text": prompt}], "messages": [BYE]}
    report = json.loads(fpf("tokens", MAP, "-", "--json", stdin=lines(run)).stdout)
    assert report["system_prompt"] == o200k(prompt) > 5


def test_an_audit_log_cannot_be_counted(o200k):
    result = fpf("tokens", MAP, "-", stdin=lines(decision()))
    assert result.exit_code == 2
    assert "give transcripts" in result.stderr


def test_without_tiktoken_it_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "tiktoken", None)
    result = fpf("tokens", MAP, SCRIPTED)
    assert result.exit_code == 2
    assert "fpf-langgraph[tiktoken]" in result.stderr


def test_without_its_table_it_says_where_to_put_one(monkeypatch):
    def offline(name):
        raise ConnectionError

    monkeypatch.setattr("tiktoken.get_encoding", offline)
    result = fpf("tokens", MAP, SCRIPTED)
    assert result.exit_code == 2
    assert "TIKTOKEN_CACHE_DIR" in result.stderr


@needs_tau_bench
@pytest.mark.parametrize(("name", "policy"), [("airline", 1248), ("retail", 1200)])
def test_the_guard_adds_at_most_15_uncached_tokens_to_the_mean_call(o200k, name, policy):
    paths = ROOT / "examples" / name / "map.yaml", TAU_BENCH / f"{name}.jsonl"
    report = json.loads(fpf("tokens", *paths, "--now", TAU_NOW, "--json").stdout)
    assert report["system_prompt"] == policy
    assert 0 < report["notes"] < report["not_cacheable"] <= 15
