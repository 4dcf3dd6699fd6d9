fpf: 1
evidence:
  booking: {sources: {tool: find_booking, key: args.booking_id}}
transitions:
  cancel:
    tool: cancel_booking
    required_evidence: {booking: args.booking_id}
    checks:
      flexible:
        description: Only a booking at the flexible rate can be cancelled.
        condition: booking.rate == "flexible"
  guests:
    tool: set_guests
    required_evidence: {booking: args.booking_id}
    checks:
      beds:
        description: A booking cannot have more guests than beds.
        condition: args.guests <= booking.beds
