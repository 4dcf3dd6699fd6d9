"""What every layer stands on: plain JSON, errors, outcomes, ageing and CEL."""
