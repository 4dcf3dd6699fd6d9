"""Evidence with `scope: shared`, which every thread sees through the ledger."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from langchain_core.tools import tool
from langgraph.types import Command, interrupt

from fpf_core._seam import Shared
from fpf_langgraph import LedgerError, MemoryLedger, SqliteLedger
from fpf_langgraph._ledger.base import Leases
from fpf_langgraph._runtime import contention
from fpf_langgraph._runtime.io import SyncIO
from fpf_langgraph.testing import FixedClock, call
from tests.ledger.support import read
from tests.plugin.harness import Agent

BANK = """
fpf: 2
failed_if: result == "failed"
evidence:
  change:
    sources: {tool: change, key: args.account}
    max_age: 24h
    scope: shared
    invalidated_by: [{move: confirm, key: args.account}]
transitions:
  confirm: {tool: confirm}
  pay:
    tool: pay
    optional_evidence: {change: args.account}
    checks: {settled: change == null}
    requires_human_authorization: args.account == "large"
"""
UNSETTLED = "Refused (abstain): settled fails"


class Bank:
    """Each call is made by a worker of its own, in a thread of its own."""

    def __init__(self, ledger, text=BANK, kind="node", is_async=False):
        self.ledger, self.text, self.how, self.clock = ledger, text, (kind, is_async), FixedClock()

    def do(self, name, account="a", body=lambda: "ok"):
        def run(account: str):
            """Act on an account."""
            return body()

        tools = [tool(each)(run) for each in ("change", "confirm", "pay")]
        agent = Agent(*self.how, clock=self.clock).build(self.text, tools, ledger=self.ledger)
        agent.say(call(name, account=account))
        self.last = agent
        return agent.answers[-1] if agent.answers else None

    def accounts_changed(self):
        return list(read(self.ledger, shared=[Shared("change", None)]).shared[0].records)


class Slow:
    """A tool's body that runs until it is let go."""

    def __init__(self, result="ok"):
        self.started, self.let_go, self._result = threading.Event(), threading.Event(), result

    def __call__(self):
        self.started.set()
        assert self.let_go.wait(30)
        return self._result


@pytest.fixture
def bank(ledger):
    return Bank(ledger)


def on_waiting(monkeypatch, then):
    """Do something as soon as a call waits for one in another thread."""
    wait = SyncIO.sleep

    async def waiting(*args):
        then()
        await wait(*args)

    monkeypatch.setattr(SyncIO, "sleep", waiting)


def test_a_change_in_one_thread_holds_up_a_payout_in_another(ledger, kind, is_async):
    bank = Bank(ledger, kind=kind, is_async=is_async)
    assert [bank.do("pay"), bank.do("change"), bank.do("pay")] == ["ok", "ok", UNSETTLED]
    assert bank.do("pay", "b") == "ok"
    bank.clock.advance(timedelta(hours=24))
    assert bank.do("pay") == "ok"


def test_a_move_in_any_thread_drops_it(bank):
    bank.do("change"), bank.do("change", "b"), bank.do("confirm")
    assert [bank.do("pay"), bank.do("pay", "b")] == ["ok", UNSETTLED]


def test_a_drop_that_reads_the_result_drops_only_what_it_names(ledger):
    bank = Bank(ledger, BANK.replace("confirm, key: args.account", "confirm, key: result"))
    bank.do("change"), bank.do("change", "b"), bank.do("confirm", body=lambda: "b")
    assert [bank.do("pay"), bank.do("pay", "b")] == [UNSETTLED, "ok"]


def test_required_evidence_may_come_from_other_threads(ledger):
    text = BANK.replace(
        "optional_evidence: {change: args.account}", 'required_evidence: {change: "*"}'
    )
    bank = Bank(ledger, text.replace("change == null", "size(change) == 2"))
    assert "missing change" in bank.do("pay")
    bank.do("change"), bank.do("change", "b")
    assert bank.do("pay") == "ok"


def test_a_change_during_a_pause_stops_the_approved_payout(bank):
    bank.do("pay", "large")
    paused = bank.last
    bank.do("change", "large")
    paused.invoke(paused.ask.approve())
    assert paused.answers == [UNSETTLED]


def test_with_no_change_the_yes_stands(bank):
    bank.do("pay", "large")
    bank.last.invoke(bank.last.ask.approve())
    assert bank.last.answers == ["ok"]


@pytest.mark.parametrize(("result", "payout"), [("ok", UNSETTLED), ("failed", "ok")])
@pytest.mark.every_way
def test_a_payout_waits_for_a_change_that_is_running(bank, monkeypatch, result, payout):
    change = Slow(result)
    on_waiting(monkeypatch, change.let_go.set)
    monkeypatch.setattr(contention, "_SHORT_WAIT_SECONDS", 30)
    with ThreadPoolExecutor() as pool:
        pool.submit(bank.do, "change", body=change)
        assert change.started.wait(30)
        assert bank.do("pay", "b") == "ok"
        assert not change.let_go.is_set()
        assert bank.do("pay") == payout


def test_a_payout_does_not_wait_for_long(bank, monkeypatch):
    change = Slow()
    monkeypatch.setattr(contention, "_SHORT_WAIT_SECONDS", 0.1)
    with ThreadPoolExecutor() as pool:
        pool.submit(bank.do, "change", body=change)
        assert change.started.wait(30)
        answer = bank.do("pay")
        change.let_go.set()
    assert answer.startswith("Refused (revise_plan): a call that may change change is still")


