"""Holds all that only Verilator needs."""
