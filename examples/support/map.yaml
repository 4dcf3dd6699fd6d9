# policy.md as rules. `fpf prompt map.yaml policy.md` prints the little that stays in the prompt.
fpf: 2

failed_if: type(result) == map && has(result.error)
roles: {supervisor: {}}

evidence:
  order:
    cites: Look an order up before you change it.
    sources: {tool: get_order, key: args.order_id, fetch: true, absent_if: has(result.error)}
    live: true # it may ship, or be refunded in another chat, while a yes is awaited
  postcode:
    floor: structural
    sources: {tool: check_postcode, key: args.order_id, valid_if: result.correct}

withhold: # or the model could read the postcode, and pass the check by itself
  address:
    tool: get_order
    fields: [address, postcode]
    until: {postcode: args.order_id}
    cites: &postcode >-
      Do not reveal or change an order's address until the customer has given its postcode and
      check_postcode has accepted it.

rules:
  late:
    kind: hint
    about: order
    condition: order.late
    description: It is late, so apologise for the delay.
    cites: When an order is late, apologise for the delay.

commitments:
  note_the_cancellation: # with `call`, the guard writes the note itself
    after: {move: cancel, key: args.order_id}
    met_by: {tool: add_note, key: args.order_id, call: {order_id: key, text: '"Cancelled in chat."'}}
    cites: &note After a cancellation or a refund, add a note to the order.
  note_the_refund:
    after: {move: refund, key: args.order_id}
    met_by: {tool: add_note, key: args.order_id, call: {order_id: key, text: '"Refunded in chat."'}}
    cites: *note
  new_date: # the model cannot finish its reply while it owes this call
    description: After you change an address, get the new delivery date.
    after: {move: change_address, key: args.order_id}
    met_by: {tool: get_delivery_date, key: args.order_id}
    cites: After you change an address, get the new delivery date.

transitions:
  cancel:
    label: Cancel an order
    tool: cancel_order
    required_evidence: {order: args.order_id}
    checks:
      not_shipped:
        description: An order that has shipped cannot be cancelled.
        condition: order.status == "placed"
        cites: An order that has shipped cannot be cancelled.
    confirm:
      say: '"Cancel order " + args.order_id + " (" + order.item + ")?"'
      cites: &confirm >-
        Before you cancel, refund or change an address, say exactly what you will do and wait for
        the customer to answer yes.

  refund:
    label: Refund an order
    tool: refund_order
    required_evidence: {order: args.order_id}
    checks:
      delivered:
        description: Only a delivered order can be refunded.
        condition: order.status == "delivered"
        cites: Only a delivered order can be refunded.
      amount:
        description: A refund cannot be more than was paid.
        condition: args.amount > 0 && args.amount <= order.paid - order.refunded
        explain: '"At most $%.2f can be refunded.".format([double(order.paid - order.refunded)])'
        cites: Never refund more than the customer paid, less any earlier refunds.
    confirm:
      say: '"Refund $%.2f on order %s?".format([double(args.amount), args.order_id])'
      cites: *confirm
    approval:
      - when: order.refunded + args.amount > 100
        description: Refunds on this order would pass $100.
        roles: [supervisor]
        background: true # the chat goes on meanwhile
        expires: 2d
        cites: A refund of more than $100 must be approved by a supervisor first.
    tell_user: >-
      "$%.2f was refunded on order %s, with the reference %s."
      .format([double(result.refunded), args.order_id, result.reference])
    cites: After a refund, give the customer its reference.

  change_address:
    label: Change a delivery address
    tool: change_address
    required_evidence: {order: args.order_id, postcode: args.order_id}
    checks:
      not_shipped:
        description: The address of an order that has shipped cannot be changed.
        condition: order.status == "placed"
        cites: The address of an order that has shipped cannot be changed.
    confirm:
      say: '"Send order " + args.order_id + " to " + args.address + "?"'
      cites: *confirm
    cites: *postcode
