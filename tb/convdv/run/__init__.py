"""Running cases in simulators, on this machine or on a cluster."""
