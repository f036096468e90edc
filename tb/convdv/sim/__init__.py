"""Getting the tools, building a simulator with them, and launching it."""
