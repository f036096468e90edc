"""Holds all that only Icarus Verilog needs."""
