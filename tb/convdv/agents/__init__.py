"""One agent for each kind of interface."""
