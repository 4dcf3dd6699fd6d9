"""A payments desk with many threads, and the queue that looks after it."""

import time

from fpf_langgraph import ApprovalQueue
from tests.plugin.test_tiers import desk


def at(agent, thread_id):
    agent.config = {"configurable": {"thread_id": thread_id}}
    return agent


def queue_of(agent, **options):
    return ApprovalQueue(agent.guard.ledger, agent.graph, clock=agent.clock, **options)


def sweep(queue):
    """What one sweep puts off is due a millisecond later."""
    time.sleep(0.005)
    return queue.sweep()


def with_requests(agent, ledger=None, **calls):
    """Leave each of these threads waiting on its call."""
    desk(agent, ledger=ledger)
    for thread_id, made in calls.items():
        at(agent, thread_id).say(made)
    agent.model.script[:] = ["done"] * 20
    return agent
