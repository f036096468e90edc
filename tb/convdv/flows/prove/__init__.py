"""Formal proofs: Yosys reads the design, and Bitwuzla and ABC decide."""
