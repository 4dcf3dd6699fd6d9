fpf: 2
evidence:
  booking:
    sources: {tool: find_booking, key: args.booking_id, fetch: true}
    cites: Look a booking up before you change it.
transitions:
  cancel:
    tool: cancel_booking
    required_evidence: {booking: args.booking_id}
    checks:
      flexible:
        description: Only a booking at the flexible rate can be cancelled.
        condition: booking.rate == "flexible"
        cites: Only a booking at the flexible rate can be cancelled.
  guests:
    tool: set_guests
    required_evidence: {booking: args.booking_id}
    checks:
      beds:
        description: A booking cannot have more guests than beds.
        condition: args.guests <= booking.beds
        cites: A booking cannot have more guests than beds.
