fpf_scenario: 1
title: Each rule of the support policy
description: The data is invented. Run it with `fpf test map.yaml scenario.yaml`.

steps:
  - note: The model sees neither the address nor the postcode, and is told to apologise.
    call: get_order
    args: {order_id: B21}
    result: &pump
      {item: pump, status: shipped, paid: 25, refunded: 0, late: true, address: 4 Mill Lane, postcode: "60614"}
    withheld: [address, postcode]
    notes: apologise
  - call: cancel_order
    args: {order_id: B21}
    lookups: &shipped [{tool: get_order, result: *pump}]
    reason: not_shipped
  - {call: refund_order, args: {order_id: B21, amount: 5}, lookups: *shipped, reason: delivered}
  - {call: check_postcode, args: {order_id: B21, postcode: "60614"}, result: {correct: true}}
  - {call: change_address, args: {order_id: B21, address: 9 Elm Road}, lookups: *shipped, reason: not_shipped}

  - {call: change_address, args: &move {order_id: A11, address: 9 Elm Road}, reason: missing postcode}
  - {call: check_postcode, args: {order_id: A11, postcode: "60614"}, result: {correct: true}}
  - call: change_address
    args: *move
    lookups: &placed [{tool: get_order, result: {<<: *pump, item: helmet, status: placed}}]
    expect: escalate
    says: Send order A11 to 9 Elm Road?
  - {user: Yes, lookups: *placed, ran: change_address, owes: {new_date: A11}}
  - {call: get_delivery_date, args: {order_id: A11}, owes: []}

  - {call: cancel_order, args: {order_id: A11}, lookups: *placed, expect: escalate, says: helmet}
  - {user: "Yes, but not today", ran: []}
  - {call: cancel_order, args: {order_id: A11}, lookups: *placed, expect: escalate}
  - {user: Yes, lookups: *placed, ran: [cancel, add_note], owes: []}

  - call: refund_order
    args: {order_id: D41, amount: 250}
    lookups: &delivered [{tool: get_order, result: {<<: *pump, status: delivered, paid: 240}}]
    reason: amount
  - call: refund_order
    args: {order_id: D41, amount: 240}
    lookups: *delivered
    result: {refunded: 240, reference: R-7001}
    expect: escalate
    says: Refund $240.00 on order D41?
  - {user: Yes, lookups: *delivered, ran: [], waiting: refund}
  - {user: Any news?, waiting: refund}
  - {approve: refund, by: sam, roles: supervisor, lookups: *delivered, ran: [refund, add_note], says: R-7001}
