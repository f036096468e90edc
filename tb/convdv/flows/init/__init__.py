"""Reads a top module's ports, and writes a first adapter and wrapper for it."""
