fpf_scenario: 1
title: Each rule of the support policy
description: The data is invented. Run it with `fpf test map.yaml scenario.yaml`.

steps:
  - note: The model sees neither the address nor the postcode, and is warned as it reads the order.
    call: get_order
    args: {order_id: B21}
    result: &shipped
      {item: pump, status: shipped, paid: 25, refunded: 0, late: true, address: 4 Mill Lane, postcode: "60614"}
    withheld: [address, postcode]
    notes: [rules out cancel_order, apologise]
  - {call: cancel_order, args: {order_id: B21}, reason: not_shipped}
  - {call: refund_order, args: {order_id: B21, amount: 5}, reason: delivered}
  - {call: check_postcode, args: {order_id: B21, postcode: "60614"}, result: {correct: true}}
  - {call: change_address, args: {order_id: B21, address: 9 Elm Road}, reason: not_shipped}

  - {call: get_order, args: {order_id: A11}, result: {<<: *shipped, status: placed, item: helmet}}
  - {call: change_address, args: &move {order_id: A11, address: 9 Elm Road}, reason: missing postcode}
  - {call: check_postcode, args: {order_id: A11, postcode: "60614"}, result: {correct: true}}
  - {call: change_address, args: *move, expect: escalate, says: Send order A11 to 9 Elm Road?}
  - {user: Yes, ran: change_address, owes: {new_date: A11}}
  - {call: get_delivery_date, args: {order_id: A11}, owes: []}
  - {call: cancel_order, args: {order_id: A11}, expect: escalate, says: Cancel order A11 (helmet)?}
  - {user: "Yes, but not today", ran: []}
  - {call: cancel_order, args: {order_id: A11}, expect: escalate, waiting: cancel}
  - {user: Yes, ran: [cancel, add_note], owes: []}

  - {call: get_order, args: {order_id: D41}, result: {<<: *shipped, status: delivered, paid: 240}}
  - {call: refund_order, args: {order_id: D41, amount: 250}, reason: amount}
  - call: refund_order
    args: {order_id: D41, amount: 240}
    result: {reference: R-7001}
    expect: escalate
    says: Refund $240.00 on order D41?
  - {user: Yes, ran: [], waiting: refund}
  - {user: Any news?, waiting: refund}
  - {approve: refund, by: supervisor, roles: [supervisor], ran: [refund, add_note], says: R-7001}
