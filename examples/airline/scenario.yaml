fpf_scenario: 1
title: Each rule of the airline policy, broken and then kept
description: The data is invented. Run it with `fpf test map.yaml scenario.yaml`.
start: {now: 2024-05-15T15:00:00Z}

steps:
  - {call: cancel_reservation, args: &trip {reservation_id: TRIP01}, reason: missing reservation}
  - call: get_reservation_details
    args: *trip
    result: &basic
      reservation_id: TRIP01
      user_id: user_1
      origin: BOS
      destination: DEN
      flight_type: one_way
      cabin: basic_economy
      flights: [&booked {flight_number: FL100, date: "2024-05-15", origin: BOS, destination: DEN}]
      passengers: [first, second]
      created_at: "2024-05-14T15:00:00"
      total_baggages: 1
      insurance: "no"

  - note: Booked exactly 24 hours ago, and not insured.
    call: cancel_reservation
    args: *trip
    reason: cancel_ineligible

  - note: Nothing has shown where FL200 flies.
    call: update_reservation_flights
    args: &elsewhere
      reservation_id: TRIP01
      cabin: economy
      flights: [{flight_number: FL200, date: "2024-05-20"}]
      payment_id: certificate_1
    reason: [basic_economy_change, missing flight, change_payment]
  - call: search_onestop_flight
    result:
      - - {flight_number: FL200, origin: BOS, destination: ORD}
        - {flight_number: FL201, origin: ORD, destination: DEN}
  - {call: update_reservation_flights, args: *elsewhere, reason: route_change}
  - note: A new cabin on the same flights is allowed.
    call: update_reservation_flights
    args: {reservation_id: TRIP01, cabin: economy, flights: [*booked], payment_id: gift_card_1}
    result: *basic
    expect: escalate
  - approve: change

  - call: update_reservation_baggages
    args: {reservation_id: TRIP01, total_baggages: 0, nonfree_baggages: 0}
    reason: bags_removed
  - note: Only a member has free bags in basic economy, so the profile is needed.
    call: update_reservation_baggages
    args: &two_free {reservation_id: TRIP01, total_baggages: 2, nonfree_baggages: 0}
    reason: missing user
  - {call: get_user_details, args: &user {user_id: user_1}, result: {membership: regular}}
  - {call: update_reservation_baggages, args: *two_free, reason: bag_allowance}
  - {call: send_certificate, args: {user_id: user_1, amount: 150}, reason: 50 or 100}
  - call: send_certificate
    args: &goodwill {user_id: user_1, amount: 200}
    reason: certificate_eligibility

  - {call: get_user_details, args: *user, result: {membership: silver}}
  - {call: update_reservation_baggages, args: *two_free, result: *basic, expect: escalate}
  - approve: bags
  - {call: send_certificate, args: *goodwill, result: Sent., expect: escalate}
  - approve: gift

  - call: update_reservation_passengers
    args: {reservation_id: TRIP01, passengers: [first]}
    reason: passenger_count
  - call: update_reservation_passengers
    args: {reservation_id: TRIP01, passengers: [first, third]}
    result: *basic
    expect: escalate
  - approve: names

  - call: book_reservation
    args:
      user_id: user_1
      cabin: economy
      passengers: [a, b, c, d, e, f]
      payment_methods: [{payment_id: certificate_1}, {payment_id: certificate_2}]
      total_baggages: 13
      nonfree_baggages: 0
    reason: [passenger_limit, payment_mix, bag_allowance]
  - call: book_reservation
    args:
      user_id: user_1
      cabin: economy
      passengers: [a]
      payment_methods: [{payment_id: certificate_1}, {payment_id: credit_card_1}]
      total_baggages: 3
      nonfree_baggages: 1
    result:
      reservation_id: TRIP02
      cabin: economy
      flights: [*booked]
      created_at: "2024-05-15T15:00:00"
      insurance: "no"
    expect: escalate
  - approve: book
  - note: A new booking can be cancelled, even on the day of its flight.
    call: cancel_reservation
    args: {reservation_id: TRIP02}
    expect: escalate
  - approve: cancel

  - wait: 9h
  - {call: cancel_reservation, args: *trip, reason: cancel_flown}
