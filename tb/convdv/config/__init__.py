"""Which device is simulated and how, and what the command and a simulator tell each other."""
