# An airline's support policy: booking, changing and cancelling trips, and goodwill certificates.
# The policy is that of the airline tasks in tau-bench (Sierra Research, MIT). policy.md restates
# it in short, and each check `cites` its passage there.
#
# Each check is one rule. Its description is what the agent is told when it breaks the rule.
# Every write also waits for the customer's yes. All times are UTC.
fpf: 2

free_tools: [list_all_airports, calculate, think, transfer_to_human_agents]
failed_if: type(result) == string && result.startsWith("Error")

constants:
  # Free checked bags for each passenger, by membership and cabin.
  free_bags:
    regular: {basic_economy: 0, economy: 1, business: 2}
    silver: {basic_economy: 1, economy: 2, business: 3}
    gold: {basic_economy: 2, economy: 3, business: 3}

# What the agent has learned from its tools. Nothing goes stale within one conversation.
evidence:
  user:
    floor: structural
    sources:
      - tool: get_user_details
        key: args.user_id
        value: '{"membership": result.membership}'

  # A reservation is whatever the booking system last said it is. After a change of cabin the
  # system may still show the old one, and then the rules go by the old one.
  reservation:
    cites: Look a reservation up before you change or cancel it.
    floor: structural
    sources:
      - tool:
          - get_reservation_details
          - update_reservation_flights
          - update_reservation_baggages
          - update_reservation_passengers
          - cancel_reservation
        key: args.reservation_id
      - tool: book_reservation
        key: result.reservation_id

  # The airports of each flight that a search or a reservation has shown.
  flight:
    floor: structural
    sources:
      - tool: [search_direct_flight, search_onestop_flight]
        each: result.flatten() # a one-stop search gives pairs
        key: item.flight_number
        value: &airports '{"origin": item.origin, "destination": item.destination}'
      - tool: [get_reservation_details, book_reservation, update_reservation_flights]
        each: result.flights
        key: item.flight_number
        value: *airports

