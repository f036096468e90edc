"""Holds the sections of `scripts/bench.py`."""
