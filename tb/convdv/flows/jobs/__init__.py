"""Runs a user's job files: `convdv run`, and `convdv vectors`."""
