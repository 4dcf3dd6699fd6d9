"""What an author writes: primitives, logic and claims."""