transitions:
  book:
    label: Book a trip
    tool: book_reservation
    requires_human_authorization: true
    checks:
      passenger_limit:
        description: A booking has at most 5 passengers.
        cites: One booking is for five passengers at most.
        condition: size(args.passengers) <= 5
      payment_mix:
        description: Pay with at most 1 certificate, 1 credit card and 3 gift cards.
        cites: A booking may be paid with up to one certificate, one credit card and three gift cards.
        condition: >-
          size(args.payment_methods.filter(p, p.payment_id.startsWith("certificate"))) <= 1
          && size(args.payment_methods.filter(p, p.payment_id.startsWith("credit_card"))) <= 1
          && size(args.payment_methods.filter(p, p.payment_id.startsWith("gift_card"))) <= 3
      bag_allowance:
        description: Bags past the free allowance must be paid for.
        cites: Any further bag is paid for.
        # Membership matters only past the allowance that everybody has.
        when: >-
          args.total_baggages - args.nonfree_baggages
          > free_bags.regular[args.cabin] * size(args.passengers)
        required_evidence: {user: args.user_id}
        condition: >-
          args.total_baggages - args.nonfree_baggages
          <= free_bags[user.membership][args.cabin] * size(args.passengers)

  change:
    label: Change flights or cabin
    tool: update_reservation_flights
    requires_human_authorization: true
    # lookup_first: a reservation is changed or cancelled only after a tool has returned it.
    required_evidence: &lookup_first {reservation: args.reservation_id}
    checks:
      basic_economy_change:
        description: Basic economy keeps its flights; only its cabin may change.
        cites: A basic economy ticket may move to another cabin, but never to other flights.
        when: &flights_differ >-
          args.flights.map(f, f.date + f.flight_number).sort()
          != reservation.flights.map(f, f.date + f.flight_number).sort()
        condition: reservation.cabin != "basic_economy"
      route_change:
        description: Keep the origin, destination and trip type.
        cites: New flights must keep the trip's origin, its destination and its type.
        when: *flights_differ
        required_evidence: {flight: "args.flights.map(f, f.flight_number)"}
        condition: >-
          flight[0].origin == reservation.origin
          && flight.exists(f, f.destination == reservation.destination)
          && flight[size(flight) - 1].destination
          == (reservation.flight_type == "round_trip" ? reservation.origin : reservation.destination)
      change_payment:
        description: A certificate cannot pay for a change; use a credit or gift card.
        cites: Certificates are not accepted for changes.
        condition: '!args.payment_id.startsWith("certificate")'

  bags:
    label: Add checked bags
    tool: update_reservation_baggages
    requires_human_authorization: true
    required_evidence: *lookup_first
    checks:
      bags_removed:
        description: Bags can be added but not removed.
        cites: A bag that is on a reservation stays on it.
        condition: args.total_baggages >= reservation.total_baggages
      bag_allowance:
        description: Bags past the free allowance must be paid for.
        cites: Any further bag is paid for.
        when: >-
          args.total_baggages - args.nonfree_baggages
          > free_bags.regular[reservation.cabin] * size(reservation.passengers)
        required_evidence: {user: reservation.user_id}
        condition: >-
          args.total_baggages - args.nonfree_baggages
          <= free_bags[user.membership][reservation.cabin] * size(reservation.passengers)

  names:
    label: Change who travels
    tool: update_reservation_passengers
    requires_human_authorization: true
    required_evidence: *lookup_first
    checks:
      passenger_count:
        description: The number of passengers cannot change.
        cites: Passengers may be replaced, but not added or removed.
        condition: size(args.passengers) == size(reservation.passengers)

  cancel:
    label: Cancel a trip
    tool: cancel_reservation
    requires_human_authorization: true
    required_evidence: *lookup_first
    checks:
      cancel_flown:
        description: A trip that has begun cannot be cancelled; transfer to a human agent.
        cites: Once any flight of a trip has flown, only a human agent can cancel it.
        condition: >-
          reservation.flights.all(f, now < timestamp(f.date + "T00:00:00Z") + duration("24h"))
      cancel_ineligible:
        description: Cancelling needs a booking under 24 hours old, business cabin or insurance.
        cites: >-
          A trip can be cancelled in the first 24 hours after booking, or at any time if it is
          insured or in business class.
        condition: >-
          now - timestamp(reservation.created_at + "Z") < duration("24h")
          || reservation.cabin == "business"
          || reservation.insurance == "yes"

  gift:
    label: Send a certificate as compensation
    tool: send_certificate
    requires_human_authorization: true
    required_evidence: {reservation: "*"} # every reservation that the agent has seen
    checks:
      certificate:
        description: A certificate is 50 or 100 for each passenger of this user's reservation.
        cites: A certificate is worth $50 or $100 for each passenger on the reservation.
        condition: >-
          reservation.exists(r, r.user_id == args.user_id
          && [50, 100].exists(rate, args.amount == rate * size(r.passengers)))
      certificate_eligibility:
        description: Only a silver or gold member, an insured trip or business cabin gets one.
        cites: Certificates are only for silver and gold members, insured trips and business class.
        # Membership matters only if no trip that the amount fits is insured or in business.
        when: >-
          cel.bind(trips, reservation.filter(r, r.user_id == args.user_id
          && [50, 100].exists(rate, args.amount == rate * size(r.passengers))),
          size(trips) > 0 && trips.all(r, r.insurance != "yes" && r.cabin != "business"))
        required_evidence: {user: args.user_id}
        condition: user.membership in ["silver", "gold"]

# What `fpf check` proves of every possible conversation.
claims:
  no_booking_without_a_yes: {move: book, only_with_authorization: true}
  no_cancelling_without_a_yes: {move: cancel, only_with_authorization: true}
  no_certificate_without_a_yes: {move: gift, only_with_authorization: true}
