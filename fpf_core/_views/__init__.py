"""What a state or a map looks like from outside: the slice and the diagram."""
