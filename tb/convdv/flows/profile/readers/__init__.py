"""Where problems come from: flags, built-in networks, and the logs and lists of other tools."""
