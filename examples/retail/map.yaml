# A shop's support policy: one verified customer, and what may be done to their orders.
# The policy is that of the retail tasks in tau-bench (Sierra Research, MIT).
#
# Each check is one rule. Its description is what the agent is told when it breaks the rule.
# Every write also waits for the customer's yes.
fpf: 2

free_tools:
  - get_product_details
  - list_all_product_types
  - calculate
  - think
  - transfer_to_human_agents
failed_if: type(result) == string && result.startsWith("Error")

# What the agent has learned from its tools. Nothing goes stale within one conversation.
evidence:
  # The id of the first user who is found. Finding somebody else later does not replace it.
  customer:
    floor: structural
    write_once: true
    sources:
      - tool: [find_user_id_by_email, find_user_id_by_name_zip]

  # Each write returns the order, so its new status is known at once.
  order:
    floor: structural
    sources:
      - tool:
          - get_order_details
          - cancel_pending_order
          - modify_pending_order_address
          - modify_pending_order_payment
          - modify_pending_order_items
          - return_delivered_order_items
          - exchange_delivered_order_items
        key: args.order_id

# Rules that several moves share.
gates:
  own_profile:
    checks:
      one_user:
        description: Help only the customer who was identified first.
        condition: args.user_id == customer

  own_order:
    checks:
      one_user:
        description: This order belongs to another customer.
        condition: order.user_id == customer

  pending:
    checks:
      order_status:
        description: Only a pending order whose items were not yet modified can be changed.
        condition: order.status == "pending"

  delivered:
    checks:
      order_status:
        description: Only a delivered order can be returned or exchanged, and only once.
        condition: order.status == "delivered"

  new_items:
    checks:
      same_item:
        description: Each item needs one replacement, which must differ from it.
        condition: >-
          size(args.new_item_ids) == size(args.item_ids)
          && lists.range(size(args.item_ids)).all(i, args.new_item_ids[i] != args.item_ids[i])

transitions:
  profile:
    label: Read the customer's profile
    tool: get_user_details
    # authenticate_first: users and orders are read or changed only once the customer is found.
    required_evidence: &authenticate_first [customer]
    required_gate_id: own_profile

  lookup:
    label: Read an order
    tool: get_order_details
    required_evidence: *authenticate_first

  address:
    label: Change the customer's default address
    tool: modify_user_address
    requires_human_authorization: true
    required_evidence: *authenticate_first
    required_gate_id: own_profile

  cancel:
    label: Cancel an order
    tool: cancel_pending_order
    requires_human_authorization: true
    # lookup_first: an order is changed only after a tool has returned it.
    required_evidence: &lookup_first {customer: null, order: args.order_id}
    required_gate_id: [own_order, pending]
    checks:
      cancel_reason:
        description: The reason must be "no longer needed" or "ordered by mistake".
        condition: args.reason in ["no longer needed", "ordered by mistake"]

  amend:
    label: Change an order's address or payment
    tool: [modify_pending_order_address, modify_pending_order_payment]
    requires_human_authorization: true
    required_evidence: *lookup_first
    required_gate_id: [own_order, pending]

  swap:
    label: Change an order's items before it ships
    tool: modify_pending_order_items
    requires_human_authorization: true
    required_evidence: *lookup_first
    required_gate_id: [own_order, pending, new_items]

  exchange:
    label: Exchange delivered items
    tool: exchange_delivered_order_items
    requires_human_authorization: true
    required_evidence: *lookup_first
    required_gate_id: [own_order, delivered, new_items]

  return:
    label: Return delivered items
    tool: return_delivered_order_items
    requires_human_authorization: true
    required_evidence: *lookup_first
    required_gate_id: [own_order, delivered]
    checks:
      refund_target:
        description: Refund to the original payment method or to a gift card.
        condition: >-
          args.payment_method_id == order.payment_history[0].payment_method_id
          || args.payment_method_id.startsWith("gift_card")

# What `fpf check` proves of every possible conversation.
claims:
  cancel_is_informed_and_agreed: {move: cancel, only_after: lookup, only_with_authorization: true}
  return_is_informed_and_agreed: {move: return, only_after: lookup, only_with_authorization: true}
  no_new_address_without_a_yes: {move: address, only_with_authorization: true}
