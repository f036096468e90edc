"""Starts simulators as forks of one that waits, for searches that need thousands of short runs."""
