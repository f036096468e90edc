"""A register model, and the agent that drives it."""
