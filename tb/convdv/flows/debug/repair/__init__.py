"""Searches for a small edit of the RTL that makes the failing jobs pass, and confirms it."""