@pytest.mark.every_way
def test_a_change_waits_for_a_payout_that_is_running(bank, monkeypatch):
    payout = Slow()
    on_waiting(monkeypatch, payout.let_go.set)
    with ThreadPoolExecutor() as pool:
        pool.submit(bank.do, "pay", body=payout)
        assert payout.started.wait(30)
        assert bank.do("change", body=lambda: str(payout.let_go.is_set())) == "True"


@pytest.mark.every_way
def test_of_many_that_race_for_one_absence_one_runs(ledger):
    bank = Bank(ledger, BANK.replace("{tool: change, key", "{tool: [change, pay], key"))
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(bank.do, ["pay"] * 6))
    assert answers.count("ok") == 1


def test_a_change_that_raised_may_have_happened(bank):
    with pytest.raises(ZeroDivisionError):
        bank.do("change", body=lambda: 1 / 0)
    assert bank.do("pay") == 'Refused (collect_evidence): change for "a" is in doubt: tell the user'
    assert bank.do("pay", "b") == "ok"


class Killed(BaseException):
    pass


@pytest.mark.parametrize("ran", [True, False])
def test_a_change_whose_worker_died_is_in_doubt_until_the_host_knows(bank, monkeypatch, ran):
    def die():
        raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(bank.ledger, "_lease_seconds", 1e-6)
        patch.setattr(Leases, "hold", lambda *_: None)
        bank.do("change", body=die)
    assert "in doubt" in bank.do("pay")
    (entry,) = bank.ledger.unknown()
    bank.ledger.settle(entry.key, ran=ran)
    assert ("in doubt" in bank.do("pay")) is ran
    bank.clock.advance(timedelta(hours=24))
    assert bank.do("pay") == "ok"


def test_what_is_learned_while_the_ledger_is_down_reaches_it_later(monkeypatch):
    bank = Bank(MemoryLedger(lease_seconds=0.02))

    def down(*_):
        raise LedgerError("down")

    with monkeypatch.context() as patch:
        bank.do("change", body=lambda: patch.setattr(bank.ledger, "_commit", down) or "ok")
        changer = bank.last
        with pytest.raises(LedgerError, match="down"):
            bank.do("pay")
    changer.say(call("pay", account="b"))
    assert bank.accounts_changed() == ['"a"']


def test_pruning_forgets_only_what_has_expired(tmp_path):
    bank = Bank(SqliteLedger(tmp_path / "ledger.db"))
    bank.clock = FixedClock(datetime.now(UTC))
    bank.do("change")
    bank.text = BANK.replace("24h", "0.000001s")
    bank.do("change", "b")
    bank.ledger.prune(timedelta(0))
    assert bank.accounts_changed() == ['"a"']


@pytest.mark.parametrize("scope", ["shared", "thread"])
@pytest.mark.parametrize("error", [TimeoutError, Killed])
@pytest.mark.parametrize("changes_before", [0, 1])
def test_a_change_with_no_answer_holds_up_payouts_for_a_whole_day(
    ledger, monkeypatch, scope, error, changes_before
):
    def lose():
        raise error

    bodies = [lambda: "ok"] * changes_before + [lose]

    def run(account: str):
        """Act on an account."""
        return bodies.pop(0)() if bodies else "ok"

    def after(hours, name, account="a"):
        agent.clock.advance(timedelta(hours=hours))
        agent.say(call(name, account=account))
        return agent.answers[-1]

    text = BANK.replace("scope: shared", f"scope: {scope}") + "  change: {tool: change}"
    tools = [tool(each)(run) for each in ("change", "confirm", "pay")]
    agent = Agent("node", is_async=False).build(text, tools, ledger=ledger)
    for _ in range(changes_before):
        after(1, "change")
    with monkeypatch.context() as patch, pytest.raises(error):
        patch.setattr(ledger, "_lease_seconds", 0.5)
        after(23, "change")
    assert after(2, "pay").startswith("Refused (collect_evidence)")
    assert after(1, "pay", "b") == "ok"
    assert after(24, "pay") == "ok"


def pausing_bank(agent, scope, **options):
    def change(account: str):
        """Change the details, and then ask whether to tell the holder."""
        return interrupt("Tell them?")

    def run(account: str):
        """Act on an account."""
        return "ok"

    text = BANK.replace("scope: shared", f"scope: {scope}")
    text += "  change: {tool: change, optional_evidence: {change: args.account},"
    text += " checks: {first: change == null}}"
    tools = [change, *(tool(each)(run) for each in ("confirm", "pay"))]
    agent.build(text, tools, **options).say(call("change", account="a"))


@pytest.mark.parametrize("scope", ["shared", "thread"])
@pytest.mark.parametrize("is_refused_first", [False, True])
def test_a_change_that_is_left_at_its_own_pause_may_have_happened(agent, scope, is_refused_first):
    pausing_bank(agent, scope, ledger=MemoryLedger())
    if is_refused_first:
        agent.guard.ledger.stop("change")
        agent.invoke(Command(resume="ok"))
    agent.say(call("pay", account="a"), call("pay", account="b"))
    assert agent.answers[-2].startswith("Refused (collect_evidence)")
    assert agent.answers[-1] == "ok"


@pytest.mark.parametrize("scope", ["shared", "thread"])
def test_one_that_goes_on_leaves_no_doubt(agent, scope):
    pausing_bank(agent, scope, ledger=MemoryLedger())
    agent.invoke(Command(resume="failed"))
    agent.say(call("pay", account="a"))
    assert agent.answers == ["failed", "ok"]
