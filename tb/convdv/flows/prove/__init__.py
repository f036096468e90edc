"""Proves claims about a device formally: Yosys reads the design, and Bitwuzla and ABC decide."""
