"""The one turn: admit its calls, start each, and finish each."""
