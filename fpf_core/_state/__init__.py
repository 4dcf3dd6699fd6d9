"""What one conversation remembers."""
