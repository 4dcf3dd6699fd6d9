"""`fpf demo`: an agent that clears old rows out of a temporary SQLite database."""
