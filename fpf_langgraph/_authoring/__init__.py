"""Help with writing a map: finding an agent's tools, and a server for coding assistants."""
