"""Help with writing a map: a first draft, and a server for coding assistants."""
