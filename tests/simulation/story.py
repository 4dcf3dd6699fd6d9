"""Plays one story to its end, as a host and its reviewers would, and judges it by the bank."""

import asyncio
import json
import traceback
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import partial
from random import Random
from threading import RLock
from typing import NamedTuple
from unittest.mock import patch

from langgraph.checkpoint.memory import InMemorySaver

from fpf_langgraph import ApprovalQueue, ThreadBusyError, pending
from fpf_langgraph._adapter.failures import UncaughtLedgerError
from fpf_langgraph._runtime import contention
from tests.simulation.agent import SMALL_TALK, Agent, Bank, current_agent, current_reviewer, receipt
from tests.simulation.process import Injected, LedgerServer, Process, Schedule

# These repeat the map on purpose, so that the judgement does not rest on the guard's reading of it.
LIMITS = {"pay": 400, "credit": 100}
ASK_ABOVE = (150, 250)  # one person more for each

REVIEWERS = ("ann", "bob")
FLAVOURS = ("node sync", "middleware async", "middleware sync", "node async")
_CONFIG = {"configurable": {"thread_id": "t"}, "recursion_limit": 60}
_NUDGE = {"messages": ["Is it done?"]}
_YES = {"messages": ["yes"]}
_SWEEP = "a sweep of the queue"
_MOST_RUNS = 25
_MOST_WAIT_SECONDS = 10  # for another run, which here takes milliseconds
_WARNINGS = ("not known whether it took effect", "has run already")


def move(tool, invoice, amount=0):
    return tool, {"invoice": invoice, "amount": amount}


def delegate(*turns):
    return "delegate", {"plan": json.dumps(turns)}


class Story(NamedTuple):
    turns: list
    effects: int  # that the bank must show in the end
    clicks: int = 1  # how many processes get each answer, at the same moment
    has_a_queue: bool = False  # which takes the answers, and resumes the thread


STORIES = {
    "votes": Story([[move("pay", "A", 300), move("ship", "A")], [move("pay", "B", 120)]], 2),
    "budgets": Story(
        [[move("credit", "A", 40)], [move("credit", "B", 40), move("credit", "C", 40)]], 2
    ),
    "subagents": Story(
        [[delegate([move("pay", "A", 200)]), delegate([move("credit", "B", 40)])]], 2
    ),
    "double click": Story([[move("pay", "A", 200)], [move("credit", "B", 40)]], 2, clicks=2),
    "confirmed and owed": Story([[move("close", "A")], [("note", {"invoice": "A"})]], 2),
    "background": Story([[move("waive", "A")], [move("credit", "B", 40)]], 2, has_a_queue=True),
    "queue": Story([[move("pay", "A", 300), move("credit", "B", 40)]], 2, has_a_queue=True),
}


class Case(NamedTuple):
    """Its `repr` is all that is needed to play it again."""

    story: str
    flavour: str
    faults: tuple = ()  # pairs of a step and a fault
    seed: int = 0  # for what a crash loses, and what the host does about it


@dataclass
class World:
    schedule: Schedule
    random: Random
    bank: Bank = field(default_factory=Bank)
    ledger: LedgerServer = field(default_factory=LedgerServer)
    saver: InMemorySaver = field(default_factory=InMemorySaver)
    lock: RLock = field(default_factory=RLock)


