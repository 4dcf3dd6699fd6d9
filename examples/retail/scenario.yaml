fpf_scenario: 1
title: Each rule of the retail policy, broken and then kept
description: The data is invented. Run it with `fpf test map.yaml scenario.yaml`.

steps:
  - {call: find_user_id_by_email, result: "Error: user not found"}
  - {call: get_order_details, args: {order_id: A}, reason: missing customer}
  - {call: find_user_id_by_name_zip, result: user_1}

  - note: Finding a second user does not make them the customer.
    call: find_user_id_by_email
    result: user_2
  - {call: get_user_details, args: {user_id: user_2}, reason: one_user}
  - {call: get_user_details, args: {user_id: user_1}}
  - {call: modify_user_address, args: {user_id: user_1}, expect: escalate}
  - approve: address
  - {call: get_order_details, args: {order_id: X}, result: {user_id: user_2, status: pending}}
  - {call: modify_pending_order_address, args: {order_id: X}, reason: one_user}

  - {call: modify_pending_order_payment, args: {order_id: A}, reason: missing order}
  - call: get_order_details
    args: {order_id: A}
    result: &pending {user_id: user_1, status: pending}
  - {call: modify_pending_order_payment, args: {order_id: A}, result: *pending, expect: escalate}
  - approve: amend
  - {call: cancel_pending_order, args: {order_id: A, reason: too slow}, reason: cancel_reason}
  - call: modify_pending_order_items
    args: {order_id: A, item_ids: [red, small], new_item_ids: [blue, small]}
    reason: same_item
  - call: modify_pending_order_items
    args: &recolour {order_id: A, item_ids: [red], new_item_ids: [blue]}
    result: {user_id: user_1, status: pending (item modified)}
    expect: escalate
  - approve: swap
  - note: Once its items are modified, the order is locked.
    call: cancel_pending_order
    args: {order_id: A, reason: no longer needed}
    reason: order_status
  - {call: exchange_delivered_order_items, args: *recolour, reason: order_status}

  - {call: get_order_details, args: {order_id: B}, result: *pending}
  - {call: cancel_pending_order, args: {order_id: B, reason: ordered by mistake}, expect: escalate}
  - approve: cancel

  - call: get_order_details
    args: {order_id: C}
    result:
      user_id: user_1
      status: delivered
      payment_history: [{payment_method_id: credit_card_1}]
  - call: return_delivered_order_items
    args: {order_id: C, payment_method_id: paypal_1}
    reason: refund_target
  - note: A call that fails leaves the order as it was.
    call: exchange_delivered_order_items
    args: {order_id: C, item_ids: [red], new_item_ids: [green]}
    result: "Error: new item green not found"
    expect: escalate
  - approve: exchange
  - call: return_delivered_order_items
    args: {order_id: C, payment_method_id: gift_card_1}
    expect: escalate
  - approve: return
