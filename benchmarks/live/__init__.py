"""A real model does small tasks with and without the guard. See docs/performance.md."""
