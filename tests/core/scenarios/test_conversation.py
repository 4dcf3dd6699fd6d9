"""Scenarios of confirmations, what is owed, what is said, and reviews in the background."""

import pytest

from fpf_core import MapError, ThinkingMapTraversal
from fpf_core._scenarios.report import narration
from tests.core.scenarios import support
from tests.core.support import load

ENGINE = ThinkingMapTraversal(
    load("""
    evidence:
      known: {sources: verify, floor: structural}
      room:
        sources: {tool: get_room, key: args.id, fetch: true, absent_if: result == "no such room"}
        live: true
      stay: {sources: {tool: get_stay, key: args.id}}
    withhold:
      private: {tool: get_guest, fields: [born], until: known}
    rules:
      late: {kind: hint, about: stay, condition: stay.late, description: Offer a late checkout.}
    budgets:
      singly: {moves: [wake], max: 1, window: turn, over: deny}
    commitments:
      check_it: {after: {move: bill, key: args.id}, met_by: {tool: get_stay, key: args.id}}
      log_it:
        description: Log the booking.
        after: {move: book, key: args.id}
        met_by: {tool: log, key: args.id, call: true}
    transitions:
      look: {tool: get_room, read_only: true, required_evidence: known}
      book:
        tool: book
        required_evidence: {room: args.id}
        confirm: '"Book it for " + string(room.price) + "?"'
        tell_user: '"Your code is " + result.code + "."'
        requires_human_authorization: room.price > 500
      bill: {tool: bill}
      wake: {tool: wake}
      extend:
        tool: extend
        required_evidence: {stay: args.id}
        checks: {open: {condition: stay.open, description: The stay has ended.}}
      text:
        tool: text
        origins: {args.to: {from: user_message, compare: digits, otherwise: refuse}}
      credit:
        tool: service
        when: args.op == "credit"
        approval: [{background: true, expires: 2d}]
    """)
)
ASKED = """
- {call: verify}
- call: book
  args: {id: 7}
  lookups: {tool: get_room, result: {price: 90}}
  result: {code: X1}
  expect: escalate
  says: Book it for 90?
"""
CREDIT = "- {call: service, args: {op: credit}, waiting: credit}\n"


def run(steps):
    return support.run(steps, ENGINE)


@pytest.mark.parametrize(
    "steps",
    [
        ASKED + "- {user: Yes please, ran: [book, log], says: Your code is X1., owes: []}",
        ASKED + "- {user: 'Yes, but a smaller one', ran: [], waiting: [], says: []}",
        ASKED + "- {user: No}\n- {user: yes, ran: []}",
        ASKED + "- {user: yes}\n- {user: yes, ran: []}",
        ASKED
        + "- {user: yes, lookups: {tool: get_room, result: {price: 600}}, ran: [], says: '600?'}\n"
        + "- {user: yes, expect: escalate, says: []}\n- {approve: book, ran: [book, log]}",
        ASKED
        + "- {call: book, args: {id: 7, late: true}, same_turn: true, waiting: [book, book]}\n"
        + "- {user: yes, ran: [book, book, log]}",
        ASKED
        + "- {user: yes, owed_calls: {tool: log, args: {id: 7}, failed: true}, notes: Log the}\n"
        + "- {call: wake, owed_calls: [], owes: log_it}\n- {call: log, args: {id: 7}, owes: []}",
        """
        - {call: bill, args: {id: 1}, owes: {check_it: 1}, notes: call get_stay}
        - {call: bill, args: {id: 2}, failed: true, owes: {check_it: [1]}, notes: []}
        - {call: get_stay, args: {id: 2}, owes: check_it}
        - {release: check_it, owes: []}
        """,
        """
        - {call: get_guest, result: {name: Ann, card: {born: 1990}}, withheld: born}
        - {call: get_guest, result: born in 1990, withheld: "*"}
        - {call: verify}
        - {call: get_guest, result: {born: 1990}, withheld: []}
        """,
        """
        - call: get_stay
          args: {id: 1}
          result: &ended {open: false, late: true}
          notes: [rules out extend, Offer a late checkout]
        - {call: get_stay, args: {id: 1}, result: *ended, notes: []}
        """,
        """
        - {call: book, args: {id: 7}, lookups: [], reason: known}
        - {call: verify}
        - call: book
          args: {id: 7}
          lookups: {tool: get_room, failed: true, result: no such room}
          ran: []
          waiting: []
        """,
        """
        - {call: wake}
        - {call: wake, args: {room: 2}, same_turn: true, reason: budget singly}
        - {call: wake, ran: wake}
        """,
        """
        - {call: text, args: {to: "5550102030"}, expect: abstain}
        - user: Text (555) 010-2030.
        - {call: text, args: {to: "5550102030"}}
        - {call: service, args: {op: debit}, reason: none of the moves}
        """,
        CREDIT
        + "- {user: Any news?, waiting: credit}\n- {call: wake}\n"
        + CREDIT
        + "- {approve: credit, ran: credit, waiting: []}",
        CREDIT + "- {withdraw: service, waiting: [], slice: {pending: []}}",
        CREDIT + "- wait: 2d\n- {approve: credit, expect: abstain, waiting: []}",
    ],
)
def test_what_passes(steps):
    played = run(steps)
    assert not played.difference, narration(played)


@pytest.mark.parametrize(
    ("steps", "found"),
    [
        (ASKED + "- {user: maybe, ran: book}", "none"),
        (ASKED + "- {user: yes, says: Your code is Y2}", "Your code is X1."),
        (ASKED + "- {user: yes, owed_calls: []}", 'log {"id":7}'),
        (ASKED + "- {approve: book}", "needs the user's yes"),
        ("- {call: bill, args: {id: 1}, owes: []}", '{"check_it":[1]}'),
        ("- {call: bill, args: {id: 1}, owes: {check_it: 2}}", '{"check_it":[1]}'),
        ("- {call: get_guest, result: {born: 1}, withheld: []}", '["born"]'),
        ("- {call: wake, notes: rules out}", "none"),
        (CREDIT + "- {withdraw: credit}\n- {approve: credit}", "nothing is waiting"),
    ],
)
def test_what_differs(steps, found):
    assert found in run(steps).difference.found


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ("- {call: bill, owes: {chek_it: []}}", "did you mean 'check_it'"),
        ("- {call: bill, owes: 3}", "expected commitments"),
        ("- {call: bill, owed_calls: {tool: get_stay}}", "tool with call"),
        ("- {user: Hello}\n- {call: wake, same_turn: true, ran: wake}", "no `call` or `move`"),
    ],
)
def test_mistakes(steps, words):
    with pytest.raises(MapError, match=words):
        run(steps)


def test_the_story_shows_what_each_side_is_told():
    story = narration(run(ASKED + "- {user: yes}"))
    assert 'the guard calls log {"id":7}' in story and "the user is told: Your code is X1." in story
