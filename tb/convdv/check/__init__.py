"""Comparing results, and describing a mismatch."""
