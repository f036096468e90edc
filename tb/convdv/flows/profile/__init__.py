"""Reads lists of problems, runs them on the RTL, and reports how the hardware did."""
