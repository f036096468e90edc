"""Runs simulators and other work side by side, and keeps the results in a journal."""