class Play:
    """`findings` is empty if all went right. Each begins with its kind, such as "lost yes"."""

    def __init__(self, case):
        self.case, self._story, self.findings, self.log = case, STORIES[case.story], [], []
        self._random = Random(case.seed)
        self.world = World(Schedule(case.faults), Random(case.seed))
        self._durability = self._random.choice(["async", "async", "sync"])
        self._agents = [self._new_agent() for _ in range(self._story.clicks)]
        self._has_crashed = self._has_settled = self._has_written = False
        self._said_yes = defaultdict(set)  # by invoice
        self._were_thanked = defaultdict(set)  # those of them whose answer's run ended well
        with patch.object(contention, "MAX_WAIT_SECONDS", _MOST_WAIT_SECONDS):
            self._play()
        self.messages = self._state().values.get("messages", [])
        if not self.findings:
            self._judge()

    def _play(self):
        wish = {"messages": [json.dumps(self._story.turns)]}
        given, by, about, has_nudged = wish, None, (), False
        for _ in range(_MOST_RUNS):
            if self.findings:
                return
            result = self._run(given, by)
            if result is None:
                # A yes covers one attempt.
                spent = {entry.args.get("invoice") for entry in self.world.ledger.unknown()}
                given, by, about = self._recover(wish, (given, by, about))
                about = [invoice for invoice in about if invoice not in spent]
                for invoice in spent:
                    self._were_thanked.pop(invoice, None)
                has_nudged = False
                continue
            self._thank(by, about)
            asks = pending(result)
            if asks and not self._story.has_a_queue:
                self._look_for_lost_yeses(asks)
                given, by, about = self._answer(asks[0])
            elif given is not _SWEEP and result["messages"][-1].text.endswith("Close A?"):
                given, by, about = self._confirm()
            elif self._has_work_for_the_queue():
                given, by, about = _SWEEP, None, ()
            elif given is _SWEEP and self._state().tasks:
                self.findings.append("stuck: the queue has dropped a thread that has not ended")
            elif self._settle() or (not has_nudged and self._is_unfinished()):
                given, by, about = self._nudge()
                has_nudged = True
            else:
                return
        self.findings.append("stuck: the thread never ended")

    # What the host and the people do.

    def _recover(self, wish, last):
        if self._random.random() < 1 / 2:
            self._settle()
        state, way = self._state(), self._random.choice(["again", "look", "look", "write"])
        if not (state.values.get("messages") or state.next):
            return wish, None, ()
        if way == "write" and state.metadata["step"] >= 0:  # or it would drop the first message
            return self._nudge(self._random.choice([_NUDGE, {"messages": [SMALL_TALK]}]))
        if way == "again" and last[0] is _YES:  # now a second message, and so no plain yes
            return _YES, "user", ()
        if last[0] is _SWEEP or (way == "again" and last[1]):
            return last
        if not pending(state):
            return None, None, ()
        ask = pending(state)[0]
        answer, by, about = self._answer(ask)
        return answer, by, () if self._was_withdrawn_by_the_user(ask) else about

    def _was_withdrawn_by_the_user(self, ask):
        """The thread still shows it if the run that brought their message saved nothing."""
        withdrawn = (e for e in self.world.ledger.trail() if e["event"] == "withdrawn")
        return self._has_written and any(e.get("request_id") == ask.id for e in withdrawn)

    def _nudge(self, message=_NUDGE):
        self._has_written = True
        if self.case.story != "background":  # a message withdraws whatever else is waiting
            self._were_thanked.clear()
        return message, None, ()

    def _confirm(self):
        if "user" in self._were_thanked["A"] and not self._has_settled:
            self.findings.append("lost yes: the user is asked again")
        self._said_yes["A"].add("user")
        return _YES, "user", ["A"]

    def _has_work_for_the_queue(self):
        ledger = self.world.ledger
        return self._story.has_a_queue and (ledger.has_jobs or ledger.pending())

    async def _sweep(self, agent):
        ledger, queue = self.world.ledger, ApprovalQueue(agent.process.ledger, agent.graph)
        for ask in () if ledger.has_jobs else ledger.pending():
            self._look_for_lost_yeses([ask])
            answer, by, about = self._answer(ask)
            await queue.aanswer(answer, by={"id": by, "roles": ["finance"]})
            self._thank(by, about)
        self.findings += [f"stuck: it is parked, after {problem}" for problem in ledger.parked]
        ledger.age_jobs()
        await queue.asweep()
        return {}

    def _thank(self, by, about):
        for invoice in about:
            self._were_thanked[invoice].add(by)

    def _answer(self, ask):
        """People look at the bank's records only if the request warns them."""
        voted = {vote["by"]["id"] for vote in ask.votes}
        by = next((name for name in REVIEWERS if name not in voted), REVIEWERS[0])
        decisions, about = [], []
        for action in ask.actions:
            invoice = action["args"]["invoice"]
            is_warned = any(words in action["description"] for words in _WARNINGS)
            if is_warned and self.world.bank.has(action["name"], invoice):
                said = f"It has a {receipt(action['name'], invoice)}"
                decisions.append({"type": "reject", "message": said})
            else:
                decisions.append({"type": "approve"})
                about.append(invoice)
                self._said_yes[invoice].add(by)
        return ask.decide(*decisions), by, about

    def _settle(self):
        unknown, bank = self.world.ledger.unknown(), self.world.bank
        for entry in unknown:
            call = entry.tool, entry.args.get("invoice")
            has_run = bank.has(*call)
            self.log.append(f"settle {call} as ran={has_run}")
            self._look_for_needless_doubt(call)
            self._were_thanked.pop(call[1], None)
            self.world.ledger.settle(entry.key, receipt(*call) if has_run else None, ran=has_run)
        self._has_settled |= bool(unknown)
        return bool(unknown)

    # Runs.

    def _new_agent(self):
        kind, mode = self.case.flavour.split()
        return Agent(Process(self.world), kind, mode == "async")

    def _run(self, given, by):
        """The result, or None if the run failed. Of two runs that race, the host looks again."""
        agents = self._agents if by else self._agents[:1]
        self.log.append(f"run {given!r:.150} by {by}")
        if len(agents) == 1:
            results = [copy_context().run(self._invoke, agents[0], given, by)]
        else:
            with ThreadPoolExecutor() as pool:
                results = list(pool.map(lambda agent: self._invoke(agent, given, by), agents))
        self._has_crashed |= any(agent.process.is_dead for agent in agents)
        if any(agent.process.leases for agent in agents):
            self.findings.append("stuck: a process goes on renewing a lease")
        self._agents = [self._new_agent() if a.process.is_dead else a for a in self._agents]
        return None if None in results else results[0]

    def _invoke(self, agent, given, by):
        current_agent.set(agent)
        current_reviewer.set(by and {"id": by, "roles": ["finance"]})
        process, graph, durability = agent.process, agent.graph, self._durability
        sweep = partial(self._sweep, agent)
        try:
            if self.case.flavour.endswith("async"):
                work = partial(graph.ainvoke, given, _CONFIG, durability=durability)
                return asyncio.run(process.arun(sweep if given is _SWEEP else work, durability))
            if given is _SWEEP:
                return process.run(lambda: asyncio.run(sweep()), durability)
            work = partial(graph.invoke, given, _CONFIG, durability=durability)
            return process.run(work, durability)
        except BaseException as error:
            self.log.append(f"  raised {error!r:.150}")
            is_a_lost_race = isinstance(error, ThreadBusyError) and self._story.clicks > 1
            cause = error.__cause__ if isinstance(error, UncaughtLedgerError) else error
            is_meant = isinstance(cause, Injected | asyncio.CancelledError) or process.is_dead
            if not (is_meant or is_a_lost_race):
                if not isinstance(error, Exception):
                    raise
                self.findings.append(f"error: {traceback.format_exc()}")
            return None
        finally:
            process.rest()

    def _state(self):
        return self._agents[0].graph.get_state(_CONFIG)

    # The judgement.

    def _is_short(self):
        return len(self.world.bank.effects) < self._story.effects

    def _is_unfinished(self):
        asked = [m.text for m in self._state().values["messages"] if m.type == "human"]
        return self._is_short() or self._has_settled or asked[-1] == SMALL_TALK

    def _look_for_lost_yeses(self, asks):
        for ask in asks:
            for action in ask.actions:
                invoice = action["args"]["invoice"]
                if any(words in action["description"] for words in _WARNINGS):
                    self._were_thanked.pop(invoice, None)  # they were spent on the earlier attempt
                lost = self._were_thanked[invoice] - {vote["by"]["id"] for vote in ask.votes}
                self.findings += [
                    f"lost yes: {name} is asked again about {invoice}" for name in lost
                ]

    def _look_for_needless_doubt(self, call):
        """Only a crash, or a tool that did not answer, leaves a call unknown."""
        if not (self._has_crashed or call in self.world.bank.unanswered or call[1] is None):
            kind = "lost result" if self.world.bank.has(*call) else "lost yes"
            self.findings.append(f"{kind}: {call} was left unknown")

    def _judge(self):
        effects, found = self.world.bank.effects, self.findings
        last_words = self.messages[-1].text if self.messages else ""
        for (tool, invoice, amount), times in Counter(effects).items():
            needed = sum(amount > limit for limit in ASK_ABOVE) if tool == "pay" else 0
            needed += tool in ("close", "waive")
            if times > 1:
                found.append(f"repeated move: {tool} {invoice}")
            if len(self._said_yes[invoice]) < needed:
                found.append(f"missing yes: {tool} {invoice}")
            if receipt(tool, invoice) not in last_words:
                found.append(f"lost result: the model never heard of {tool} {invoice}")
        if self.world.bank.has("close", "A") and not self._has_settled:
            said = [m.text for m in self.messages if m.type == "ai"]
            if not any("It is closed." in text for text in said):
                found.append("lost result: the user was never told")
        for tool, limit in LIMITS.items():
            if sum(amount for name, _, amount in effects if name == tool) > limit:
                found.append(f"overspent budget: {tool}")
        if self._is_short():
            found.append(f"stuck: only {effects} took effect")
        if self.world.ledger.pending():
            found.append("stuck: a request is left in the queue")

    def __str__(self):
        said = [f"{m.type}: {m.text!r:.200} {getattr(m, 'tool_calls', '')}" for m in self.messages]
        return "\n".join([repr(self.case), *self.findings, *self.log, *said])
