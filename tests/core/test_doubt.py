"""Settling a move of unknown outcome, after the thread has gone on."""

from fpf_core._seam import Proposal, Result, Unsettled
from tests.core.support import Chat


def cut_off(chat, verdict):
    memory = chat.state._memory
    here = memory.context, memory.state
    receipt = chat.turn.start(verdict)
    return Unsettled("call", verdict.proposal.args, receipt, verdict.footprint(), here)


def test_a_late_result_replaces_no_newer_record():
    chat = Chat("""
        evidence: {limit: {sources: {tool: set_limits, each: result, key: item.id, value: item.n}}}
        transitions: {set_limits: {tool: set_limits}}
    """)
    chat.call("set_limits", [{"id": "old", "n": 1}])
    first = cut_off(chat, chat.verdict("set_limits", n=5))
    chat.call("set_limits", [{"id": "new", "n": 9}])
    chat.propose()
    chat.turn.settle(first, Result([{"id": "old", "n": 5}, {"id": "new", "n": 5}]), ran=True)
    assert chat.held("limit") == {'"old"': 5, '"new"': 9}


def test_a_bridge_is_not_crossed_once_the_thread_has_gone_on():
    chat = Chat("""
        start: {context: a, state: here}
        contexts:
          a: {bridges_to: [{target_context_id: b, entry_states: there}]}
          b: {}
        transitions:
          leave: {context_id: a, tool: leave, from_state: here, to_state: gone}
          stay: {context_id: b, tool: stay, from_state: there}
    """)
    crossing = cut_off(chat, chat.propose(Proposal("b/there", {}, move="b/there"))[0])
    chat.call("leave")
    chat.turn.settle(crossing, None, ran=True)
    assert (chat.state.active_context_id, chat.state.current_state) == ("a", "gone")


def test_a_debt_is_in_doubt_while_the_call_that_would_meet_it_is():
    chat = Chat("""
        commitments: {c: {after: {move: ship, key: args.id}, met_by: {tool: bill, key: args.id}}}
        transitions: {ship: {tool: ship}, bill: {tool: bill}}
    """)
    for order in "AB":
        chat.call("ship", id=order)
    unsettled = cut_off(chat, chat.verdict("bill", id="A"))
    chat.turn.unsettled = [unsettled]
    assert {debt.key: debt.is_in_doubt for debt in chat.turn.debts()} == {"A": True, "B": False}
