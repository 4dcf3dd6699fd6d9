"""Help with writing a map: a first draft, and how it fits real tools and a written policy."""
